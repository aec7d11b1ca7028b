use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "activation/registration-refused",
    level: Level::Warning,
    title: "the host would turn down something that the plugin registers",
    harm: "The tool, hook or service is missing, and only the host's log says so.",
    help: "Register only what the manifest declares, under ids that are not taken.",
    reason: "The host checks each registration separately, and skips those that fail.",
    wrong: "api.registerTool(searchTool); // not in the manifest's contracts.tools",
    right: r#"// openclaw.plugin.json: "contracts": { "tools": ["search"] }
api.registerTool(searchTool);"#,
    not_flagged: &["A service that catches its own failure to start."],
    effect: Effect::None,
    required: true,
    excuses: &[],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    if !view.has_loaded() {
        return;
    }
    ruling.exercised([]);
    for dropped in &view.trace.loaded.dropped {
        ruling.flag(None, &dropped.cause, &dropped.message).with_help(&dropped.help);
    }
}
