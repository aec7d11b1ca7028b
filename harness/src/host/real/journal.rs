//! Turns the recorder's reports into a trace's events, and assigns each a session and a turn.
//!
//! A factory or `dispose` call names no session, and early hosts pass only a session id. So events
//! are assigned after their step, when it is known which session each instance served.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::backend::Sender;
use crate::contract::{Instance, Message, Method, Payload, js};
use crate::engine::child::output::{MAX_LINE_BYTES, MAX_LINES};
use crate::scenario::script::{Script, TurnId, TurnKind};
use crate::trace::{
    Answer, Call, CallId, Callback, Edit, Event, Incident, InstanceId, Kind, Thrown,
};

/// The fields of an `assemble` or hook result that the host puts in the system prompt.
const ADDITIONS: [&str; 4] =
    ["systemPrompt", "prependSystemContext", "systemPromptAddition", "appendSystemContext"];

#[derive(Default)]
pub struct Journal {
    pub events: Vec<Event>,
    pub step: usize,
    /// The turns under way.
    pub turns: Vec<TurnId>,
    /// The session of the current step, if the step is not a turn.
    pub subject: Option<String>,
    /// The script's name for each session key and session id.
    pub names: HashMap<String, String>,
    pub undisposed: HashSet<InstanceId>,
    /// A counter of activity. Everything except a log line increases it.
    pub activity: u64,
    unplaced: Vec<UnassignedEvent>,
    open: HashMap<CallId, OpenCall>,
    /// The event index of each callback that has not been answered yet.
    open_callbacks: HashMap<CallId, usize>,
    messages: HashMap<String, Message>,
    additions: Vec<String>,
    logged_lines: usize,
}

struct UnassignedEvent {
    event: usize,
    turns: Vec<TurnId>,
    instance: Option<InstanceId>,
    key: Option<String>,
    id: Option<String>,
}

struct OpenCall {
    event: usize,
    /// When the call began, or when the host last answered one of its callbacks.
    since: Instant,
    awaited_callbacks: u32,
    aborted: Option<Instant>,
}

impl Journal {
    /// Adds an event to the current step.
    pub fn note(&mut self, kind: Kind) {
        self.push(kind, self.turns.clone());
    }

    /// Adds an event that an engine call may have caused.
    pub fn note_effect(&mut self, caused_by: Option<CallId>, kind: Kind) {
        let call = caused_by.and_then(|id| self.calls().find(|call| call.id == id));
        let (caused_by, instance) = (call.and(caused_by), call.and_then(|call| call.instance));
        let unplaced = self.push(kind, self.turns.clone());
        unplaced.instance = instance;
        let event = unplaced.event;
        self.events[event].caused_by = caused_by;
    }

    /// Adds a request to a backend. If the sender is unknown, attributes it to the newest call.
    pub fn note_from(&mut self, sender: Sender, kind: Kind) {
        let caused_by = match sender {
            Sender::Known(call) => call,
            Sender::Unknown => {
                self.open.keys().max().copied().or(self.calls().next().map(|call| call.id))
            }
        };
        self.note_effect(caused_by, kind);
    }

    /// Returns the engine call that made the newest unanswered callback.
    pub fn waiting_for_host(&self) -> Option<CallId> {
        self.events[*self.open_callbacks.values().max()?].caused_by
    }

    pub fn last_call_of(&self, method: Method) -> Option<CallId> {
        self.calls().find(|call| call.method == method).map(|call| call.id)
    }

    /// Returns the recorded calls, newest first.
    fn calls(&self) -> impl Iterator<Item = &Call> {
        self.events.iter().rev().filter_map(|event| match &event.kind {
            Kind::Call(call) => Some(&**call),
            _ => None,
        })
    }

    /// Adds the lines that the plugin printed, up to `MAX_LINES`.
    pub fn log(&mut self, caused_by: Option<CallId>, text: &str) {
        for line in text.lines() {
            self.logged_lines += 1;
            match self.logged_lines.cmp(&MAX_LINES) {
                Ordering::Less => {
                    let line = &line[..line.floor_char_boundary(MAX_LINE_BYTES)];
                    self.note_effect(caused_by, Kind::Log(line.into()));
                }
                Ordering::Equal => self.note(Kind::Incident(Incident::Flooded)),
                Ordering::Greater => return,
            }
        }
    }

    pub fn note_for(&mut self, turn: TurnId, kind: Kind) {
        self.push(kind, vec![turn]);
    }

