use std::time::Duration;

use crate::rules::prelude::*;
use crate::trace::Incident;

pub static RULE: Rule = Rule {
    id: "lifecycle/slow",
    level: Level::Warning,
    title: "the engine keeps users waiting",
    harm: "Each reply waits for the engine and, while the event loop is blocked, so does every \
        other session.",
    help: "Move heavy work to background maintenance or a worker, and do not reread the whole \
        history on each call.",
    reason: "The host awaits each method in the user's turn, and gives up on `dispose` after 10 \
        s.",
    wrong: "async assemble({ messages }) { rebuildIndexSync(messages); }",
    right: "async maintain({ sessionId }) { await index.addNew(sessionId); }",
    not_flagged: &[
        "Calls under 5 s, and a loop that is blocked for under 1 s.",
        "Compaction and background maintenance.",
        "Anything but a `dispose` that misses its 10 s is advice.",
    ],
    required: false,
    check,
};

const SLOW: Duration = Duration::from_secs(5);
const DISPOSE_DEADLINE: Duration = Duration::from_secs(10);
const BLOCKED_MILLIS: u64 = 1_000;

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    let Some(engine) = &case.engine else { return };
    let is_awaited = |method| {
        method != Method::Compact
            && !(method == Method::Maintain && engine.maintains_in_background())
    };
    for placed in case
        .valid_calls()
        .filter(|placed| is_awaited(placed.call.method) && placed.call.returned().is_some())
    {
        ruling.exercised();
        let (method, elapsed) = (placed.call.method, placed.call.elapsed);
        if method == Method::Dispose && elapsed > DISPOSE_DEADLINE {
            ruling.flag(
                placed.index,
                "dispose",
                "dispose took longer than the 10 s that the host waits",
            );
        } else if elapsed > SLOW && !case.is_hindered_at(placed.event) {
            ruling
                .flag(placed.index, method.name(), format!("{method} took {} s", elapsed.as_secs()))
                .at_level(Level::Advice);
        }
    }
    for (index, incident) in case.incidents().filter(|(index, _)| *index < case.events.len()) {
        if let Incident::LoopBlocked { millis: millis @ BLOCKED_MILLIS.. } = incident {
            ruling
                .flag(
                    index,
                    "event-loop",
                    format!("the engine blocked the event loop for {millis} ms"),
                )
                .at_level(Level::Advice);
        }
    }
}
