use crate::ledger::Cause;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "history/sliding-window",
    level: Level::Warning,
    title: "the agent forgets whatever leaves the window",
    harm: "In a long chat the agent no longer knows what was said at the start.",
    help: "Fill the budget before you drop a turn. To remember more, summarise what leaves the \
        window, or give the model a tool that finds it and declare that in `intent.recall`.",
    reason: "The host compacts only when a request is nearly too large, which never happens with a \
        sliding window.",
    wrong: "return { messages: newestWithin(messages, tokenBudget), estimatedTokens };",
    right: "return { messages: [summaryOf(older), ...newestWithin(messages, room)], estimatedTokens };",
    not_flagged: &[
        "An engine whose recall probe finds the older turns.",
        "A compaction on a host that offers no model.",
        "A window that drops turns only when it is full is a valid design, and gets advice.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[FailedBackend, Outage],
    check: |view, ruling| check(&view.ledger, ruling),
};

/// In a shorter chat, an engine that can summarise may have had no reason to.
const MIN_TURNS: usize = 60;

fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    ruling.exercised_at(ledger.prompts().filter(Prompt::could_show_loss).map(|it| it.used.index));
    let is_long = ledger.script.turns.len() >= MIN_TURNS && ledger.abilities.offers_model;
    for loss in ledger.losses() {
        let (cause, level, why) = match loss.cause {
            Cause::Window { has_room: true } => (
                "with-room",
                Level::Warning,
                "there was room for it, and no summary stands in for it",
            ),
            Cause::Window { .. } if is_long => {
                ("forgets", Level::Advice, "the engine shows no summary in this chat")
            }
            _ => continue,
        };
        let message = format!("{}: {why}", ledger.describe_loss(loss));
        ruling.flag(loss.event, cause, message).at_level(level).resting_on(loss.rests_on.clone());
    }
}
