//! Generates a text that matches a JavaScript regular expression.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::fuzz::Random;

/// A character class, an escape, or one character.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)\[(?:\\.|[^\]\\])*\]|\\.|.").expect("the token pattern is valid")
});

/// Returns a random matching text, or `None` if the pattern has look-around or a back-reference.
pub fn example(pattern: &str, random: &mut Random) -> Option<String> {
    let plain = TOKEN.replace_all(pattern, |token: &Captures<'_>| match &token[0] {
        "^" | "$" | r"\b" | r"\B" => String::new(),
        "+" => "{1,3}".to_owned(),
        "*" => "{0,2}".to_owned(),
        "." | r"\S" | r"\D" | r"[\s\S]" | "[^]" => "x".to_owned(),
        r"\s" | r"\W" => " ".to_owned(),
        class if class.starts_with("[^") => format!("[{}&&[ -~]]", ascii(class)),
        other => ascii(other),
    });
    let strategy = proptest::string::string_regex(&plain).ok()?;
    Some(random.draw(strategy))
}

/// Replaces `\d` and `\w` with ASCII classes: they are ASCII in JavaScript, but Unicode in Rust.
fn ascii(token: &str) -> String {
    token.replace(r"\d", "[0-9]").replace(r"\w", "[a-z]")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_example_matches_its_pattern() {
        let mut random = Random::new("patterns");
        for pattern in
            [r"^\[job-\d{3}\]\s+\w+$", r"\b(?:foo|bar)[^a-z]*\/.+", r"^#[\da-f]{6}", "a.*?b+?c"]
        {
            let text = example(pattern, &mut random).unwrap();
            assert!(Regex::new(pattern).unwrap().is_match(&text), "{pattern} gave {text:?}");
        }
        assert_eq!(example(r"(a)\1", &mut random), None);
    }
}
