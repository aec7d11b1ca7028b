//! Finds the secrets in the user's configuration, and takes them out of any text.
//!
//! No list of key names can be complete, so a long string counts as a secret unless it is known to
//! be something else.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

const REDACTED: &str = "[redacted]";
/// Any string of at least this length is a secret, unless it is exempt.
const MIN_LENGTH: usize = 12;
/// The minimum length of a secret whose key or position marks it as a credential.
const MIN_CREDENTIAL_LENGTH: usize = 6;
/// The shortest prefix of a secret that is redacted. A shorter one shows only the kind of key, such
/// as `sk-proj-`.
const TELLING_START: usize = 16;

static SECRET_KEY: LazyLock<Regex> = LazyLock::new(|| {
    pattern("(?i)key|token|secret|pass(w|phrase|$)|pwd|credential|auth|header|cookie|^env$")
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

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

#[derive(Clone, Default)]
pub struct Secrets {
    /// The secrets, longest first, so that a whole secret is redacted before any part of it.
    texts: Vec<String>,
}

impl Secrets {
    /// Adds the secrets in a JSON value: an `openclaw.json`, or a table of `ctxcheck.toml`.
    pub fn collect(&mut self, value: &Value) {
        let mut found = BTreeSet::from_iter(self.texts.drain(..));
        visit("", value, false, &mut |secret| {
            // The JSON-escaped form is added too, since engines print their options as JSON.
            let quoted = Value::from(secret).to_string();
            found.extend([secret.to_owned(), quoted[1..quoted.len() - 1].to_owned()]);
        });
        self.texts = found.into_iter().collect();
        self.texts.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    }

    /// Marks a text as public, such as one that the plugin's manifest lists.
    pub fn exempt(&mut self, public: &str) {
        self.texts.retain(|secret| secret != public);
    }

    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    pub fn redact(&self, text: &str) -> String {
        let whole = self.texts.iter().fold(text.to_owned(), |text, it| text.replace(it, REDACTED));
        // A message may hold a truncated key, so prefixes are redacted too. URLs and paths must
        // match in full, since many of them start alike.
        let keys = self.texts.iter().filter(|secret| !secret.contains(['/', ' ']));
        keys.fold(whole, |text, key| redact_starts(text, key))
    }
}

fn redact_starts(mut text: String, secret: &str) -> String {
    let Some(start) = secret.get(..TELLING_START) else { return text };
    let mut from = 0;
    while let Some(at) = text[from..].find(start).map(|found| from + found) {
        let pairs = text[at..].chars().zip(secret.chars());
        let length: usize = pairs.take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum();
        text.replace_range(at..at + length, REDACTED);
        from = at + REDACTED.len();
    }
    text
}

fn visit(key: &str, value: &Value, is_marked: bool, found: &mut dyn FnMut(&str)) {
    let is_marked = is_marked || SECRET_KEY.is_match(key);
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, field)| visit(key, field, is_marked, found));
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                // In a list of arguments, the flag before a value is its key.
                let flag = index.checked_sub(1).and_then(|before| items[before].as_str());
                visit(flag.filter(|it| it.starts_with('-')).unwrap_or(key), item, is_marked, found);
            }
        }
        Value::String(text) => visit_text(key, text, is_marked, found),
        _ => {}
    }
}

fn visit_text(key: &str, text: &str, is_marked: bool, found: &mut dyn FnMut(&str)) {
    let is_model = MODEL_KEY.is_match(key) || MODEL_FAMILY.is_match(text);
    if is_model && !is_marked && MODEL_NAME.is_match(text) {
        return;
    }
    let mut add = |secret: &str, least: usize| {
        if secret.chars().count() >= least {
            found(secret);
        }
    };
    if is_marked || !is_prose(text) {
        add(text, if is_marked { MIN_CREDENTIAL_LENGTH } else { MIN_LENGTH });
        // Logs are redacted line by line.
        text.lines().for_each(|line| add(line.trim(), MIN_LENGTH));
    }
    for parts in ASSIGNMENT.captures_iter(text) {
        let (_, [name, value]) = parts.extract();
        if SECRET_KEY.is_match(name) && !(is_prose(text) && is_word(value)) {
            add(value, MIN_CREDENTIAL_LENGTH);
        }
    }
    for parts in CREDENTIAL_PLACE.captures_iter(text) {
        parts.iter().skip(1).flatten().for_each(|it| add(it.as_str(), MIN_CREDENTIAL_LENGTH));
    }
    let tokens = text.split(|it: char| !it.is_ascii_alphanumeric() && !"-_+".contains(it));
    tokens.filter(|token| looks_random(token)).for_each(|token| add(token, MIN_LENGTH));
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
fn looks_random(token: &str) -> bool {
    let count = |test: fn(&char) -> bool| token.chars().filter(test).count();
    let (upper, lower) = (count(char::is_ascii_uppercase), count(char::is_ascii_lowercase));
    let has_digits = count(char::is_ascii_digit) > 0 && upper + lower > 0;
    (has_digits || token.len() >= 20 && upper > 1 && lower > 1) && !MODEL_FAMILY.is_match(token)
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} secrets", self.texts.len())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::Secrets;

    fn redact(settings: Value, text: &str) -> String {
        let mut secrets = Secrets::default();
        secrets.collect(&settings);
        secrets.redact(text)
    }

    #[test]
    fn a_secret_is_found_under_any_key_and_inside_any_string() {
        for (settings, secret) in [
            (json!({"licence": "plainlettersonly"}), "plainlettersonly"),
            (json!({"password": "hunter2"}), "hunter2"),
            (json!({"dsn": "host=db user=me password=hunter2"}), "hunter2"),
            (json!({"dsn": "Server=db;Pwd='two words';"}), "two words"),
            (json!({"url": "postgres://me:p@ssword@{db.host}/x"}), "p@ssword"),
            (json!({"url": "https://example.test/?sig=abcdefgh"}), "abcdefgh"),
            (json!({"hook": "https://example.test/T0A1B2C3D4E5F6/x"}), "T0A1B2C3D4E5F6"),
            (json!({"args": ["--api-key", "shortkey"]}), "shortkey"),
            (json!({"command": "tool --token shortkey --quiet"}), "shortkey"),
            (json!({"prompt": "Sign in to the service with ab12cd34ef56 first."}), "ab12cd34ef56"),
            (json!({"pem": "-----BEGIN-----\nMIIEvQIBADANBg/qhkiG\n"}), "MIIEvQIBADANBg/qhkiG"),
            (json!({"id": "sk-aaaaaaaaaaaaaaaaaaaaaaaaaaaa"}), "sk-aaaaaaaaaaaaaaaaa"),
        ] {
            assert_eq!(redact(settings, &format!("<{secret}>")), "<[redacted]>", "{secret}");
        }
    }

    #[test]
    fn prose_and_model_names_are_no_secrets() {
        for (key, text) in [
            ("instructions", "Keep the key decisions: names, dates and numbers."),
            ("instructions", "请保留所有重要的决定和日期"),
            ("summaryModel", "some-vendor/large-2"),
            ("summariser", "anthropic/claude-sonnet-4-5"),
            ("level", "verbose"),
        ] {
            assert_eq!(redact(json!({key: text}), text), text);
        }
    }
}
