use crate::rules::prelude::*;
use crate::rules::view::Compaction;

pub static RULE: Rule = Rule {
    id: "compaction/too-early",
    level: Level::Warning,
    title: "the history is summarised well below the declared threshold",
    harm: "The agent loses detail that there was room for, and users pay for needless summaries \
        and for a cold cache.",
    help: "Compare the threshold with the size of the prompt, and count each message once.",
    reason: "`intent.compacts-above` declares the threshold. The size is the larger of the \
        engine's own estimate and the host's, with the newest turn.",
    wrong: "if (promptTokens + count(unsummarised) > budget * threshold) await summarise();",
    right: "if (promptTokens > budget * threshold) await summarise();",
    not_flagged: &[
        "A compaction that the host or the user asks for, and any summary after one.",
        "A context within a tenth of the threshold.",
        "A summary that is prepared early, and not yet shown.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    let Some(share) = view.intent.compacts_above else {
        return ruling.not_applicable("`intent.compacts-above` is not declared");
    };
    ruling.needs_model(&view.ledger);
    let openings: Vec<_> = view.ledger.assemblies.iter().filter(|it| it.opens_attempt).collect();
    for (before, after) in openings.iter().zip(openings.iter().skip(1)) {
        let Some((size, budget)) = summarised_unasked(view, before, after) else { continue };
        ruling.exercised([after.index]);
        if (size as f64) < budget as f64 * share * 0.9 {
            let message = format!(
                "the engine summarised a context of {size} tokens, which is {}% of the budget of \
                 {budget}, although it declares {:.0}%",
                size * 100 / budget,
                share * 100.0
            );
            ruling.flag(after.index, "below-threshold", message);
        }
    }
}

/// If the engine put its first summary in place of the dialogue between two successive turns,
/// returns the size that the context had reached, and the budget.
fn summarised_unasked(
    view: &TraceView<'_>,
    before: &Assembly<'_>,
    after: &Assembly<'_>,
) -> Option<(u64, u64)> {
    let added = after.input.strip_prefix(before.input)?;
    let is_whole = || before.given().spoken.iter().all(|marker| before.shown().count(*marker) > 0);
    let has_asked = || {
        let between = before.index..after.index;
        view.completions().any(|(index, it)| between.contains(&index) && !it.by_host)
    };
    let is_unasked = before.session == after.session
        && !view.ledger.compacted_between(after.session, 0, after.index);
    if !(is_unasked && has_asked() && is_whole()) || Compaction::removed(before, after).is_empty() {
        return None;
    }
    let own = before.result["estimatedTokens"].as_u64().unwrap_or(0);
    let counted = tokens::of_messages(before.input).max(tokens::of_messages(before.output));
    let size = own.max(counted).saturating_add(tokens::high(added));
    // Where the budget is the whole window, the host's system prompt may count too.
    let window =
        u64::from(view.ledger.prompts().find(|it| it.used.index >= after.index)?.request.window);
    Some((size, before.budget.min(after.budget).filter(|it| (1..window).contains(it))?))
}
