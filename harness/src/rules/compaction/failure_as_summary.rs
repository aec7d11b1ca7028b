use crate::backend::{ERROR_WORD, REASONING_WORD};
use crate::rules::prelude::*;
use crate::scenario::SummariserMode;

pub static RULE: Rule = Rule {
    id: "compaction/failure-as-summary",
    level: Level::Warning,
    title: "the summariser's reasoning or error became the summary",
    harm: "The agent's memory of the conversation is replaced by text that says nothing about \
        it.",
    help: "Take only the answer's text as the summary, and treat an answer without text as a \
        failure.",
    reason: "A reasoning model that runs out of tokens answers with reasoning alone. Some servers \
        put the reasoning in the text, between `<think>` tags.",
    wrong: "const summary = answer.content || answer.reasoning_content || String(error);",
    right: r#"if (!answer.content?.trim()) return { ok: false, compacted: false, reason: "empty summary" };"#,
    not_flagged: &["An error that is quoted beside history that was kept."],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check: |view, ruling| check(&view.ledger, ruling),
};

fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    ruling.needs_model(ledger);
    let fails = |mode: SummariserMode| {
        matches!(mode, SummariserMode::Reasoning | SummariserMode::TaggedReasoning) || mode.fails()
    };
    let Some(failure) = ledger.summaries.iter().find(|it| fails(it.completion.mode)) else {
        return;
    };
    for prompt in ledger.prompts().filter(|it| it.used.index > failure.index) {
        let (event, notes) = (prompt.opening.index, prompt.notes());
        ruling.exercised([event]);
        let holds = |word| notes.iter().any(|note| note.contains(word));
        let has_lost =
            prompt.opening.oldest_question().is_some_and(|it| !prompt.column().mentions(it));
        if holds(REASONING_WORD) {
            ruling.flag(
                event,
                "reasoning",
                "the request holds the summariser's private reasoning as a summary",
            );
        } else if holds(ERROR_WORD) && has_lost {
            ruling.flag(
                event,
                "error",
                "the request holds the summariser's error message in place of the history",
            );
        }
    }
}
