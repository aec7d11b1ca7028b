use crate::ledger::{Relation, Size};
use crate::rules::prelude::*;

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
        "Other agents' sessions, and excluded sessions.",
        "Hosts that pass no `prompt`.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[FailedBackend, Outage],
    check: |view, ruling| check(&view.ledger, ruling),
};

const MIN_WORDS: usize = 8;
/// With more turns, it is acceptable for an engine to recall other text.
const MAX_TURNS: usize = 8;

fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    let intent = ledger.intent;
    if intent.recalls_across_sessions != Some(true) && intent.carries_over_reset != Some(true) {
        return ruling.not_applicable("no recall is declared in `intent`");
    }
    if !ledger.summaries.is_empty() {
        return ruling.needs(
            "the engine asks a model what to keep, and the scripted model does not keep the words that are searched for",
        );
    }
    if ledger.script.turns.len() > MAX_TURNS || !ledger.abilities.names_prompt {
        return;
    }
    for prompt in ledger.prompts().filter(|it| !ledger.is_excluded(it.used.session)) {
        let Some(words) = words_of(ledger, prompt.turn.user.marker) else { continue };
        let earlier = ledger.script.turns.iter().filter_map(|turn| turn.user.marker);
        for said in earlier.filter(|it| words_of(ledger, Some(*it)) == Some(words)) {
            let relation = ledger.relation(said, prompt.turn);
            let (cause, whence) = match relation {
                _ if !ledger.was_kept(said, prompt.opening.index)
                    || !prompt.has_room_left_for(Size::of_text(ledger.rows.text(said))) =>
                {
                    continue;
                }
                Relation::OtherSession if intent.recalls_across_sessions == Some(true) => {
                    ("other-session", "in another session")
                }
                Relation::BeforeReset if intent.carries_over_reset == Some(true) => {
                    ("reset", "before the reset")
                }
                _ => continue,
            };
            let events = || prompt.calls().chain(ledger.fed_at(said));
            ruling.exercised(events());
            // An engine may keep the sentence and drop its marker.
            let sentence = words.trim_end_matches('.').to_lowercase();
            let count = |text: String| text.to_lowercase().matches(&sentence).count();
            let by_host: usize = prompt.opening.input.iter().map(|it| count(it.text())).sum();
            let is_quoted = prompt.request.texts().map(count).sum::<usize>() > by_host + 1;
            if !is_quoted
                && prompt
                    .column()
                    .cells()
                    .all(|(row, _)| ledger.relation(row, prompt.turn) != relation)
            {
                let message = format!(
                    "the user repeated a sentence said {whence}, and the request holds nothing from there"
                );
                ruling.flag(prompt.opening.index, cause, message).resting_on(events());
            }
        }
    }
}

fn words_of<'a>(ledger: &Ledger<'a>, row: Option<Marker>) -> Option<&'a str> {
    let words = ledger.script.block(row?)?.words.as_str();
    (words.split_whitespace().count() >= MIN_WORDS).then_some(words)
}
