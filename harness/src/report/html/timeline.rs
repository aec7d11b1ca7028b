//! What the host, the engine and the model each did, in order.

use serde::Serialize;

use super::{quote_labelled, show};
use crate::check::{Finding, Report};
use crate::contract::{Method, Payload, tokens};
use crate::report::words::{count, list, shorten};
use crate::scenario::script::Script;
use crate::trace::{Answer, Call, Callback, Event, Incident, Kind, Notice, Request, Response};

const EVENTS_BEFORE: usize = 40;
const EVENTS_AFTER: usize = 10;
const MOST_CHARACTERS: usize = 220;

#[derive(Serialize)]
pub struct Timeline {
    /// How many events are left out at either end.
    earlier: usize,
    later: usize,
    rows: Vec<Row>,
}

#[derive(Default, Serialize)]
struct Row {
    /// The step's number, from 1. It is set only on the first row of a step.
    step: Option<usize>,
    host: String,
    engine: String,
    model: String,
    is_finding: bool,
}

pub fn of(report: &Report, finding: &Finding) -> Timeline {
    let events = &finding.trace.events;
    let centre = finding.event.unwrap_or(0).min(events.len());
    let shown = centre.saturating_sub(EVENTS_BEFORE)..events.len().min(centre + EVENTS_AFTER + 1);
    let rows = shown.clone().map(|index| {
        let event = &events[index];
        let starts_step = index == shown.start || events[index - 1].step != event.step;
        let is_finding = finding.event == Some(index);
        Row {
            step: starts_step.then_some(event.step + 1),
            is_finding,
            ..row(report, &finding.trace.script, event)
        }
    });
    Timeline { earlier: shown.start, later: events.len() - shown.end, rows: rows.collect() }
}

fn row(report: &Report, script: &Script, event: &Event) -> Row {
    let none = String::new;
    let [host, engine, model] = match &event.kind {
        Kind::Call(call) => [describe_call(event, call), describe_answer(report, call), none()],
        Kind::Callback(callback) => describe_callback(report, callback),
        Kind::Request(request) => [sent(request), none(), response(request.response).into()],
        Kind::Completion(completion) => {
            let (asks, answer) = ("asks for a summary".into(), completion.answer.clone());
            if completion.by_host { [asks, none(), answer] } else { [none(), asks, answer] }
        }
        Kind::Traffic(traffic) => {
            let fate = if traffic.delivery.has_arrived() { "" } else { ", which is down" };
            [none(), format!("sends a request to {}{fate}", traffic.service), none()]
        }
        Kind::Notice(notice) => [describe_notice(notice), none(), none()],
        Kind::Incident(incident) => [none(), describe_incident(incident), none()],
        Kind::Recalled { answer, .. } => {
            ["asks the recall tool".into(), show(report, answer), none()]
        }
        Kind::Outcome { failed: true } => ["the user gets an error".into(), none(), none()],
        Kind::Outcome { failed: false } => ["the user gets an answer".into(), none(), none()],
        Kind::Log(line) => [none(), format!("logs: {line}"), none()],
    }
    .map(|text| quote_labelled(report, script, &text, MOST_CHARACTERS));
    Row { host, engine, model, ..Row::default() }
}

fn describe_call(event: &Event, call: &Call) -> String {
    let params = &call.params.value;
    let details = [
        params["name"].as_str().filter(|_| call.instance.is_none()).map(String::from),
        event.session.as_ref().filter(|_| call.method != Method::Dispose).cloned(),
        call.params.messages.as_ref().map(|messages| count(messages.len(), "message")),
        params["tokenBudget"].as_u64().map(|budget| format!("budget {budget}")),
        params["advancementKey"].as_str().map(|key| format!("key {}", shorten(key, 8))),
    ];
    format!("{}({})", call.method, list(details.into_iter().flatten()))
}

