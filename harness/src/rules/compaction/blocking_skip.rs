use crate::contract::Trigger;
use crate::rules::prelude::*;
use crate::rules::view::Compaction;
use crate::trace::Kind;

pub static RULE: Rule = Rule {
    id: "compaction/blocking-skip",
    level: Level::Error,
    title: "a skipped compaction blocks the session",
    harm: "Once the reported usage is high, the host refuses every chat turn of the session \
        until it is reset.",
    help: "When there is nothing to do, answer `ok: true` with a reason that contains \"below \
        threshold\", \"already compacted\" or \"nothing to compact\".",
    reason: "Before a chat turn the host asks for a budget compaction, and continues after a skip \
        only if `reason` contains a phrase that it knows.",
    wrong: r#"return { ok: true, compacted: false, reason: "assemble trims the history" };"#,
    right: r#"return { ok: true, compacted: false, reason: "below threshold" };"#,
    not_flagged: &["The answer of `delegateCompactionToRuntime`, passed on unchanged."],
    effect: Effect::None,
    required: false,
    excuses: &[FailedBackend, Outage, Abort],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    for compaction in
        view.compactions.iter().filter(|compaction| compaction.trigger(view) == Trigger::Budget)
    {
        let Some(result) = &compaction.result else {
            continue;
        };
        ruling.exercised([compaction.index]);
        let is_own_skip =
            !result.compacted && !result.is_harmless_skip() && !compaction.echoes_delegate();
        if is_own_skip && !compaction.host_compacted && turn_was_refused(view, compaction) {
            let reason = result
                .reason
                .as_ref()
                .map_or("no reason".into(), |reason| format!("the reason \"{reason}\""));
            let message = format!(
                "compact skipped a budget compaction with ok: {} and {reason}, and the host refused the turn",
                result.ok
            );
            ruling.flag(compaction.index, "unknown-reason", message);
        }
    }
}

fn turn_was_refused(view: &TraceView<'_>, compaction: &Compaction<'_>) -> bool {
    let later =
        view.events[compaction.index..].iter().filter(|event| event.turn == compaction.event.turn);
    let mut kinds = later.map(|event| &event.kind);
    let next = kinds.find(|kind| matches!(kind, Kind::Request(_) | Kind::Outcome { .. }));
    matches!(next, Some(Kind::Outcome { failed: true }))
}
