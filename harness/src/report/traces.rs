//! What `--trace` shows: each call with its parameters and its answer, and each request.

use schemars::JsonSchema;
use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};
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
    #[schemars(with = "Vec<Call>")]
    calls: Events<'a, Call<'a>>,
    /// What the agent's model got.
    #[schemars(with = "Vec<Request>")]
    requests: Events<'a, Request<'a>>,
    /// What the summariser got, and what it answered.
    #[schemars(with = "Vec<Completion>")]
    completions: Events<'a, Completion<'a>>,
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

/// A report's traces as JSON. Each call repeats its history, so a long run gives gigabytes, and only
/// one event is converted at a time.
pub struct Traces<'a>(pub &'a Report);

/// The events of a trace that `convert` accepts, in its form.
struct Events<'a, T> {
    report: &'a Report,
    trace: &'a Trace,
    convert: fn(&Report, Moment<'a>, &Kind) -> Option<T>,
}

impl Serialize for Traces<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (report, mut list) = (self.0, serializer.serialize_seq(None)?);
        for (scenario, trace) in report.traces.read() {
            let trace = &trace.map_err(S::Error::custom)?;
            list.serialize_element(&ScenarioTrace {
                scenario,
                host: trace.host,
                calls: Events { report, trace, convert: call },
                requests: Events { report, trace, convert: request },
                completions: Events { report, trace, convert: completion },
            })?;
        }
        list.end()
    }
}

impl<T: Serialize> Serialize for Events<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.trace.events.iter().enumerate().filter_map(|(order, event)| {
            let (turn, session) = (event.turn.map(|it| it + 1), event.session.as_deref());
            let moment = Moment { order, step: event.step + 1, turn, session };
            (self.convert)(self.report, moment, &event.kind)
        }))
    }
}

fn call<'a>(report: &Report, moment: Moment<'a>, kind: &Kind) -> Option<Call<'a>> {
    let Kind::Call(call) = kind else { return None };
    Some(Call {
        moment,
        method: call.method,
        params: cleaned(report, call.params.to_value()),
        result: call.returned().map(|it| cleaned(report, it.to_value())).unwrap_or_default(),
        error: failure(&call.answer).map(|it| report.clean(&it)),
    })
}

fn request<'a>(report: &Report, moment: Moment<'a>, kind: &Kind) -> Option<Request<'a>> {
    let Kind::Request(request) = kind else { return None };
    Some(Request {
        moment,
        system_prompt_addition: report.clean(&request.addition),
        messages: request.messages.iter().map(|it| cleaned(report, it.value().clone())).collect(),
        text: report.clean(request.texts().collect::<Vec<_>>().join("\n").trim_start()),
        tokens: size(request),
    })
}

fn completion<'a>(report: &Report, moment: Moment<'a>, kind: &Kind) -> Option<Completion<'a>> {
    let Kind::Completion(it) = kind else { return None };
    Some(Completion { moment, prompt: report.clean(&it.prompt), answer: report.clean(&it.answer) })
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
    let render = |(name, trace): (&str, std::io::Result<Trace>)| {
        let trace = match trace {
            Ok(trace) => trace,
            Err(cause) => return inert_line(&format!("the trace of {name} is lost: {cause}")),
        };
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
    report.traces.read().map(render).collect()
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