fn describe_answer(report: &Report, call: &Call) -> String {
    match &call.answer {
        Answer::Returned(Payload { value, messages: Some(messages) }) => {
            format!("{}, {}", count(messages.len(), "message"), show(report, value))
        }
        Answer::Returned(result)
            if call.method == Method::Factory && result.value["info"].is_object() =>
        {
            "a new instance".into()
        }
        Answer::Returned(result) => show(report, &result.value),
        Answer::Threw(thrown) => format!("throws {thrown}"),
        Answer::Stalled(deadline) => format!("gives no answer in {deadline:?}"),
        Answer::Lost(how) => format!("is lost: {how}"),
    }
}

fn describe_callback(report: &Report, callback: &Callback) -> [String; 3] {
    let answer = match &callback.answer {
        Ok(value) => format!("answers {}", show(report, value)),
        Err(message) => format!("throws {message}"),
    };
    let name = serde_json::json!(callback.name);
    [answer, format!("calls {}", name.as_str().unwrap_or_default()), String::new()]
}

fn sent(request: &Request) -> String {
    let size = tokens::low(&request.messages, &request.addition);
    format!("sends {}, {size} tokens or more", count(request.messages.len(), "message"))
}

fn response(response: Response) -> &'static str {
    match response {
        Response::Reply => "replies",
        Response::Blank => "gives no visible answer",
        Response::ToolCalls => "calls tools",
        Response::Overflow { injected: true } => "refuses it as too long, as the scenario says",
        Response::Overflow { injected: false } => "refuses it as too long",
        Response::ServerError => "fails with a server error",
        Response::BadRequest => "refuses it as a bad request",
        Response::Aborted => "is aborted",
    }
}

fn describe_notice(notice: &Notice) -> String {
    match notice {
        Notice::Degraded => "lets the legacy engine serve this turn".into(),
        Notice::Quarantined { operation } => format!("quarantines the engine after {operation}"),
        Notice::CommitQueued => "keeps the commit in its queue".into(),
        Notice::Compacted => "compacts the transcript".into(),
        Notice::Expectation => "checks the scenario's expectation".into(),
        Notice::Truncated => "cuts the stored tool results".into(),
        Notice::Pruned => "prunes old tool results".into(),
        Notice::TooLargeToSend => "finds the context too large to send".into(),
        Notice::Restarted { killed: true } => "is killed, and starts again".into(),
        Notice::Restarted { killed: false } => "restarts".into(),
        Notice::ProjectionCut => "leaves out the start of that context".into(),
        Notice::Projected { .. } => "gives the context to a persistent thread".into(),
    }
}

fn describe_incident(incident: &Incident) -> String {
    match incident {
        Incident::ReadSessionFile => "looks for a file at `sessionFile`".into(),
        Incident::Unhandled { error } => format!("leaves {error} unhandled"),
        Incident::Exited { how } => format!("ends: {how}"),
        Incident::Unsupplied { name } => format!("uses {name}, which ctxcheck does not supply"),
        Incident::Unknown { name } => format!("uses {name}, which ctxcheck does not know"),
        Incident::SdkRetired { name, version } => format!("uses {name}, which {version} removes"),
        Incident::SdkRemoved { specifier } => format!("asks in vain for {specifier}"),
        Incident::Blocked { address } => format!("is kept from reaching {address}"),
        Incident::Unreachable { address } => format!("cannot reach {address}"),
        Incident::Reconnected { address } => format!("reaches {address}"),
        Incident::Responded { address, status } => format!("gets status {status} from {address}"),
        Incident::ProgramExited { program, code } => format!("{program} exits with code {code}"),
        Incident::WriteRefused { folder } => format!("is refused a write in {folder}"),
        Incident::ProgramMissing { program } => format!("cannot start {program}"),
        Incident::Wrote { path, .. } => format!("writes to {path}"),
        Incident::WaitedForLock { millis } => format!("blocks for {millis} ms to wait for a lock"),
        Incident::LoopBlocked { millis, .. } => format!("holds the event loop for {millis} ms"),
        Incident::Struck(strike) => format!("suffers {strike}"),
        Incident::UndeclaredOption { name } => format!("reads the undeclared option {name}"),
        Incident::Flooded => "prints more than is kept".into(),
        Incident::Leftovers { timers, children } => {
            format!("leaves timers ({timers}) and child processes ({children}) running")
        }
    }
}
