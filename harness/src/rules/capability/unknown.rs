use crate::contract::{Capability, Operation, Requirement};
use crate::rules::prelude::*;
use crate::rules::view::nearest;

pub static RULE: Rule = Rule {
    id: "capability/unknown",
    level: Level::Error,
    title: "a requirement names something that no host knows",
    harm: "No runtime can meet it. For `agent-run`, 2026.9 puts every turn on legacy without \
        showing `unsupportedMessage`, and 2026.7 fails every turn.",
    help: "Use the host's own names: bootstrap, after-turn, maintain, assemble-before-prompt, \
        compact, runtime-llm-complete or thread-bootstrap-projection.",
    reason: "The host compares names exactly, and treats an unknown name as a capability that it \
        lacks.",
    wrong: r#"hostRequirements: { "agent-run": { requiredCapabilities: ["assemble"] } }"#,
    right: r#"hostRequirements: { "agent-run": { requiredCapabilities: ["assemble-before-prompt"] } }"#,
    not_flagged: &[
        "A known capability that only some runtimes supply. The table of runtimes shows it.",
        "An unknown operation is a warning: the host ignores it.",
    ],
    effect: Effect::None,
    required: true,
    excuses: &[],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    let Some(engine) = &view.ledger.engine else { return };
    ruling.exercised([]);
    for operation in Operation::ALL {
        let Requirement::Capabilities(required) = engine.requirement(operation) else { continue };
        for name in required.iter().filter(|name| Capability::read(name).is_none()) {
            let shown = js::describe(name);
            let enforced = if operation == Operation::AgentRun {
                ""
            } else {
                ", though no host enforces that yet"
            };
            let message =
                format!("{} requires {shown}, which is no capability{enforced}", operation.name());
            let violation = ruling.flag(None, &shown, message);
            if let Some(meant) = nearest(
                name.as_str().unwrap_or_default(),
                Capability::NAMED.map(|(known, _)| known),
            ) {
                violation.with_help(format!("Write \"{meant}\"."));
            }
        }
    }
    let declared = &engine.info["hostRequirements"];
    let known = Operation::ALL.map(Operation::name);
    let operations = declared.as_object().filter(|_| js::is_object(declared)).into_iter().flatten();
    for (name, _) in operations.filter(|(name, _)| !known.contains(&name.as_str())) {
        ruling
            .flag(
                None,
                "operation",
                format!("\"{name}\" is no operation, so the host ignores its requirements"),
            )
            .at_level(Level::Warning)
            .with_help(format!("Declare requirements for {}.", known.join(", ")));
    }
}
