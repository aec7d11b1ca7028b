use crate::rules::prelude::*;
use crate::scenario::script::{Part, TurnKind};

pub static RULE: Rule = Rule {
    id: "subagent/fork-loss",
    level: Level::Warning,
    title: "a forked subagent does not get its parent's context",
    harm: "The subagent was forked to know the conversation, and works without it.",
    help: "Assemble a fork from the `messages` that it is given, or copy the parent's store in \
        `prepareSubagentSpawn`.",
    reason: "A fork has a new session id, so an engine that looks only in its own store finds \
        nothing.",
    wrong: "return { messages: store.all(sessionId), estimatedTokens };",
    right: "return { messages: store.has(sessionId) ? store.all(sessionId) : messages, estimatedTokens };",
    not_flagged: &["A fork that gets a summary, or has no room for the whole history."],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check: |view, ruling| check(&view.ledger, ruling),
};

fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    for prompt in ledger.prompts().filter(|it| matches!(it.turn.kind, TurnKind::Child { .. })) {
        let inherited = &prompt.opening.given().spoken;
        if inherited.is_empty() || !prompt.opening.has_room_for_all() {
            continue;
        }
        ruling.exercised([prompt.used.index]);
        let is_absent = |row: &Marker| prompt.column().cell(*row).is_absent();
        let is_said =
            |row: &&Marker| matches!(ledger.rows.part(**row), Some(Part::User | Part::Reply));
        let Some(row) = inherited.iter().filter(is_said).rfind(|row| is_absent(row)) else {
            continue;
        };
        if ledger.summaries_in(&prompt).is_empty() {
            let (cause, what) = match inherited.iter().all(is_absent) {
                true => ("empty-fork", "all of them".into()),
                false => ("partial-fork", ledger.rows.describe(*row)),
            };
            let count = prompt.opening.input.len();
            let message = format!(
                "a fork has room for the {count} messages of its parent, and its request lacks {what}"
            );
            ruling.flag(prompt.used.index, cause, message);
        }
    }
}
