//! Parses the user's TOML and JSON5 files. Deep nesting is refused before it can overflow the stack,
//! and no error quotes a value, since that may be a secret.

use std::sync::LazyLock;

use regex::Regex;
use serde::de::DeserializeOwned;
use serde_json::Value;
use toml_parser::lexer::TokenKind;

use super::{Secrets, guess_from};

const MAX_DEPTH: usize = 100;

/// Matches serde's complaint about a value. The groups are what remains without the value itself.
static QUOTED_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)^(invalid (?:type|value): [a-z ]+?) ["`].*["`](, expected )"#)
        .expect("the pattern is valid")
});

pub fn parse_toml<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    limit_depth(toml_depth(text))?;
    toml::from_str(text).map_err(explain)
}

pub fn parse_json5(text: &str) -> Result<Value, String> {
    limit_depth(json5_depth(text))?;
    json5::from_str(text).map_err(|error| format!("it is not JSON5: {error}"))
}

/// Returns the parser's message without the line itself, and with a guess if it is about an unknown
/// key or value.
fn explain(error: toml::de::Error) -> String {
    let whole = error.to_string();
    let place = whole.lines().next().filter(|_| error.span().is_some());
    let message = QUOTED_VALUE.replace(error.message().trim_end(), "$1$2");
    // An unknown name is quoted, unless it looks like a key.
    let mut secrets = Secrets::default();
    message.split('`').skip(1).step_by(2).for_each(|name| secrets.collect(&name.into()));
    format!(
        "{}{}{}",
        place.map(|it| format!("{it}: ")).unwrap_or_default(),
        secrets.credentials().redact(&message),
        guess_from(&message)
    )
}

fn limit_depth(depth: usize) -> Result<(), String> {
    match depth {
        ..=MAX_DEPTH => Ok(()),
        _ => Err(format!("it is nested more than {MAX_DEPTH} levels deep")),
    }
}

/// Returns the maximum nesting depth of a TOML text. The parser limits brackets and the dots of one
/// key, but not the two together.
fn toml_depth(text: &str) -> usize {
    let (mut outer, mut depth, mut deepest) = (Vec::new(), 0, 0);
    for token in toml_parser::Source::new(text).lex() {
        match token.kind() {
            TokenKind::Dot => depth += 1,
            TokenKind::LeftCurlyBracket | TokenKind::LeftSquareBracket => {
                depth += 1;
                outer.push(depth);
            }
            TokenKind::RightCurlyBracket | TokenKind::RightSquareBracket => {
                depth = outer.pop().map_or(0, |inside| inside - 1);
            }
            TokenKind::Comma => depth = outer.last().copied().unwrap_or(0),
            TokenKind::Newline if outer.is_empty() => depth = 0,
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

/// Returns the maximum nesting depth of a JSON5 text.
fn json5_depth(text: &str) -> usize {
    let (mut depth, mut deepest, mut quote, mut is_escaped) = (0_usize, 0, None, false);
    let mut letters = text.chars().peekable();
    while let Some(letter) = letters.next() {
        match (quote, letter) {
            (Some(_), _) if is_escaped => is_escaped = false,
            (Some(_), '\\') => is_escaped = true,
            (Some(open), _) => quote = (letter != open).then_some(open),
            (None, '"' | '\'') => quote = Some(letter),
            (None, '/') if letters.next_if_eq(&'/').is_some() => {
                letters.find(|next| matches!(next, '\n' | '\r' | '\u{2028}' | '\u{2029}'));
            }
            (None, '/') if letters.next_if_eq(&'*').is_some() => {
                while letters
                    .next()
                    .is_some_and(|it| it != '*' || letters.next_if_eq(&'/').is_none())
                {
                }
            }
            (None, '[' | '{') => depth += 1,
            (None, ']' | '}') => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}
