//! A trace as the lines that the modelled and the real host must agree on.
//!
//! Ids become ordinals, a text becomes its markers, and turns that overlap are put one after another.

use std::collections::HashMap;
use std::sync::LazyLock;

use ctxcheck::contract::{Api, Edge, Marker, Message, Method, Role, SILENT_REPLY, js};
use ctxcheck::trace::{Answer, Call, CallbackName, Event, Kind, Notice, Trace};
use regex::Regex;
use serde_json::{Map, Value};

/// Stands before a number that depends on the host's own prose, and so on paths and dates.
pub const ABOUT: char = '~';

/// The probe's words, and the scripted summary's.
static WORDS: LazyLock<Regex> = LazyLock::new(|| {
    let words = "probe (question|reply|edit|addition|rewrite|summary)|qzsummary|/compact|over over";
    Regex::new(&format!("{words}|^(orphan|first|second|displaced)$")).unwrap()
});

static ID_STEM: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[0-9]+x[0-9]+").unwrap());

#[derive(Default)]
struct Ordinals(HashMap<&'static str, Vec<String>>);

pub fn outline(trace: &Trace) -> String {
    let mut events: Vec<&Event> = trace.events.iter().collect();
    // Whether the user has the reply before or after `dispose` is a race.
    events
        .sort_by_key(|event| (event.step, event.turn, matches!(event.kind, Kind::Outcome { .. })));
    let (mut lines, mut ordinals, mut heading) = (Vec::new(), Ordinals::default(), None);
    for event in events {
        let Some(line) = describe(event, &mut ordinals) else { continue };
        if heading.replace((event.step, event.turn)) != Some((event.step, event.turn)) {
            let turn =
                event.turn.map(|id| format!(", turn {id} in {}", trace.script.turns[id].session));
            lines.push(format!("step {}{}", event.step + 1, turn.unwrap_or_default()));
        }
        lines.push(format!("  {line}"));
    }
    lines.push(format!("end: {:?}", trace.end));
    lines.join("\n")
}

fn describe(event: &Event, ordinals: &mut Ordinals) -> Option<String> {
    Some(match &event.kind {
        Kind::Call(call) => describe_call(event, call, ordinals),
        Kind::Request(request) => {
            let addition = match (request.addition.is_empty(), request.addition_leads) {
                (true, _) => "",
                (false, true) => "addition-first ",
                (false, false) => "addition ",
            };
            format!("model {addition}{} -> {:?}", list(&request.messages), request.response)
        }
        Kind::Callback(callback) => {
            let result = match (&callback.answer, callback.name) {
                (Err(_), _) => "threw".into(),
                (Ok(page), CallbackName::Delta) => {
                    let entries = page["entries"].as_array().into_iter().flatten();
                    list(
                        &entries
                            .map(|entry| Message::new(entry["message"].clone()))
                            .collect::<Vec<_>>(),
                    )
                }
                (Ok(result), _) => fields(result, &["ok", "compacted", "changed"]).join(" "),
            };
            format!("callback {:?} {result}", callback.name).trim_end().into()
        }
        Kind::Completion(asked) => {
            format!("summary for the {}", if asked.by_host { "host" } else { "engine" })
        }
        // The real host does not announce it. The next request shows it.
        Kind::Notice(Notice::Truncated | Notice::Pruned | Notice::TooLargeToSend) => return None,
        Kind::Notice(notice) => format!("host {notice:?}"),
        Kind::Outcome { failed } => format!("outcome {}", if *failed { "failed" } else { "ok" }),
        Kind::Incident(_) | Kind::Log(_) | Kind::Traffic(_) | Kind::Recalled { .. } => return None,
    })
}

fn describe_call(event: &Event, call: &Call, ordinals: &mut Ordinals) -> String {
    let params = &call.params.value;
    let mut words = Vec::from_iter(call.instance.map(|id| ordinals.of("#", &id.to_string())));
    words.push(call.method.to_string());
    if call.method == Method::CommitTurn {
        words.extend(event.session.clone());
    }
    for (key, prefix) in [("sessionId", "session"), ("advancementKey", "commit")] {
        words.extend(params[key].as_str().map(|id| ordinals.of(prefix, id)));
    }
    words
        .extend(call.params.messages.as_deref().map(|messages| list_with(messages, stored_fields)));
    words.extend(
        params["prompt"].as_str().map(|prompt| format!("prompt({})", gist(prompt).join(" "))),
    );
    for key in ["tokenBudget", "currentTokenCount"] {
        let about =
            |size: u64| if size.is_multiple_of(1_000) { String::new() } else { ABOUT.into() };
        words.extend(params[key].as_u64().map(|size| format!("{key}={}{size}", about(size))));
    }
    let shown = [
        "force",
        "compactionTarget",
        "prePromptMessageCount",
        "isHeartbeat",
        "contextMode",
        "reason",
    ];
    words.extend(fields(params, &shown));
    if call.method == Method::Compact {
        words.extend(fields(&params["runtimeContext"], &["trigger"]));
    }
    words.extend(params.get("message").map(|message| list(&[Message::new(message.clone())])));
    words.push(format!("{{{}}}", call.params.keys().join(" ")));
    words.extend(call.after_abort.map(|_| "aborted".into()));
    match &call.answer {
        Answer::Returned(_) => {}
        Answer::Threw(_) => words.push("threw".into()),
        Answer::Stalled(_) | Answer::Lost(_) => words.push("lost".into()),
    }
    words.join(" ")
}

fn fields(value: &Value, keys: &[&str]) -> Vec<String> {
    let defined = keys.iter().filter(|key| !js::is_nullish(&value[key]));
    defined.map(|key| format!("{key}={}", value[key]).replace('"', "")).collect()
}

/// What an engine sees of a message beyond its texts and blocks, where that is not the usual.
fn stored_fields(message: &Message) -> Vec<String> {
    let value = message.value();
    let marks = [
        (value["stopReason"] == "length", "cut-off"),
        (message.text() == SILENT_REPLY, "silent"),
        (message.role() == Role::ToolResult && message.blocks().is_empty(), "no-blocks"),
        (value["provenance"]["sourceTool"] == "main_session_restart_recovery", "recovery"),
    ];
    let mut words = Vec::from_iter(marks.into_iter().filter(|it| it.0).map(|it| it.1.into()));
    if Api::ALL.iter().any(|api| value["model"] == api.usual_model().1)
        || value["api"] == Api::Anthropic.host_name()
    {
        words.extend(fields(value, &["api", "provider", "model"]));
        let keys = message.blocks().iter().filter_map(Value::as_object).flat_map(Map::keys);
        words.extend(
            keys.filter(|key| key.ends_with("Signature") || key.ends_with("Replay")).cloned(),
        );
        let ids = message.tool_calls().filter_map(|call| call.id);
        words.extend(ids.map(|id| format!("id={}", ID_STEM.replace_all(id, "X"))));
    }
    words
}

fn list(messages: &[Message]) -> String {
    list_with(messages, |_| Vec::new())
}

fn list_with(messages: &[Message], more: fn(&Message) -> Vec<String>) -> String {
    let describe = |message: &Message| {
        let mut parts = gist(&message.text());
        let kinds = message.blocks().iter().filter_map(|block| block["type"].as_str());
        parts.extend(kinds.filter(|kind| *kind != "text").map(String::from));
        parts.extend(more(message));
        format!("{}({})", message.value()["role"].as_str().unwrap_or("?"), parts.join(" "))
    };
    format!("[{}]", messages.iter().map(describe).collect::<Vec<_>>().join(" "))
}

/// The indices of the scenario's texts in a text, and the probe's words.
fn gist(text: &str) -> Vec<String> {
    let starts = Marker::find_all(text).filter(|found| found.edge == Edge::Start);
    let mut parts: Vec<_> = starts.map(|found| found.marker.index.to_string()).collect();
    let words: Vec<_> = WORDS.find_iter(text).map(|word| word.as_str().replace(' ', "-")).collect();
    for run in words.chunk_by(PartialEq::eq) {
        parts.push(if run.len() == 1 {
            run[0].clone()
        } else {
            format!("{}*{}", run[0], run.len())
        });
    }
    parts
}

impl Ordinals {
    fn of(&mut self, prefix: &'static str, id: &str) -> String {
        let seen = self.0.entry(prefix).or_default();
        if !seen.iter().any(|other| other == id) {
            seen.push(id.into());
        }
        format!("{prefix}{}", seen.iter().position(|other| other == id).unwrap() + 1)
    }
}
