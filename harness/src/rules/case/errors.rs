//! Telling one error from another, whatever ids and paths its message holds.

use std::sync::LazyLock;

use regex::Regex;

use super::Case;
use crate::trace::Thrown;

const SIGNATURE_WORDS: usize = 8;

static NETWORK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("(?i-u)fetch failed|ECONN|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|socket hang up|connection (error|refused)")
        .expect("the pattern is valid")
});
static PROGRAMMING: [&str; 4] = ["TypeError", "ReferenceError", "RangeError", "SyntaxError"];

/// The error's name and first words, without those that differ from run to run.
pub fn signature(error: &Thrown) -> String {
    let is_variable = |word: &str| {
        word.len() > 32
            || word.contains(|it: char| it.is_ascii_digit() || it == '/' || !it.is_ascii())
    };
    let words = error.message.lines().next().unwrap_or_default().split_whitespace();
    let mut words: Vec<&str> =
        words.map(|word| if is_variable(word) { "#" } else { word }).collect();
    words.dedup();
    words.truncate(SIGNATURE_WORDS);
    let name = &error.name[..error.name.floor_char_boundary(40)];
    format!("{name}: {}", words.join(" "))
}

pub fn is_network_error(error: &Thrown) -> bool {
    NETWORK.is_match(&error.message)
}

impl Case<'_> {
    /// An absent backend excuses any error but a plain slip in the code.
    pub fn is_for_want_of_backend(&self, error: &Thrown) -> bool {
        self.lacks_backend()
            && (is_network_error(error) || !PROGRAMMING.contains(&error.name.as_str()))
    }
}
