//! Finds the secrets in the user's settings.
//!
//! No list of key names can be complete, so a long string counts as a secret unless it is known to
//! be something else.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::Evidence;

/// Any string of at least this length is a secret, unless it is exempt.
pub const MIN_LENGTH: usize = 12;
/// The minimum length of a secret whose key or position marks it as a credential.
pub const MIN_CREDENTIAL_LENGTH: usize = 6;

static SECRET_KEY: LazyLock<Regex> = LazyLock::new(|| {
    pattern("(?i)key|token|secret|pass(w|phrase|$)|pwd|credential|auth|header|cookie")
});
static MODEL_KEY: LazyLock<Regex> =
    LazyLock::new(|| pattern("(?i)models?(_?(id|name))?$|^(primary|fallbacks)$"));
static MODEL_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[\w.-]+([/:][\w.@-]+)*$"));
static MODEL_FAMILY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)(^|[/.])(gpt|claude|gemini|gemma|llama|qwen|mistral|deepseek|grok|text-embedding)[\d-]",
    )
});
/// `name=value`, `name: value` or `--name value`.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?:([\w-]+)["']?\s*[=:]\s*|(--[\w-]+)\s+)(?:"([^"]*)"|'([^']*)'|([^\s;&,?=]+))"#)
});
/// The login of a URL, a value in its query, or what follows an authorization scheme.
static CREDENTIAL_PLACE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"://([^/:@\s]*)(?::([^\s]*))?@|[?&][\w-]+=([^&#\s]+)|\b(?:Bearer|Basic) +(\S+)")
});

pub fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// Returns the secrets in a JSON value.
pub fn find(value: &Value) -> Vec<(&str, Evidence)> {
    let mut found = Vec::new();
    visit("", value, Section::Other, &mut found);
    found
}

/// What the keys that lead to a value say about it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Other,
    Environment,
    Credentials,
}

fn visit<'a>(key: &str, value: &'a Value, outer: Section, found: &mut Vec<(&'a str, Evidence)>) {
    let section = outer.max(match key {
        _ if names_a_credential(key) => Section::Credentials,
        _ if key.eq_ignore_ascii_case("env") => Section::Environment,
        _ => Section::Other,
    });
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, field)| visit(key, field, section, found));
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                // In a list of arguments, the flag before a value is its key.
                let flag = index.checked_sub(1).and_then(|before| items[before].as_str());
                visit(flag.filter(|it| it.starts_with('-')).unwrap_or(key), item, section, found);
            }
        }
        Value::String(text) => found.extend(in_text(key, text, section)),
        _ => {}
    }
}

fn in_text<'a>(key: &str, text: &'a str, section: Section) -> Vec<(&'a str, Evidence)> {
    let is_marked = section != Section::Other;
    let is_model = MODEL_KEY.is_match(key) || MODEL_FAMILY.is_match(text);
    if is_model && !is_marked && MODEL_NAME.is_match(text) {
        return Vec::new();
    }
    let mut found = Vec::new();
    if is_marked || !is_prose(text) {
        let evidence =
            if section == Section::Credentials { Evidence::Name } else { Evidence::Length };
        let least = if is_marked { MIN_CREDENTIAL_LENGTH } else { MIN_LENGTH };
        found.extend(is_long(text, least).then_some((text, evidence)));
        // Logs are redacted line by line.
        let lines = text.lines().map(str::trim).filter(|line| is_long(line, MIN_LENGTH));
        found.extend(lines.map(|line| (line, evidence)));
    }
    found.extend(credentials_in(text).map(|it| (it, Evidence::Name)));
    found.extend(random_tokens(text).map(|it| (it, Evidence::Shape)));
    found
}

pub fn names_a_credential(name: &str) -> bool {
    SECRET_KEY.is_match(name)
}

pub fn is_long(text: &str, least: usize) -> bool {
    text.chars().count() >= least
}

/// Returns the parts of a text that a name or a place in it marks as credentials.
pub fn credentials_in(text: &str) -> impl Iterator<Item = &str> {
    let assigned = ASSIGNMENT.captures_iter(text).filter_map(|parts| {
        let (_, [name, value]) = parts.extract();
        (names_a_credential(name) && !(is_prose(text) && is_word(value))).then_some(value)
    });
    let placed = CREDENTIAL_PLACE
        .captures_iter(text)
        .flat_map(|parts| Vec::from_iter(parts.iter().skip(1).flatten().map(|it| it.as_str())));
    assigned.chain(placed).filter(|it| is_long(it, MIN_CREDENTIAL_LENGTH))
}

pub fn random_tokens(text: &str) -> impl Iterator<Item = &str> {
    let tokens = text.split(|it: char| !it.is_ascii_alphanumeric() && !"-_+".contains(it));
    tokens.filter(|token| token.len() >= MIN_LENGTH && looks_random(token))
}

/// Says whether a text is mostly words, or mostly in a script that is written without spaces.
fn is_prose(text: &str) -> bool {
    let words: Vec<&str> = text.split_whitespace().collect();
    let plain = words.iter().filter(|word| is_word(word)).count();
    let wide = text.chars().filter(|it| !it.is_ascii()).count();
    words.len() >= 3 && plain * 3 >= words.len() * 2 || wide * 2 > text.chars().count()
}

fn is_word(word: &str) -> bool {
    let word = word.trim_matches(|it: char| ".,;:!?()\"'".contains(it));
    let is_plain = word.chars().all(|it| it.is_alphabetic() || "'-".contains(it));
    is_plain && !word.starts_with("--") && !looks_random(word)
}

/// Says whether a token mixes letters and digits, or is long and in mixed case. Model names do not
/// count.
pub fn looks_random(token: &str) -> bool {
    let count = |test: fn(&char) -> bool| token.chars().filter(test).count();
    let (upper, lower) = (count(char::is_ascii_uppercase), count(char::is_ascii_lowercase));
    let has_digits = count(char::is_ascii_digit) > 0 && upper + lower > 0;
    (has_digits || token.len() >= 20 && upper > 1 && lower > 1) && !MODEL_FAMILY.is_match(token)
}
