use crate::rules::prelude::*;
use std::time::Duration;

pub static RULE: Rule = Rule {
    id: "lifecycle/ignores-abort",
    level: Level::Warning,
    title: "a compaction runs on after the host has aborted it",
    harm: "The session stays busy after the timeout, and a late result may be applied to a \
        history that has moved on.",
    help: "Pass `abortSignal` to every request, and stop when it fires.",
    reason: "The host aborts a compaction at its timeout. The scenario's model stays silent for \
        20 minutes.",
    wrong: "const summary = await llm.complete({ messages });",
    right: "const summary = await llm.complete({ messages, signal: params.abortSignal });",
    not_flagged: &["A host that passes no signal, and a delegated compaction."],
    effect: Effect::None,
    required: true,
    excuses: &[],
    check,
};

const MAX_DELAY: Duration = Duration::from_secs(5);

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    for compaction in view.compactions.iter().filter(|compaction| compaction.was_timed_out(view)) {
        if compaction.call.params.value.get("abortSignal").is_none() {
            continue;
        }
        ruling.exercised([compaction.index]);
        if !compaction.asked_host()
            && compaction.call.after_abort.is_some_and(|late| late >= MAX_DELAY)
        {
            ruling.flag(
                compaction.index,
                "compact",
                "compact was still at work 5 s after its abortSignal fired",
            );
        }
    }
}
