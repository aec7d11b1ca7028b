use crate::rules::case::signature;
use crate::rules::prelude::*;
use crate::trace::Answer;

pub static RULE: Rule = Rule {
    id: "lifecycle/throws",
    level: Level::Error,
    title: "a method throws on valid input",
    harm: "The host logs a warning at most, and goes on without the engine: for this call or, \
        once it is quarantined, until the gateway restarts.",
    help: "Mend the cause. Each turn has a new instance, so `dispose` must not close what the \
        next one needs.",
    reason: "Every parameter of this call is as the host sends it.",
    wrong: "const db = open(path);
api.registerContextEngine(id, () => ({ ...methods(db), async dispose() { db.close(); } }));",
    right: "api.registerContextEngine(id, () => {
  const db = open(path);
  return { ...methods(db), async dispose() { db.close(); } };
});",
    not_flagged: &[
        "A throw after the host has aborted the call, or for want of a backend that is not \
            configured.",
        "A `commitTurn` that throws while its store is down, which is right. Other methods then \
            get advice.",
        "A throw in one of the plugin's hooks is a warning.",
    ],
    required: true,
    check,
};

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    // A factory that never works is a fault of activation.
    let is_judged =
        |method| method != Method::Tool && (method != Method::Factory || case.engine.is_some());
    for placed in case.valid_calls().filter(|placed| is_judged(placed.call.method)) {
        let (call, method) = (placed.call, placed.call.method);
        if case.engine.is_some() {
            ruling.exercised();
        }
        let Answer::Threw(error) = &call.answer else { continue };
        let is_hindered = case.is_hindered_at(placed.event);
        if call.after_abort.is_some()
            || case.is_for_want_of_backend(error)
            || is_hindered && method == Method::CommitTurn
        {
            continue;
        }
        let (level, thrower) = match method {
            _ if is_hindered => {
                (Level::Advice, format!("while its model or backend failed, {method}"))
            }
            Method::Hook => {
                (Level::Warning, format!("the hook {}", js::describe(&call.params.value["name"])))
            }
            _ => (Level::Error, method.to_string()),
        };
        let cause = if is_hindered { "backend-failure".into() } else { signature(error) };
        let violation = ruling.flag(placed.index, &cause, format!("{thrower} threw {error}"));
        violation.at_level(level).frames.clone_from(&error.frames);
    }
}
