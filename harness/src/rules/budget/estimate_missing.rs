use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "budget/estimate-missing",
    level: Level::Error,
    title: "`estimatedTokens` is not a number of tokens",
    harm: "The contract requires it for compaction decisions. The shipped hosts go on without it, \
        but a host that reads it would compute with NaN.",
    help: "Return a finite `estimatedTokens` of 0 or more on every path, fallbacks included.",
    reason: "`estimatedTokens` is a required field of `AssembleResult`.",
    wrong: "return { messages };",
    right: "return { messages, estimatedTokens: count(messages) };",
    not_flagged: &["An estimate of 0 with unchanged messages, which is what legacy returns."],
    effect: Effect::None,
    required: true,
    excuses: &[],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    for assembly in &view.ledger.assemblies {
        ruling.exercised([assembly.index]);
        let message = match assembly.result.get("estimatedTokens") {
            Some(estimate) if estimate.as_f64().is_some_and(|count| count >= 0.0) => continue,
            Some(estimate) => {
                format!("assemble returned {} as estimatedTokens", js::describe(estimate))
            }
            None => "assemble returned no estimatedTokens".into(),
        };
        ruling.flag(assembly.index, "not-a-count", message);
    }
}
