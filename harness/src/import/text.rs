//! What is kept of one text of a real session.

use std::collections::HashSet;

use sha2::{Digest, Sha256};

use crate::contract::tokens;
use crate::scenario::script::Part;
use crate::scenario::{Filler, Size, Text, TextSpec};

/// What the markers and the rounding of the filler add to a text, on average.
const OVERHEAD_TOKENS: u64 = 12;
const MIN_LINES_OF_A_LOG: usize = 8;

/// Equal texts of one part have the same digest. It never reaches the scenario.
pub type TextDigest = [u8; 32];

#[derive(Debug, Clone)]
pub struct TextSummary {
    pub tokens: u64,
    pub digest: TextDigest,
    filler: Filler,
    /// `None` unless the user asked to keep the words.
    words: Option<String>,
}

impl TextSummary {
    pub fn new(text: &str, part: Part, keep_text: bool) -> Self {
        Self {
            tokens: tokens::of_text(text.trim()),
            digest: Sha256::new().chain_update([part as u8]).chain_update(text).finalize().into(),
            filler: filler_like(text),
            words: keep_text.then(|| text.into()),
        }
    }

    pub fn to_text(&self, label: Option<String>) -> Text {
        if self.tokens == 0 {
            return Text::Size(Size::Empty);
        }
        Text::Spec(match &self.words {
            Some(words) => TextSpec { words: words.clone(), label, ..TextSpec::default() },
            None => TextSpec {
                tokens: self.tokens.saturating_sub(OVERHEAD_TOKENS) as u32,
                of: self.filler,
                label,
                ..TextSpec::default()
            },
        })
    }
}

/// Chooses the filler by what makes up most of the text's weight.
fn filler_like(text: &str) -> Filler {
    let is_most = |is_meant: fn(char) -> bool| {
        let weights = text.chars().filter(|it| is_meant(*it)).map(tokens::weight_of_char);
        weights.sum::<u64>() * 2 > tokens::weight(text)
    };
    let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    let distinct: HashSet<_> = lines.iter().collect();
    if is_most(|it| tokens::weight_of_char(it) >= 4) {
        Filler::Cjk
    } else if is_most(|it| matches!(it, '\u{2600}'..='\u{27bf}' | '\u{1f300}'..='\u{1faff}')) {
        Filler::Emoji
    } else if lines.len() >= MIN_LINES_OF_A_LOG && distinct.len() * 2 <= lines.len() {
        Filler::Lines
    } else {
        Filler::Ascii
    }
}
