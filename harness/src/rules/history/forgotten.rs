use crate::rules::case::{Reach, Reason};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "history/forgotten",
    level: Level::Error,
    title: "a fact left the prompt although a summary could have kept it",
    harm: "The agent forgets what the user told it, while the summaries look as if all were well.",
    help: "Send the summariser every message that a summary replaces, and the earlier summary too. \
           Show the result in every later `assemble`.",
    reason: "Each short message of the script states a fact, and the scripted model keeps the facts \
             that it is sent. So a fact goes missing only through the engine.",
    wrong: "state.summary = await summarise(older);",
    right: "state.summary = await summarise([state.summary, ...older]);",
    not_flagged: &[
        "Tool results, messages of over 1,000 tokens, heartbeats and failed turns.",
        "A fact that the model left out to keep within the engine's limit on a summary's length.",
        "A fact that the host's own compaction sent to a model that was failing.",
        "An engine that never summarises: see `history/sliding-window`.",
        "A fact that the engine's tool still reaches, or that is back within ten turns, is a warning.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[FailedBackend, Outage],
    check,
};

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    case.require_model_use(ruling);
    let memory = case.memory();
    ruling.exercised_at(memory.after_summary.iter().copied());
    for loss in &memory.losses {
        let (cause, why, help) = match loss.reason {
            Reason::NotSummarised => (
                "not-summarised",
                "its message was compacted or dropped without being sent whole to the summariser",
                "Send the summariser every message that the summary replaces, whole. Split a long history into pieces, and do not clip it.",
            ),
            Reason::SummaryReplaced => (
                "summary-replaced",
                "the summary that held it is no longer shown, and no newer one was made from it",
                "Keep each summary where every instance and process finds it, and pass it to the summariser with the messages that follow.",
            ),
            Reason::SummaryNotShown => (
                "summary-not-shown",
                "the model put it in a summary, which never reached the prompt whole",
                "Return the summary from `assemble`, as a user message or in `systemPromptAddition`. The host does not show the summary that `compact` returns.",
            ),
            Reason::HostsSummaryDropped => (
                "summary-not-shown",
                "the host's own summary held it, and `assemble` dropped that message",
                "Keep the message with the role `compactionSummary` that opens a compacted history. Its text is in `summary`, and it has no `content`.",
            ),
            Reason::TrimmedFirst => (
                "trimmed-first",
                "the engine can summarise, but `assemble` trimmed the message before any summary held it",
                trimming_help(case),
            ),
            Reason::ModelFailed | Reason::CutOff | Reason::Window => continue,
        };
        let (level, outcome) = match loss.reach {
            _ if loss.comes_back => (Level::Warning, "it comes back some turns later"),
            Reach::Gone => (Level::Error, "it is gone"),
            Reach::Tool => (Level::Warning, "only the engine's tool reaches it"),
            Reach::Unprobed => (Level::Warning, "at best one of the plugin's tools reaches it"),
        };
        let message = format!(
            "{} left the prompt at turn {}, and {outcome}: {why}",
            loss.describe(case),
            loss.turn + 1
        );
        ruling
            .flag(loss.event, cause, message)
            .at_level(level)
            .with_help(help)
            .resting_on(loss.rests_on);
    }
}

fn trimming_help(case: &Case<'_>) -> &'static str {
    let has_after_turn = case.engine.as_ref().is_some_and(|engine| engine.has(Method::AfterTurn));
    if case.compactions.iter().any(|it| it.event.turn.is_some()) {
        "Summarise what `assemble` would trim, before the history outgrows its budget. The host did call `compact`, so see that this frees room too."
    } else if has_after_turn && case.calls_of(Method::AfterTurn).next().is_none() {
        "This host never calls `afterTurn`. Summarise in `maintain`, before the history outgrows the budget of `assemble`."
    } else {
        "Summarise in `maintain`, before the history outgrows the budget of `assemble`. The host calls `compact` only when a request is nearly too large."
    }
}
