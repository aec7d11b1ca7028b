use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "activation/slot",
    level: Level::Error,
    title: "the configuration does not select the engine",
    harm: "Legacy serves every turn, and the agent gives no sign of it.",
    help: "Name a registered engine id in `plugins.slots.contextEngine`, and enable the \
        plugin.",
    reason: "The host resolves exactly one engine: the one that the slot names, from an enabled \
        plugin.",
    wrong: r#"{ plugins: { slots: { contextEngine: "@me/my-engine" } } }"#,
    right: r#"{ plugins: { slots: { contextEngine: "my-engine" }, entries: { "my-engine": { enabled: true } } } }"#,
    not_flagged: &[
        "The rule applies only if `--config` names an openclaw.json, or ctxcheck.toml sets \
            `engine`.",
    ],
    effect: Effect::NoEngine,
    required: true,
    excuses: &[],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    let (loaded, file) = (&view.trace.loaded, view.config.openclaw.as_ref());
    let Some(slot) = view.config.named_slot() else {
        return ruling.not_applicable("no openclaw.json was given");
    };
    if let Some(setting) = file.and_then(|file| file.disabled_by(&loaded.plugin_id)) {
        ruling.flag(None, "disabled", format!("the plugin is not loaded, because {setting}"));
    }
    if loaded.engines.is_empty() {
        return;
    }
    ruling.exercised([]);
    if !loaded.engines.iter().any(|id| id == slot) {
        let registered = loaded.engines.join("\", \"");
        ruling.flag(
            None,
            "wrong-id",
            format!("the slot names \"{slot}\", but the plugin registers \"{registered}\""),
        );
    }
}
