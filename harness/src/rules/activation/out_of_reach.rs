use crate::rules::prelude::*;
use crate::trace::Incident;

pub static RULE: Rule = Rule {
    id: "activation/out-of-reach",
    level: Level::Warning,
    title: "users cannot get at something that the plugin offers",
    harm: "The host refuses a configuration that sets the option, the README's instructions select \
        no engine, or users with a tool profile never get the tool.",
    help: "Keep the manifest and the README in step with the code.",
    reason: "The host validates options against `configSchema`, and resolves the slot by the id that \
             was registered. A `tools.profile` such as `coding` leaves out every plugin tool that \
             `toolMetadata` does not add to it.",
    wrong: r#"// "configSchema": { "additionalProperties": false, "properties": {} }
const folder = api.pluginConfig?.folder;"#,
    right: r#"// "configSchema": { "additionalProperties": false, "properties": { "folder": { "type": "string" } } }
const folder = api.pluginConfig?.folder;"#,
    not_flagged: &[
        "An option that is read from a copy of `api.pluginConfig`, or from an object within it.",
        "A README that also names a registered id.",
        "A tool that is in no profile is advice, since the default profile has every tool.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    let loaded = &view.trace.loaded;
    if loaded.engines.is_empty() {
        return;
    }
    ruling.exercised_if_watched(view);
    let mut options: Vec<_> = view
        .incidents()
        .filter_map(|(_, incident)| match incident {
            Incident::UndeclaredOption { name } => Some(format!("`{name}`")),
            _ => None,
        })
        .collect();
    options.sort();
    options.dedup();
    if !options.is_empty() {
        let message = format!(
            "the plugin reads options that its `configSchema` forbids: {}",
            options.join(", ")
        );
        ruling
            .flag(None, "option", message)
            .with_help("Add each to the schema's `properties`, or stop reading it.");
    }

    let slots = || loaded.readme_slots.iter().filter(|id| *id != "legacy");
    if let Some(slot) = slots().next().filter(|_| !slots().any(|id| loaded.engines.contains(id))) {
        let registered = loaded.engines.join("\", \"");
        let message = format!(
            "the README puts \"{slot}\" in the slot, but the plugin registers \"{registered}\""
        );
        ruling
            .flag(None, "readme-slot", message)
            .with_help("Name the registered id in the README.");
    }

    if let Some(tool) = loaded.tools_without_profile.iter().find(|tool| loaded.tools.contains(tool))
    {
        ruling
            .flag(None, "tool-profile", format!("the tool \"{tool}\" is in no tool profile"))
            .at_level(Level::Advice)
            .with_help(format!(r#"Add `"toolMetadata": {{ "{tool}": {{ "profiles": ["coding", "messaging"] }} }}` to the manifest."#));
    }
}
