use crate::contract::Trigger;
use crate::rules::prelude::*;
use crate::rules::view::Compaction;

pub static RULE: Rule = Rule {
    id: "compaction/no-op",
    level: Level::Error,
    title: "`compact` neither compacts nor delegates",
    harm: "`/compact` does nothing, and once the window is full every turn ends in an \
        overflow error. The host never falls back to its own compaction.",
    help: "Shrink the context, or return `delegateCompactionToRuntime(params)`. `compact` \
        gets no messages.",
    reason: "The host sends manual, overflow and budget compaction to the engine, whatever \
        `ownsCompaction` says.",
    wrong: "async compact() { return { ok: true, compacted: false }; }",
    right: "async compact(params) { return delegateCompactionToRuntime(params); }",
    not_flagged: &[
        "An engine whose assemblies already fit.",
        "One message or turn that is too large by itself.",
        "Work that finishes in the background before the next turn.",
    ],
    effect: Effect::None,
    required: true,
    excuses: &[FailedBackend, Outage, Abort],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    for compaction in &view.compactions {
        if let Some(reason) = compaction.failed_for_lack_of_context() {
            let message = format!("the delegate got no `runtimeContext`, and failed: {reason}");
            let help = "pass `params` on whole, and list \"runtimeContext\" in \
                `info.acceptedHostParams` if the engine declares that list";
            ruling.flag(compaction.index, "delegate-without-context", message).with_help(help);
        }
        let (Some(result), Some(before)) = (&compaction.result, compaction.before(view)) else {
            continue;
        };
        if before.feasible_budget().is_some_and(|budget| tokens::weighed(before.input, "") > budget)
        {
            ruling.exercised([compaction.index]);
        }
        if result.compacted || compaction.delegated || compaction.host_compacted {
            continue;
        }
        let Some(need) = compaction.need(view) else { continue };
        let trigger = compaction.trigger(view);
        let is_stuck = match compaction.after(view) {
            _ if trigger == Trigger::Overflow => true,
            Some(after) => {
                after.excess().is_some() && Compaction::removed(before, after).is_empty()
            }
            None => false,
        };
        if is_stuck {
            let reason =
                result.reason.as_ref().map(|reason| format!(" (\"{reason}\")")).unwrap_or_default();
            let message = format!(
                "on {trigger} compaction, compact neither compacted nor delegated{reason}, although {need}"
            );
            ruling.flag(compaction.index, "nothing-done", message);
        }
    }
}
