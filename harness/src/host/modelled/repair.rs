//! How the host pairs tool calls with their results in whatever an engine assembled.

use std::collections::{HashMap, VecDeque};

use serde_json::json;

use crate::contract::{Message, Role, js};
use crate::host::blocks::text_block;

const MISSING_RESULT: &str = "[the host found no result for this tool call]";

/// Says whether the host's own code throws on these messages, which fails the turn.
pub fn is_unreadable(messages: &[Message]) -> bool {
    messages.iter().any(|message| {
        matches!(message.role(), Role::User | Role::Assistant) && !message.has_content()
    })
}

/// Puts each tool result right after its call, and adds an error result where one is missing. Drops
/// values that are not objects, results without a call, and failed replies with tool calls.
pub fn pair(messages: &[Message]) -> Vec<Message> {
    let mut results: Vec<Option<&Message>> = Vec::new();
    // Maps each call id to the indices in `results` of its unanswered calls.
    let mut open: HashMap<&str, VecDeque<usize>> = HashMap::new();
    let mut last_reply_at = 0;
    for message in messages {
        let first = results.len();
        for call in message.tool_calls().filter_map(|call| call.id) {
            open.entry(call).or_default().push_back(results.len());
            results.push(None);
            last_reply_at = first;
        }
        let Some(waiting) = message.answers().and_then(|id| open.get_mut(id)) else { continue };
        // A result belongs to the last reply if possible. An older call gets it only if no other
        // unanswered call has the same id.
        let newest = waiting.partition_point(|place| *place < last_reply_at);
        let claimed = if waiting.len() == 1 { waiting.pop_front() } else { waiting.remove(newest) };
        if let Some(place) = claimed {
            results[place] = Some(message);
        }
    }

    let mut results = results.into_iter();
    let mut paired = Vec::with_capacity(messages.len());
    for message in messages {
        let is_no_object = message.role() == Role::Unknown && !js::is_object(message.value());
        if message.role() == Role::ToolResult || is_no_object {
            continue;
        }
        let at = paired.len();
        paired.push(message.clone());
        for call in message.tool_calls().filter(|call| call.id.is_some()) {
            paired.push(
                results
                    .next()
                    .flatten()
                    .cloned()
                    .unwrap_or_else(|| missing_result(call.id, call.name, 0)),
            );
        }
        if paired.len() > at + 1 && message.is_failed_reply() {
            paired.truncate(at);
        }
    }
    paired
}

pub fn missing_result(id: Option<&str>, name: Option<&str>, timestamp: u64) -> Message {
    Message::new(json!({
        "role": "toolResult",
        "toolCallId": id,
        "toolName": name.unwrap_or("unknown"),
        "content": [text_block(MISSING_RESULT)],
        "isError": true,
        "timestamp": timestamp,
    }))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn message() -> impl Strategy<Value = Message> {
        let call = "[ab]".prop_map(|id| json!({ "type": "toolCall", "id": id }));
        prop_oneof![
            prop::collection::vec(call, 0..3)
                .prop_map(|calls| json!({ "role": "assistant", "content": calls })),
            "[abc]".prop_map(|id| json!({ "role": "toolResult", "toolCallId": id })),
            Just(json!({ "role": "user", "content": "hi" })),
            Just(json!(null)),
        ]
        .prop_map(Message::new)
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn every_call_is_followed_by_its_result_and_repair_is_stable(given in prop::collection::vec(message(), 0..12)) {
            let paired = pair(&given);
            let mut rest = paired.iter();
            while let Some(message) = rest.next() {
                prop_assert_ne!(message.role(), Role::ToolResult);
                for call in message.tool_calls() {
                    prop_assert_eq!(rest.next().and_then(Message::answers), call.id);
                }
            }
            prop_assert_eq!(pair(&paired), paired);
        }
    }
}
