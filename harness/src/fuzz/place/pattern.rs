//! Generates a text that matches a JavaScript regular expression.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::fuzz::Random;

/// Enough repetitions to keep a pattern that backtracks busy for longer than any deadline.
const REPEATS: usize = 40;

/// A character class, an escape, or one character.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)\[(?:\\.|[^\]\\])*\]|\\.|.").expect("the token pattern is valid")
});

/// Returns a random matching text, or `None` if the pattern has look-around or a back-reference.
pub fn example(pattern: &str, random: &mut Random) -> Option<String> {
    generate(pattern, ["{1,3}", "{0,2}"], random)
}

/// Returns a text that repeats what the pattern repeats, and then fails to match. Returns `None`
/// unless the pattern repeats a group, without which it cannot take exponential time.
pub fn near_miss(pattern: &str, random: &mut Random) -> Option<String> {
    let ends = [")+", ")*"].into_iter().filter_map(|it| pattern.find(it));
    let up_to_group = &pattern[..ends.min()? + 1];
    let text = generate(&format!("{up_to_group}{{{REPEATS}}}"), ["{1}", "{0}"], random)?;
    Some(text + "\u{a7}")
}

/// The bounds stand for `+` and `*`.
fn generate(pattern: &str, [some, any]: [&str; 2], random: &mut Random) -> Option<String> {
    let plain = TOKEN.replace_all(pattern, |token: &Captures<'_>| match &token[0] {
        "^" | "$" | r"\b" | r"\B" => String::new(),
        "+" => some.to_owned(),
        "*" => any.to_owned(),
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
        assert_eq!(
            near_miss(r"^id:(x+y*)+$", &mut random),
            Some(format!("id:{}\u{a7}", "x".repeat(40)))
        );
        assert_eq!(near_miss(r"x+", &mut random), None);
        assert_eq!(example(r"(a)\1", &mut random), None);
    }
}
