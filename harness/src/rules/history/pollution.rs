use std::collections::HashMap;

use crate::contract::Edge;
use crate::ledger::Relation;
use crate::rules::prelude::*;
use crate::scenario::script::{ENVELOPE_WORD, INJECTED_WORD};

pub static RULE: Rule = Rule {
    id: "history/pollution",
    level: Level::Warning,
    title: "injected text piles up in the context",
    harm: "Recalled text and notes crowd out the conversation, a little more with each turn.",
    help: "Keep what you inject out of what you store.",
    reason: "On older hosts `afterTurn` gets the assembled messages, the engine's own among them. \
        The oldest hosts also store what any plugin's hook adds to a prompt, and a channel's \
        metadata.",
    wrong: "async afterTurn({ messages }) { store.replace(messages); }",
    right: "async afterTurn({ messages, prePromptMessageCount }) { store.append(messages.slice(prePromptMessageCount)); }",
    not_flagged: &[
        "What the host's own history holds, and labelled summaries.",
        "Up to three copies of a text.",
        "Another plugin's text in a request for a summary is advice.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check: |view, ruling| check(&view.ledger, ruling),
};

const MAX_COPIES: usize = 3;

fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    if let Some(summary) =
        ledger.summaries.iter().find(|it| it.completion.prompt.contains(INJECTED_WORD))
    {
        ruling
            .flag(summary.index, "foreign-text", "what another plugin put before the user's words is summarised as if the user had said it")
            .at_level(Level::Advice)
            .with_help("Strip tagged blocks such as `<relevant-memories>` from a user's message before you store or summarise it.");
    }
    for prompt in ledger.prompts().filter(|it| it.turn.spec.sender.is_some()) {
        // Every message of a channel has the same words there, so unrelated messages match.
        let is_recalled = |note: &str| {
            Marker::find_all(note)
                .any(|it| ledger.relation(it.marker, prompt.turn) != Relation::Own)
        };
        if prompt.notes().iter().any(|note| note.contains(ENVELOPE_WORD) && is_recalled(note)) {
            let message = "a recalled message opens with the host's \"Conversation info\" block, so \
                that metadata is stored and searched as if the user had said it";
            ruling.flag(prompt.opening.index, "envelope", message).with_help(
                "Strip the leading \"(untrusted metadata)\" blocks from a user's message before you \
                 store it or search with it.",
            );
        }
    }
    for prompt in ledger.prompts().filter(|it| it.opening.input.len() > 2 * MAX_COPIES) {
        ruling.exercised([prompt.opening.index]);
        if let Some(message) = describe_repeated_text(ledger, &prompt) {
            ruling.flag(prompt.opening.index, "piles-up", message);
        }
    }
}

/// Describes a text of which the plugin's notes hold too many copies.
fn describe_repeated_text(ledger: &Ledger<'_>, prompt: &Prompt<'_>) -> Option<String> {
    let notes = prompt.notes();
    let starts =
        notes.iter().flat_map(|note| Marker::find_all(note)).filter(|it| it.edge == Edge::Start);
    let quotes = starts.map(|it| it.marker).filter(|row| ledger.rows.is_said_once(*row));
    if let Some((count, row)) = most_frequent(quotes) {
        return Some(format!("the request quotes {} {count} times", ledger.rows.describe(row)));
    }
    // Stubs are also identical, but they replace messages, so they do not make the list longer.
    let (count, note) = most_frequent(notes.iter())?;
    let Assembly { input, output, .. } = prompt.opening;
    (output.len() > input.len() + MAX_COPIES && input.iter().all(|it| it.text() != *note)).then(
        || {
            format!(
                "the request holds {count} copies of a message that is not in the host's history"
            )
        },
    )
}

fn most_frequent<T: Ord + std::hash::Hash>(items: impl Iterator<Item = T>) -> Option<(usize, T)> {
    let mut counts = HashMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts
        .into_iter()
        .map(|(item, count)| (count, item))
        .max()
        .filter(|(count, _)| *count > MAX_COPIES)
}
