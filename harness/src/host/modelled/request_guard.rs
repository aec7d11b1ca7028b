//! The check that older hosts make of a request's size. It counts four characters as a token, and
//! two in a tool result. It leaves the transcript as it is.

use super::messages::with_text;
use crate::contract::{Message, Role};

const IMAGE_CHARS: usize = 8_000;
const CLEARED: &str = "[tool result cleared by the host to make room]";

/// Says whether the messages fill over nine tenths of the window, if each tool result is first cut
/// to `window / 2` characters.
pub fn looks_too_long(messages: &[Message], window: u32) -> bool {
    let window = window as usize;
    let weigh = |message: &Message| match message.role() {
        Role::ToolResult => weight(message).min(window),
        _ => weight(message),
    };
    messages.iter().map(weigh).sum::<usize>() > window * 4 * 9 / 10
}

/// Cuts each tool result to `window` characters. Then clears the oldest results until the messages
/// fill at most three quarters of the window. Says whether any result changed.
pub fn clear_results(messages: &mut [Message], window: u32) -> bool {
    let (window, before) = (window as usize, messages.iter().map(weight).sum::<usize>());
    let is_result = |message: &&mut Message| message.role() == Role::ToolResult;
    for result in messages.iter_mut().filter(is_result).filter(|it| weight(it) > window) {
        *result = with_text(result, &String::from_iter(result.text().chars().take(window)));
    }
    let mut total: usize = messages.iter().map(weight).sum();
    for result in messages.iter_mut().filter(is_result) {
        if total > window * 3 {
            let cleared = with_text(result, CLEARED);
            total = total + weight(&cleared) - weight(result);
            *result = cleared;
        }
    }
    total != before
}

fn weight(message: &Message) -> usize {
    let text: usize = message.texts().iter().map(|text| text.encode_utf16().count()).sum();
    let characters = text + message.image_count() * IMAGE_CHARS;
    if message.role() == Role::ToolResult { characters * 2 } else { characters }
}
