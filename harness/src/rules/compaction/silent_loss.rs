use std::collections::HashSet;

use crate::rules::case::Compaction;
use crate::rules::prelude::*;
use crate::scenario::SummariserMode;

pub static RULE: Rule = Rule {
    id: "compaction/silent-loss",
    level: Level::Warning,
    title: "history was dropped although the summary failed",
    harm: "After one bad answer from the model the agent forgets the conversation, and nobody \
        is told.",
    help: "Keep the history and answer `ok: false` when the summary is empty or fails, or say \
        in the context that it was cut.",
    reason: "Summarisers fail, time out and answer with reasoning alone.",
    wrong: r#"state.summary = await complete(prompt).catch(() => "");
state.keepFrom = cut;"#,
    right: r#"const summary = await complete(prompt);
if (!summary.trim()) return { ok: false, compacted: false, reason: "empty summary" };"#,
    not_flagged: &[
        "An emergency truncation that is labelled: the context or the result then says something, \
            in any language, that it does not say after a good summary.",
        "A fallback that keeps excerpts of what it drops.",
        "Engines that use no model.",
    ],
    required: false,
    excuses: &[FailedBackend, Outage],
    check,
};

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    case.require_model_use(ruling);
    for compaction in case.compactions.iter().filter(|compaction| !compaction.host_compacted) {
        let Some(mode) = compaction.completions().map(|completion| completion.mode).next() else {
            continue;
        };
        let answer = match mode {
            SummariserMode::Empty => "was empty",
            SummariserMode::Reasoning => "held only reasoning",
            SummariserMode::Error | SummariserMode::Unavailable => "was an error",
            _ => continue,
        };
        let (Some(before), Some(after)) = (compaction.before(case), compaction.after(case)) else {
            continue;
        };
        let removed = Compaction::removed(before, after);
        let is_forced =
            after.budget.is_none_or(|budget| tokens::weighed(after.input, "") > budget * 2 / 3);
        let is_lost = !removed.is_empty() && !removed.iter().any(|marker| after.shows(*marker));
        let claims_success = compaction.result.as_ref().is_some_and(|result| result.succeeded());
        let is_suspect = is_lost && !is_forced && claims_success;
        let words = own_words(compaction, after);
        let usual = usual_words(case);
        // Without a good summary to compare with, a label cannot be told from the usual heading.
        if is_suspect && usual.is_empty() && !words.is_empty() {
            continue;
        }
        ruling.exercised([after.index]);
        if is_suspect && words.is_subset(&usual) {
            let message = format!(
                "the model's answer {answer}, yet compact reported a success and {} messages are gone without a word",
                removed.len()
            );
            ruling.flag(compaction.index, "no-summary", message).resting_on([after.index]);
        }
    }
}

/// The words that the engine writes when the model gives it a good summary.
fn usual_words(case: &Case<'_>) -> HashSet<String> {
    let is_good = |compaction: &&Compaction<'_>| {
        let mut modes = compaction.completions().map(|completion| completion.mode).peekable();
        modes.peek().is_some() && modes.all(|mode| mode == SummariserMode::Good)
    };
    let good = case.compactions.iter().filter(is_good);
    good.filter_map(|it| Some(own_words(it, it.after(case)?))).flatten().collect()
}

/// The words that the engine wrote in the result and in the next context, without ids and counts.
fn own_words(compaction: &Compaction<'_>, after: &Assembly<'_>) -> HashSet<String> {
    let notes = after.made().iter().filter(|message| message.sightings().is_empty());
    let mut texts: Vec<String> = notes.map(|message| message.text()).collect();
    texts.push(after.addition().into());
    if let Some(result) = compaction.call.returned() {
        js::each_text(&result.value["reason"], &mut |text| texts.push(text.into()));
        js::each_text(&result.value["result"]["summary"], &mut |text| texts.push(text.into()));
    }
    let tokens = texts.iter().flat_map(|text| text.split_whitespace());
    let words = tokens.flat_map(|token| {
        let is_id = token.is_ascii() && token.contains(|it: char| it.is_ascii_digit());
        token.split(|it: char| !it.is_alphabetic()).filter(move |word| !is_id && !word.is_empty())
    });
    words.map(String::from).collect()
}
