use crate::contract::Instance;
use crate::rules::prelude::*;
use crate::trace::Answer;

pub static RULE: Rule = Rule {
    id: "activation/invalid-engine",
    level: Level::Error,
    title: "the factory gives no valid engine",
    harm: "The host falls back to the legacy engine, and the agent gives no sign of it. On \
        2026.3 the turn fails.",
    help: "Return an object with `info.id`, `info.name`, `ingest`, `assemble` and `compact`.",
    reason: "The host validates each instance before it uses it. `ingest` must exist even where \
        it is never called.",
    wrong: r#"api.registerContextEngine("my-engine", () => ({ assemble, compact }));"#,
    right: r#"api.registerContextEngine("my-engine", () => ({
  info: { id: "my-engine", name: "My engine" }, ingest, assemble, compact,
}));"#,
    not_flagged: &["An async factory."],
    effect: Effect::NoEngine,
    required: true,
    excuses: &[FailedBackend],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    for placed in view.calls_of(Method::Factory) {
        match &placed.call.answer {
            Answer::Returned(result) => {
                ruling.exercised([placed.index]);
                match Instance::read(&result.value).map(|instance| instance.missing_members()) {
                    Some(missing) if missing.is_empty() => {}
                    Some(missing) => {
                        let missing = missing.join(", ");
                        ruling.flag(
                            placed.index,
                            &format!("no {missing}"),
                            format!("the engine lacks {missing}"),
                        );
                    }
                    None => {
                        let message =
                            format!("the factory returned {}", js::describe(&result.value));
                        ruling.flag(placed.index, "no-object", message);
                    }
                }
            }
            // If the factory has worked once, the lifecycle rules report its throws instead.
            Answer::Threw(error) if view.ledger.engine.is_none() => {
                let message = format!("the factory threw {error}");
                let violation = ruling.flag(placed.index, "factory-throws", message);
                violation.with_help("Let the factory succeed with the plugin's default options.");
                violation.frames.clone_from(&error.frames);
            }
            _ => {}
        }
    }
}
