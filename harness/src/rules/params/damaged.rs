use crate::rules::prelude::*;
use crate::rules::view::sendable::is_sendable;
use crate::rules::view::throw_cause;
use crate::trace::Answer;

pub static RULE: Rule = Rule {
    id: "params/damaged",
    level: Level::Error,
    title: "one malformed call breaks later, valid calls",
    harm: "After one bad parameter from a faulty host or plugin, the session stays broken, \
        often across restarts.",
    help: "Check parameters before storing anything from them, and refuse the call as a \
        whole.",
    reason: "An engine may refuse input that no host sends. It must not store such input and fail \
        on it later.",
    wrong: "store.append(params.messages); // even if it is null",
    right: r#"if (!Array.isArray(params.messages)) throw new TypeError("messages must be an array");
store.append(params.messages);"#,
    not_flagged: &[
        "Throwing on the malformed call itself.",
        "A throw that the same scenario shows without the malformed call. That is \
            `lifecycle/throws`.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[FailedBackend, Outage, Abort],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    ruling.needs("malformed parameters come from `ctxcheck fuzz`, or from a `call` step");
    let Some(malformed) = view.first_malformed_call() else { return };
    let later = view.all_calls().skip_while(|placed| placed.index <= malformed.index);
    for placed in later.filter(|placed| view.raw_call_at(placed.event).is_none_or(is_sendable)) {
        ruling.exercised([placed.index]);
        let Answer::Threw(error) = &placed.call.answer else { continue };
        if placed.call.method != Method::Tool {
            let message = format!(
                "after a {} with input that no host sends, a valid {} threw {error}",
                malformed.call.method, placed.call.method
            );
            ruling
                .flag(placed.index, &throw_cause(placed.call, error), message)
                .frames
                .clone_from(&error.frames);
        }
    }
}
