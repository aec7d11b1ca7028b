use std::collections::{HashMap, HashSet};

use crate::rules::prelude::*;
use crate::trace::Delivery;

pub static RULE: Rule = Rule {
    id: "history/duplicate",
    level: Level::Warning,
    title: "a message appears more often than it was said",
    harm: "The model sees repeated messages, and starts to repeat itself too. The copies pile up \
        until the window overflows.",
    help: "Give each message an identity, and store it once however often the host delivers it.",
    reason: "The host calls `bootstrap` on every turn, and the same message arrives in the \
        transcript, in a commit and in `messages`.",
    wrong: "async bootstrap(params) { store.append(await readTranscript(params)); }",
    right: "async bootstrap(params) { store.appendMissing(await readTranscript(params)); }",
    not_flagged: &[
        "A quote in a summary or in a labelled recall block.",
        "A user who really repeats.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check: |view, ruling| check(&view.ledger, ruling),
};

/// Retries, or an overlap of a few turns, send a text fewer times than this.
const MAX_SENDINGS: usize = 8;

fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    check_writes(ledger, ruling);
    ruling.exercised_by_requests(ledger);
    // After a failure, the engine may keep the model's echo or an excerpt in place of a summary.
    for summary in ledger.summaries.iter().take_while(|it| it.completion.has_worked()) {
        let mut seen = HashSet::new();
        if let Some(row) = ledger.dialogue_in(summary).into_iter().find(|row| !seen.insert(*row)) {
            let message =
                format!("one request for a summary holds {} twice", ledger.rows.describe(row));
            ruling.flag(summary.index, "summariser", message);
        }
    }
    for prompt in ledger.prompts().filter(|it| !it.is_untouched()) {
        let repeated = prompt.opening.repeated_in(prompt.column());
        if !ledger.were_retried(&repeated, prompt.used.index) {
            let (text, count) =
                (ledger.rows.describe(repeated[0]), prompt.column().count(repeated[0]));
            ruling.flag(
                prompt.used.index,
                "repeated",
                format!("{text} appears {count} times in the request"),
            );
        }
    }
}

fn check_writes(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    let mut turns_by_row = HashMap::<_, HashSet<_>>::new();
    for (index, event, write) in
        ledger.writes().filter(|(.., it)| it.delivery == Delivery::Accepted)
    {
        for row in write.markers.iter().filter(|it| ledger.rows.is_said_once(**it)) {
            let turns = turns_by_row.entry(row).or_default();
            if turns.insert(event.turn) && turns.len() == MAX_SENDINGS + 1 {
                let (text, service) = (ledger.rows.describe(*row), &write.service);
                let message = format!(
                    "the engine sent {text} to \"{service}\" again in each of {MAX_SENDINGS} later turns"
                );
                ruling.flag(index, "resent", message).with_help(
                    "Send only what is new: the messages from `prePromptMessageCount` on. Otherwise each turn costs more than the last.",
                );
            }
        }
    }
}
