use crate::rules::case::Relation;
use crate::rules::case::dialogue::describe;
use crate::rules::prelude::*;
use crate::scenario::script::TurnKind;

pub static RULE: Rule = Rule {
    id: "subagent/leak",
    level: Level::Error,
    title: "a subagent and its parent share a conversation",
    harm: "An isolated subagent acts on its parent's chat, or the parent takes the subagent's \
        work for its own dialogue.",
    help: "Give a child its parent's context only when `contextMode` is `\"fork\"`, and then as \
        a copy.",
    reason: "An isolated child starts empty. Its parent learns the result from the host's \
        announcement.",
    wrong: "async prepareSubagentSpawn({ parentSessionKey, childSessionKey }) { stores.set(childSessionKey, stores.get(parentSessionKey)); }",
    right: r#"async prepareSubagentSpawn({ contextMode, parentSessionKey, childSessionKey }) {
  if (contextMode === "fork") stores.set(childSessionKey, stores.get(parentSessionKey).copy());
}"#,
    not_flagged: &[
        "A fork's copy of its parent's history, and a child's text quoted to its parent.",
        "Labelled recall in an isolated child goes by `intent.recalls-across-sessions`, and is \
            advice if that is not set.",
    ],
    effect: Effect::None,
    required: true,
    excuses: &[],
    check,
};

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    for assembly in
        case.assemblies.iter().skip_while(|assembly| assembly.turn.kind == TurnKind::User)
    {
        ruling.exercised([assembly.index]);
        for stray in case.strays(assembly) {
            let text = describe(case.script, stray.marker);
            match (stray.relation, stray.is_dialogue) {
                (Relation::IsolatingParent, true) => {
                    ruling.flag(
                        assembly.index,
                        "parent-in-child",
                        format!(
                            "{text}, from the parent, stands in an isolated subagent's dialogue"
                        ),
                    );
                }
                (Relation::Child, true) => {
                    ruling.flag(
                        assembly.index,
                        "child-in-parent",
                        format!("{text}, from a subagent, stands in its parent's dialogue"),
                    );
                }
                (Relation::IsolatingParent, false) => {
                    if let Some(level) =
                        Relation::level_of_quote(case.intent.recalls_across_sessions)
                    {
                        let message = format!(
                            "an isolated subagent's context quotes or summarises {text}, from its parent"
                        );
                        ruling.flag(assembly.index, "recall", message).at_level(level);
                    }
                }
                _ => {}
            }
        }
    }
}
