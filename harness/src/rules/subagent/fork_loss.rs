use crate::rules::prelude::*;
use crate::scenario::script::TurnKind;

pub static RULE: Rule = Rule {
    id: "subagent/fork-loss",
    level: Level::Warning,
    title: "a forked subagent does not get its parent's context",
    harm: "The subagent was forked to know the conversation, and works without it.",
    help: "Assemble a fork from the `messages` that it is given, or copy the parent's store in \
        `prepareSubagentSpawn`.",
    reason: "A fork has a new session id, so an engine that looks only in its own store finds \
        nothing.",
    wrong: "return { messages: store.all(sessionId), estimatedTokens };",
    right: "return { messages: store.has(sessionId) ? store.all(sessionId) : messages, estimatedTokens };",
    not_flagged: &["A fork that gets a summary, or only the newest turns."],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    let is_child = |assembly: &&Assembly<'_>| {
        assembly.opens_attempt && matches!(assembly.turn.kind, TurnKind::Child { .. })
    };
    for assembly in
        case.assemblies.iter().filter(is_child).filter(|assembly| assembly.has_ample_room())
    {
        let inherited = &assembly.given().spoken;
        if inherited.is_empty() {
            continue;
        }
        ruling.exercised([assembly.index]);
        if case.summarised(assembly).is_empty()
            && !inherited.iter().any(|marker| assembly.shows(*marker))
        {
            let message = format!(
                "a fork was given {} messages of its parent, and its context holds nothing of them",
                assembly.input.len()
            );
            ruling.flag(assembly.index, "empty-fork", message);
        }
    }
}