    fn push(&mut self, kind: Kind, turns: Vec<TurnId>) -> &mut UnassignedEvent {
        self.activity += u64::from(!matches!(kind, Kind::Log(_)));
        let event = self.events.len();
        self.events.push(Event {
            step: self.step,
            session: None,
            turn: None,
            caused_by: None,
            at: Duration::ZERO,
            kind,
        });
        self.unplaced.push_mut(UnassignedEvent {
            event,
            turns,
            instance: None,
            key: None,
            id: None,
        })
    }

    pub fn begin(
        &mut self,
        id: CallId,
        instance: Option<InstanceId>,
        method: Method,
        params: Value,
    ) {
        let about = if instance.is_some() { &params } else { &params["context"] };
        let text =
            |keys: &[&str]| keys.iter().find_map(|key| about[key].as_str()).map(String::from);
        let key = text(&["sessionKey", "parentSessionKey", "childSessionKey"])
            .or_else(|| about["admission"]["sessionKey"].as_str().map(String::from));
        let session_id = text(&["sessionId"]);
        if method == Method::Dispose {
            self.undisposed.retain(|other| Some(*other) != instance);
        }
        let call = Call {
            id,
            instance,
            method,
            params: self.payload(params),
            answer: Answer::Lost("the gateway was stopped".into()),
            edits: Vec::new(),
            elapsed: Duration::ZERO,
            waited: std::time::Duration::ZERO,
            after_abort: None,
            raw: false,
        };
        let unplaced = self.push(Kind::Call(Box::new(call)), self.turns.clone());
        (unplaced.instance, unplaced.key, unplaced.id) = (instance, key, session_id);
        let open = OpenCall {
            event: unplaced.event,
            since: Instant::now(),
            awaited_callbacks: 0,
            aborted: None,
        };
        self.open.insert(id, open);
    }

    pub fn finish(
        &mut self,
        id: CallId,
        answer: Result<Value, Thrown>,
        edits: Vec<(Value, Value)>,
        elapsed: Duration,
    ) {
        let Some(open) = self.open.remove(&id) else { return };
        self.activity += 1;
        let answer =
            answer.map_or_else(Answer::Threw, |value| Answer::Returned(self.payload(value)));
        let edit =
            |(before, after)| Edit { before: self.message(before), after: self.message(after) };
        let edits = edits.into_iter().map(edit).collect();
        let Kind::Call(call) = &mut self.events[open.event].kind else { return };
        (call.answer, call.edits, call.elapsed) = (answer, edits, elapsed);
        call.after_abort = open.aborted.map(|at| at.elapsed());

        let Some(Payload { value, .. }) = call.returned() else { return };
        let result = if call.method == Method::Hook { &value[0] } else { value };
        self.additions
            .extend(ADDITIONS.iter().filter_map(|key| js::text(&result[key])).map(String::from));
        if call.method == Method::Factory
            && Instance::read(value).is_some_and(|made| made.has(Method::Dispose))
        {
            self.undisposed.extend(call.instance);
        }
    }

    pub fn abort(&mut self, id: CallId) {
        self.open.entry(id).and_modify(|open| open.aborted = Some(Instant::now()));
    }

    pub fn begin_callback(&mut self, id: CallId, caused_by: Option<CallId>, callback: Callback) {
        if let Some(open) = caused_by.and_then(|id| self.open.get_mut(&id)) {
            open.awaited_callbacks += 1;
        }
        self.open_callbacks.insert(id, self.events.len());
        self.note_effect(caused_by, Kind::Callback(callback));
    }

    pub fn finish_callback(&mut self, id: CallId, answer: Result<Value, String>) {
        let Some(event) = self.open_callbacks.remove(&id) else { return };
        let Event { caused_by, kind: Kind::Callback(callback), .. } = &mut self.events[event]
        else {
            return;
        };
        callback.answer = answer;
        if let Some(open) = caused_by.and_then(|id| self.open.get_mut(&id)) {
            open.awaited_callbacks = open.awaited_callbacks.saturating_sub(1);
            open.since = Instant::now();
        }
    }

    pub fn has_open_calls(&self) -> bool {
        !self.open.is_empty()
    }

    /// Returns when the host's longest current wait for a call began. Time spent in the host's
    /// callbacks does not count against the call.
    pub fn waiting_since(&self) -> Option<Instant> {
        self.open.values().filter(|open| open.awaited_callbacks == 0).map(|open| open.since).min()
    }

