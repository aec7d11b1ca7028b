//! From the entries of a session to the steps of a scenario.

use std::collections::HashMap;

use jiff::Timestamp;

use super::entry::{Assistant, Entry, EntryKind};
use super::text::{TextDigest, TextSummary};
use crate::contract::HEARTBEAT_ACK;
use crate::scenario::{
    CallSpec, Compact, Failure, Reset, Round, Scenario, Size, Step, Text, TextSpec, ToolResult,
    Turn, Via, Wait, limits,
};

/// A shorter gap between two turns is no pause.
const MIN_PAUSE_SECONDS: u64 = 60;
const USUAL_WINDOWS: [u32; 5] = [64_000, 128_000, 200_000, 400_000, 1_000_000];

#[derive(Default)]
struct Converter {
    steps: Vec<Step>,
    /// The turn that has had no reply yet.
    open: Option<Turn>,
    /// The steps that come after that turn.
    later: Vec<Step>,
    /// How often each text stands in the session.
    counts: HashMap<TextDigest, usize>,
    labels: HashMap<TextDigest, usize>,
    last_time: Option<Timestamp>,
    waited_seconds: u64,
}

/// Also returns how many messages were left out.
pub fn to_scenario(entries: &[Entry], window: Option<u32>) -> (Scenario, usize) {
    let mut converter = Converter::default();
    for text in entries.iter().flat_map(texts) {
        *converter.counts.entry(text.digest).or_default() += 1;
    }
    for (index, entry) in entries.iter().enumerate() {
        converter.add(entry, &entries[index + 1..]);
    }
    converter.end_unanswered_turn();
    let scenario = Scenario {
        about: "An imported session.".into(),
        window: Some(window.unwrap_or_else(|| window_for(entries))),
        shrink: true,
        ..Scenario::new("", converter.steps)
    };
    (scenario, entries.iter().filter(|it| matches!(it.kind, EntryKind::OtherMessage)).count())
}

impl Converter {
    fn add(&mut self, entry: &Entry, rest: &[Entry]) {
        match &entry.kind {
            EntryKind::User { text, has_image, is_heartbeat } => {
                self.end_unanswered_turn();
                self.pause_until(entry.time);
                let via = if *is_heartbeat { Via::Heartbeat } else { Via::Agent };
                let user = if *is_heartbeat { Text::default() } else { self.spoken(text) };
                self.open = Some(Turn { user, image: *has_image, via, ..Turn::default() });
            }
            EntryKind::Assistant(message) => self.add_answer(message, rest),
            // After an overflow, the modelled host compacts by itself.
            EntryKind::Compaction if self.open.as_ref().is_some_and(has_overflowed) => {}
            EntryKind::Compaction => self.after_turn(Step::Compact(Compact::default())),
            EntryKind::Reset => self.after_turn(Step::Reset(Reset::default())),
            EntryKind::Result { .. } => {}
            EntryKind::OtherMessage | EntryKind::Metadata => return,
        }
        self.last_time = entry.time.or(self.last_time);
    }

    fn add_answer(&mut self, message: &Assistant, rest: &[Entry]) {
        // The host also starts turns by itself, as when a subagent ends.
        let mut turn = self.open.take().unwrap_or_default();
        turn.reasoning |= message.has_reasoning;
        // A request that follows an error is a retry.
        turn.fail =
            turn.fail.map(|it| if it == Failure::BadRequest { Failure::ServerError } else { it });
        match message.failure {
            Some(Failure::Abort) => self.end(Turn { fail: Some(Failure::Abort), ..turn }),
            Some(failure) => self.open = Some(Turn { fail: Some(failure), ..turn }),
            None if message.is_heartbeat_ack => {
                let ack =
                    TextSpec { words: HEARTBEAT_ACK.into(), bare: true, ..TextSpec::default() };
                self.end(Turn { reply: Text::Spec(ack), ..turn });
            }
            None if message.calls.is_empty() => {
                let reply = self.spoken(&message.text);
                self.end(Turn { reply, ..turn });
            }
            None => {
                turn.tools.push(self.round(message, rest));
                self.open = Some(turn);
            }
        }
    }

