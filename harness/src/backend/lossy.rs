//! A scripted summary that loses facts, as a real one does. Engines are compared with it.

use std::collections::{BTreeMap, HashMap};

use super::extract::{opening, size_limit, with_newest};
use crate::contract::{Marker, fact, tokens};
use crate::scenario::script::Script;
use crate::scenario::{Filler, SeededRandom, fill};

/// A summary is at least this many times shorter than its request. One that is shorter still keeps
/// fewer facts, in proportion.
const MIN_COMPRESSION: u64 = 4;
/// The share of its facts that even the longest summary does not exceed.
const MAX_SHARE: f64 = 0.9;
/// [`fill`] may exceed the size that it is asked for by this many tokens.
const FILLER_EXCESS: u64 = 16;

pub struct LossySummary {
    /// A factor on the share of the facts that a summary keeps.
    detail: f64,
    /// The topic of each fact that a question is about. A summary names it beside the fact.
    topics: HashMap<Marker, String>,
}

impl LossySummary {
    pub fn new(detail: f64, script: &Script) -> Self {
        let topics = script.questions.iter().flat_map(|question| {
            let facts = question.outdated.into_iter().chain([question.answer]);
            facts.map(|fact| (fact, question.topic.clone()))
        });
        Self { detail, topics: topics.collect() }
    }

    /// Returns summary `number` of a request. It is filled up to its length, so that an engine pays
    /// for the detail that it asks for.
    pub fn summarise(
        &self,
        number: u32,
        prompt: &str,
        max_tokens: Option<u64>,
        phrases: &[String],
    ) -> String {
        let longest = (tokens::of_text(prompt) / MIN_COMPRESSION).max(1);
        let length = size_limit(prompt, max_tokens).min(longest);
        let share = (length as f64 / longest as f64).min(MAX_SHARE) * self.detail;
        let kept = depths(prompt).into_iter().filter(|(fact, depth)| draw(*fact, *depth) < share);
        let entries = kept.map(|(fact, depth)| {
            let topic = self.topics.get(&fact).map(|it| format!(" {it}:")).unwrap_or_default();
            format!("{topic} {} ({})", fact::value(fact), depth + 1)
        });
        let text = with_newest(opening(number, prompt, phrases), &Vec::from_iter(entries), length);
        let left = length.saturating_sub(tokens::of_text(&text) + FILLER_EXCESS);
        format!("{text} {}", fill(Filler::Ascii, left as u32, number)).trim_end().into()
    }
}

/// Returns each fact of a request, with the fewest summaries that a copy of it has been through. A
/// summary writes that number after the fact.
fn depths(prompt: &str) -> BTreeMap<Marker, u32> {
    let mut depths = BTreeMap::new();
    for (fact, end) in fact::locate_all(prompt) {
        let noted = prompt[end..].strip_prefix(" (").and_then(|rest| rest.split_once(')'));
        let depth = noted.and_then(|(digits, _)| digits.parse::<u16>().ok()).map_or(0, u32::from);
        depths.entry(fact).and_modify(|least| *least = depth.min(*least)).or_insert(depth);
    }
    depths
}

/// Returns a number from 0 to 1 that is the same for every engine and run. So asking again wins no
/// fact back, and a summary of a summary loses other facts.
fn draw(fact: Marker, depth: u32) -> f64 {
    SeededRandom::new(fact.index, &format!("summary {depth}")).number() as f64 / u64::MAX as f64
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// Returns 16,000 tokens with 200 facts.
    fn conversation(nonce: u32) -> String {
        let message = |index| format!("{:320}", fact::sentence(Marker { nonce, index }));
        (0..200).map(message).collect()
    }

    fn summary(detail: f64, prompt: &str, max_tokens: u64) -> String {
        LossySummary::new(detail, &Script::default()).summarise(1, prompt, Some(max_tokens), &[])
    }

    fn facts(text: &str) -> BTreeSet<u32> {
        fact::find_all(text).map(|it| it.index).collect()
    }

    #[test]
    fn the_share_that_is_kept_follows_from_the_length() {
        let [short, long] = [1_000, 2_000].map(|limit| summary(1.0, &conversation(7), limit));
        assert!((720..=750).contains(&tokens::of_text(&short)), "{}", tokens::of_text(&short));
        assert!((25..50).contains(&facts(&short).len()), "{}", facts(&short).len());
        assert!((60..90).contains(&facts(&long).len()), "{}", facts(&long).len());
        assert!(facts(&short).is_subset(&facts(&long)));
        assert_eq!(facts(&summary(0.5, &conversation(7), 2_000)), facts(&short));
    }

    #[test]
    fn every_execution_loses_the_same_facts() {
        let [one, other] = [7, 8].map(|nonce| facts(&summary(1.0, &conversation(nonce), 2_000)));
        assert_eq!(one, other);
    }

    #[test]
    fn a_summary_of_a_summary_loses_again_however_long_it_may_be() {
        let first = summary(1.0, &conversation(7), 2_000);
        let second = facts(&summary(1.0, &format!("{first:16000}"), 3_000));
        assert!((facts(&first).len() * 3 / 4..facts(&first).len()).contains(&second.len()));
    }
}
