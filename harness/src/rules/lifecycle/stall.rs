use crate::rules::prelude::*;
use crate::scenario::SummariserMode;
use crate::trace::Answer;

pub static RULE: Rule = Rule {
    id: "lifecycle/stall",
    level: Level::Error,
    title: "a method never answers",
    harm: "The user's reply never comes, and the session is locked. If the event loop is \
        blocked, so is every other session.",
    help: "Make every path settle: bound loops, release locks in `finally`, and give requests a \
        timeout.",
    reason: "The host awaits `bootstrap`, `assemble` and `commitTurn` with no timeout. The \
        deadline here is `limits.deadline-seconds`.",
    wrong: "await lock.acquire();
await write(turn);
lock.release();",
    right: "await lock.acquire();
try { await write(turn); } finally { lock.release(); }",
    not_flagged: &[
        "A slow call that meets the deadline. That is `lifecycle/slow`.",
        "Waiting for a model that never answers is a warning.",
    ],
    required: true,
    excuses: &[],
    check,
};

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    if case.trace.used_engine() {
        ruling.exercised([]);
    }
    let stalled = case.all_calls().find_map(|placed| match placed.call.answer {
        Answer::Stalled(deadline) => Some((placed, deadline.as_secs_f64())),
        _ => None,
    });
    let Some((placed, seconds)) = stalled else { return };
    let method = placed.call.method;
    if case.summariser_at(placed.event) == SummariserMode::Never && case.met_outage(&placed) {
        let message =
            format!("{method} waited more than {seconds} s for a model that does not answer");
        ruling.flag(placed.index, "silent-model", message).at_level(Level::Warning).timed();
    } else {
        ruling
            .flag(
                placed.index,
                method.name(),
                format!("{method} did not answer within {seconds} s"),
            )
            .timed();
    }
}
