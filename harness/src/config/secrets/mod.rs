//! The user's secrets, and how they are taken out of a text that is about to be written.

mod command;
mod settings;

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::ops::Range;

use serde_json::Value;

use self::settings::{MIN_LENGTH, looks_random};

/// The shortest part of a key that is redacted.
const MIN_PART: usize = 8;
/// A part of a key of this length is redacted even if it reads like ordinary words.
const LONG_PART: usize = 16;

#[derive(Clone, Default)]
pub struct Secrets {
    texts: BTreeMap<String, Evidence>,
    /// Every shortest part of a key, and whether a credential starts with it.
    parts: HashMap<[u8; MIN_PART], bool>,
}

/// Why a text counts as a secret, from the weakest reason to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    /// It is long, and not known to be anything else.
    Length,
    /// It looks like a key.
    Shape,
    /// Its name or its place marks it as a credential.
    Name,
}

impl Secrets {
    /// What is written in place of a secret.
    pub const REDACTED: &str = "[redacted]";

    /// Adds the secrets in a JSON value: an `openclaw.json`, or a table of `ctxcheck.toml`.
    pub fn collect(&mut self, value: &Value) {
        self.add(settings::find(value));
    }

    /// Adds the secrets in a program's name and arguments.
    pub fn collect_arguments(&mut self, words: &[String]) {
        self.add(command::find(words));
    }

    /// Adds the secrets in a command for a shell.
    pub fn collect_command(&mut self, command: &str) {
        self.collect_arguments(&command::words(command));
    }

    fn add(&mut self, found: Vec<(impl AsRef<str>, Evidence)>) {
        for (secret, evidence) in &found {
            // The JSON-escaped form is added too, since engines print their options as JSON.
            let quoted = Value::from(secret.as_ref()).to_string();
            for text in [secret.as_ref(), &quoted[1..quoted.len() - 1]] {
                let known = self.texts.entry(text.into()).or_insert(*evidence);
                *known = (*known).max(*evidence);
            }
        }
        self.index_parts();
    }

    /// Marks a text as public, such as one that the plugin's manifest lists.
    pub fn exempt(&mut self, public: &str) {
        if self.texts.remove(public).is_some() {
            self.index_parts();
        }
    }

    /// Returns the secrets without those that turned out to name a program, an address or a folder.
    pub fn except_names<'a>(&self, names: impl Iterator<Item = &'a str> + Clone) -> Self {
        self.filtered(|secret, evidence| {
            let mut rests = names.clone().filter_map(|name| name.strip_prefix(secret));
            let is_name = rests.any(|rest| rest.is_empty() || rest.starts_with([':', '/']));
            !is_name || evidence == Evidence::Name && looks_random(secret)
        })
    }

    /// Returns the secrets without those that are merely long.
    pub fn credentials(&self) -> Self {
        self.filtered(|_, evidence| evidence > Evidence::Length)
    }

    fn filtered(&self, keeps: impl Fn(&str, Evidence) -> bool) -> Self {
        let mut kept = Self { texts: self.texts.clone(), parts: HashMap::new() };
        kept.texts.retain(|secret, evidence| keeps(secret, *evidence));
        kept.index_parts();
        kept
    }

    fn index_parts(&mut self) {
        self.parts.clear();
        for (key, evidence) in self.texts.iter().filter(|(text, why)| is_key(text, **why)) {
            for (at, part) in key.as_bytes().array_windows().enumerate() {
                *self.parts.entry(*part).or_default() |= at == 0 && *evidence == Evidence::Name;
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    /// Replaces each secret, and each part of a key, since a message may have cut the key short.
    pub fn redact(&self, text: &str) -> String {
        let whole = self.texts.keys().flat_map(|secret| text.match_indices(secret.as_str()));
        let mut spans = Vec::from_iter(whole.map(|(at, secret)| at..at + secret.len()));
        spans.extend(self.parts_in(text));
        spans.sort_by_key(|span| span.start);
        let (mut redacted, mut end) = (String::new(), 0);
        for span in spans {
            if span.start >= end {
                redacted.extend([&text[end..span.start], Self::REDACTED]);
            }
            end = end.max(span.end);
        }
        redacted + &text[end..]
    }

    fn parts_in(&self, text: &str) -> Vec<Range<usize>> {
        if self.parts.is_empty() {
            return Vec::new();
        }
        let windows = text.as_bytes().array_windows().enumerate();
        let hits = Vec::from_iter(windows.filter_map(|(at, it)| Some((at, *self.parts.get(it)?))));
        let runs = hits.chunk_by(|one, next| one.0 + 1 == next.0).filter_map(|run| {
            let span = run[0].0..run[run.len() - 1].0 + MIN_PART;
            let starts_credential = run.iter().any(|(_, starts)| *starts);
            (starts_credential || is_distinctive(&text[span.clone()])).then_some(span)
        });
        runs.collect()
    }
}

/// Says whether a part of this secret is a secret too. URLs and paths must match in full, since
/// many of them are alike.
fn is_key(secret: &str, evidence: Evidence) -> bool {
    let is_path = secret.starts_with(['/', '~', '.']) && evidence != Evidence::Name;
    let is_token = secret.bytes().all(|it| it.is_ascii_graphic() && it != b'{');
    secret.len() >= MIN_LENGTH && is_token && !is_path && !secret.contains("://")
}

/// Says whether a text is unlikely to share this part with a key by chance, as a word or a date may.
fn is_distinctive(part: &str) -> bool {
    let count = |test: fn(&u8) -> bool| part.bytes().filter(test).count();
    let is_mixed = count(u8::is_ascii_digit) > 0 && count(u8::is_ascii_alphabetic) > 1;
    part.len() >= LONG_PART || is_mixed || count(u8::is_ascii_uppercase) > 1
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

    #[test]
    fn any_part_of_a_key_is_redacted_and_a_word_that_a_setting_holds_is_not() {
        let key = "sk-Zr4/hQ81mVx0Lp/2bTn7Wc5Ye9";
        for part in [&key[..10], &key[5..17], &key[key.len() - 9..]] {
            assert_eq!(redact(json!({"id": key}), &format!("<{part}…>")), "<[redacted]…>");
        }
        assert_eq!(redact(json!({"apiKey": "onlyplainletters"}), "onlyplain…"), "[redacted]…");
        let text = "the context-engine started on 2026-09-14T10:00:00Z";
        let settings = json!({"id": "my-context-engine", "touched": "2026-09-14T11:00:00Z"});
        assert_eq!(redact(settings, text), text);
    }

    #[test]
    fn a_command_loses_its_secrets_and_nothing_else() {
        let marked = regex::Regex::new("<.*?>").unwrap();
        for command in [
            "API_KEY=<hunter2> LICENCE=<plainlettersonly> python3 /srv/a1b2c3d4e5f6g7/engine.py",
            "env DB=postgres://me:<hunter2>@db/x ./engine --token <shortkey> --max-tokens 100000",
            "engine-version-2 --password='<two words>' --key-file keys/engine.txt <ab12cd34ef56>",
            "engine --password '<ab=cdef>' -H 'Authorization: Bearer <abcdefgh>'",
            r#"sh -c 'TOKEN=<hunter2> exec engine --settings {\"secret\":\"<abcdefgh>\"}'"#,
            "API_KEY=$OTHER_KEY node --experimental-strip-types src/engine-version-2.ts",
        ] {
            let (mut secrets, plain) = (Secrets::default(), command.replace(['<', '>'], ""));
            secrets.collect_command(&plain);
            assert_eq!(secrets.redact(&plain), marked.replace_all(command, Secrets::REDACTED));
        }
    }
}
