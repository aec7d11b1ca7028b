//! What `--trace` shows: each call with its parameters and its answer, and each request.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::context::{Layout, Writer};
use super::{inert, inert_line, words};
use crate::check::Report;
use crate::contract::{HostId, Message, Method, Payload, js, tokens};
use crate::trace::{self, Answer, Event, Kind, Trace};

const MAX_VALUE_CHARACTERS: usize = 160;

/// What happened in one scenario on one host.
#[derive(Serialize, JsonSchema)]
pub struct ScenarioTrace<'a> {
    scenario: &'a str,
    host: HostId,
    /// The host's calls to the plugin, in the order in which they began.
    calls: Vec<Call<'a>>,
    /// What the agent's model got.
    requests: Vec<Request<'a>>,
    /// What the summariser got, and what it answered.
    completions: Vec<Completion<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct Moment<'a> {
    /// The position among all events of the scenario.
    order: usize,
    /// The scenario's step, from 1.
    step: usize,
    /// The scenario's turn, from 1.
    turn: Option<usize>,
    session: Option<&'a str>,
}

#[derive(Serialize, JsonSchema)]
struct Call<'a> {
    #[serde(flatten)]
    moment: Moment<'a>,
    method: Method,
    /// The parameters. Values that JSON lacks are tagged as in the wire protocol.
    params: Value,
    /// The returned value, or `null` if the call did not return.
    result: Value,
    /// What it threw, or why it never ended.
    error: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Request<'a> {
    #[serde(flatten)]
    moment: Moment<'a>,
    system_prompt_addition: String,
    messages: Vec<Value>,
    /// The addition and the text of every message, one after the other.
    text: String,
    /// The size of the request, by the host's estimate.
    tokens: u64,
}

#[derive(Serialize, JsonSchema)]
struct Completion<'a> {
    #[serde(flatten)]
    moment: Moment<'a>,
    prompt: String,
    answer: String,
}

pub fn as_json(report: &Report) -> Vec<ScenarioTrace<'_>> {
    report.traces.iter().map(|(name, trace)| scenario_trace(report, name, trace)).collect()
}

fn scenario_trace<'a>(report: &Report, scenario: &'a str, trace: &'a Trace) -> ScenarioTrace<'a> {
    let (mut calls, mut requests, mut completions) = (Vec::new(), Vec::new(), Vec::new());
    let clean = |value: Value| cleaned(report, value);
    for (order, event) in trace.events.iter().enumerate() {
        let (turn, session) = (event.turn.map(|it| it + 1), event.session.as_deref());
        let moment = Moment { order, step: event.step + 1, turn, session };
        match &event.kind {
            Kind::Call(call) => calls.push(Call {
                moment,
                method: call.method,
                params: clean(call.params.to_value()),
                result: call.returned().map(|it| clean(it.to_value())).unwrap_or_default(),
                error: failure(&call.answer).map(|it| report.clean(&it)),
            }),
            Kind::Request(request) => requests.push(Request {
                moment,
                system_prompt_addition: report.clean(&request.addition),
                messages: request.messages.iter().map(|it| clean(it.value().clone())).collect(),
                text: report.clean(request.texts().collect::<Vec<_>>().join("\n").trim_start()),
                tokens: size(request),
            }),
            Kind::Completion(it) => completions.push(Completion {
                moment,
                prompt: report.clean(&it.prompt),
                answer: report.clean(&it.answer),
            }),
            _ => {}
        }
    }
    ScenarioTrace { scenario, host: trace.host, calls, requests, completions }
}

fn cleaned(report: &Report, value: Value) -> Value {
    match value {
        Value::String(text) => report.clean(&text).into(),
        Value::Array(items) => items.into_iter().map(|item| cleaned(report, item)).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(key, it)| (report.clean(&key), cleaned(report, it))).collect()
        }
        other => other,
    }
}

fn failure(answer: &Answer) -> Option<String> {
    match answer {
        Answer::Returned(_) => None,
        Answer::Threw(error) => Some(format!("threw {error}")),
        Answer::Stalled(deadline) => Some(format!("did not answer within {deadline:?}")),
        Answer::Lost(how) => Some(format!("the process {how}")),
    }
}

