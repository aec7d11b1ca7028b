use crate::rules::case::Compaction;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "compaction/grows",
    level: Level::Warning,
    title: "a compaction made the context larger",
    harm: "Each compaction brings the next overflow nearer, and costs a model call.",
    help: "Put the summary in place of what it covers, and discard a summary that is no \
        shorter than its source.",
    reason: "Models do sometimes answer with the text that they were given.",
    wrong: "state.summary = await complete(prompt);",
    right: "const summary = await complete(prompt);
if (count(summary) < count(older)) state.summary = summary;",
    not_flagged: &[
        "Growth under 1,000 tokens or a tenth, or under 1% where a summary has replaced a large history.",
        "An assembly that was cut to the budget, and now fills it differently.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[FailedBackend],
    check,
};

const MIN_GROWTH: u64 = 1_000;
/// From this size on, a compaction that reports success may add only as much as labels would take.
const LARGE: u64 = 4_000;

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    for compaction in case.compactions.iter().filter(|it| it.result.is_some() && !it.host_compacted)
    {
        let (Some(before), Some(after)) = (compaction.before(case), compaction.after(case)) else {
            continue;
        };
        let size = tokens::weighed(before.output, "");
        if !before.is_untrimmed() {
            continue;
        }
        ruling.exercised([compaction.index, after.index]);
        let growth = Compaction::change(before, after);
        let is_claimed = compaction.result.as_ref().is_some_and(|result| result.compacted)
            && !Compaction::removed(before, after).is_empty();
        let slack =
            if is_claimed && size >= LARGE { size / 100 } else { MIN_GROWTH.max(size / 10) };
        if growth > slack as i64 && after.repeated().is_empty() {
            let message =
                format!("a compaction took a context of {size} tokens to {}", size + growth as u64);
            ruling.flag(compaction.index, "larger", message).resting_on([after.index]);
        }
    }
    for compaction in case.compactions.iter().filter(|compaction| compaction.host_compacted) {
        ruling.exercised([compaction.index]);
    }
}
