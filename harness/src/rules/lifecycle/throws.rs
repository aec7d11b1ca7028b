use crate::ledger::TracedCall;
use crate::rules::prelude::*;
use crate::rules::view::throw_cause;
use crate::trace::{Answer, Kind, Notice};

pub static RULE: Rule = Rule {
    id: "lifecycle/throws",
    level: Level::Error,
    title: "a method throws on valid input",
    harm: "The host logs a warning at most, and goes on without the engine: for this call or, \
        once it is quarantined, until the gateway restarts.",
    help: "Fix the cause. Each turn has a new instance, so `dispose` must not close what the next \
        one needs.",
    reason: "The call's parameters are exactly what a real host sends.",
    wrong: "const db = open(path);
api.registerContextEngine(id, () => ({ ...methods(db), async dispose() { db.close(); } }));",
    right: "api.registerContextEngine(id, () => {
  const db = open(path);
  return { ...methods(db), async dispose() { db.close(); } };
});",
    not_flagged: &[
        "A `commitTurn` that throws while its store is down, which is right. Other methods then \
            get advice, or a warning if a failure of the model or a service gets the engine quarantined.",
        "A throw in one of the plugin's hooks is a warning.",
    ],
    effect: Effect::None,
    required: true,
    excuses: &[FailedBackend, Abort],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    // The activation rules report a factory that never works.
    let is_judged = |method| {
        method != Method::Tool && (method != Method::Factory || view.ledger.engine.is_some())
    };
    for placed in view.valid_calls().filter(|placed| is_judged(placed.call.method)) {
        let (call, method) = (placed.call, placed.call.method);
        if view.ledger.engine.is_some() {
            ruling.exercised([placed.index]);
        }
        let Answer::Threw(error) = &call.answer else { continue };
        let met_outage = view.met_outage(&placed);
        if met_outage && method == Method::CommitTurn {
            continue;
        }
        let (level, thrower) = match method {
            // Models and services fail every day, and a disk does not.
            _ if met_outage
                && is_quarantined(view, &placed)
                && view.trace.strikes().next().is_none() =>
            {
                (Level::Warning, format!("while its model or backend failed, {method}"))
            }
            _ if met_outage => {
                (Level::Advice, format!("while its model, disk or backend failed, {method}"))
            }
            Method::Hook => {
                (Level::Warning, format!("the hook {}", js::describe(&call.params.value["name"])))
            }
            _ => (Level::Error, method.to_string()),
        };
        let cause = if met_outage { "backend-failure".into() } else { throw_cause(call, error) };
        let violation = ruling.flag(placed.index, &cause, format!("{thrower} threw {error}"));
        violation.at_level(level).frames.clone_from(&error.frames);
    }
}

fn is_quarantined(view: &TraceView<'_>, placed: &TracedCall<'_>) -> bool {
    let quarantine = Notice::Quarantined { operation: placed.call.method };
    let later = view.trace.events[placed.index..].iter();
    let mut in_step = later.take_while(|event| event.step == placed.event.step);
    in_step.any(|event| matches!(&event.kind, Kind::Notice(notice) if *notice == quarantine))
}
