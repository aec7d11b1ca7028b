use crate::contract::Marker;
use crate::rules::case::last_turn;
use crate::rules::prelude::*;
use crate::scenario::Via;
use crate::scenario::script::{INJECTED_WORD, Part, TurnKind};

pub static RULE: Rule = Rule {
    id: "history/recent-loss",
    level: Level::Error,
    title: "the newest part of the conversation is missing",
    harm: "The agent answers without the question, runs a tool again, or forgets what it has \
        just said.",
    help: "Always keep the newest turn, on every path. Take from `messages` whatever your store \
        lacks: the host does not commit every turn.",
    reason: "The history that `assemble` gets usually ends with the last reply, since the host \
        appends the prompt. In a tool loop on older hosts, it holds the current turn.",
    wrong: r#"if (messages.at(-1).role === "assistant") messages.pop();"#,
    right: "return { messages: [...older, ...newestTurn(messages)], estimatedTokens };",
    not_flagged: &[
        "Older turns that are summarised or dropped, and heartbeats.",
        "A text that is truncated, wrapped, or too large to fit.",
        "What a compaction has just summarised.",
        "A lost reply or tool result is a warning, if the rest of its turn is there. So is a lost \
         turn where the budget is 1,000 tokens or less.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

/// It is acceptable for an engine to keep only this many tokens of the most recent messages.
const MAX_TAIL: u64 = 2_500;
/// In a budget up to this size, even the shortest turn is more than the share that is always due.
const SMALL_BUDGET: u64 = 1_000;

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    for assembly in &case.assemblies {
        let Some(room) = assembly.budget.map(|budget| MAX_TAIL.min(budget / 4)) else { continue };
        let is_small = |messages: &[Message]| tokens::high(messages) <= room;
        let is_due = |message: &Message, marker: Marker| {
            is_small(std::slice::from_ref(message)) && !case.was_compacted(marker, assembly.index)
        };
        let (prompt, cause, lacks) = match assembly.turn.kind {
            TurnKind::Announcement { child } => (
                &case.script.turns[child].reply,
                "announcement",
                "the request lacks the subagent's report, which this turn is to answer",
            ),
            _ => (&assembly.turn.user, "question", "the request lacks the user's current message"),
        };
        let is_missing = |marker: &Marker| assembly.request.is_some() && !assembly.sends(*marker);
        if let Some(marker) = prompt.marker.filter(is_missing) {
            let question = assembly.input.iter().rfind(|message| message.mentions(marker));
            if question.is_some_and(|message| is_due(message, marker)) {
                ruling.flag(assembly.index, cause, lacks);
            }
        }
        let has_injection = |messages: &[Message]| {
            last_turn(messages).iter().any(|it| it.text().contains(INJECTED_WORD))
        };
        if assembly.turn.spec.injected
            && assembly.has_ample_room()
            && assembly
                .request
                .is_some_and(|it| !it.texts().any(|text| text.contains(INJECTED_WORD)))
            && has_injection(assembly.input)
        {
            let message =
                "the request lacks what another plugin has put before the user's current message";
            ruling.flag(assembly.index, "injected", message).at_level(Level::Warning);
        }
        let Some((message, marker, part)) = newest(case, assembly) else { continue };
        if !(is_small(last_turn(assembly.input)) || assembly.has_ample_room()) {
            check_small_budget(case, assembly, marker, ruling);
            continue;
        }
        ruling.exercised([assembly.index]);
        if assembly.sends(marker) || !is_due(message, marker) {
            continue;
        }
        let (cause, message) = match part {
            Part::Result => (
                "tool-result",
                "the request lacks the tool result that the model has just asked for",
            ),
            _ if case.was_fed(marker, assembly.index) => {
                ("last-reply", "the context lacks the last reply, although there is room for it")
            }
            _ => (
                "last-reply",
                "the context lacks the last reply, which was in `messages` but was never handed over to be stored",
            ),
        };
        if case.was_fed(marker, assembly.index) && lacks_last_turn(assembly) {
            ruling.flag(
                assembly.index,
                cause,
                "the context lacks the whole of the last turn, although there is room for it",
            );
        } else {
            ruling.flag(assembly.index, cause, message).at_level(Level::Warning);
        }
    }
}

/// Flags a budget of a few hundred tokens that is left unused, although the last turn fits it.
fn check_small_budget(
    case: &Case<'_>,
    assembly: &Assembly<'_>,
    newest: Marker,
    ruling: &mut Ruling,
) {
    let Some(budget) = assembly.budget.filter(|budget| *budget <= SMALL_BUDGET) else { return };
    if tokens::high(last_turn(assembly.input)) <= budget
        && tokens::weighed(assembly.output, assembly.addition()) <= budget / 4
        && !case.was_compacted(newest, assembly.index)
        && lacks_last_turn(assembly)
    {
        let message = format!(
            "the context lacks the whole of the last turn, although it fits the budget of {budget} tokens"
        );
        ruling.flag(assembly.index, "small-budget", message).at_level(Level::Warning).with_help(
            "A long prompt leaves a small budget. Reserve a share of it, and not a fixed number of tokens.",
        );
    }
}

fn lacks_last_turn(assembly: &Assembly<'_>) -> bool {
    let mut sightings = last_turn(assembly.input).iter().flat_map(Message::sightings);
    !sightings.any(|it| assembly.sends(it.marker))
}

/// Returns the reply or tool result with which the input ends.
fn newest<'a>(case: &Case<'_>, assembly: &Assembly<'a>) -> Option<(&'a Message, Marker, Part)> {
    let message = assembly.input.iter().rfind(|message| message.role() != Role::Custom)?;
    let marker = message.sightings().last()?.marker;
    let (part, turn) = (case.script.block(marker)?.part, case.turn_of(marker)?);
    let is_heartbeat = turn.spec.via == Via::Heartbeat || assembly.turn.spec.via == Via::Heartbeat;
    let is_wanted = match (part, message.role()) {
        (Part::Result, Role::ToolResult) => std::ptr::eq(turn, assembly.turn),
        (Part::Reply, Role::Assistant) => {
            !is_heartbeat && !matches!(assembly.turn.kind, TurnKind::Child { .. })
        }
        _ => false,
    };
    (is_wanted && !message.is_failed_reply()).then_some((message, marker, part))
}
