use crate::contract::Marker;
use crate::rules::case::Relation;
use crate::rules::prelude::*;
use crate::trace::Kind;

pub static RULE: Rule = Rule {
    id: "history/recall-missing",
    level: Level::Warning,
    title: "an engine that promises recall shows nothing",
    harm: "The agent has forgotten what users were told that it would remember.",
    help: "Store each turn on the path that this host uses, and search with `prompt`.",
    reason: "The author has declared `intent.recalls-across-sessions` or \
        `intent.carries-over-reset`. The scenario says the same sentence again, in another \
        session or after a reset.",
    wrong: "const query = textOf(messages.at(-1)); // a new session has no messages",
    right: "const query = prompt ?? textOf(messages.at(-1));",
    not_flagged: &[
        "An engine that keeps only what a model extracts, since the scripted model does not repeat \
         the words that the scenario searches for.",
        "Other agents' sessions, excluded sessions, and turns while a backend is down.",
        "Hosts that pass no `prompt`.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[FailedBackend, Outage],
    check,
};

const MIN_WORDS: usize = 8;
/// With more turns or a smaller budget, it is acceptable for an engine to recall other text.
const MAX_TURNS: usize = 8;
const MIN_BUDGET: u64 = 8_000;

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    let intent = case.intent;
    if intent.recalls_across_sessions != Some(true) && intent.carries_over_reset != Some(true) {
        return ruling.not_applicable("no recall is declared in `intent`");
    }
    if case
        .events
        .iter()
        .any(|event| matches!(&event.kind, Kind::Completion(completion) if !completion.by_host))
    {
        return ruling.needs(
            "the engine asks a model what to keep, and the scripted model does not keep the words that are searched for",
        );
    }
    if case.script.turns.len() > MAX_TURNS || !case.trace.abilities.names_prompt {
        return;
    }
    for assembly in case
        .assemblies
        .iter()
        .filter(|assembly| assembly.request.is_some() && assembly.budget >= Some(MIN_BUDGET))
    {
        let opening = case.opening_of(assembly);
        let Some(words) = words_of(case, assembly.turn.user.marker) else { continue };
        if case.is_excluded(assembly.session) {
            continue;
        }
        for earlier in
            case.script.turns.iter().filter(|turn| words_of(case, turn.user.marker) == Some(words))
        {
            let Some(said) = earlier.user.marker.filter(|said| case.was_kept(*said, opening.index))
            else {
                continue;
            };
            let relation = case.relation(said, assembly.turn);
            let (cause, whence) = match relation {
                Relation::OtherSession if intent.recalls_across_sessions == Some(true) => {
                    ("other-session", "in another session")
                }
                Relation::BeforeReset if intent.carries_over_reset == Some(true) => {
                    ("reset", "before the reset")
                }
                _ => continue,
            };
            let events = || [opening.index, assembly.index].into_iter().chain(case.fed_at(said));
            ruling.exercised(events());
            let mut seen = [opening, assembly].into_iter().flat_map(|it| case.seen_by_model(it));
            if !seen.any(|marker| case.relation(marker, assembly.turn) == relation) {
                ruling.flag(opening.index, cause, format!("the user repeated a sentence said {whence}, and the request holds nothing from there")).resting_on(events());
            }
        }
    }
}

fn words_of<'a>(case: &Case<'a>, marker: Option<Marker>) -> Option<&'a str> {
    let words = case.script.block(marker?)?.words.as_str();
    (words.split_whitespace().count() >= MIN_WORDS).then_some(words)
}
