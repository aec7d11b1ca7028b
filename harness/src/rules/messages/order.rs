use std::collections::HashSet;

use super::{MessageRule, providers};
use crate::backend::SUMMARY_WORD;
use crate::contract::fact;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "messages/order",
    level: Level::Error,
    title: "the messages are in an order that providers refuse or misread",
    harm: "The provider refuses the request, or the model mistakes an old message for the newest.",
    help: "Cut the history at a user message, keep what remains in its order, and add nothing \
        after the newest message.",
    reason: "Gemini refuses a tool call that follows no user message or result, and the host \
        does not repair that. Anthropic refuses a request that ends with the assistant, so the \
        host cuts such a message off.",
    wrong: "const kept = messages.slice(-20).filter(isPaired);",
    right: "const kept = turnsOf(messages).slice(-5).flat();",
    not_flagged: &[
        "An assembly that ends with an assistant message, where the host appends the prompt.",
        "Two user messages in a row, a summary in a user message, and summaries newest first.",
        "A last assistant message, and dialogue that is merely out of order, are warnings.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check: |view, ruling| check(&view.ledger, ruling),
};

fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    ruling.exercised_by_requests(ledger);
    providers::check(MessageRule::Order, ledger, ruling);
    let rows = &ledger.rows;
    for prompt in ledger.prompts().filter(|it| !it.is_untouched()) {
        let (used, column) = (prompt.used, prompt.column());
        if prompt.has_current_turn && ends_with_reply(used.output) && !ends_with_reply(used.input) {
            let message = "the context ends with an assistant message, which the host cuts off \
                or the model goes on from";
            ruling.flag(used.index, "ends-with-assistant", message).at_level(Level::Warning);
        }
        let is_single = |row: &Marker| {
            // A retry repeats the question after the turn's own messages.
            rows.is_said_once(*row)
                && !(prompt.is_retry && Some(*row) == prompt.turn.user.marker)
                && column.count(*row) == 1
                && prompt.opening.given().count(*row) == 1
        };
        let kept: Vec<_> = column.spoken.iter().copied().filter(is_single).collect();
        if let Some(message) = reordering(ledger, &prompt.opening.given().spoken, &kept) {
            ruling.flag(used.index, "reordered", message).at_level(Level::Warning);
        } else if let Some(message) = misplaced_summary(ledger, &prompt) {
            ruling.flag(used.index, "summary", message).at_level(Level::Warning);
        }
    }
    for summary in &ledger.summaries {
        if let Some(message) = inversion(ledger, &ledger.dialogue_in(summary)) {
            let message = format!("in the request for a summary, {message}");
            ruling.flag(summary.index, "summariser", message).at_level(Level::Warning);
        }
    }
}

/// Describes the first place at which the kept rows leave the order in which they were given.
fn reordering(ledger: &Ledger<'_>, given: &[Marker], kept: &[Marker]) -> Option<String> {
    let mut later = given.iter().skip_while(|it| Some(*it) != kept.first());
    kept.windows(2).find(|pair| !later.any(|it| *it == pair[1])).map(|pair| describe(ledger, pair))
}

/// Describes the first row that comes before an older one of its session.
fn inversion(ledger: &Ledger<'_>, list: &[Marker]) -> Option<String> {
    let rows = &ledger.rows;
    let session = |row| rows.turn_of(row).map(|turn| &turn.session);
    let pair = list
        .windows(2)
        .find(|it| rows.place(it[0]) > rows.place(it[1]) && session(it[0]) == session(it[1]))?;
    Some(describe(ledger, pair))
}

fn describe(Ledger { rows, .. }: &Ledger<'_>, pair: &[Marker]) -> String {
    format!("{} comes before {}", rows.describe(pair[0]), rows.describe(pair[1]))
}

/// Describes summaries in place of the history that are neither oldest first nor newest first, or
/// the host's summary after newer dialogue.
fn misplaced_summary(ledger: &Ledger<'_>, prompt: &Prompt<'_>) -> Option<String> {
    let mut output = prompt.used.output.iter().skip_while(|it| ledger.rows.spoken(it).is_empty());
    if output.any(|it| it.role() == Role::CompactionSummary) {
        return Some("the host's summary of the older turns comes after newer ones".into());
    }
    let notes = prompt.notes();
    let facts =
        notes.iter().filter(|it| it.contains(SUMMARY_WORD)).flat_map(|it| fact::find_all(it));
    let mut seen = HashSet::new();
    let facts: Vec<_> =
        facts.filter(|it| !prompt.column().mentions(*it) && seen.insert(*it)).collect();
    let firsts =
        ledger.summaries_in(prompt).into_iter().filter_map(|(it, _)| it.kept.iter().min().copied());
    let firsts: HashSet<_> = firsts.collect();
    let order: Vec<_> = facts.into_iter().filter(|it| firsts.contains(it)).collect();
    let message = inversion(ledger, &order).filter(|_| !order.iter().rev().is_sorted())?;
    Some(format!("the summary of {}", message.replace(" comes before ", " comes before that of ")))
}

/// Says whether the last message is a plain reply. A tool call does not count, since the host adds
/// its result. A failed reply does not count, since the host drops it.
fn ends_with_reply(messages: &[Message]) -> bool {
    let is_plain = |last: &Message| !last.is_failed_reply() && last.tool_calls().next().is_none();
    messages.last().is_some_and(|last| last.role() == Role::Assistant && is_plain(last))
}
