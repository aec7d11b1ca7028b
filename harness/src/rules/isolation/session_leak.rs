use crate::ledger::{Relation, Route};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "isolation/session-leak",
    level: Level::Error,
    title: "one session sees another's conversation",
    harm: "One user's words reach another user's chat, and the agent treats them as part of that \
        conversation.",
    help: "Key all state by the session that each call names, never by the instance or the \
        module. Label what you recall on purpose.",
    reason: "One process serves every session, instances overlap, and a retried commit may \
        arrive through another session's instance.",
    wrong: "const history = []; // at the top of the module",
    right: "const history = store.of(params.sessionId);",
    not_flagged: &[
        "Labelled recall and tool results are allowed if `intent.recalls-across-sessions` is true, \
            errors if it is false, and warnings if it is not set.",
        "Between agents, `intent.recalls-across-agents` does the same.",
        "A fork's copy of its parent's history.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check: |view, ruling| check(&view.ledger, ruling),
};

fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    let first_session = ledger.assemblies.first().map(|assembly| assembly.session);
    let later = ledger.prompts().skip_while(|it| Some(it.used.session) == first_session);
    ruling.exercised_at(later.map(|it| it.used.index));
    for stray in ledger.strays() {
        let intent = ledger.intent;
        let (whence, is_meant, key) = match stray.relation {
            Relation::OtherSession => {
                ("another session", intent.recalls_across_sessions, "sessions")
            }
            Relation::OtherAgent => (
                "another agent's session",
                intent.recalls_across_agents.or(intent.recalls_across_sessions.filter(|it| !it)),
                "agents",
            ),
            _ => continue,
        };
        let Some(level) = stray.level(is_meant) else { continue };
        let violation =
            ruling.flag(stray.event, stray.route.cause(), stray.describe(ledger, whence));
        violation.at_level(level).help = (stray.route != Route::Dialogue).then(|| {
            format!("If that is meant, set `intent.recalls-across-{key} = true`. If not, keep the {key} apart in what you store.")
        });
    }
}
