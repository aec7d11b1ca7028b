use crate::rules::prelude::*;
use crate::trace::Incident;

pub static RULE: Rule = Rule {
    id: "activation/sdk-removed",
    level: Level::Advice,
    title: "the plugin goes on without a part of the SDK that the host has removed",
    harm: "What the import gave on older hosts, such as the built-in compaction, is silently \
        missing on this one.",
    help: "Import from a subpath that this release exports, such as `openclaw/plugin-sdk/core`.",
    reason: "An import inside `try` fails without a word once the host drops its subpath.",
    wrong: r#"const sdk = await import("openclaw/plugin-sdk").catch(() => undefined);"#,
    right: r#"const sdk = await import("openclaw/plugin-sdk/core");"#,
    not_flagged: &[
        "An attempt that is followed at once by one for a subpath that exists.",
        "An attempt at a subpath that only newer hosts have.",
        "An import that keeps the plugin from loading, which is `activation/load-failed`.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    if !case.has_loaded() {
        return;
    }
    case.exercise_if_watched(ruling);
    for (index, incident) in case.incidents() {
        if let Incident::SdkRemoved { specifier } = incident {
            let version = case.trace.host.release().version();
            let message = format!(
                "the plugin asked for \"{specifier}\", which OpenClaw {version} has removed"
            );
            ruling.flag(index, specifier, message);
        }
    }
}
