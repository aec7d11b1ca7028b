use crate::rules::case::Relation;
use crate::rules::case::dialogue::describe;
use crate::rules::prelude::*;
use crate::scenario::script::TurnKind;

pub static RULE: Rule = Rule {
    id: "isolation/reset-leak",
    level: Level::Error,
    title: "the conversation goes on after a reset",
    harm: "The user starts afresh with `/new` or `/reset`, and the agent still acts on the old \
        conversation.",
    help: "Start afresh when `messages` no longer holds what you stored, or set \
        `intent.carries-over-reset = true`.",
    reason: "The newest host keeps `sessionId` across a reset and tells the engine nothing. \
        Older hosts keep `sessionKey` and change `sessionId`.",
    wrong: "return { messages: store.all(sessionKey), estimatedTokens };",
    right: "return { messages: store.matching(sessionId, messages), estimatedTokens };",
    not_flagged: &[
        "Anything, once `intent.carries-over-reset` is true.",
        "Undeclared, old dialogue is a warning. Labelled recall and a tool's result are advice.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    let declared = case.intent.carries_over_reset;
    if declared == Some(true) {
        return ruling.not_applicable("`intent.carries-over-reset` is declared");
    }
    let recalls = declared.or(case.intent.recalls_across_sessions.filter(|recalls| *recalls));
    for (index, marker, relation) in case.found_by_tools() {
        if let (Relation::BeforeReset, Some(level)) = (relation, Relation::level_of_quote(recalls))
        {
            let message = format!(
                "a tool's result holds {}, from before the reset",
                describe(case.script, marker)
            );
            ruling.flag(index, "tool", message).at_level(level);
        }
    }
    let follows_reset = |assembly: &&Assembly<'_>| match assembly.turn.kind {
        TurnKind::Child { parent } => case.script.turns[parent].epoch > 0,
        _ => assembly.turn.epoch > 0,
    };
    for assembly in case.assemblies.iter().filter(follows_reset) {
        ruling.exercised([assembly.index]);
        for stray in case
            .strays(assembly)
            .into_iter()
            .filter(|stray| stray.relation == Relation::BeforeReset)
        {
            let text = describe(case.script, stray.marker);
            if stray.is_dialogue {
                let level = if declared.is_some() { Level::Error } else { Level::Warning };
                ruling
                    .flag(
                        assembly.index,
                        "dialogue",
                        format!("{text}, from before the reset, stands in the dialogue"),
                    )
                    .at_level(level);
            } else if let Some(level) = Relation::level_of_quote(recalls) {
                ruling
                    .flag(
                        assembly.index,
                        "recall",
                        format!("the context quotes or summarises {text}, from before the reset"),
                    )
                    .at_level(level);
            }
        }
    }
}
