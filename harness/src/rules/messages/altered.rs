use super::providers::{Reasoning, level_of};
use super::{arguments, image_loss, pairing, reasoning, shape};
use crate::ledger::{Change, WrittenMessage};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "messages/altered",
    level: Level::Warning,
    title: "a kept message differs from the original, and nothing says so",
    harm: "The model treats the changed text as the original. It quotes it, bases file edits on \
        it, and never looks for the rest.",
    help: "Keep a message as it is, or put a note such as \"[cut]\" where you change it. If the \
        engine rewrites messages on purpose, set `intent.rewrites = true`.",
    reason: "Each message that the plugin returns is compared with every form in which the host \
        has given it, in each field and each character.",
    wrong: "return { ...block, text: block.text.slice(0, 2000) };",
    right: "return { ...block, text: `${block.text.slice(0, 2000)} [cut]` };",
    not_flagged: &[
        "Added text and fields, and a change with a label: an ellipsis, a text in brackets or a new word.",
        "Ids, `details`, `usage` and other fields that the host does not send on.",
        "A tool call that is dropped together with its result.",
        "A user's message without its `timestamp` is advice.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check: |view, ruling| {
        ruling.exercised_by_requests(&view.ledger);
        check(&view.ledger, ruling);
    },
};

/// Flags the changes that belong to the ruling's rule.
pub fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    for written in ledger.written() {
        for change in &written.changes {
            let Some((rule, cause, level, what)) = name(ledger, written, change) else { continue };
            if rule == ruling.rule() {
                let message = format!("{} {what}", ledger.describe(written));
                let violation = ruling.flag(written.event, cause, message).at_level(level);
                violation.faulty_message = Some(written.message.id());
            }
        }
    }
}

/// Returns the rule and the cause under which a change is reported. The usual changes have rules
/// of their own.
fn name<'c>(
    ledger: &Ledger<'_>,
    written: &WrittenMessage,
    change: &'c Change,
) -> Option<(&'static Rule, &'c str, Level, String)> {
    use Level::{Advice, Warning};
    let (field, kept) = (change.field.as_str(), &written.message);
    let (rule, cause, level, what) = match (field, change.is_lost) {
        // Other rules report these, or the host has no use for them.
        ("role" | "toolCall", _) | ("toolName", true) => return None,
        ("text" | "image" | "media" | "data" | "mimeType" | "arguments", _)
            if ledger.intent.rewrites =>
        {
            return None;
        }
        ("thinking", true) if written.is_current && kept.tool_calls().next().is_some() => (
            &reasoning::RULE,
            "dropped",
            level_of(ledger, Reasoning::Dropped)?,
            "has lost its reasoning, although its turn is still running",
        ),
        ("thinking", true) => return None,
        ("thinking", false)
            if kept.blocks_of("thinking").any(|it| it["thinkingSignature"].is_string()) =>
        {
            (
                &reasoning::RULE,
                "edited",
                level_of(ledger, Reasoning::Edited)?,
                "was edited, so its signature no longer matches",
            )
        }
        ("thinking" | "thinkingSignature" | "openclawReasoningReplay", _) => (
            &reasoning::RULE,
            "signature",
            level_of(ledger, Reasoning::Unsigned)?,
            "is kept, but not its signature",
        ),
        ("thoughtSignature", _) => (
            &reasoning::RULE,
            "thought-signature",
            Warning,
            "is kept without its `thoughtSignature`, so Gemini loses the reasoning behind the call",
        ),
        ("api" | "provider" | "model", _) => (
            &reasoning::RULE,
            "model",
            Warning,
            "is kept with its signature, but not with the model that signed it",
        ),
        ("isError", _) if js::is_truthy(&kept.value()[field]) => (
            &pairing::RULE,
            "invented-error",
            Warning,
            "is shown as failed, although the call succeeded",
        ),
        ("isError", _) => (
            &pairing::RULE,
            "error-lost",
            Warning,
            "is shown as a success, although the call failed",
        ),
        ("arguments", _) => (
            &arguments::RULE,
            "cut",
            Warning,
            "has lost or changed some of its arguments, and nothing says so",
        ),
        ("image" | "media", _) if written.is_newest => return None,
        ("image" | "media", _) => {
            (&image_loss::RULE, "older", Warning, "is kept without its image, and nothing says so")
        }
        ("senderName", _) => (
            &shape::RULE,
            "sender",
            Warning,
            "is from a group chat, and is kept without its sender in `__openclaw`",
        ),
        ("text", _) => {
            (&RULE, field, Warning, "is kept with text cut or changed, and nothing says so")
        }
        ("timestamp", true) => (
            &RULE,
            "no-timestamp",
            Advice,
            "is kept without its timestamp, from which the host tells the model when it was sent",
        ),
        ("timestamp", false) => (
            &RULE,
            field,
            Warning,
            "is kept with another timestamp, so the host tells the model a wrong time",
        ),
        (_, true) => {
            return Some((&RULE, field, Warning, format!("is kept without its `{field}`")));
        }
        (_, false) => {
            return Some((&RULE, field, Warning, format!("is kept with another `{field}`")));
        }
    };
    Some((rule, cause, level, what.into()))
}
