use std::sync::LazyLock;

use crate::rules::prelude::*;
use regex::Regex;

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

static API_KEY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("sk-[A-Za-z0-9]{32,}").expect("the pattern is valid"));

fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    if !ledger.intent.redacts {
        return ruling.not_applicable("`intent.redacts` is not declared");
    }
    ruling.needs("give a probe in `intent.recall`");
    let secret_of = |row| Some(API_KEY.find(&ledger.script.block(row)?.words)?.as_str());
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
