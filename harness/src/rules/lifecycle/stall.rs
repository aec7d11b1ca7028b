use crate::contract::Instance;
use crate::rules::prelude::*;
use crate::scenario::ServiceState;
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
        "Time spent waiting for the model, or between tries at a backend that is down.",
    ],
    effect: Effect::ProcessEnds,
    required: true,
    excuses: &[],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    if view.trace.used_engine() {
        ruling.exercised([]);
    }
    let deadline = view.config.limits.deadline();
    let is_in_background =
        view.ledger.engine.as_ref().is_some_and(Instance::maintains_in_background);
    for placed in view.all_calls() {
        let method = placed.call.method;
        let is_awaited =
            method != Method::Compact && !(method == Method::Maintain && is_in_background);
        if is_awaited
            && view.ledger.is_service_silent_at(placed.event)
            && placed.call.waited >= ServiceState::SILENCE
        {
            let message = format!("{method} waited for minutes for a service that did not answer");
            let violation =
                ruling.flag(placed.index, "no-timeout", message).at_level(Level::Warning);
            violation
                .with_help("Give each request a timeout, such as `AbortSignal.timeout(5000)`.");
        }
        let (limit, is_timed) = match placed.call.answer {
            Answer::Stalled(limit) => (limit, true),
            _ if view.own_wait(&placed) > deadline => (deadline, false),
            _ => continue,
        };
        let message = format!("{method} did not answer within {} s", limit.as_secs_f64());
        ruling.flag(placed.index, method.name(), message).is_timed = is_timed;
    }
}
