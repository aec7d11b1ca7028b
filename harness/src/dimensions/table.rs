//! The table of dimensions. A value that is added here is crossed with all the others, and fuzzed.

use super::texts::{self, AWKWARD_WORDS};
use super::{Dimension, Effect, Value};
use crate::contract::{Api, Method};
use crate::scenario::{
    CommitFault, Compact, ContextMode, EndReason, Failure, Fault, FaultKind, Filler, Interruption,
    Probe, ReplyEnd, Reset, Round, Scenario, ServiceState, Spawn, Step, SummariserMode, Sweep,
    Text, ToolResult, Turn, Via, Wait,
};

pub static DIMENSIONS: [Dimension; 11] = [
    Dimension { name: "provider", per_session: 1, values: PROVIDERS },
    Dimension { name: "history", per_session: 1, values: HISTORIES },
    Dimension { name: "shape", per_session: 9, values: SHAPES },
    Dimension { name: "text", per_session: 5, values: TEXTS },
    Dimension { name: "event", per_session: 3, values: EVENTS },
    Dimension { name: "neighbour", per_session: 1, values: NEIGHBOURS },
    Dimension { name: "trigger", per_session: 3, values: TRIGGERS },
    Dimension { name: "model's answer", per_session: 3, values: MODEL_ANSWERS },
    Dimension { name: "service's answer", per_session: 3, values: SERVICE_ANSWERS },
    Dimension { name: "ending", per_session: 1, values: ENDINGS },
    Dimension { name: "mishap", per_session: 0, values: MISHAPS },
];

const PROVIDERS: &[Value] = &[
    setting("Anthropic", |it| it.api = Some(Api::Anthropic)),
    setting("OpenAI Responses", |it| it.api = Some(Api::OpenaiResponses)),
    setting("Gemini", |it| it.api = Some(Api::Gemini)),
    setting("DeepSeek", |it| it.api = Some(Api::OpenaiChat)),
    setting("Qwen", |it| {
        it.api = Some(Api::OpenaiChat);
        (it.provider, it.model) = (Some("ollama".into()), Some("qwen3:32b".into()));
    }),
];

const HISTORIES: &[Value] = &[
    setting("small window", |it| it.window = Some(16_000)),
    // Many engines summarise nothing until there are some 20,000 tokens before their newest messages.
    costly(setting("long history", |it| {
        let text = Text::of_size(220);
        let turn = Turn { times: Some(44), user: text.clone(), reply: text, ..Turn::default() };
        it.steps.push(Step::Turn(turn));
    })),
];

const SHAPES: &[Value] = &[
    shape("tool loop", |it| add_round(it, |round| round.times = Some(2))),
    shape("parallel calls", |it| {
        add_round(it, |round| (round.parallel, round.says) = (Some(2), Some(Text::default())));
    }),
    shape("reasoning", |it| {
        it.reasoning = true;
        add_round(it, |_| {});
    }),
    shape("image", |it| it.image = true),
    shape("failed tool", |it| add_round(it, |round| round.ends = ToolResult::Error)),
    shape("chat message", |it| (it.via, it.sender) = (Via::Chat, Some("Sender-One".into()))),
    shape("heartbeat", |it| it.via = Via::Heartbeat),
    shape("aborted turn", |it| it.fail = Some(Failure::Abort)),
    shape("result with no blocks", |it| add_round(it, |round| round.ends = ToolResult::Empty)),
    shape("result with an image", |it| add_round(it, |round| round.ends = ToolResult::Image)),
    shape("progress message", |it| add_round(it, |round| round.progress = true)),
    shape("reused call ids", |it| {
        add_round(it, |round| (round.reuse_ids, round.times) = (true, Some(2)));
    }),
    shape("steering", |it| add_round(it, |round| round.steer = Some(Text::default()))),
    shape("abort during a tool", |it| {
        add_round(it, |round| round.interrupted = Some(Interruption::Abort));
    }),
    shape("empty reply", |it| it.ends = ReplyEnd::Empty),
    shape("silent reply", |it| it.ends = ReplyEnd::Silent),
    shape("cut-off reply", |it| it.ends = ReplyEnd::CutOff),
    shape("reasoning alone", |it| it.ends = ReplyEnd::ReasoningOnly),
    shape("refused request", |it| it.fail = Some(Failure::BadRequest)),
    shape("retried request", |it| it.fail = Some(Failure::ServerError)),
    shape("injected text", |it| it.injected = true),
    shape("old format", |it| (it.unseen, it.old_format) = (true, true)),
];

