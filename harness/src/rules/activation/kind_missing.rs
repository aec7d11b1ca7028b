use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "activation/kind-missing",
    level: Level::Warning,
    title: "the manifest does not say that the plugin is a context engine",
    harm: "Installing or enabling the plugin does not put it in the slot, so it does nothing \
        until each user edits openclaw.json.",
    help: "Set `\"kind\": \"context-engine\"` in openclaw.plugin.json.",
    reason: "The host fills the `contextEngine` slot from the manifest's `kind`.",
    wrong: r#"{ "id": "my-engine", "configSchema": {} }"#,
    right: r#"{ "id": "my-engine", "kind": "context-engine", "configSchema": {} }"#,
    not_flagged: &["A list of kinds that includes `context-engine`."],
    effect: Effect::None,
    required: true,
    excuses: &[],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    let loaded = &view.trace.loaded;
    if loaded.engines.is_empty() {
        return;
    }
    let Some(kinds) = &loaded.kinds else { return ruling.not_applicable("there is no manifest") };
    ruling.exercised([]);
    if !kinds.iter().any(|kind| kind == "context-engine") {
        let message = match kinds.as_slice() {
            [] => "the plugin registers an engine, but its manifest has no `kind`".into(),
            kinds => {
                format!("the plugin registers an engine, but its `kind` is {}", kinds.join(", "))
            }
        };
        ruling.flag(None, "kind", message);
    }
}
