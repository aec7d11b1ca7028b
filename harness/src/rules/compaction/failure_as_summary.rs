use crate::backend::{ERROR_WORD, REASONING_WORD};
use crate::rules::prelude::*;
use crate::scenario::SummariserMode;
use crate::trace::Kind;

pub static RULE: Rule = Rule {
    id: "compaction/failure-as-summary",
    level: Level::Warning,
    title: "the summariser's reasoning or error became the summary",
    harm: "The agent's memory of the conversation is replaced by text that says nothing about \
        it.",
    help: "Take only the answer's text as the summary, and treat an answer without text as a \
        failure.",
    reason: "A reasoning model that runs out of tokens answers with reasoning alone.",
    wrong: "const summary = answer.content || answer.reasoning_content || String(error);",
    right: r#"if (!answer.content?.trim()) return { ok: false, compacted: false, reason: "empty summary" };"#,
    not_flagged: &["An error that is quoted beside history that was kept."],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    case.require_model_use(ruling);
    let first_failure = case.events.iter().position(|event| {
        matches!(&event.kind, Kind::Completion(completion)
            if !completion.by_host && (completion.mode == SummariserMode::Reasoning || completion.mode.fails()))
    });
    let Some(first_failure) = first_failure else { return };
    for assembly in case
        .assemblies
        .iter()
        .filter(|assembly| assembly.opens_attempt && assembly.index > first_failure)
    {
        ruling.exercised([assembly.index]);
        let made = assembly.made();
        let holds = |word: &str| {
            assembly.addition().contains(word)
                || made.iter().any(|message| message.text().contains(word))
        };
        let has_lost = || assembly.oldest_question().is_some_and(|oldest| !assembly.shows(oldest));
        if holds(REASONING_WORD) {
            ruling.flag(
                assembly.index,
                "reasoning",
                "the context holds the summariser's private reasoning as a summary",
            );
        } else if holds(ERROR_WORD) && has_lost() {
            ruling.flag(
                assembly.index,
                "error",
                "the context holds the summariser's error message in place of the history",
            );
        }
    }
}
