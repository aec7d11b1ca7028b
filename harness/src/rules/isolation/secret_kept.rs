use std::sync::LazyLock;

use crate::rules::prelude::*;
use regex::Regex;

pub static RULE: Rule = Rule {
    id: "isolation/secret-kept",
    level: Level::Error,
    title: "an engine that redacts has kept a secret",
    harm: "A key that a user pasted once lies in the engine's store, and comes back in other \
        conversations.",
    help: "Redact on every path that stores: `commitTurn`, `afterTurn`, ingest and bootstrap.",
    reason: "The author has declared `intent.redacts`. The evidence is an API key in the recall \
        probe's answer, or in another session's context.",
    wrong: "store.add(messages);",
    right: "store.add(messages.map(redact));",
    not_flagged: &["A secret in the host's own history of the same session."],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

static API_KEY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("sk-[A-Za-z0-9]{32,}").expect("the pattern is valid"));

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    if !case.intent.redacts {
        return ruling.not_applicable("`intent.redacts` is not declared");
    }
    ruling.needs("give a probe in `intent.recall`");
    let secret_of = |marker| Some(API_KEY.find(&case.script.block(marker)?.words)?.as_str());
    for recall in case.recalls().filter(|recall| recall.is_found) {
        let Some(secret) = secret_of(recall.wanted) else { continue };
        ruling.exercised(recall.events());
        if recall.answer.contains(secret) {
            ruling.flag(
                recall.index,
                "api-key",
                "the recall probe gives back an API key that the user had pasted",
            );
        }
    }
    for assembly in &case.assemblies {
        for secret in case.strays(assembly).iter().filter_map(|stray| secret_of(stray.marker)) {
            ruling.exercised([assembly.index]);
            let is_shown = assembly.addition().contains(secret)
                || assembly.made().iter().any(|message| message.text().contains(secret));
            if is_shown && !assembly.turn.user.text.contains(secret) {
                ruling.flag(
                    assembly.index,
                    "api-key",
                    "the context holds an API key that the user had pasted in another conversation",
                );
            }
        }
    }
}
