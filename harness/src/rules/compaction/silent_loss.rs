use std::sync::LazyLock;

use regex::Regex;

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
        "An emergency truncation that the context or the result labels as such.",
        "A fallback that keeps excerpts of what it drops.",
        "Engines that use no model.",
    ],
    required: false,
    check,
};

static ADMISSION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("(?i-u)truncat|omit|drop|fallback|unavail|fail|emergency|remov|discard|trim|lost|could ?n|without|no summary")
        .expect("the pattern is valid")
});

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    case.require_model_use(ruling);
    for compaction in case.compactions.iter().filter(|compaction| !compaction.host_compacted) {
        let Some(mode) = compaction.completions().map(|completion| completion.mode).next() else {
            continue;
        };
        let answer = match mode {
            SummariserMode::Empty => "was empty",
            SummariserMode::Reasoning => "held only reasoning",
            SummariserMode::Error => "was an error",
            _ => continue,
        };
        let (Some(before), Some(after)) = (compaction.before(case), compaction.after(case)) else {
            continue;
        };
        ruling.exercised();
        let removed = Compaction::removed(before, after);
        let is_forced =
            after.budget.is_none_or(|budget| tokens::weighed(after.input, "") > budget * 2 / 3);
        let is_lost = !removed.is_empty() && !removed.iter().any(|marker| after.shows(*marker));
        let claims_success = compaction.result.as_ref().is_some_and(|result| result.succeeded());
        if is_lost && !is_forced && claims_success && !admits_loss(compaction, after) {
            let message = format!(
                "the model's answer {answer}, yet compact reported a success and {} messages are gone without a word",
                removed.len()
            );
            ruling.flag(compaction.index, "no-summary", message);
        }
    }
}

fn admits_loss(compaction: &Compaction<'_>, after: &Assembly<'_>) -> bool {
    let mut texts: Vec<String> = after.made().iter().map(|message| message.text()).collect();
    texts.push(after.addition().into());
    texts.extend(compaction.call.returned().map(|result| result.value.to_string()));
    texts.iter().any(|text| ADMISSION.is_match(text))
}
