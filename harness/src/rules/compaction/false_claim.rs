use crate::contract::Trigger;
use crate::rules::prelude::*;
use crate::rules::view::Compaction;

pub static RULE: Rule = Rule {
    id: "compaction/false-claim",
    level: Level::Error,
    title: "`compact` claims a success that frees little or nothing",
    harm: "`/compact` reports a success and frees nothing. After an overflow the host tries \
        three times, and then the turn fails.",
    help: "Answer `compacted: true` only once the next `assemble`, on a new instance, will \
        return less.",
    reason: "The host does not put an engine's summary into its own history. The engine must \
        keep it, and apply it in each later `assemble`.",
    wrong: "async compact() { this.summary = await summarise(); return { ok: true, compacted: true }; }",
    right: "async compact({ sessionId }) {
  await store.saveSummary(sessionId, await summarise());
  return { ok: true, compacted: true };
}",
    not_flagged: &[
        "An assembly that was already cut to the budget, whose size proves nothing.",
        "A compaction that removes anything at all from a session of under 100 messages, or of \
            under half its budget.",
        "A delegated compaction, or one that moves to a successor session.",
    ],
    effect: Effect::None,
    required: true,
    excuses: &[FailedBackend, Outage],
    check,
};

/// In a smaller context, it is acceptable if a summary is no shorter than what it replaces.
const MIN_SIZE: u64 = 1_000;

/// Says whether a context is longer than the recent messages that an engine may reasonably keep.
fn is_long(assembly: &Assembly<'_>) -> bool {
    assembly.output.len() >= 100
        && assembly.budget.is_some_and(|budget| tokens::weighed(assembly.output, "") >= budget / 2)
}

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    for compaction in &view.compactions {
        let Some(result) = &compaction.result else { continue };
        let (Some(before), Some(after)) = (compaction.before(view), compaction.after(view)) else {
            continue;
        };
        let size = tokens::weighed(before.output, "");
        if size < MIN_SIZE {
            continue;
        }
        ruling.exercised([compaction.index, after.index]);
        if !result.compacted || compaction.host_compacted {
            continue;
        }
        let is_unchanged = Compaction::change(before, after) >= -1
            && Compaction::removed(before, after).is_empty()
            && tokens::weighed(after.input, "") >= tokens::weighed(before.input, "");
        let removed = -Compaction::change(before, after);
        if is_unchanged && (before.is_untrimmed() || before.excess().is_some()) {
            let message = format!(
                "on {} compaction, compact answered compacted: true, but the next context holds all {size} tokens of the last",
                compaction.trigger(view)
            );
            // After an overflow, a claim only gets the turn a retry, which a failed summary excuses.
            let asks_for_retry = compaction.trigger(view) == Trigger::Overflow;
            let events =
                asks_for_retry.then_some(compaction.index).into_iter().chain([after.index]);
            ruling.flag(compaction.index, "unchanged", message).resting_on(events);
        } else if before.is_untrimmed() && is_long(before) && removed * 10 < size as i64 {
            let message = format!(
                "a forced compaction of {} messages and {size} tokens removed {removed} tokens, which is under a tenth",
                before.output.len()
            );
            ruling
                .flag(compaction.index, "too-little", message)
                .resting_on([after.index])
                .with_help(
                    "When `force` is set, go on until the context is well under its size, and not \
                only under your threshold.",
                );
        }
    }
}
