use crate::rules::case::Relation;
use crate::rules::case::dialogue::describe;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "isolation/session-leak",
    level: Level::Error,
    title: "one session sees another's conversation",
    harm: "One user's words reach another user's chat, and the agent takes them for its own \
        conversation.",
    help: "Key all state by the session that each call names, never by the instance or the \
        module. Label what you recall on purpose.",
    reason: "One process serves every session, instances overlap, and a retried commit may \
        arrive through another session's instance.",
    wrong: "const history = []; // at the top of the module",
    right: "const history = store.of(params.sessionId);",
    not_flagged: &[
        "Labelled recall and a tool's result are advice, and nothing once \
         `intent.recalls-across-sessions` is true. If that is false, they are errors.",
        "A fork's copy of its parent's history.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

const RECALL_HELP: &str = "If that is meant, set `intent.recalls-across-sessions = true`. If not, key what you keep by session.";

fn whose(relation: Relation) -> Option<&'static str> {
    match relation {
        Relation::OtherSession => Some("another session"),
        Relation::OtherAgent => Some("another agent's session"),
        _ => None,
    }
}

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    for (index, marker, relation) in case.found_by_tools() {
        let (Some(whose), Some(level)) =
            (whose(relation), Relation::level_of_quote(case.intent.recalls_across_sessions))
        else {
            continue;
        };
        let message =
            format!("a tool's result holds {}, from {whose}", describe(case.script, marker));
        ruling.flag(index, "tool", message).at_level(level).with_help(RECALL_HELP);
    }
    let first_session = case.assemblies.first().map(|assembly| assembly.session);
    for assembly in
        case.assemblies.iter().skip_while(|assembly| Some(assembly.session) == first_session)
    {
        ruling.exercised([assembly.index]);
        for stray in case.strays(assembly) {
            let Some(whose) = whose(stray.relation) else { continue };
            let text = describe(case.script, stray.marker);
            if stray.is_dialogue {
                ruling.flag(
                    assembly.index,
                    "dialogue",
                    format!("{text}, from {whose}, stands in this session's dialogue"),
                );
            } else if let Some(level) =
                Relation::level_of_quote(case.intent.recalls_across_sessions)
            {
                ruling
                    .flag(
                        assembly.index,
                        "recall",
                        format!("the context quotes or summarises {text}, from {whose}"),
                    )
                    .at_level(level)
                    .with_help(RECALL_HELP);
            }
        }
    }
}
