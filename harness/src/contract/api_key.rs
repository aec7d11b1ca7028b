//! The API keys that the host recognises in a conversation. It knows more kinds than this one.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// Captures the first six and the last four characters of a key, which stay readable in its mask.
static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\b(sk-[\w-]{3})[\w-]{8,}([\w-]{4})").expect("the pattern is valid")
});

pub fn find_all(text: &str) -> impl Iterator<Item = &str> {
    PATTERN.find_iter(text).map(|found| found.as_str())
}

/// Masks each key in a text, as the host does.
pub fn mask(text: &str) -> Cow<'_, str> {
    PATTERN.replace_all(text, "${1}…${2}")
}
