use crate::contract::{Operation, Requirement};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "capability/unmeetable",
    level: Level::Error,
    title: "a requirement has no list of capabilities",
    harm: "The host's check throws. For `agent-run`, 2026.9 puts every turn on legacy, and \
        2026.7 fails every turn.",
    help: "Give each entry of `hostRequirements` a `requiredCapabilities` array.",
    reason: "The host reads `requiredCapabilities` without testing that it is there.",
    wrong: r#"hostRequirements: { "agent-run": ["assemble-before-prompt"] }"#,
    right: r#"hostRequirements: { "agent-run": { requiredCapabilities: ["assemble-before-prompt"] } }"#,
    not_flagged: &["An empty list."],
    effect: Effect::None,
    required: true,
    excuses: &[],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    let Some(engine) = &view.ledger.engine else { return };
    ruling.exercised([]);
    for operation in Operation::ALL {
        if engine.requirement(operation) == Requirement::Malformed {
            let name = operation.name();
            ruling.flag(
                None,
                name,
                format!("hostRequirements[\"{name}\"] has no requiredCapabilities array"),
            );
        }
    }
}
