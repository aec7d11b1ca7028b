use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "activation/id-mismatch",
    level: Level::Warning,
    title: "the engine's id is not the plugin's",
    harm: "Installing the plugin puts the plugin's id in the slot. No engine has that id, so \
        legacy serves every turn until the user corrects it.",
    help: "Register the engine under the manifest's `id`, and use the same id in `info`.",
    reason: "The slot is filled with a plugin id and looked up as an engine id.",
    wrong: r#"api.registerContextEngine("engine", create); // the manifest's id is "my-engine""#,
    right: r#"api.registerContextEngine("my-engine", create);"#,
    not_flagged: &[
        "Extra ids in addition to the plugin's own.",
        "A different `info.id` is advice: only 2026.4.14 refuses it.",
    ],
    effect: Effect::None,
    required: true,
    excuses: &[],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    let (loaded, slot) = (&view.trace.loaded, &view.trace.slot);
    let Some(engine) = &view.ledger.engine else { return };
    if loaded.kinds.is_none() {
        return ruling.not_applicable("there is no manifest");
    }
    ruling.exercised([]);
    if !loaded.engines.contains(&loaded.plugin_id) {
        let message = format!(
            "the plugin's id is \"{}\", but it registers the engine \"{slot}\"",
            loaded.plugin_id
        );
        ruling.flag(None, "registered-id", message);
    } else if !loaded.engines.iter().any(|id| engine.info["id"] == id.as_str()) {
        let message = format!(
            "info.id is {}, but the engine is registered as \"{slot}\"; OpenClaw 2026.4.14 refuses that",
            js::describe(&engine.info["id"])
        );
        ruling.flag(None, "info-id", message).at_level(Level::Advice);
    }
}
