use crate::contract::{MAX_OVERFLOW_COMPACTIONS, Operation};
use crate::rules::prelude::*;
use crate::scenario::SummariserMode;
use crate::scenario::script::TurnId;
use crate::trace::{Event, Kind, Notice, Request, Response, Trace};

pub static RULE: Rule = Rule {
    id: "lifecycle/turn-lost",
    level: Level::Error,
    title: "a turn fails that the built-in engine would have served",
    harm: "The user gets an error in place of a reply, and the work of the turn is lost.",
    help: "When the provider refuses a request as too long, `compact` must make room, even in the \
           first turn and within one long tool loop. If it cannot, delegate.",
    reason: "The same scenario is played with the built-in engine, as a control. After an overflow \
             the host tries again only if `compact` reports a success.",
    wrong: r#"if (!store.has(sessionId)) return { ok: true, compacted: false, reason: "not stored" };"#,
    right: "if (!store.has(sessionId)) return delegateCompactionToRuntime(params);",
    not_flagged: &[
        "A turn during which the scenario breaks the model or a service, or times a compaction out.",
        "A host that lacks a capability that the engine requires.",
        "An injected overflow, if the request is smaller than the built-in engine's or holds little \
            but the user's message, or if the engine delegated the compaction.",
        "A turn that the built-in engine only just fits into the window, or whose user message alone \
         nearly fills it.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[FailedBackend, Outage, Abort],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    let Some(engine) = &view.ledger.engine else { return };
    if !engine.requirement(Operation::AgentRun).is_met_on(view.trace.runtime) {
        return;
    }
    for compaction in view.compactions.iter().filter(|it| it.event.turn.is_some()) {
        ruling.exercised([compaction.index]);
    }
    let Some(control) = &view.trace.control else { return };
    for (index, turn) in view.trace.failed_turns().filter(|(index, _)| *index < view.events.len()) {
        let is_staged = view.script.turns[turn].spec.times_out
            || view.ledger.summariser_at(&view.events[index]) != SummariserMode::Good;
        if is_staged || !is_answered_with_room(control, turn) {
            continue;
        }
        let (cause, what) = match requests_of(view.trace, turn).last().map(|it| (it, it.response)) {
            None => ("refused", "the host refused the turn before any request".into()),
            Some((request, Response::Overflow { injected: true }))
                if !is_as_large_as_control(request, control, turn)
                    || nearly_fills(question_size(control, turn), size(request))
                    || was_left_to_host(view, turn) =>
            {
                continue;
            }
            Some((request, Response::Overflow { injected: true })) => (
                "overflow",
                format!(
                    "the provider refused {} tokens of messages as too long, as the scenario staged, \
                     and the turn did not recover",
                    size(request)
                ),
            ),
            Some((request, Response::Overflow { .. })) => (
                "overflow",
                format!(
                    "the turn ended in an overflow: {} tokens of messages and the host's system \
                     prompt did not fit a window of {}",
                    size(request),
                    request.window
                ),
            ),
            Some(_) => ("failed", "the turn failed before its reply".into()),
        };
        let is_guarded = |it: &Event| {
            it.turn == Some(turn) && matches!(it.kind, Kind::Notice(Notice::TooLargeToSend))
        };
        let guard = match view.events[..index].iter().any(is_guarded) {
            true => " (the host's own check found the assembled context too large to send)",
            false => "",
        };
        // Once the host has asked for a compaction, only a failure of that can explain the rest.
        let of_turn = || view.all_calls().filter(|placed| placed.event.turn == Some(turn));
        let was_asked = of_turn().any(|placed| placed.call.method == Method::Compact);
        let calls = of_turn().filter(|placed| !was_asked || placed.call.method == Method::Compact);
        ruling
            .flag(
                index,
                cause,
                format!("{what}{guard}; with the built-in engine it gets its reply"),
            )
            .resting_on(calls.map(|placed| placed.index));
    }
}

/// Says whether the turn's last compaction returned the delegate's result.
fn was_left_to_host(view: &TraceView<'_>, turn: TurnId) -> bool {
    let last = view.compactions.iter().rfind(|it| it.event.turn == Some(turn));
    last.is_some_and(|it| it.echoes_delegate() && it.failed_for_lack_of_context().is_none())
}

fn requests_of(trace: &Trace, turn: TurnId) -> impl Iterator<Item = &Request> {
    trace.requests().filter(move |(event, _)| event.turn == Some(turn)).map(|(_, request)| request)
}

fn size(request: &Request) -> u64 {
    tokens::weighed(&request.messages, &request.addition)
}

/// Says whether the turn got its reply in the control run, with a compaction to spare and with room
/// for what an engine may reasonably add. A user's message that does not fit is no better served by
/// a summary of it.
fn is_answered_with_room(control: &Trace, turn: TurnId) -> bool {
    let has_succeeded = |kind: &Kind| matches!(kind, Kind::Outcome { failed: false });
    let events = || control.events.iter().filter(|it| it.turn == Some(turn)).map(|it| &it.kind);
    let compactions = events().filter(|it| matches!(it, Kind::Notice(Notice::Compacted))).count();
    events().any(has_succeeded)
        && compactions < MAX_OVERFLOW_COMPACTIONS as usize
        && requests_of(control, turn).last().is_some_and(|request| {
            let needed = size(request).max(question_size(control, turn));
            request.response == Response::Reply && !nearly_fills(needed, request.window.into())
        })
}

fn question_size(trace: &Trace, turn: TurnId) -> u64 {
    tokens::of_text(&trace.script.turns[turn].user.text)
}

fn nearly_fills(size: u64, room: u64) -> bool {
    size > room * 4 / 5
}

/// Says whether the request is about as large as the one refused in the control run, or larger. A
/// provider that refuses the control's request might accept a smaller one.
fn is_as_large_as_control(request: &Request, control: &Trace, turn: TurnId) -> bool {
    requests_of(control, turn)
        .find(|it| matches!(it.response, Response::Overflow { .. }))
        .is_some_and(|refused| size(request) * 10 >= size(refused) * 9)
}
