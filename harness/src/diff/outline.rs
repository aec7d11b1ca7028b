//! What a build did in one session, as a list that is small enough to keep and to compare.
//!
//! It leaves out what users cannot notice: logs, reads of the transcript, the layout of a store,
//! and calls that return nothing.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::content::{Content, Reader};
use crate::contract::{Method, js};
use crate::scenario::script::{Act, Action, TurnId};
use crate::stable::labels;
use crate::trace::{
    Answer, Call, CallId, Callback, CallbackName, End, Event, Incident, Kind, Loaded, Trace,
};

/// A shorter wait may be the model's usual delay, or a matter of the machine's load.
const MIN_WAIT: Duration = Duration::from_secs(5);
/// The parameters of `llm.complete` that are in the prompt, or that no model gets.
const NO_OPTIONS: [&str; 4] = ["systemPrompt", "messages", "signal", "unbound"];

/// What an entry is about. Where two builds do different things at one moment, the subject that is
/// listed first names the difference.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Subject {
    /// Something that was done to the build: a fault, the summariser's answer, a refusal to load it.
    Circumstance,
    Failure(Method),
    Decision,
    FailedTurn,
    SummaryRequest,
    Delegation,
    Rewrite,
    Edit(Method),
    Wait(Method),
    Compaction,
    Result(Method),
    Request,
    Addition,
    Assembly,
    Registration,
    Declaration,
    Traffic,
    Incidents,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Moment {
    pub step: usize,
    pub turn: Option<TurnId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub moment: Moment,
    pub subject: Subject,
    digest: u64,
}

/// An entry with its content.
pub struct Item<'a> {
    pub moment: Moment,
    pub subject: Subject,
    pub content: Content<'a>,
}

#[derive(Default)]
struct OutlineBuilder<'a> {
    items: Vec<Item<'a>>,
    moment: Moment,
    /// The call whose outcome is listed once its effects have been.
    open_call: Option<&'a Call>,
    /// The options of the `llm.complete` whose request is the next to reach the summariser.
    options: Option<&'a Value>,
    lists_waits: bool,
    /// The steps in which several turns run together.
    concurrent_steps: BTreeSet<usize>,
}

pub fn outline(trace: &Trace, mut reader: Reader<'_>, lists_waits: bool) -> Vec<Entry> {
    let entry = |Item { moment, subject, content }| Entry {
        moment,
        subject,
        digest: reader.digest(&content),
    };
    items(trace, lists_waits).into_iter().map(entry).collect()
}

pub fn items(trace: &Trace, lists_waits: bool) -> Vec<Item<'_>> {
    let is_concurrent = |act: &&Act| matches!(&act.action, Action::Turns(all) if all.len() > 1);
    let mut lister = OutlineBuilder {
        lists_waits,
        concurrent_steps: trace
            .script
            .acts
            .iter()
            .filter(is_concurrent)
            .map(|it| it.step)
            .collect(),
        moment: Moment::WHOLE,
        ..OutlineBuilder::default()
    };
    lister.push(Subject::Registration, registration(&trace.loaded));
    if trace.loaded.refusal.is_some() && !trace.used_engine() {
        lister.push(Subject::Circumstance, Value::Null);
    }
    let mut factories = trace.calls().filter(|(_, call)| call.method == Method::Factory);
    let instance = factories.find_map(|(_, call)| call.returned());
    lister.push(Subject::Declaration, instance.map(|it| it.value.clone()).unwrap_or_default());

    // Turns that run together, and work in the background, may interleave in any order.
    let mut events = Vec::from_iter(&trace.events);
    events.sort_by_key(|event| (event.step, event.turn));
    events.into_iter().for_each(|event| lister.add(event));
    lister.close_call();

    lister.moment = Moment::WHOLE;
    if matches!(trace.end, End::Overran | End::Incomplete(_)) {
        lister.push(Subject::Circumstance, Value::Null);
    }
    lister.push(Subject::Traffic, traffic(trace));
    lister.push(Subject::Incidents, incidents(trace));
    lister.items
}

impl Moment {
    /// The moment of what concerns a session as a whole. It sorts after every other.
    pub const WHOLE: Self = Self { step: u32::MAX as usize, turn: None };
}

impl<'a> OutlineBuilder<'a> {
    fn push(&mut self, subject: Subject, content: impl Into<Content<'a>>) {
        self.items.push(Item { moment: self.moment, subject, content: content.into() });
    }

    fn add(&mut self, event: &'a Event) {
        let moment = Moment { step: event.step, turn: event.turn };
        if moment != self.moment || !self.belongs_to_open_call(&event.kind, event.caused_by) {
            self.close_call();
        }
        self.moment = moment;
        match &event.kind {
            Kind::Call(call) => self.open_call = Some(call),
            Kind::Callback(callback) => self.add_callback(callback),
            Kind::Request(request) => {
                self.push(Subject::Request, Content::Messages(&request.messages));
                self.push(Subject::Addition, json!(request.addition));
                self.close_call();
            }
            Kind::Completion(completion) => {
                let mut request = without(self.options.take(), &NO_OPTIONS);
                request["maxTokens"] =
                    completion.max_tokens.map_or_else(js::undefined, Value::from);
                request["prompt"] = completion.prompt.as_str().into();
                self.push(Subject::SummaryRequest, request);
                self.push(Subject::Circumstance, json!(completion.answer));
            }
            Kind::Notice(notice) => self.push(Subject::Decision, json!({ "host": notice })),
            Kind::Outcome { failed: true } => self.push(Subject::FailedTurn, Value::Null),
            Kind::Incident(Incident::Struck(strike)) => {
                self.push(Subject::Circumstance, json!(strike.write));
            }
            _ => {}
        }
    }

