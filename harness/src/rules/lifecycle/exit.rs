use crate::rules::prelude::*;
use crate::trace::{Answer, Incident};

pub static RULE: Rule = Rule {
    id: "lifecycle/exit",
    level: Level::Error,
    title: "the engine's process ended",
    harm: "A plugin runs inside the gateway, so every session of every user goes down with it.",
    help: "Throw an error instead of exiting, and limit what you keep in memory or return.",
    reason: "An exit, a fatal signal, memory past `limits.memory-mib` and a broken wire protocol \
        all end the process.",
    wrong: "if (!apiKey) process.exit(1);",
    right: r#"if (!apiKey) throw new Error("set apiKey in the plugin's options");"#,
    not_flagged: &[],
    effect: Effect::ProcessEnds,
    required: true,
    excuses: &[],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    if view.trace.used_engine() {
        ruling.exercised([]);
    }
    // After a timeout, ctxcheck itself ended the process.
    if view.all_calls().any(|placed| matches!(placed.call.answer, Answer::Stalled(_))) {
        return;
    }
    let during =
        view.all_calls().filter(|placed| !view.was_killed(placed)).find_map(|placed| match &placed
            .call
            .answer
        {
            Answer::Lost(how) => {
                Some((placed.index, format!("during {}, the process {how}", placed.call.method)))
            }
            _ => None,
        });
    let between = view.incidents().find_map(|(index, incident)| match incident {
        Incident::Exited { how } => Some((index, format!("between calls, the process {how}"))),
        _ => None,
    });
    if let Some((index, message)) = during.or(between) {
        let was_unresponsive = message.contains(Incident::UNRESPONSIVE);
        ruling.flag(index, "process-ended", message).is_timed = was_unresponsive;
    }
}
