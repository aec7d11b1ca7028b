use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "compaction/bad-result",
    level: Level::Error,
    title: "`compact` gives a result that the host misreads",
    harm: "The host throws a TypeError, or ends the turn with an overflow error although the \
        context was compacted.",
    help: "Return `{ ok, compacted }` with both as booleans. When delegating, return the \
        delegate's result.",
    reason: "The host reads `ok` and `compacted` without checking the result, and retries only \
        after `compacted: true`.",
    wrong: "async compact(params) { await delegateCompactionToRuntime(params); }",
    right: "async compact(params) { return delegateCompactionToRuntime(params); }",
    not_flagged: &["Further fields, and a missing `result`."],
    effect: Effect::None,
    required: true,
    excuses: &[],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    for compaction in &view.compactions {
        let Some(answer) = compaction.call.returned().map(|result| &result.value) else { continue };
        ruling.exercised([compaction.index]);
        let missing = ["ok", "compacted"].into_iter().find(|key| !answer[key].is_boolean());
        if !js::is_object(answer) {
            ruling.flag(
                compaction.index,
                "shape",
                format!("compact returned {}", js::describe(answer)),
            );
        } else if let Some(key) = missing {
            ruling.flag(compaction.index, "shape", format!("compact returned no boolean `{key}`"));
        } else if compaction.host_compacted && compaction.delegated && answer["compacted"] == false
        {
            ruling.flag(
                compaction.index,
                "denied",
                "the delegate compacted the session, but compact answered compacted: false",
            );
        } else if answer["ok"] == false && answer["compacted"] == true {
            ruling
                .flag(compaction.index, "contradictory", "compact answered ok: false with compacted: true, which the host retries as a success")
                .at_level(Level::Warning);
        }
    }
}
