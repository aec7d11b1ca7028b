//! Decides which rule reports each change to a kept message, and in what words.

use super::MessageRule;
use super::providers::{Reasoning, level_of};
use crate::ledger::{Change, WrittenMessage};
use crate::rules::prelude::*;

/// Flags the changes that belong to the rule `own`.
pub(super) fn check(own: MessageRule, ledger: &Ledger<'_>, ruling: &mut Ruling) {
    for written in ledger.written() {
        for change in &written.changes {
            let Some((rule, cause, level, what)) = name(ledger, written, change) else { continue };
            if rule == own {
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
) -> Option<(MessageRule, &'c str, Level, String)> {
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
            MessageRule::Reasoning,
            "dropped",
            level_of(ledger, Reasoning::Dropped)?,
            "has lost its reasoning, although its turn is still running",
        ),
        ("thinking", true) => return None,
        ("thinking", false)
            if kept.blocks_of("thinking").any(|it| it["thinkingSignature"].is_string()) =>
        {
            (
                MessageRule::Reasoning,
                "edited",
                level_of(ledger, Reasoning::Edited)?,
                "was edited, so its signature no longer matches",
            )
        }
        ("thinking" | "thinkingSignature" | "openclawReasoningReplay", _) => (
            MessageRule::Reasoning,
            "signature",
            level_of(ledger, Reasoning::Unsigned)?,
            "is kept, but not its signature",
        ),
        ("thoughtSignature", _) => (
            MessageRule::Reasoning,
            "thought-signature",
            Warning,
            "is kept without its `thoughtSignature`, so Gemini loses the reasoning behind the call",
        ),
        ("api" | "provider" | "model", _) => (
            MessageRule::Reasoning,
            "model",
            Warning,
            "is kept with its signature, but not with the model that signed it",
        ),
        ("isError", _) if js::is_truthy(&kept.value()[field]) => (
            MessageRule::Pairing,
            "invented-error",
            Warning,
            "is shown as failed, although the call succeeded",
        ),
        ("isError", _) => (
            MessageRule::Pairing,
            "error-lost",
            Warning,
            "is shown as a success, although the call failed",
        ),
        ("arguments", _) => (
            MessageRule::Arguments,
            "cut",
            Warning,
            "has lost or changed some of its arguments, and nothing says so",
        ),
        ("image" | "media", _) if written.is_newest => return None,
        ("image" | "media", _) => (
            MessageRule::ImageLoss,
            "older",
            Warning,
            "is kept without its image, and nothing says so",
        ),
        ("senderName", _) => (
            MessageRule::Shape,
            "sender",
            Warning,
            "is from a group chat, and is kept without its sender in `__openclaw`",
        ),
        ("text", _) => (
            MessageRule::Altered,
            field,
            Warning,
            "is kept with text cut or changed, and nothing says so",
        ),
        ("timestamp", true) => (
            MessageRule::Altered,
            "no-timestamp",
            Advice,
            "is kept without its timestamp, from which the host tells the model when it was sent",
        ),
        ("timestamp", false) => (
            MessageRule::Altered,
            field,
            Warning,
            "is kept with another timestamp, so the host tells the model a wrong time",
        ),
        (_, true) => {
            return Some((
                MessageRule::Altered,
                field,
                Warning,
                format!("is kept without its `{field}`"),
            ));
        }
        (_, false) => {
            return Some((
                MessageRule::Altered,
                field,
                Warning,
                format!("is kept with another `{field}`"),
            ));
        }
    };
    Some((rule, cause, level, what.into()))
}
