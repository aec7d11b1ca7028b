//! Holds the model to recordings of the real hosts, in `snapshots/observed/`.
//!
//! A recording also says how the engine was set up, what the user did and what the provider
//! answered, so the scenario to play is read from it.

use std::fs;
use std::path::{Path, PathBuf};

use ctxcheck::contract::{HostId, Method};
use ctxcheck::host::Setup;
use ctxcheck::trace::Kind;
use serde_json::{Value, json};

use super::{Played, probe, roles, with_host};

/// The host's prompt holds the session's key and paths, so its size varies a little.
const BUDGET_TOLERANCE: f64 = 0.025;
/// What the provider reported in the recordings of the usage trigger.
const HIGH_USAGE: u32 = 60_000;
/// The older hosts' recordings have no line for the return to the probe's defaults.
const UNDONE_AFTER_ONE_TURN: [&str; 3] = ["tool-loop", "factory-throws", "host-requirements"];

#[derive(Debug)]
struct Line {
    text: String,
    budget: Option<f64>,
}

struct Recording {
    name: String,
    events: Vec<Value>,
}

#[test]
fn the_model_matches_2026_9() {
    assert_matches(HostId::V2026_9, 43);
}

#[test]
fn the_model_matches_2026_7() {
    assert_matches(HostId::V2026_7, 15);
}

#[test]
fn the_model_matches_2026_3() {
    assert_matches(HostId::V2026_3, 15);
}

#[test]
fn another_profile_does_not_match() {
    let mut recordings = recordings_of(HostId::V2026_9);
    recordings.retain(|recording| recording.name == "second-turn");
    assert_eq!(differences(HostId::Contract, &recordings).len(), 1);
}

fn assert_matches(id: HostId, count: usize) {
    let recordings = recordings_of(id);
    let differences = differences(id, &recordings);
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert_eq!(recordings.len(), count);
}

fn recordings_of(id: HostId) -> Vec<Recording> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("snapshots/observed").join(id.name());
    let read = |path: PathBuf| Recording {
        name: path.file_stem().unwrap().to_string_lossy().into(),
        events: fs::read_to_string(path)
            .unwrap()
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect(),
    };
    folder.read_dir().unwrap().map(|entry| read(entry.unwrap().path())).collect()
}

/// One process plays all the recordings in which the probe registers, and another the rest.
fn differences(id: HostId, recordings: &[Recording]) -> Vec<String> {
    let control = tempfile::NamedTempFile::new().unwrap();
    let mut differences = Vec::new();
    for registers in [true, false] {
        let registers_in = |recording: &&Recording| {
            recording.events.iter().all(|event| event["noRegister"] != true)
        };
        let setup = Setup {
            feed_bypassed: false,
            ..probe(json!({ "control": control.path(), "noRegister": !registers }))
        };
        with_host(id, &setup, async |host| {
            for recording in
                recordings.iter().filter(|recording| registers_in(recording) == registers)
            {
                fs::write(&control, options(id, recording).to_string()).unwrap();
                let scenario = serde_json::from_value(
                    json!({ "runtime": "embedded", "steps": steps(recording) }),
                );
                let played = Played(host.play(&scenario.unwrap()).await.unwrap());
                differences.extend(difference(recording, &played));
            }
        });
    }
    differences
}

fn difference(recording: &Recording, played: &Played) -> Option<String> {
    let (real, model) = (recorded(&recording.events), modelled(played));
    let agrees = |at: &usize| {
        real.get(*at).zip(model.get(*at)).is_some_and(|(real, model)| {
            let budgets = real.budget.zip(model.budget);
            real.text == model.text
                && budgets
                    .is_none_or(|(real, model)| (real - model).abs() <= real * BUDGET_TOLERANCE)
        })
    };
    let at = (0..real.len().max(model.len())).find(|at| !agrees(at))?;
    Some(format!(
        "{}, event {at}:\n  real  {:?}\n  model {:?}",
        recording.name,
        real.get(at),
        model.get(at)
    ))
}

/// Each `setup` holds from the next instance on. Its sleeps are left out.
fn options(id: HostId, Recording { name, events }: &Recording) -> Value {
    let (mut phases, mut instances) = (Vec::new(), 0);
    for event in events {
        instances += usize::from(event["ev"] == "factory");
        if event["ev"] == "setup" {
            let mut phase = event.clone();
            phase["from"] = (instances + 1).into();
            let faults =
                phase["fault"].as_object_mut().into_iter().flat_map(|faults| faults.values_mut());
            faults.for_each(|fault| fault["sleep"] = 0.into());
            phases.push(phase);
            if id != HostId::V2026_9 && UNDONE_AFTER_ONE_TURN.contains(&name.as_str()) {
                phases.push(json!({ "from": instances + 2 }));
            }
        }
    }
    json!({ "recording": name, "phases": phases })
}

