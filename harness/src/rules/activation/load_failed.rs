use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "activation/load-failed",
    level: Level::Error,
    title: "the host would refuse to load the plugin",
    harm: "The plugin never runs. Every turn falls back to the legacy engine, or fails on \
        2026.3.",
    help: "Make the entry import cleanly and export a synchronous `register`.",
    reason: "The host imports the entry and calls `register` once, synchronously. It reports a \
        failure only in its own log.",
    wrong: "export default async function register(api) { await setUp(); /* ... */ }",
    right: r#"export default function register(api) {
  api.registerContextEngine("my-engine", async () => setUp());
}"#,
    not_flagged: &[
        "A real part of the SDK that ctxcheck does not supply. The scenario is then \
            incomplete.",
        "A range that admits only releases newer than every profile, or a name that only such a \
            release can have.",
    ],
    effect: Effect::NoEngine,
    required: true,
    excuses: &[],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    let loaded = &view.trace.loaded;
    if view.has_loaded() {
        ruling.exercised([]);
    }
    for refusal in loaded.refusal.iter().chain(&loaded.mended) {
        ruling.flag(None, &refusal.cause, &refusal.message).with_help(&refusal.help).is_timed =
            refusal.cause == "load-stalled";
    }
}
