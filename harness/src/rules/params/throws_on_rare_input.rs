use crate::rules::case::sendable::is_sendable;
use crate::rules::case::signature;
use crate::rules::prelude::*;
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
    required: false,
    check,
};

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    for placed in case.all_calls().filter(|placed| placed.call.raw) {
        if !case.raw_call_at(placed.event).is_some_and(is_sendable) {
            return; // Whatever follows may be damage, which has its own rule.
        }
        ruling.exercised();
        let Answer::Threw(error) = &placed.call.answer else { continue };
        let is_known = case.all_calls().any(|other| {
            !other.call.raw && matches!(&other.call.answer, Answer::Threw(same) if signature(same) == signature(error))
        });
        if !is_known && !case.is_hindered_at(placed.event) && !case.lacks_backend() {
            let message = format!("{} threw {error}", placed.call.method);
            ruling.flag(placed.index, &signature(error), message).frames.clone_from(&error.frames);
        }
    }
}
