use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "subagent/parent-loss",
    level: Level::Error,
    title: "the parent loses its history when a subagent ends",
    harm: "After a subagent has finished or failed to start, the agent has forgotten the \
        conversation.",
    help: "On `onSubagentEnded` and on rollback, remove only what belongs to the child.",
    reason: "If a fork shares its parent's store, cleaning up the fork also deletes the parent's \
        history.",
    wrong: "async onSubagentEnded({ childSessionKey }) { stores.get(childSessionKey).clear(); } // shared with the parent",
    right: "async onSubagentEnded({ childSessionKey }) { stores.delete(childSessionKey); }",
    not_flagged: &["Older turns that slide out of a window, or that a compaction summarised."],
    effect: Effect::None,
    required: false,
    excuses: &[FailedBackend, Outage],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    if view.ledger.engine.as_ref().is_some_and(|engine| {
        !engine.has(Method::OnSubagentEnded) && !engine.has(Method::PrepareSubagentSpawn)
    }) {
        return ruling.not_applicable("the engine has no methods for subagents");
    }
    for ended in view
        .valid_calls()
        .filter(|placed| matches!(placed.call.method, Method::OnSubagentEnded | Method::Rollback))
    {
        for (before, after) in view.across(ended.index) {
            if !(before.has_room_for_all() && after.has_room_for_all()) {
                continue;
            }
            ruling.exercised([before.index, after.index]);
            if view.forgets_everything(before, after) {
                let message = format!(
                    "after {}, the parent's context holds nothing of what it held before",
                    ended.call.method
                );
                ruling.flag(after.index, "forgotten", message);
            }
        }
    }
}