const TEXTS: &[Value] = &[
    words("code", || texts::CODE.into()),
    words("awkward words", || AWKWARD_WORDS.join(" ")),
    value("Chinese", Effect::Text(String::new, Filler::Cjk)),
    value("emoji", Effect::Text(|| "a".into(), Filler::Emoji)),
    words("table", || texts::TABLE.into()),
    words("channel envelope", || texts::ENVELOPE.into()),
    words("recap of a group chat", || texts::GROUP_RECAP.into()),
    words("the host's keywords", || texts::HOST_KEYWORDS.into()),
    words("long runs", texts::long_runs),
    value("log lines", Effect::Text(String::new, Filler::Lines)),
];

const EVENTS: &[Value] = &[
    event("lost acknowledgement", |it| turn(Turn { commit: Some(CommitFault::LoseAck), ..it })),
    event("unseen turn", |it| turn(Turn { unseen: true, ..it })),
    event("idle hours", |_| vec![Step::Wait(Wait { hours: 3, ..Wait::default() })]),
    event("idle days", |_| vec![Step::Wait(Wait { days: 35, ..Wait::default() })]),
    event("repeated commit", |it| turn(Turn { commit: Some(CommitFault::Twice), ..it })),
    event("overlapping commits", |it| turn(Turn { commit: Some(CommitFault::Overlap), ..it })),
    event("unseen compaction", |_| compact(Compact { unseen: true, ..Compact::default() })),
    costly(event("restart", |_| vec![Step::Restart])),
    costly(event("kill during a tool", |mut it| {
        add_round(&mut it, |round| round.interrupted = Some(Interruption::Kill));
        turn(it)
    })),
];

const NEIGHBOURS: &[Value] = &[
    event("another session", |it| turn(in_session("other", it))),
    event("another agent", |it| turn(in_session("helper/main", it))),
    event("a session at the same time", |it| {
        vec![Step::Together(vec![it.clone(), in_session("other", it)])]
    }),
];

const TRIGGERS: &[Value] = &[
    trigger("manual compaction", |_| compact(Compact::default())),
    trigger("overflow", |it| turn(Turn { fail: Some(Failure::Overflow), ..it })),
    trigger("high usage", |it| turn(Turn { via: Via::Chat, usage: Some(130_000), ..it })),
    trigger("compaction with instructions", |_| {
        compact(Compact { instructions: Some(AWKWARD_WORDS.join(" ")), ..Compact::default() })
    }),
];

const MODEL_ANSWERS: &[Value] = &[
    value("good summary", Effect::Model(SummariserMode::Good)),
    value("model's error", Effect::Model(SummariserMode::Error)),
    value("slow summary", Effect::Model(SummariserMode::Slow)),
    value("empty summary", Effect::Model(SummariserMode::Empty)),
    value("echo", Effect::Model(SummariserMode::Echo)),
    value("reasoning and no summary", Effect::Model(SummariserMode::Reasoning)),
    value("reasoning in tags", Effect::Model(SummariserMode::TaggedReasoning)),
    value("code fence", Effect::Model(SummariserMode::Fenced)),
    value("refusal", Effect::Model(SummariserMode::Refusal)),
    value("cut-off summary", Effect::Model(SummariserMode::CutOff)),
    value("closing tags", Effect::Model(SummariserMode::Awkward)),
    value("no key", Effect::Model(SummariserMode::Unavailable)),
    value("rate limit", Effect::Model(SummariserMode::RateLimited)),
    value("flaky model", Effect::Model(SummariserMode::Flaky)),
];

const SERVICE_ANSWERS: &[Value] = &[
    value("slow service", Effect::Service(ServiceState::Slow)),
    value("service down", Effect::Service(ServiceState::Down)),
    value("503", Effect::Service(ServiceState::Unavailable)),
    value("500", Effect::Service(ServiceState::Error)),
    value("429", Effect::Service(ServiceState::RateLimited)),
    value("401", Effect::Service(ServiceState::Unauthorized)),
    value("answer that is not JSON", Effect::Service(ServiceState::Garbled)),
    value("no answer", Effect::Service(ServiceState::Silent)),
];

const ENDINGS: &[Value] = &[
    // The probe shows any loss that the reset would hide.
    ending("reset", |_| vec![Step::Recall(Probe::default()), Step::Reset(Reset::default())]),
    ending("fork", |it| spawn(it, |spawn| spawn.context = ContextMode::Fork)),
    ending("isolated subagent", |it| spawn(it, |_| {})),
    ending("shrinking window", |_| {
        vec![Step::Sweep(Sweep { session: None, from: 14_000, to: 9_000, turns: 3 })]
    }),
];

