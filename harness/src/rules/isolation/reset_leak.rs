use crate::ledger::{Relation, Route};
use crate::rules::prelude::*;
use crate::scenario::script::TurnKind;

pub static RULE: Rule = Rule {
    id: "isolation/reset-leak",
    level: Level::Error,
    title: "the conversation goes on after a reset",
    harm: "The user starts afresh with `/new` or `/reset`, and the agent still acts on the old \
        conversation.",
    help: "Start afresh when `messages` no longer holds what you stored, or set \
        `intent.carries-over-reset = true`.",
    reason: "The newest host keeps `sessionId` across a reset and tells the engine nothing. \
        Older hosts keep `sessionKey` and change `sessionId`.",
    wrong: "return { messages: store.all(sessionKey), estimatedTokens };",
    right: "return { messages: store.matching(sessionId, messages), estimatedTokens };",
    not_flagged: &[
        "The rule does not apply if `intent.carries-over-reset` is true. If that is not set, this \
            is a warning.",
        "Labelled recall and a tool's result, once `intent.recalls-across-sessions` is true.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check: |view, ruling| check(&view.ledger, ruling),
};

fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    let declared = ledger.intent.carries_over_reset;
    if declared == Some(true) {
        return ruling.not_applicable("`intent.carries-over-reset` is declared");
    }
    let follows_reset = |prompt: &Prompt<'_>| match prompt.turn.kind {
        TurnKind::Child { parent } => ledger.script.turns[parent].epoch > 0,
        _ => prompt.turn.epoch > 0,
    };
    ruling.exercised_at(ledger.prompts().filter(follows_reset).map(|it| it.used.index));
    let recalls = declared.or(ledger.intent.recalls_across_sessions.filter(|recalls| *recalls));
    for stray in ledger.strays().iter().filter(|it| it.relation == Relation::BeforeReset) {
        let level = match stray.level(recalls) {
            None => continue,
            Some(_) if stray.route == Route::Dialogue && declared.is_none() => Level::Warning,
            Some(level) => level,
        };
        let message = stray.describe(ledger, "before the reset");
        ruling.flag(stray.event, stray.route.cause(), message).at_level(level);
    }
}
