use crate::contract::api_key;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "isolation/secret-kept",
    level: Level::Error,
    title: "an engine that redacts has kept a secret",
    harm: "A key that a user pasted once stays in the engine's store, and comes back in other \
        conversations.",
    help: "Redact on every path that stores: `commitTurn`, `afterTurn`, ingest and bootstrap.",
    reason: "The author has declared `intent.redacts`. The rule looks for an API key in the recall \
        probe's answer, or in another session's context.",
    wrong: "store.add(messages);",
    right: "store.add(messages.map(redact));",
    not_flagged: &["A secret in the host's own history of the same session."],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check: |view, ruling| check(&view.ledger, ruling),
};

/// Only a key with this many letters and digits in a row is one that any redaction must recognise.
const MIN_KEY_LETTERS: usize = 32;

fn is_unmistakable(key: &&str) -> bool {
    key["sk-".len()..].bytes().take_while(u8::is_ascii_alphanumeric).count() >= MIN_KEY_LETTERS
}

fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    if !ledger.intent.redacts {
        return ruling.not_applicable("`intent.redacts` is not declared");
    }
    ruling.needs("give a probe in `intent.recall`");
    let secret_of = |row| api_key::find_all(&ledger.script.block(row)?.words).find(is_unmistakable);
    for recall in ledger.recalls.iter().filter(|recall| recall.is_found) {
        let Some(secret) = secret_of(recall.wanted) else { continue };
        ruling.exercised(recall.events());
        if recall.answer.contains(secret) {
            let message = "the recall probe gives back an API key that the user had pasted";
            ruling.flag(recall.index, "api-key", message);
        }
    }
    for stray in ledger.strays() {
        let (Some(secret), Some((request, turn))) =
            (secret_of(stray.row), ledger.request_with(stray))
        else {
            continue;
        };
        ruling.exercised([stray.event]);
        if !turn.user.text.contains(secret) && request.texts().any(|text| text.contains(secret)) {
            let message =
                "the request holds an API key that the user had pasted in another conversation";
            ruling.flag(stray.event, "api-key", message);
        }
    }
}
