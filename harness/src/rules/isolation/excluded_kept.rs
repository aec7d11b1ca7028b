use crate::rules::case::Relation;
use crate::rules::prelude::*;
use crate::scenario::script::Part;
use crate::trace::Kind;

pub static RULE: Rule = Rule {
    id: "isolation/excluded-kept",
    level: Level::Error,
    title: "an excluded session was kept",
    harm: "Jobs or private chats that users excluded end up in the agent's memory.",
    help: "Test the session key on every path that stores, `commitTurn` included.",
    reason: "The author has declared `intent.excludes-keys`. The evidence is the session's reply \
        in the recall probe's answer, in another session's context, or on its way to a service.",
    wrong: "async commitTurn(turn) { return store.add(turn); } // only afterTurn looks at the key",
    right: r#"async commitTurn(turn) { return isExcluded(turn.sessionKey) ? { status: "committed" } : store.add(turn); }"#,
    not_flagged: &["A search with the session's prompt."],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    let intent = case.intent;
    if intent.excludes_keys.is_empty() {
        return ruling.not_applicable("`intent.excludes-keys` is not declared");
    }
    if intent.recall.is_none()
        && case.config.services.is_empty()
        && intent.recalls_across_sessions != Some(true)
    {
        ruling.needs("give a probe in `intent.recall`");
    } else if let Some(assembly) = case.assemblies.iter().find(|it| case.is_excluded(it.session)) {
        ruling.exercised([assembly.index]);
    } else {
        ruling.needs("write a scenario with a `session` whose name `intent.excludes-keys` matches");
    }
    let is_excluded = |marker| {
        case.is_said_once(marker)
            && case.turn_of(marker).is_some_and(|turn| case.is_excluded(&turn.session))
    };
    for recall in case.recalls().filter(|recall| recall.is_found && is_excluded(recall.wanted)) {
        ruling.flag(recall.index, "kept", "the recall probe finds a turn of an excluded session");
    }
    for assembly in &case.assemblies {
        if case
            .strays(assembly)
            .iter()
            .any(|stray| stray.relation == Relation::OtherSession && is_excluded(stray.marker))
        {
            ruling.flag(assembly.index, "kept", "the context holds text of an excluded session");
        }
    }
    let is_reply =
        |marker| case.script.block(marker).is_some_and(|block| block.part == Part::Reply);
    // Check only the calls that store turns. What `assemble` sends may be a query, or text to
    // compress.
    let storing = case.all_calls().filter(|placed| placed.call.method.feeds());
    for (index, event) in storing.flat_map(|placed| case.effects_of(placed.call)) {
        let Kind::Traffic(traffic) = &event.kind else { continue };
        if traffic.markers.iter().any(|marker| is_reply(*marker) && is_excluded(*marker)) {
            ruling.flag(
                index,
                "kept",
                format!(
                    "a reply of an excluded session was sent to the service \"{}\"",
                    traffic.service
                ),
            );
        }
    }
}
