use crate::rules::prelude::*;
use crate::trace::{Event, Kind, Notice};

pub static RULE: Rule = Rule {
    id: "activation/no-engine",
    level: Level::Error,
    title: "the plugin registers no context engine",
    harm: "With this plugin in the slot, every turn falls back to the legacy engine, or fails \
        on 2026.3.",
    help: "Call `api.registerContextEngine` from `register`. If an option turns the engine \
        on, set it under `[options]` in ctxcheck.toml.",
    reason: "The slot names an engine id, and the host looks for it only among the engines of the \
        `full` registration.",
    wrong: r#"export default function register(api) { api.on("before_prompt_build", recall); }"#,
    right: r#"export default function register(api) { api.registerContextEngine("my-engine", create); }"#,
    not_flagged: &[
        "A plugin that registers its engine only when the slot selects it, since ctxcheck sets the \
            slot.",
    ],
    effect: Effect::NoEngine,
    required: true,
    excuses: &[],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    let loaded = &view.trace.loaded;
    if !view.has_loaded() {
        return;
    }
    ruling.exercised([]);
    if loaded.engines.is_empty() && view.trace.used_engine() {
        let is_restart = |it: &Event| matches!(it.kind, Kind::Notice(Notice::Restarted { .. }));
        let message = "after the gateway restarts, the plugin does not register its engine again";
        ruling.flag(view.events.iter().rposition(is_restart), "after-restart", message).with_help(
            "Register in every call of `register`. A restart within the process keeps \
             `globalThis` and, before 2026.9, the module's variables.",
        );
    } else if loaded.engines.is_empty() {
        let entry = match loaded.entries.as_slice() {
            [] => String::new(),
            entries => format!(" (the entry is {})", entries.join(", ")),
        };
        let late = loaded.dropped.iter().find(|it| it.cause == "late-registration");
        if let Some(late) = late.filter(|it| it.message.contains("registerContextEngine")) {
            ruling.flag(None, "late", format!("{}{entry}", late.message)).with_help(&late.help);
            return;
        }
        let message = match loaded.hooks.as_slice() {
            [] => format!("the plugin loads, but never calls api.registerContextEngine{entry}"),
            hooks => format!(
                "the plugin is no context engine: it uses hooks only ({}) and never calls api.registerContextEngine{entry}",
                hooks.join(", ")
            ),
        };
        ruling.flag(None, "none", message);
    }
}