    fn round(&mut self, message: &Assistant, rest: &[Entry]) -> Round {
        let until_next = rest.iter().take_while(|it| !matches!(it.kind, EntryKind::Assistant(_)));
        let results: HashMap<_, _> = until_next
            .filter_map(|entry| match &entry.kind {
                EntryKind::Result { call_id, text, ends } => Some((call_id, (text, *ends))),
                _ => None,
            })
            .collect();
        let mut calls: Vec<CallSpec> = Vec::new();
        for call in &message.calls {
            let (result, ends) = match results.get(&call.id) {
                Some((text, ends)) => (self.text(text), *ends),
                None => (Text::Size(Size::Empty), ToolResult::Error),
            };
            let name = Some(call.name.clone()).filter(|name| limits::is_tool_name(name));
            calls.push(CallSpec { name, arguments: self.text(&call.arguments), result, ends });
        }
        let CallSpec { name, arguments, result, ends } = calls.remove(0);
        let says = (message.text.tokens > 0).then(|| self.text(&message.text));
        Round { name, says, arguments, result, ends, more_calls: calls, ..Round::default() }
    }

    fn end(&mut self, turn: Turn) {
        self.steps.push(Step::Turn(turn));
        self.steps.append(&mut self.later);
    }

    fn end_unanswered_turn(&mut self) {
        if let Some(turn) = self.open.take() {
            let is_final = |it: &Failure| *it != Failure::ServerError;
            self.end(Turn { fail: turn.fail.filter(is_final).or(Some(Failure::Abort)), ..turn });
        }
    }

    fn after_turn(&mut self, step: Step) {
        if self.open.is_some() { &mut self.later } else { &mut self.steps }.push(step);
    }

    fn pause_until(&mut self, time: Option<Timestamp>) {
        let gap = time.zip(self.last_time).map(|(now, last)| now.duration_since(last).as_secs());
        let seconds = u64::try_from(gap.unwrap_or(0)).unwrap_or(0);
        let seconds = seconds.min(limits::MAX_WAIT_DAYS * 86_400 - self.waited_seconds);
        if seconds >= MIN_PAUSE_SECONDS {
            self.waited_seconds += seconds;
            let [days, hours, minutes, seconds] =
                [seconds / 86_400, seconds / 3_600 % 24, seconds / 60 % 60, seconds % 60]
                    .map(|count| count as u32);
            self.steps.push(Step::Wait(Wait { days, hours, minutes, seconds }));
        }
    }

    fn text(&mut self, text: &TextSummary) -> Text {
        let next = self.labels.len() + 1;
        let is_repeated = self.counts[&text.digest] > 1 && text.tokens > 0;
        let label = is_repeated.then(|| *self.labels.entry(text.digest).or_insert(next));
        text.to_text(label.map(|number| format!("t{number}")))
    }

    /// The host refuses an empty prompt and asks again after an empty reply, so markers remain.
    fn spoken(&mut self, text: &TextSummary) -> Text {
        if text.tokens == 0 { Text::Spec(TextSpec::default()) } else { self.text(text) }
    }
}

fn has_overflowed(turn: &Turn) -> bool {
    turn.fail == Some(Failure::Overflow)
}

fn texts(entry: &Entry) -> Vec<&TextSummary> {
    match &entry.kind {
        EntryKind::User { text, .. } | EntryKind::Result { text, .. } => vec![text],
        EntryKind::Assistant(it) => {
            it.calls.iter().map(|call| &call.arguments).chain([&it.text]).collect()
        }
        _ => Vec::new(),
    }
}

/// A transcript does not name its window. This is the smallest usual one that held each request.
fn window_for(entries: &[Entry]) -> u32 {
    let reported = entries.iter().filter_map(|entry| match &entry.kind {
        EntryKind::Assistant(message) => Some(message.prompt_tokens),
        _ => None,
    });
    let largest = reported.max().filter(|tokens| *tokens > 0).unwrap_or_else(|| {
        let parts = entries.split(|it| matches!(it.kind, EntryKind::Compaction | EntryKind::Reset));
        parts.map(|part| part.iter().flat_map(texts).map(|it| it.tokens).sum()).max().unwrap_or(0)
    });
    let fitting = USUAL_WINDOWS.into_iter().find(|window| u64::from(*window) >= largest);
    fitting.unwrap_or(USUAL_WINDOWS[USUAL_WINDOWS.len() - 1])
}