    /// Ends every open call with this answer. Used when the process is gone.
    pub fn close_calls(&mut self, answer: &Answer) {
        for (_, open) in self.open.drain() {
            if let Kind::Call(call) = &mut self.events[open.event].kind {
                (call.answer, call.elapsed) = (answer.clone(), open.since.elapsed());
                call.after_abort = open.aborted.map(|at| at.elapsed());
            }
        }
        self.undisposed.clear();
    }

    /// Says whether the host has called this method during the current step.
    pub fn has_called(&self, method: Method) -> bool {
        let is_it = |kind: &Kind| matches!(kind, Kind::Call(call) if call.method == method);
        self.unplaced.iter().any(|unplaced| is_it(&self.events[unplaced.event].kind))
    }

    /// Returns the additions that the plugin made during this step and that the system prompt
    /// contains. The comparison ignores white space, because the host normalises it.
    pub fn addition_in(&self, system: &str) -> String {
        let squash = |text: &str| text.split_whitespace().collect::<String>();
        let mut rest = squash(system);
        let mut offered: Vec<_> = self.additions.iter().map(|text| (squash(text), text)).collect();
        offered.sort_by_key(|(squashed, _)| std::cmp::Reverse(squashed.len()));
        let mut found = Vec::new();
        for (squashed, text) in offered {
            if !squashed.is_empty() && rest.contains(&squashed) {
                rest = rest.replace(&squashed, "");
                found.push(text.as_str());
            }
        }
        found.join("\n\n")
    }

    /// Assigns a session and a turn to each event of the step.
    pub fn place(&mut self, script: &Script) {
        let unplaced = std::mem::take(&mut self.unplaced);
        let mut served = HashMap::new();
        for event in &unplaced {
            let name = event.key.as_ref().and_then(|key| self.name(key, &event.turns, script));
            self.names.extend(event.id.clone().zip(name));
        }
        for event in &unplaced {
            // An instance may get another session's commit and the `maintain` after it, so these
            // calls do not show which session it serves.
            let Kind::Call(call) = &self.events[event.event].kind else { continue };
            let is_telling = !matches!(call.method, Method::CommitTurn | Method::Maintain);
            if let Some(name) = self.named(event).filter(|_| is_telling) {
                served.entry(event.instance).or_insert(name);
            }
        }
        for event in unplaced {
            let named = self.named(&event);
            let server = served.get(&event.instance).filter(|_| event.instance.is_some());
            let owner = server.or(named.as_ref());
            let is_owners = |turn: &&TurnId| Some(&script.turns[**turn].session) == owner;
            let turn = event.turns.iter().find(is_owners).or(event.turns.first()).copied();
            let fallback = turn.map(|turn| &script.turns[turn].session).or(self.subject.as_ref());
            let placed = &mut self.events[event.event];
            (placed.session, placed.turn) = (named.or_else(|| server.or(fallback).cloned()), turn);
        }
        self.additions.clear();
    }

    /// Says whether a call in this step identified its session only by an unknown id.
    pub fn has_unknown_ids(&self) -> bool {
        self.unplaced
            .iter()
            .any(|event| event.key.is_none() && event.id.is_some() && self.named(event).is_none())
    }

    /// Returns the script's name for a session key. The host generates a subagent's key, so that
    /// key is learned here.
    pub fn name(&mut self, key: &str, turns: &[TurnId], script: &Script) -> Option<String> {
        let is_child = |turn: &&TurnId| matches!(script.turns[**turn].kind, TurnKind::Child { .. });
        if let Some(child) = turns.iter().find(is_child).filter(|_| key.contains(":subagent:")) {
            self.names.entry(key.into()).or_insert_with(|| script.turns[*child].session.clone());
        }
        self.names.get(key).cloned()
    }

    fn named(&self, event: &UnassignedEvent) -> Option<String> {
        [&event.key, &event.id].into_iter().flatten().find_map(|word| self.names.get(word)).cloned()
    }

    fn payload(&mut self, value: Value) -> Payload {
        let mut payload = Payload::new(value);
        for message in payload.messages.iter_mut().flatten() {
            *message = self.share(message);
        }
        payload
    }

    fn message(&mut self, value: Value) -> Message {
        self.share(&Message::new(value))
    }

    /// Returns a shared copy of the message, so that equal messages are stored and measured once.
    pub fn share(&mut self, message: &Message) -> Message {
        self.messages.entry(message.value().to_string()).or_insert_with(|| message.clone()).clone()
    }
}
