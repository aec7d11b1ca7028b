//! Keeps an engine's text from steering a terminal or a CI runner.

use std::io::{self, Write};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Serialize;

/// Controls but for tab and line feed, what reorders or breaks a line, and what XML forbids.
const STEERING: &str = r"[[\p{Cc}\p{Bidi_Control}\u{2028}\u{2029}\u{fffe}\u{ffff}]--[\t\n]]";

static CHARACTER: LazyLock<Regex> = LazyLock::new(|| pattern(STEERING));
/// GitHub obeys `::name` at the start of a line, after any blanks.
static LINE_COMMAND: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^(\s*)::"));
/// GitHub, Azure and TeamCity obey `##[`, `##vso[` and `##teamcity[` anywhere.
static INLINE_COMMAND: LazyLock<Regex> = LazyLock::new(|| pattern(r"##([A-Za-z]*\[)"));

/// The text, safe to print. What would have acted is shown with a backslash.
pub fn inert(text: &str) -> String {
    let text = text.replace("\r\n", "\n");
    let text =
        CHARACTER.replace_all(&text, |found: &Captures| found[0].escape_default().to_string());
    let text = LINE_COMMAND.replace_all(&text, r"$1\::");
    INLINE_COMMAND.replace_all(&text, r"#\#$1").into_owned()
}

/// As [`inert`], on one line, so that the text cannot pass for a line of the report.
pub fn inert_line(text: &str) -> String {
    inert(text.trim_end()).replace('\n', r"\n").replace('\t', " ")
}

/// The value as JSON that is safe to print. It reads back unchanged.
pub fn inert_json(value: &impl Serialize) -> String {
    let mut json = Vec::new();
    write_inert_json(&mut json, value).expect("a report's maps have strings for keys");
    String::from_utf8(json).expect("JSON is text")
}

/// As [`inert_json`], without holding the whole text in memory.
pub fn write_inert_json(sink: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(JsonEscaper(sink), value)?;
    sink.write_all(b"\n")
}

/// Escapes what serde_json leaves as it is. That library splits a string into several writes only at
/// the characters that it escapes itself.
struct JsonEscaper<'a>(&'a mut dyn Write);

impl Write for JsonEscaper<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let escape = |found: &Captures| -> String {
            found[0].encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect()
        };
        let json = CHARACTER.replace_all(str::from_utf8(bytes).map_err(io::Error::other)?, escape);
        self.0.write_all(INLINE_COMMAND.replace_all(&json, r"#\u0023$1").as_bytes())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn ordinary_text_is_left_alone() {
        let text = "std::fs # 한글 👩‍👩‍👧 <b>\n\tC:\\dir";
        assert_eq!(inert(text), text);
    }

    #[test]
    fn escapes_and_commands_are_shown_and_not_obeyed() {
        assert_eq!(inert("\x1b[2J\u{202e}a\rb"), r"\u{1b}[2J\u{202e}a\rb");
        assert_eq!(inert("a\r\n  ::error::b ##[group]"), "a\n  \\::error::b #\\#[group]");
        assert_eq!(inert_line("a\nb\n"), r"a\nb");
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn nothing_that_acts_is_left(text in r"(#|##|\[|:|::|vso|\\| |\n|\r|\x1b|\u{9b}|\u{202e}){0,12}") {
            let json = inert_json(&text);
            for shown in [&inert(&text), &inert_line(&text), &json] {
                let acts = [&CHARACTER, &LINE_COMMAND, &INLINE_COMMAND].iter().any(|it| it.is_match(shown));
                prop_assert!(!acts, "{shown:?}");
            }
            prop_assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);
        }
    }
}
