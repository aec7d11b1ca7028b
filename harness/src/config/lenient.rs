//! Reads JSON5, the lenient JSON of OpenClaw's files.

use serde_json::Value;

/// The parser recurses, and has no limit of its own.
const MAX_DEPTH: usize = 100;

pub fn parse_json5(text: &str) -> Result<Value, String> {
    if depth(text) > MAX_DEPTH {
        return Err(format!("it is nested more than {MAX_DEPTH} levels deep"));
    }
    json5::from_str(text).map_err(|error| format!("it is not JSON5: {error}"))
}

/// Returns the maximum nesting depth of a JSON5 text.
fn depth(text: &str) -> usize {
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
