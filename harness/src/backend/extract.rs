//! The scripted summary. It keeps the facts that it is sent, and nothing else of the request.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::contract::{fact, tokens};

/// A word that occurs in every good answer, except the answers that the author configures.
pub const SUMMARY_WORD: &str = "qzsummary";
/// The size of a summary whose request sets no limit.
pub const DEFAULT_TOKENS: u64 = 1_000;
/// The maximum size of a summary, whatever limit the request sets.
const MAX_TOKENS: u64 = 3_000;

/// Matches a limit that the prompt states in words, such as "at most 200 words".
static WORDED_LIMIT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)(?:at most|under|within|up to|max(?:imum)?(?: of)?|more than|exceed|about)[: ]+([0-9][0-9,]{0,8}) (token|word|character)")
        .expect("the pattern is valid")
});

/// Returns summary `number` of a request. It keeps each of `phrases` that the request holds. Where
/// the facts do not all fit, the newest stay.
pub fn summarise(number: u32, prompt: &str, max_tokens: Option<u64>, phrases: &[String]) -> String {
    let mut seen = HashSet::new();
    let mut facts: Vec<_> = fact::find_all(prompt).filter(|it| seen.insert(*it)).collect();
    facts.sort_by_key(|it| it.index);
    let values: Vec<String> = facts.into_iter().map(|it| format!(" {}", fact::value(it))).collect();
    with_newest(opening(number, prompt, phrases), &values, size_limit(prompt, max_tokens))
}

/// Returns the words with which a summary starts, and each of `phrases` that the request holds.
pub(super) fn opening(number: u32, prompt: &str, phrases: &[String]) -> String {
    let mut text = format!(
        "Summary {number} ({SUMMARY_WORD}): the user and the assistant worked through several \
         tasks, and none is left open."
    );
    text.extend(phrases.iter().filter(|it| prompt.contains(*it)).map(|it| format!(" {it}")));
    text
}

/// Returns the most tokens that a summary may have. A margin is left, so that an engine that counts
/// tokens differently also finds the answer within its limit.
pub(super) fn size_limit(prompt: &str, max_tokens: Option<u64>) -> u64 {
    let limit = max_tokens.into_iter().chain(limit_in_prompt(prompt)).min();
    limit.unwrap_or(DEFAULT_TOKENS).min(MAX_TOKENS) * 3 / 4
}

/// Appends as many of the last entries as keep the text within `limit` tokens.
pub(super) fn with_newest(mut text: String, entries: &[String], limit: u64) -> String {
    let mut room = (limit * 4).saturating_sub(tokens::weight(&text));
    let fitting = entries
        .iter()
        .rev()
        .take_while(|entry| room.checked_sub(entry.len() as u64).map(|left| room = left).is_some());
    let first = entries.len() - fitting.count();
    text.extend(entries[first..].iter().map(String::as_str));
    text
}

fn limit_in_prompt(prompt: &str) -> Option<u64> {
    let found = WORDED_LIMIT.captures(prompt)?;
    let count: u64 = found[1].replace(',', "").parse().ok()?;
    Some(if found[2].eq_ignore_ascii_case("character") { count / 4 } else { count })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contract::Marker;

    fn kept(instruction: &str, max_tokens: Option<u64>) -> Vec<u32> {
        let said = (0..50).map(|index| fact::sentence(Marker { nonce: 7, index }));
        let summary =
            summarise(1, &format!("{instruction} {}", String::from_iter(said)), max_tokens, &[]);
        assert!(tokens::of_text(&summary) <= max_tokens.unwrap_or(DEFAULT_TOKENS));
        fact::find_all(&summary).map(|it| it.index).collect()
    }

    #[test]
    fn a_summary_keeps_the_newest_facts_that_fit() {
        assert_eq!(kept("Summarise.", None), Vec::from_iter(0..50));
        assert_eq!(kept("Summarise.", Some(50)), [48, 49]);
        assert_eq!(kept("Use at most 200 characters.", Some(900)), [48, 49]);
    }
}
