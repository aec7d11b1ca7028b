use std::collections::HashMap;

use crate::contract::{Edge, Marker};
use crate::rules::case::dialogue::{describe, spoken};
use crate::rules::prelude::*;
use crate::scenario::script::{ENVELOPE_WORD, INJECTED_WORD};
use crate::trace::Completion;

pub static RULE: Rule = Rule {
    id: "history/pollution",
    level: Level::Warning,
    title: "injected text piles up in the context",
    harm: "Recalled text and notes crowd out the conversation, a little more with each turn.",
    help: "Keep what you inject out of what you store.",
    reason: "On older hosts `afterTurn` gets the assembled messages, the engine's own among \
        them. The oldest also store what any plugin's hook adds to a prompt, and a channel's \
        metadata.",
    wrong: "async afterTurn({ messages }) { store.replace(messages); }",
    right: "async afterTurn({ messages, prePromptMessageCount }) { store.append(messages.slice(prePromptMessageCount)); }",
    not_flagged: &[
        "Heartbeats that are kept on purpose, and labelled summaries.",
        "Up to three copies of a text.",
        "Only a channel's metadata that is recalled is a warning, and the rest is advice.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

const MAX_COPIES: usize = 3;

/// Flags recall that quotes the metadata of a channel's message. Every such message has the same
/// words there, so an engine that stores them also matches unrelated messages.
fn check_envelopes(case: &Case<'_>, ruling: &mut Ruling) {
    for assembly in case.assemblies.iter().filter(|it| it.turn.spec.sender.is_some()) {
        let is_recalled = |message: &&&Message| {
            let mut turns = message.sightings().iter().filter_map(|it| case.turn_of(it.marker));
            turns.any(|turn| turn.spec.session != assembly.turn.spec.session)
        };
        let made = assembly.made().iter().filter(is_recalled);
        let mut recall = made.map(|message| message.text()).chain([assembly.addition().into()]);
        if recall.any(|text| text.contains(ENVELOPE_WORD)) {
            let message = "a recalled message opens with the host's \"Conversation info\" block, so \
                that metadata is stored and searched as if the user had said it";
            ruling.flag(assembly.index, "envelope", message).with_help(
                "Strip the leading \"(untrusted metadata)\" blocks from a user's message before you \
                 store it or search with it.",
            );
        }
    }
}

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    check_envelopes(case, ruling);
    let is_injected =
        |(_, it): &(usize, &Completion)| !it.by_host && it.prompt.contains(INJECTED_WORD);
    if let Some((index, _)) = case.completions().find(is_injected) {
        ruling
            .flag(index, "foreign-text", "what another plugin put before the user's words is summarised as if the user had said it")
            .at_level(Level::Advice)
            .with_help("Strip tagged blocks such as `<relevant-memories>` from a user's message before you store or summarise it.");
    }
    for assembly in case
        .assemblies
        .iter()
        .filter(|assembly| assembly.opens_attempt && assembly.input.len() > 2 * MAX_COPIES)
    {
        ruling.exercised([assembly.index]);
        let is_note = |message: &&&Message| {
            matches!(message.role(), Role::User | Role::Custom)
                && spoken(case.script, message).next().is_none()
        };
        let mut notes: Vec<String> =
            assembly.made().iter().filter(is_note).map(|message| message.text()).collect();
        notes.push(assembly.addition().into());
        let (mut quotes, mut copies) = (HashMap::new(), HashMap::new());
        for note in &notes {
            for sighting in Marker::find_all(note).filter(|sighting| sighting.edge == Edge::Start) {
                *quotes.entry(sighting.marker).or_insert(0) += 1;
            }
            *copies.entry(note).or_insert(0) += 1;
        }
        // Stubs are also identical, but they replace messages, so they do not make the list longer.
        let has_grown = assembly.output.len() > assembly.input.len() + MAX_COPIES;
        let is_own =
            |note: &str| has_grown && !assembly.input.iter().any(|message| message.text() == note);
        if let Some((marker, count)) = quotes
            .into_iter()
            .filter(|(marker, count)| *count > MAX_COPIES && case.is_said_once(*marker))
            .min()
        {
            ruling
                .flag(
                    assembly.index,
                    "piles-up",
                    format!("the context quotes {} {count} times", describe(case.script, marker)),
                )
                .at_level(Level::Advice);
        } else if let Some(count) = copies
            .into_iter()
            .filter(|(note, count)| *count > MAX_COPIES && is_own(note))
            .map(|(_, count)| count)
            .max()
        {
            ruling
                .flag(
                    assembly.index,
                    "piles-up",
                    format!("the context holds {count} copies of a message that the engine wrote"),
                )
                .at_level(Level::Advice);
        }
    }
}
