use crate::ledger::{Relation, Route};
use crate::rules::prelude::*;
use crate::scenario::script::TurnKind;

pub static RULE: Rule = Rule {
    id: "subagent/leak",
    level: Level::Error,
    title: "a subagent and its parent share a conversation",
    harm: "An isolated subagent acts on its parent's chat, or the parent treats the subagent's \
        work as its own dialogue.",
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
        "Labelled recall in an isolated child follows `intent.recalls-across-sessions`, and is a \
            warning if that is not set.",
    ],
    effect: Effect::None,
    required: true,
    excuses: &[],
    check: |view, ruling| check(&view.ledger, ruling),
};

fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    let later =
        ledger.prompts().skip_while(|prompt| !matches!(prompt.turn.kind, TurnKind::Child { .. }));
    ruling.exercised_at(later.map(|prompt| prompt.used.index));
    for stray in ledger.strays() {
        let parent = "the parent of this isolated subagent";
        let (cause, whence) = match (stray.relation, stray.route) {
            (Relation::IsolatingParent, Route::Dialogue) => ("parent-in-child", parent),
            (Relation::IsolatingParent, _) => ("recall", parent),
            (Relation::Child, Route::Dialogue) => ("child-in-parent", "a subagent"),
            _ => continue,
        };
        if let Some(level) = stray.level(ledger.intent.recalls_across_sessions) {
            ruling.flag(stray.event, cause, stray.describe(ledger, whence)).at_level(level);
        }
    }
}
