//! Session pruning: old tool results shrink in the request, and stay whole in the transcript.

use super::messages::{shorten, with_text};
use crate::contract::{Message, Role, tokens};

const PROTECTED_REPLIES: usize = 3;
const TRIM_ABOVE_CHARS: usize = 4_000;
const TRIM_TO_CHARS: usize = 3_000;
const CLEAR_FROM_TOKENS: u64 = 12_500;
const CLEARED: &str = "[old tool result cleared]";

/// Shortens or clears old tool results. Says whether anything was pruned.
pub fn prune(messages: &mut [Message], window: u64) -> bool {
    let mut size = tokens::of_messages(messages);
    let replies =
        messages.iter().enumerate().filter(|(_, message)| message.role() == Role::Assistant);
    let end = replies.rev().nth(PROTECTED_REPLIES - 1).map(|(index, _)| index);
    let start = messages.iter().position(|message| message.role() == Role::User);
    let old = start.zip(end).and_then(|(start, end)| messages.get_mut(start..end));
    let Some(old) = old.filter(|_| size >= window * 3 / 10) else { return false };
    let mut results: Vec<_> =
        old.iter_mut().filter(|message| message.role() == Role::ToolResult).collect();

    let before = size;
    for result in &mut results {
        let text = result.text();
        if text.chars().count() > TRIM_ABOVE_CHARS {
            replace(result, &shorten(&text, TRIM_TO_CHARS), &mut size);
        }
    }
    if results.iter().map(|result| size_of(result)).sum::<u64>() >= CLEAR_FROM_TOKENS {
        for result in results {
            if size >= window / 2 {
                replace(result, CLEARED, &mut size);
            }
        }
    }
    size != before
}

fn size_of(message: &Message) -> u64 {
    tokens::of_messages(std::slice::from_ref(message))
}

fn replace(result: &mut Message, text: &str, total: &mut u64) {
    let pruned = with_text(result, text);
    *total = *total - size_of(result) + size_of(&pruned);
    *result = pruned;
}