fn steps(Recording { name, events }: &Recording) -> Vec<Value> {
    let key_in = |events: &[Value]| {
        events.iter().find_map(|event| event["sessionKey"].as_str().map(String::from))
    };
    let mut key = key_in(events).unwrap_or_default();
    let mut steps = Vec::new();
    for part in
        events.chunk_by(|_, next| next["ev"] != "step").filter(|part| part[0]["ev"] == "step")
    {
        key = key_in(part).unwrap_or(key);
        let session = format!("s{}", key.trim_start_matches("agent:main:"));
        let input = part[0]["input"].as_str().unwrap_or("wake");
        match (part[0]["op"].as_str().unwrap(), input.strip_prefix("/compact")) {
            ("health", _) => {}
            ("sessions.reset", _) => steps.push(json!({ "reset": { "session": session } })),
            ("sessions.compact", _) | (_, Some("")) => {
                steps.push(json!({ "compact": { "session": session } }))
            }
            (_, Some(words)) => steps
                .push(json!({ "compact": { "session": session, "instructions": words.trim() } })),
            (op, None) => {
                let mut turn = turn(part, op, input);
                turn["session"] = session.into();
                let is_compacted_after =
                    part.iter().any(|event| event["currentTokenCount"] == HIGH_USAGE);
                if name.starts_with("usage-") && (input == "one" || is_compacted_after)
                    || input == "over"
                {
                    turn["usage"] = HIGH_USAGE.into();
                }
                steps.push(json!({ "turn": turn }));
                steps.extend((op == "cli").then(|| json!("restart")));
            }
        }
    }
    steps
}

fn turn(events: &[Value], op: &str, input: &str) -> Value {
    let answered = |answer: &str| events.iter().filter(|event| event["answer"] == answer).count();
    let failures = [("overflow", "overflow"), ("500", "server-error"), ("400", "bad-request")];
    let is_fork = events.iter().any(|event| event["contextMode"] == "fork");
    json!({
        "user": match input {
            "<60000 chars>" => json!({ "tokens": 15_000 }),
            words => json!({ "words": words, "bare": true }),
        },
        "via": match op { "chat.send" => "chat", "wake" => "heartbeat", _ => "agent" },
        "tools": vec![json!({}); answered("tool:read")],
        "spawn": (answered("tool:sessions_spawn") > 0).then(|| json!({ "context": if is_fork { "fork" } else { "isolated" } })),
        "fail": failures.iter().find(|(answer, _)| answered(answer) > 0).map(|(_, failure)| failure),
    })
}

fn recorded(events: &[Value]) -> Vec<Line> {
    let first_instance =
        events.iter().find_map(|event| event["instance"].as_u64()).unwrap_or_default();
    let is_one_process = !events.iter().any(|event| event["op"] == "cli");
    let mut made = 0;
    let line = |event: &Value| {
        let words = |field: &str| {
            event[field]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str)
                .collect::<Vec<_>>()
        };
        let roles: String = words("roles")
            .iter()
            .filter(|role| **role != "system")
            .map(|role| &role[..1])
            .collect();
        let text = match event["ev"].as_str()? {
            "factory" => {
                made += 1;
                "factory".into()
            }
            "model" if event["answer"] == "summary" => "summary".into(),
            "model" => format!("model [{roles}]"),
            "call" => {
                let instance = if is_one_process {
                    event["instance"].as_u64()? - first_instance
                } else {
                    made - 1
                };
                let mut keys = words("keys");
                keys.sort_unstable();
                describe(
                    instance as usize,
                    event["method"].as_str()?,
                    &roles,
                    &keys,
                    &event["prePromptMessageCount"],
                )
            }
            _ => return None,
        };
        Some(Line { text, budget: event["tokenBudget"].as_f64() })
    };
    events.iter().filter_map(line).collect()
}

fn modelled(played: &Played) -> Vec<Line> {
    let instances: Vec<_> =
        played.calls(Method::Factory).iter().map(|call| call.instance).collect();
    let line = |kind: &Kind| match kind {
        Kind::Call(call) if call.method == Method::Factory => Some(("factory".into(), None)),
        Kind::Completion(_) => Some(("summary".into(), None)),
        Kind::Request(request) => Some((format!("model [{}]", roles(&request.messages)), None)),
        Kind::Call(call) => {
            let (params, instance) =
                (&call.params, instances.iter().position(|made| *made == call.instance)?);
            let roles = params.value["message"]["role"]
                .as_str()
                .map_or_else(|| roles(params.messages()), |role| role[..1].into());
            let text = describe(
                instance,
                call.method.name(),
                &roles,
                &params.keys(),
                &params.value["prePromptMessageCount"],
            );
            Some((text, params.value["tokenBudget"].as_f64()))
        }
        _ => None,
    };
    played
        .0
        .events
        .iter()
        .filter_map(|event| line(&event.kind))
        .map(|(text, budget)| Line { text, budget })
        .collect()
}

fn describe(instance: usize, method: &str, roles: &str, keys: &[&str], known: &Value) -> String {
    format!("#{instance} {method} [{roles}] {known} {}", keys.join(" "))
}
