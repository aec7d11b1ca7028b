use crate::rules::prelude::*;
use crate::trace::Incident;

pub static RULE: Rule = Rule {
    id: "activation/sdk-removed",
    level: Level::Advice,
    title: "the plugin relies on a part of the SDK that a host has removed",
    harm: "A feature that the import provided on older hosts, such as the built-in compaction, is \
        silently missing on this host.",
    help: "Import from a subpath that this release exports, such as `openclaw/plugin-sdk/core`.",
    reason: "An import inside `try` fails silently once the host removes its subpath. Removals \
        after the newest profile are taken from release notes.",
    wrong: r#"const sdk = await import("openclaw/plugin-sdk").catch(() => undefined);"#,
    right: r#"const sdk = await import("openclaw/plugin-sdk/core");"#,
    not_flagged: &[
        "A failed import that is followed at once by an import of a subpath that exists.",
        "A failed import of a subpath that only newer hosts have.",
        "An import that keeps the plugin from loading, which is `activation/load-failed`.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    if !view.has_loaded() {
        return;
    }
    ruling.exercised_if_watched(view);
    for (index, incident) in view.incidents() {
        if let Incident::SdkRemoved { specifier } = incident {
            let message = format!(
                "the plugin asked for \"{specifier}\", which OpenClaw {} has removed",
                view.trace.loaded.host_version
            );
            ruling.flag(index, specifier, message);
        } else if let Incident::SdkRetired { name, version } = incident {
            let message = format!(
                "the plugin uses {name}, which the notes of OpenClaw {version} say it removes \
                 (read, not observed)"
            );
            ruling.flag(index, name, message).with_help(
                "Move to the replacement in OpenClaw's SDK migration guide, or end the plugin's \
                 range before that release.",
            );
        }
    }
}