    /// A request counts as an effect of `assemble`, so that a difference is first seen in what the
    /// model got.
    fn belongs_to_open_call(&self, kind: &Kind, caused_by: Option<CallId>) -> bool {
        self.open_call.is_some_and(|call| match kind {
            Kind::Call(_) => false,
            Kind::Request(_) => call.method == Method::Assemble && call.returned().is_some(),
            Kind::Notice(_) | Kind::Outcome { .. } => caused_by == Some(call.id),
            _ => true,
        })
    }

    fn add_callback(&mut self, Callback { name, params, .. }: &'a Callback) {
        match name {
            CallbackName::Complete => self.options = Some(params),
            CallbackName::Delegate => {
                let hosts_own = ["runtimeContext", "legacyParams", "runtimeSettings"];
                self.push(Subject::Delegation, without(Some(params), &hosts_own));
            }
            CallbackName::Rewrite => self.push(Subject::Rewrite, params.clone()),
            CallbackName::Read | CallbackName::Delta => {}
        }
    }

    fn close_call(&mut self) {
        let Some(call) = self.open_call.take() else { return };
        let method = call.method;
        if !call.edits.is_empty() {
            let edited = call.edits.iter().map(|edit| edit.after.value().clone());
            self.push(Subject::Edit(method), Value::from_iter(edited));
        }
        if self.lists_waits && call.waited >= MIN_WAIT {
            let seconds = call.waited.as_secs_f64().round();
            self.push(Subject::Wait(method), json!({ "seconds": seconds as u64 }));
        }
        match &call.answer {
            Answer::Threw(error) => self.push(Subject::Failure(method), Content::Error(error)),
            Answer::Stalled(_) => self.push(Subject::Failure(method), json!("it never answered")),
            Answer::Lost(_) => self.push(Subject::Failure(method), json!("its process ended")),
            Answer::Returned(result) => match method {
                Method::Factory => {}
                // Each of these turns sends all the commits that wait, so which of them sends one,
                // and how often, is a race.
                Method::CommitTurn if self.concurrent_steps.contains(&self.moment.step) => {}
                Method::Compact => self.push(Subject::Compaction, result.to_value()),
                Method::Assemble => {
                    self.push(Subject::Assembly, Content::Messages(result.messages()));
                    // The request has the addition.
                    let rest = without(Some(&result.value), &["systemPromptAddition"]);
                    self.push(Subject::Result(method), rest);
                }
                _ if is_nothing(&result.value) => {}
                _ => self.push(Subject::Result(method), result.to_value()),
            },
        }
    }
}

/// Says whether a result is absent, or is a list of absent results, as a hook's may be.
fn is_nothing(result: &Value) -> bool {
    js::is_nullish(result) || result.as_array().is_some_and(|all| all.iter().all(js::is_nullish))
}

/// Returns an object's fields apart from some. It is empty for any other value.
fn without(object: Option<&Value>, names: &[&str]) -> Value {
    let fields = object.and_then(Value::as_object).into_iter().flatten();
    let kept = fields.filter(|(name, _)| !names.contains(&name.as_str()));
    kept.map(|(name, value)| (name.clone(), value.clone())).collect()
}

fn registration(loaded: &Loaded) -> Value {
    let names = |names: &[String]| {
        Vec::from_iter(BTreeSet::from_iter(names.iter().map(String::as_str))).join(", ")
    };
    let refused = loaded.refusal.iter().chain(&loaded.dropped).map(|it| it.cause.clone());
    json!({
        "engines": names(&loaded.engines),
        "tools": names(&loaded.tools),
        "definitions": loaded.tool_definitions,
        "hooks": names(&loaded.hooks),
        "refused": names(&Vec::from_iter(refused)),
    })
}

/// Lists which texts reached each service, in however many requests.
fn traffic(trace: &Trace) -> Value {
    let mut sent = BTreeSet::new();
    for event in &trace.events {
        if let Kind::Traffic(traffic) = &event.kind
            && traffic.delivery.has_arrived()
        {
            let own = traffic.markers.iter().filter(|it| trace.script.block(**it).is_some());
            sent.extend(own.map(|marker| (&traffic.service, *marker)));
        }
    }
    let line = |(service, marker)| format!("{service}: {}\n", labels::name(&trace.script, marker));
    sent.into_iter().map(line).collect::<String>().into()
}

fn incidents(trace: &Trace) -> Value {
    let lines = trace.incidents().filter_map(|(_, incident)| {
        Some(match incident {
            Incident::Unhandled { error } => format!("left a {} unhandled\n", error.name),
            Incident::Blocked { address } => format!("tried to reach {address}\n"),
            Incident::Wrote { path, .. } => format!("wrote to {path}\n"),
            Incident::Leftovers { .. } => "left timers or processes running\n".into(),
            _ => return None,
        })
    });
    String::from_iter(BTreeSet::from_iter(lines)).into()
}
