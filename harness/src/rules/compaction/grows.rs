use std::collections::HashSet;

use crate::rules::prelude::*;
use crate::rules::view::Compaction;

pub static RULE: Rule = Rule {
    id: "compaction/grows",
    level: Level::Warning,
    title: "a summary is larger than what it replaces, or than its limit",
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
        "A fallback text that replaces a summary, if it is under twice the `maxTokens` of the \
            engine's own requests.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

const MIN_GROWTH: u64 = 1_000;
/// From this size on, a compaction that reports success may add only as much as labels would take.
const LARGE: u64 = 4_000;

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    check_growth(view, ruling);
    // A model keeps to its limit, so only what stands in for a failed summary can exceed it.
    let failure = view.completions().find(|(_, it)| !it.by_host && !it.has_worked());
    let later =
        view.ledger.assemblies.iter().filter(|it| failure.is_some_and(|(at, _)| at < it.index));
    later.filter(|it| it.opens_attempt).for_each(|assembly| check_limit(view, assembly, ruling));
}

/// Flags summaries that keep to the engine's own limit only if four characters count as a token.
fn check_limit(view: &TraceView<'_>, after: &Assembly<'_>, ruling: &mut Ruling) {
    // If the engine labels even the newest text, its notes cannot be told from the dialogue.
    if after.given().spoken.last().is_none_or(|newest| after.shown().count(*newest) == 0) {
        return;
    }
    let is_note = |message: &&Message| view.ledger.rows.spoken(message).is_empty();
    let notes: String = after.made().iter().filter(is_note).map(|it| it.text()).collect();
    let characters = notes.encode_utf16().count() as u64;
    let fits_by_characters = |limit: &u64| characters / 4 <= limit + limit / 2;
    // Only wide characters can make a text fit by that count and still be too large.
    let limit = (!notes.is_ascii()).then(|| allowed_tokens(view, after.index)).flatten();
    let Some(limit) = limit.filter(fits_by_characters) else { return };
    if let Some(size) = tokens::low_if_over(&[], &notes, limit * 2) {
        let message = format!(
            "the engine allowed the model {limit} tokens for its summaries, and shows at least \
             {size} in their place: {characters} characters, much of them in CJK"
        );
        ruling.flag(after.index, "over-limit", message).with_help(
            "Cut a summary or an excerpt by its tokens. A CJK character is about one token, not a \
             quarter of one.",
        );
    }
}

/// Returns the sum of the limits of the engine's requests before an event, if each had one. A
/// request is left out if a later one, such as a retry, was sent the same text.
fn allowed_tokens(view: &TraceView<'_>, before: usize) -> Option<u64> {
    let asked: Vec<_> = view.completions().filter(|(at, it)| *at < before && !it.by_host).collect();
    let mut covered = HashSet::new();
    let current = asked.into_iter().rev().filter(|(_, request)| {
        let markers: Vec<_> = Marker::find_all(&request.prompt).map(|it| it.marker).collect();
        let is_replaced = markers.first().is_some_and(|first| covered.contains(first));
        covered.extend(markers);
        !is_replaced
    });
    current.map(|(_, request)| request.max_tokens).sum()
}

fn check_growth(view: &TraceView<'_>, ruling: &mut Ruling) {
    for compaction in view.compactions.iter().filter(|it| it.result.is_some() && !it.host_compacted)
    {
        let (Some(before), Some(after)) = (compaction.before(view), compaction.after(view)) else {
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
        if growth > slack as i64 && after.repeated_in(after.shown()).is_empty() {
            let message =
                format!("a compaction took a context of {size} tokens to {}", size + growth as u64);
            ruling.flag(compaction.index, "larger", message).resting_on([after.index]);
        }
    }
    for compaction in view.compactions.iter().filter(|compaction| compaction.host_compacted) {
        ruling.exercised([compaction.index]);
    }
}
