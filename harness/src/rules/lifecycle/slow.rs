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
    excuses: &[FailedBackend, Outage],
    check,
};

const SLOW: Duration = Duration::from_secs(5);
const DISPOSE_DEADLINE: Duration = Duration::from_secs(10);
const BLOCKED: Duration = Duration::from_secs(1);

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    let Some(engine) = &case.engine else { return };
    let is_awaited = |method| {
        method != Method::Compact
            && !(method == Method::Maintain && engine.maintains_in_background())
    };
    let blocks = blocks(case);
    for placed in case
        .valid_calls()
        .filter(|placed| is_awaited(placed.call.method) && placed.call.returned().is_some())
    {
        ruling.exercised([placed.index]);
        let (method, elapsed) = (placed.call.method, placed.call.elapsed);
        let in_step =
            blocks.iter().filter(|(_, index)| case.events[*index].step == placed.event.step);
        let is_blocking = in_step.map(|(blocked, _)| *blocked).sum::<Duration>() >= elapsed / 2;
        if method == Method::Dispose && elapsed > DISPOSE_DEADLINE {
            ruling
                .flag(
                    placed.index,
                    "dispose",
                    "dispose took longer than the 10 s that the host waits",
                )
                .timed();
        } else if elapsed > SLOW && !is_blocking {
            ruling
                .flag(placed.index, method.name(), format!("{method} took {} s", elapsed.as_secs()))
                .at_level(Level::Advice)
                .timed();
        }
    }
    if let Some((blocked, index)) = blocks.iter().max().filter(|(blocked, _)| *blocked >= BLOCKED) {
        let message = format!("the engine blocked the event loop for {} ms", blocked.as_millis());
        ruling.flag(*index, "event-loop", message).at_level(Level::Advice).timed();
    }
}

/// How long the event loop stood still each time, with the event that says so.
fn blocks(case: &Case<'_>) -> Vec<(Duration, usize)> {
    let incidents = case.incidents().filter(|(index, _)| *index < case.events.len());
    let blocks = incidents.filter_map(|(index, incident)| match incident {
        Incident::LoopBlocked { millis } => Some((Duration::from_millis(*millis), index)),
        _ => None,
    });
    blocks.collect()
}