fn size(request: &trace::Request) -> u64 {
    tokens::of_messages(&request.messages) + tokens::of_text(&request.addition)
}

pub fn as_text(report: &Report) -> Vec<String> {
    let render = |(name, trace): &(String, std::sync::Arc<Trace>)| {
        let writer = Writer { script: &trace.script, config: &report.config };
        let mut printer =
            Printer { report, writer, lines: Vec::new(), in_calls: &[], in_requests: &[] };
        printer.lines.push(inert_line(&format!("trace of {name} on {}", trace.host)));
        for step in trace.events.chunk_by(|one, next| one.step == next.step) {
            printer.lines.push(format!("step {}", step[0].step + 1));
            step.iter().for_each(|event| printer.add(event));
        }
        inert(&printer.lines.join("\n"))
    };
    report.traces.iter().map(render).collect()
}

struct Printer<'a> {
    report: &'a Report,
    writer: Writer<'a>,
    lines: Vec<String>,
    /// The last list of messages printed for a call. The next list omits the prefix that they
    /// share.
    in_calls: &'a [Message],
    /// The last list of messages printed for a request, used in the same way.
    in_requests: &'a [Message],
}

impl<'a> Printer<'a> {
    fn add(&mut self, event: &'a Event) {
        match &event.kind {
            Kind::Call(call) => {
                self.line(2, &format!("{}({})", call.method, self.fields(&call.params)));
                self.messages(&call.params);
                let outcome = failure(&call.answer).or(call.returned().map(|it| self.fields(it)));
                if let Some(outcome) = outcome.filter(|it| !it.is_empty()) {
                    self.line(4, &format!("-> {outcome}"));
                }
                call.returned().into_iter().for_each(|result| self.messages(result));
            }
            Kind::Request(request) => {
                self.line(
                    2,
                    &format!("request of {} tokens: {:?}", size(request), request.response),
                );
                self.list(&request.messages, self.in_requests);
                self.in_requests = &request.messages;
            }
            Kind::Completion(it) => {
                let (size, answer) = (tokens::of_text(&it.prompt), self.short(&it.answer));
                self.line(4, &format!("summariser got {size} tokens -> {answer}"));
            }
            Kind::Callback(it) => self.line(4, &format!("called the host: {:?}", it.name)),
            Kind::Notice(notice) => self.line(2, &format!("host: {notice:?}")),
            Kind::Outcome { failed: true } => self.line(2, "host: the user gets an error"),
            Kind::Log(line) => self.line(4, &format!("log: {}", self.short(line))),
            _ => {}
        }
    }

    fn line(&mut self, indent: usize, text: &str) {
        self.lines.push(" ".repeat(indent) + &inert_line(&self.report.clean(text)));
    }

    fn short(&self, text: &str) -> String {
        words::shorten(&self.report.clean(text), MAX_VALUE_CHARACTERS)
    }

    /// Shows the plain fields. Nested objects and undefined fields are left to the JSON.
    fn fields(&self, payload: &Payload) -> String {
        let Some(fields) = payload.value.as_object().filter(|_| js::is_object(&payload.value))
        else {
            return Some(&payload.value)
                .filter(|it| !js::is_undefined(it))
                .map(js::describe)
                .unwrap_or_default();
        };
        let field = |(name, value): (&String, &Value)| match value {
            _ if js::is_undefined(value) => None,
            Value::String(text) => Some(format!("{name}: {:?}", self.short(text))),
            Value::Object(_) | Value::Array(_) => Some(format!("{name}: …")),
            other => Some(format!("{name}: {other}")),
        };
        let count = payload.messages.as_ref().map(|it| words::count(it.len(), "message"));
        words::list(count.into_iter().chain(fields.iter().filter_map(field)))
    }

    fn messages(&mut self, payload: &'a Payload) {
        if let Some(messages) = &payload.messages {
            self.list(messages, self.in_calls);
            self.in_calls = messages;
        }
    }

    fn list(&mut self, messages: &[Message], earlier: &[Message]) {
        let same = earlier.iter().zip(messages).take_while(|(old, new)| old == new).count();
        if same > 0 {
            self.line(6, &format!("(the first {} as above)", words::count(same, "message")));
        }
        for message in &messages[same..] {
            self.line(6, &self.writer.message(message).replace("\n  | ", " "));
        }
    }
}
