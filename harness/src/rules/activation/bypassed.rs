use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "activation/bypassed",
    level: Level::Error,
    title: "the host bypasses the engine on every turn",
    harm: "Since 2026.8.1, legacy serves every ordinary turn. The engine is installed and \
        selected, and sees nothing.",
    help: "Declare both `info.transcriptSemantics` values, and implement an idempotent \
        `commitTurn`.",
    reason: "The host gives recorded turns only to an engine that promises not to read the current \
        turn and to commit each turn exactly once. It reports a bypass only in its log.",
    wrong: "info: { id, name }",
    right: r#"info: { id, name, transcriptSemantics: {
  currentTurnFence: "before-current-turn-entry-v1",
  turnAdvancementIdempotency: "atomic-idempotent-v1",
} },
async commitTurn({ advancementKey, messages }) { /* "committed" or "duplicate" */ }"#,
    not_flagged: &[
        "A plugin whose declared range ends before 2026.8.1: it is checked on older hosts. \
            Stateless engines are not exempt.",
    ],
    effect: Effect::Bypassed,
    required: true,
    excuses: &[],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    if !view.trace.abilities.commits_turns {
        return ruling.not_applicable("these hosts have no durable turns");
    }
    let Some(engine) = &view.ledger.engine else { return };
    if view.trace.slot == "legacy" {
        return ruling.not_applicable("the host never bypasses its own engine");
    }
    ruling.exercised([]);
    let missing = engine.missing_durability();
    if !missing.is_empty() {
        ruling.flag(
            None,
            "not-durable",
            format!("the engine is bypassed, because it lacks {}", missing.join(", ")),
        );
    }
}
