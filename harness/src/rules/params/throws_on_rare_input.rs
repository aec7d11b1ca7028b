use crate::rules::prelude::*;
use crate::rules::view::sendable::is_sendable;
use crate::rules::view::throw_cause;
use crate::trace::Answer;

pub static RULE: Rule = Rule {
    id: "params/throws-on-rare-input",
    level: Level::Error,
    title: "a method throws on unusual input that a host does send",
    harm: "The host falls back to its own history, or quarantines the engine, whenever such \
        input comes.",
    help: "Allow for absent optional fields, tiny budgets, and messages that have no \
        `content`.",
    reason: "Hosts leave out optional fields, give budgets down to 1, and keep records of their \
        own in the history: summaries, shell output and custom messages.",
    wrong: "const size = message.content.length;",
    right: r#"const size = (message.content ?? message.summary ?? message.output ?? "").length;"#,
    not_flagged: &["A throw on input that no host sends. An engine may refuse that."],
    effect: Effect::None,
    required: false,
    excuses: &[FailedBackend, Outage],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    for placed in view.all_calls().filter(|placed| placed.call.raw) {
        if !view.raw_call_at(placed.event).is_some_and(is_sendable) {
            return; // Whatever follows may be damage, which has its own rule.
        }
        ruling.exercised([placed.index]);
        let Answer::Threw(error) = &placed.call.answer else { continue };
        let cause = throw_cause(placed.call, error);
        let is_known = view.all_calls().any(|other| {
            !other.call.raw && matches!(&other.call.answer, Answer::Threw(same) if throw_cause(other.call, same) == cause)
        });
        if !is_known {
            let message = format!("{} threw {error}", placed.call.method);
            ruling.flag(placed.index, &cause, message).frames.clone_from(&error.frames);
        }
    }
}
