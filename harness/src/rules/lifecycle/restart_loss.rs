use crate::rules::prelude::*;
use crate::trace::{Kind, Notice};

pub static RULE: Rule = Rule {
    id: "lifecycle/restart-loss",
    level: Level::Error,
    title: "a restart changes what the agent remembers",
    harm: "After each restart or update of the gateway the agent has forgotten the conversation, \
        or must compact it again.",
    help: "Write to disk before you answer, or rebuild from `messages` what your store lacks.",
    reason: "Module-level state ends with the process. The rule compares a session's context \
        before and after a restart.",
    wrong: "const sessions = new Map(); // the only copy",
    right: "const session = await store.load(sessionId);",
    not_flagged: &[
        "Older turns that slide out of a window, or that a compaction summarised.",
        "A compaction that is undone is a warning.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[FailedBackend, Outage],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    for (index, event) in view.events.iter().enumerate() {
        let Kind::Notice(Notice::Restarted { killed }) = event.kind else { continue };
        let stop = if killed { "a crash" } else { "a restart" };
        for (before, after) in view.across(index) {
            let has_room = before.has_room_for_all() && after.has_room_for_all();
            if has_room {
                ruling.exercised([before.index, after.index]);
            }
            if has_room && view.forgets_everything(before, after) {
                ruling.flag(
                    after.index,
                    "forgotten",
                    format!("after {stop}, the context holds nothing of what it held before"),
                );
            } else if (has_room || is_comparable(before, after))
                && is_compaction_undone(view, before, after)
            {
                let message = format!(
                    "after {stop}, the context again holds every message that had been compacted"
                );
                ruling
                    .flag(after.index, "compaction-undone", message)
                    .resting_on([before.index])
                    .at_level(Level::Warning);
            }
        }
    }
}

/// Says whether the budget cannot explain why the later context holds more than the earlier one.
fn is_comparable(before: &Assembly<'_>, after: &Assembly<'_>) -> bool {
    let budgets = before.budget.zip(after.budget);
    before.is_untrimmed() && budgets.is_some_and(|(before, after)| after <= before * 11 / 10)
}

fn is_compaction_undone(view: &TraceView<'_>, before: &Assembly<'_>, after: &Assembly<'_>) -> bool {
    let has_compacted = view.compactions.iter().any(|compaction| {
        let succeeded = compaction.result.as_ref().is_some_and(|result| result.succeeded());
        succeeded && compaction.session == before.session && compaction.index < before.index
    });
    let mut hidden = before
        .given()
        .spoken
        .iter()
        .filter(|marker| before.shown().count(**marker) == 0)
        .peekable();
    has_compacted
        && hidden.peek().is_some()
        && hidden.all(|marker| after.shown().count(*marker) > 0)
}