/// A default run has one scripted scenario for each of these. Most of them cost a process.
const MISHAPS: &[Value] = &[
    event("crash", |_| vec![Step::Crash]),
    event("reload", |_| vec![Step::Reload]),
    event("redelivery", |_| vec![Step::Redeliver(Probe::default())]),
    event("smaller window", |_| vec![Step::Window(8_192)]),
    event("failed fork", |it| spawn(it, |it| (it.context, it.fails) = (ContextMode::Fork, true))),
    event("swept fork", |it| {
        spawn(it, |it| (it.context, it.ends) = (ContextMode::Fork, EndReason::Swept))
    }),
    event("kill in a commit", |it| in_commit(FaultKind::Kill, it)),
    event("torn write in a commit", |it| in_commit(FaultKind::TornWrite, it)),
    event("full disk in a commit", |it| in_commit(FaultKind::FullDisk, it)),
    event("held lock in a commit", |it| in_commit(FaultKind::HeldLock, it)),
    trigger("kill in a compaction", |_| in_compaction(FaultKind::Kill)),
    trigger("torn write in a compaction", |_| in_compaction(FaultKind::TornWrite)),
    trigger("full disk in a compaction", |_| in_compaction(FaultKind::FullDisk)),
    trigger("held lock in a compaction", |_| in_compaction(FaultKind::HeldLock)),
    trigger("host's error in a compaction", |_| in_compaction(FaultKind::HostError)),
    trigger("timeout", |_| compact(Compact { times_out: true, ..Compact::default() })),
    trigger("two overflows at once", |it| {
        let overflowing = Turn { fail: Some(Failure::Overflow), ..it.clone() };
        let both = vec![overflowing.clone(), in_session("other", overflowing)];
        vec![Step::Turn(in_session("other", Turn { times: Some(4), ..it })), Step::Together(both)]
    }),
    setting("memory plugin", |it| it.memory = true),
    setting("pruning", |it| it.pruning = true),
    setting("hurried user", |it| it.hurried = true),
    setting("twin", |it| it.twin = true),
];

const fn value(name: &'static str, effect: Effect) -> Value {
    Value { name, effect, is_costly: false }
}

const fn costly(value: Value) -> Value {
    Value { is_costly: true, ..value }
}

const fn setting(name: &'static str, change: fn(&mut Scenario)) -> Value {
    value(name, Effect::Setting(change))
}

const fn shape(name: &'static str, change: fn(&mut Turn)) -> Value {
    value(name, Effect::Shape(change))
}

const fn words(name: &'static str, words: fn() -> String) -> Value {
    value(name, Effect::Text(words, Filler::Ascii))
}

const fn event(name: &'static str, steps: fn(Turn) -> Vec<Step>) -> Value {
    value(name, Effect::Event(steps))
}

const fn trigger(name: &'static str, steps: fn(Turn) -> Vec<Step>) -> Value {
    value(name, Effect::Trigger(steps))
}

const fn ending(name: &'static str, steps: fn(Turn) -> Vec<Step>) -> Value {
    value(name, Effect::Ending(steps))
}

fn add_round(turn: &mut Turn, change: fn(&mut Round)) {
    change(turn.tools.push_mut(Round::default()));
}

fn in_session(name: &str, turn: Turn) -> Turn {
    Turn { session: Some(name.into()), ..turn }
}

fn turn(turn: Turn) -> Vec<Step> {
    vec![Step::Turn(turn)]
}

fn compact(compact: Compact) -> Vec<Step> {
    vec![Step::Compact(compact)]
}

fn spawn(mut parent: Turn, change: fn(&mut Spawn)) -> Vec<Step> {
    change(parent.spawn.insert(Spawn::default()));
    turn(parent)
}

/// A fault without `at` strikes the next distinct write each time that the session repeats it.
fn fault(is: FaultKind, method: Method) -> Step {
    Step::Fault(Fault { is, method: Some(method), ..Fault::default() })
}

fn in_commit(is: FaultKind, turn: Turn) -> Vec<Step> {
    vec![fault(is, Method::CommitTurn), Step::Turn(turn)]
}

fn in_compaction(is: FaultKind) -> Vec<Step> {
    vec![fault(is, Method::Compact), Step::Compact(Compact::default())]
}
