use crate::ledger::{Cause, Retrievability};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "history/forgotten",
    level: Level::Error,
    title: "something that was said left the prompt without need",
    harm: "The agent forgets what the user told it, while all looks well.",
    help: "Send the summariser every message that a summary replaces, and the earlier summary too. \
           Show the result in every later `assemble`.",
    reason: "Each short message of the script states a fact, and the scripted model keeps the \
        facts that it is sent. So a fact goes missing only through the engine.",
    wrong: "state.summary = await summarise(older);",
    right: "state.summary = await summarise([state.summary, ...older]);",
    not_flagged: &[
        "A loss that has one of the reasons which docs/memory.md lists, such as a lack of room.",
        "An engine that never summarises and drops the oldest turns: see \
        `history/sliding-window`.",
        "A fact that the recall probe finds, or that comes back later, is a warning.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[FailedBackend, Outage],
    check: |view, ruling| check(&view.ledger, ruling),
};

fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    ruling.exercised_at(ledger.prompts().filter(Prompt::could_show_loss).map(|it| it.used.index));
    for prompt in ledger.prompts().filter(|it| !it.is_untouched()) {
        if let Some(message) = prompt.lacks_unmarked() {
            let message = format!(
                "the request lacks a message that says {:?}, and holds those around it",
                message.text()
            );
            ruling.flag(prompt.used.index, "short-message", message).at_level(Level::Warning).with_help(
                "Tell messages apart by their id or time, and keep short ones: \"yes\" answers a question.",
            );
        }
    }
    for loss in ledger.losses() {
        let (cause, why, help) = match loss.cause {
            Cause::NotSummarised => (
                "not-summarised",
                "its message was compacted or dropped without being sent whole to the summariser",
                "Send the summariser every message that the summary replaces, whole. Split a long history into pieces, and do not clip it.",
            ),
            Cause::SummaryReplaced => (
                "summary-replaced",
                "the summary that held it is no longer shown, and no newer one was made from it",
                "Keep each summary where every instance and process finds it, and pass it to the summariser with the messages that follow.",
            ),
            Cause::SummaryNotShown => (
                "summary-not-shown",
                "the model put it in a summary, which never reached the prompt whole",
                "Return the summary from `assemble`, as a user message or in `systemPromptAddition`. The host does not show the summary that `compact` returns.",
            ),
            Cause::HostsSummaryDropped => (
                "summary-not-shown",
                "the host's own summary held it, and `assemble` dropped that message",
                "Keep the message with the role `compactionSummary` that opens a compacted history. Its text is in `summary`, and it has no `content`.",
            ),
            Cause::TrimmedFirst => (
                "trimmed-first",
                "the engine can summarise, but `assemble` trimmed the message before any summary held it",
                trimming_help(ledger),
            ),
            Cause::Dropped => (
                "dropped",
                "`assemble` left its message out and kept older ones",
                "Keep every user message and reply that fits, whatever it says and however its turn ended. Put a note in place of turns that you leave out between others.",
            ),
            Cause::ModelFailed | Cause::Refused | Cause::CutOff { .. } | Cause::Window { .. } => {
                continue;
            }
        };
        let is_gone = !loss.comes_back
            && matches!(loss.reach, Retrievability::Gone | Retrievability::NoProbe);
        let level = if is_gone { Level::Error } else { Level::Warning };
        let message = format!("{}: {why}", ledger.describe_loss(loss));
        let violation = ruling.flag(loss.event, cause, message);
        violation.at_level(level).with_help(help).resting_on(loss.rests_on.clone());
    }
}

fn trimming_help(ledger: &Ledger<'_>) -> &'static str {
    let has_after_turn = ledger.engine.as_ref().is_some_and(|engine| engine.has(Method::AfterTurn));
    if ledger.results_of(Method::Compact).any(|(placed, _)| placed.event.turn.is_some()) {
        "Summarise what `assemble` would trim, before the history outgrows its budget. The host did call `compact`, so see that this frees room too."
    } else if has_after_turn && ledger.results_of(Method::AfterTurn).next().is_none() {
        "This host never calls `afterTurn`. Summarise in `maintain`, before the history outgrows the budget of `assemble`."
    } else {
        "Summarise in `maintain`, before the history outgrows the budget of `assemble`. The host calls `compact` only when a request is nearly too large."
    }
}
