//! Markers: the words at both ends of every generated text.
//!
//! A marker is one lower-case word, so it survives reformatting, quoting and word splitting. Its
//! nonce is all digits, so its token count does not depend on its value.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)qz([0-9]{6})n([0-9]{1,8})([se])").expect("the marker pattern is valid")
});

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Marker {
    /// Below [`Marker::NONCES`], and unique to one execution of one scenario.
    pub nonce: u32,
    pub index: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Edge {
    Start,
    End,
}

/// A marker found in a text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct MarkerMatch {
    pub marker: Marker,
    pub edge: Edge,
}

impl Marker {
    pub const NONCES: u32 = 1_000_000;

    pub fn word(self, edge: Edge) -> String {
        let edge = if edge == Edge::Start { 's' } else { 'e' };
        format!("qz{:06}n{}{edge}", self.nonce, self.index)
    }

    pub fn find_all(text: &str) -> impl Iterator<Item = MarkerMatch> {
        Self::locate_all(text).map(|(found, _)| found)
    }

    /// Returns each marker in a text, with the bytes that it takes.
    pub fn locate_all(text: &str) -> impl Iterator<Item = (MarkerMatch, Range<usize>)> {
        PATTERN.captures_iter(text).filter_map(|found| {
            let marker = Self { nonce: found[1].parse().ok()?, index: found[2].parse().ok()? };
            let edge = if found[3].eq_ignore_ascii_case("s") { Edge::Start } else { Edge::End };
            Some((MarkerMatch { marker, edge }, found.get(0)?.range()))
        })
    }
}

/// Zeroes the nonce of every marker.
pub(super) fn normalise(text: &str) -> Cow<'_, str> {
    PATTERN.replace_all(text, "qz000000n${2}${3}")
}
