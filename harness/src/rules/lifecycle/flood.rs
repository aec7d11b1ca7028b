use crate::rules::prelude::*;
use crate::trace::Incident;

pub static RULE: Rule = Rule {
    id: "lifecycle/flood",
    level: Level::Advice,
    title: "the engine floods the log",
    harm: "The gateway's log fills the disk and hides what matters.",
    help: "Log a line for each event, not the messages themselves.",
    reason: "ctxcheck drops output past its cap.",
    wrong: "console.log(JSON.stringify(messages));",
    right: "api.logger.debug(`assembled ${messages.length} messages`);",
    not_flagged: &[],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    if view.trace.used_engine() {
        ruling.exercised([]);
    }
    if let Some((index, _)) = view.incidents().find(|(_, incident)| **incident == Incident::Flooded)
    {
        ruling.flag(
            index,
            "output",
            "the engine printed more than ctxcheck keeps, and the rest was dropped",
        );
    }
}
