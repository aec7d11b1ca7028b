use crate::contract::NOT_AUTHORIZED;
use crate::rules::prelude::*;
use crate::trace::{CallbackName, Kind};

pub static RULE: Rule = Rule {
    id: "capability/not-permitted",
    level: Level::Warning,
    title: "the host refuses the engine's request to a model",
    harm: "Every such request fails until the operator changes openclaw.json, so the engine \
        makes no summaries, or falls back on truncation.",
    help: "Leave out `model` and `agentId`, or tell operators to allow them.",
    reason: "`llm.complete` uses the session's own model and agent. It throws \
        `LLM_COMPLETION_NOT_AUTHORIZED` for a request that names either, unless the plugin's entry \
        in openclaw.json allows that.",
    wrong: r#"llm.complete({ messages, model: "vendor/small-model" })"#,
    right: "llm.complete({ messages })",
    not_flagged: &[
        "A permission that `[permissions]` in ctxcheck.toml, or the given openclaw.json, grants.",
    ],
    effect: Effect::None,
    required: true,
    excuses: &[],
    check,
};

/// The parameter, the host's setting that allows it, and our name for that setting.
const PERMISSIONS: [(&str, &str, &str); 2] = [
    ("model", "allowModelOverride", "model-override"),
    ("agentId", "allowAgentIdOverride", "agent-override"),
];

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    for (index, event) in view.events.iter().enumerate() {
        let Kind::Callback(request) = &event.kind else { continue };
        if request.name != CallbackName::Complete {
            continue;
        }
        ruling.exercised([index]);
        let Some(refusal) = request.answer.as_ref().err().filter(|it| it.contains(NOT_AUTHORIZED))
        else {
            continue;
        };
        let is_named = |(parameter, ..): &(&str, _, _)| request.params[*parameter].is_string();
        for (parameter, setting, ours) in PERMISSIONS.into_iter().filter(is_named) {
            let plugin = &view.trace.loaded.plugin_id;
            let help = format!(
                "leave out `{parameter}`, or have operators set plugins.entries.{plugin}.llm.{setting} \
                 to true, and say so with `permissions.{ours} = true` in ctxcheck.toml"
            );
            let message = format!("`llm.complete` names its `{parameter}`, and threw {refusal}");
            ruling.flag(index, parameter, message).with_help(&help);
        }
    }
}
