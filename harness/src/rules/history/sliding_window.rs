use crate::rules::case::{Reach, Reason};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "history/sliding-window",
    level: Level::Advice,
    title: "the agent forgets whatever leaves the window",
    harm: "In a long chat the agent no longer knows what was said at the start.",
    help: "That is a valid design. To remember more, summarise what leaves the window, or give the \
           model a tool that finds it.",
    reason: "The host compacts only when a request is nearly too large, which a window prevents.",
    wrong: "return { messages: newestWithin(messages, tokenBudget), estimatedTokens };",
    right: "return { messages: [summaryOf(older), ...newestWithin(messages, room)], estimatedTokens };",
    not_flagged: &[
        "An engine whose recall probe finds the older turns.",
        "Hosts that offer no model.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[FailedBackend, Outage],
    check,
};

/// In a shorter chat, an engine that can summarise may have had no reason to.
const MIN_TURNS: usize = 60;

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    if case.script.turns.len() < MIN_TURNS || !case.trace.abilities.offers_model {
        return;
    }
    let Some(compaction) = case.compactions.last() else { return };
    ruling.exercised([compaction.index]);
    let mut losses = case.memory().losses.iter();
    if let Some(loss) =
        losses.find(|loss| loss.reason == Reason::Window && loss.reach != Reach::Tool)
    {
        let age = loss.turn - case.script.blocks[loss.fact.index as usize].turns[0];
        let message = format!(
            "the engine never asks for a summary in this chat, and the agent forgets {} after {age} turns",
            loss.describe(case)
        );
        ruling.flag(loss.event, "forgets", message).resting_on(loss.rests_on);
    }
}
