use std::time::Duration;

use serde_json::json;

use super::Provider::{Anthropic, Gemini, Openai};
use super::{Provider, Store};
use crate::contract::Message;
use crate::trace::{Request, Response};

const MESSAGE_TOKENS: u64 = 128;

/// Returns a request with a message for each word. A word's first letter gives the role, and a word
/// that starts with `+` is the addition.
fn request(words: &str, system_tokens: u64) -> Request {
    let (addition, words): (Vec<_>, Vec<_>) = words.split(' ').partition(|it| it.starts_with('+'));
    let padded = |word: &str| format!("{word:width$}", width = MESSAGE_TOKENS as usize * 4);
    let message = |word: &str| {
        let role = match &word[..1] {
            "u" => "user",
            "a" => "assistant",
            _ => "toolResult",
        };
        Message::new(json!({ "role": role, "content": padded(word) }))
    };
    Request {
        addition: addition.into_iter().map(padded).collect(),
        addition_leads: false,
        system_tokens,
        messages: words.into_iter().map(message).collect(),
        window: 64_000,
        response: Response::Reply,
    }
}

/// Sends one request a minute, and returns how many tokens of the last the cache served.
fn cached(provider: Provider, system_tokens: u64, requests: &[&str]) -> u64 {
    let requests: Vec<_> = requests.iter().map(|it| request(it, system_tokens)).collect();
    let mut store = Store::new(provider.policy());
    let served = requests.iter().zip(0..).map(|(it, at)| store.serve(it, Duration::from_mins(at)));
    served.fold(0, |_, it| it.cached)
}

/// Returns how many messages' worth each provider serves of the last request.
fn by_provider(requests: &[&str]) -> [u64; 3] {
    [Anthropic, Openai, Gemini].map(|it| cached(it, 4_096, requests) / MESSAGE_TOKENS)
}

#[test]
fn a_request_that_extends_the_last_is_served_by_every_provider() {
    assert_eq!(by_provider(&["u1", "u1 a1 r1", "u1 a1 r1 a2 u2"]), [3, 3, 3]);
}

#[test]
fn anthropic_serves_only_what_was_marked() {
    assert_eq!(by_provider(&["u1 a1 ux u2", "u1 a1 u2 a2 uy u3"]), [0, 2, 2]);
    assert_eq!(by_provider(&["u1 a1 u2 a2 r1", "u1 a1 u2 a2 rx a3 u3"]), [3, 4, 4]);
}

#[test]
fn anthropic_looks_back_twenty_blocks_from_each_marker() {
    let after_results = |count| format!("u1 a1 r1 a2{}", " r2".repeat(count));
    assert_eq!(by_provider(&["u1 a1 r1", &after_results(18)]), [3, 3, 3]);
    assert_eq!(by_provider(&["u1 a1 r1", &after_results(19)]), [1, 3, 3]);
}

#[test]
fn only_gemini_keeps_the_history_when_the_addition_changes() {
    assert_eq!(by_provider(&["+x u1 a1 u2", "+y u1 a1 u2 a2 u3"]), [0, 0, 3]);
}

#[test]
fn an_older_entry_is_served_until_it_expires() {
    let after = |others| [vec!["u1"], vec!["u9"; others], vec!["u1 a1 u2"]].concat();
    assert_eq!(by_provider(&after(4)), [1, 1, 1]);
    assert_eq!(by_provider(&after(5)), [0, 0, 0]);
}

#[test]
fn the_minimum_and_openais_steps_count_the_hosts_system_prompt() {
    let served = |system| [Anthropic, Openai].map(|it| cached(it, system, &["u1", "u1 a1 u2"]));
    assert_eq!(served(800), [0, 0]);
    assert_eq!(served(1_000), [0, 24]);
    assert_eq!(served(3_968), [128, 128]);
}
