//! Replaces what differs between two runs of one engine, and nothing else.

use std::collections::HashSet;
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::backend::Clock;
use crate::check::build::code_files;
use crate::config::Config;
use crate::engine::IN_MEMORY;

/// A number counts as a time if it is this close to a clock. A scenario can wait for over a year.
const NEAR_SECONDS: u64 = 2 * 365 * 86_400;
const ID: &str = "<id>";
const TIME: &str = "<time>";

/// What differs between runs, and what is written in its place.
pub static VOLATILE: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let temporary = std::env::temp_dir();
    let temporary = regex::escape(temporary.to_string_lossy().trim_end_matches('/'));
    let patterns = [
        (&*format!(r"(?:/private)?(?:{temporary}|{IN_MEMORY})/[\w.-]+"), "<scratch>"),
        // The modelled provider's signatures are `signed TIME`, in base64.
        (r"c2lnbmVk[A-Za-z0-9+/]+=*", "<signature>"),
        (r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", ID),
        (
            r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?)?",
            TIME,
        ),
        (r"\b\d\d:\d\d:\d\d\b|\b[12]\d{9}(?:\d{3})?\b", TIME),
        (r"(?:127\.0\.0\.1|localhost):\d+", "<address>"),
        (r"(?:\b|(_))[0-9a-f]{8,}\b", "${1}<id>"),
    ];
    patterns
        .iter()
        .map(|(pattern, name)| (Regex::new(pattern).expect("the pattern is valid"), *name))
        .collect()
});

static ID_OR_NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r"{ID}|[0-9]{{8,}}")).expect("the pattern is valid"));

pub struct Volatile {
    /// What looks like a time, an id or an address, and is spelt out in the plugin or its options.
    constants: HashSet<String>,
}

impl Volatile {
    pub fn new(plugin: Option<&Path>, config: &Config) -> Self {
        let files = plugin.into_iter().flat_map(code_files);
        let code = files.filter_map(|file| std::fs::read_to_string(file.path()).ok());
        let installed = config.openclaw.iter().map(|it| it.plugins.to_string());
        let options = serde_json::Value::from(config.options.clone()).to_string();
        let mut constants = HashSet::new();
        for text in code.chain(installed).chain([options]) {
            let found = VOLATILE.iter().flat_map(|(pattern, _)| pattern.find_iter(&text));
            constants.extend(found.map(|it| it.as_str().to_owned()));
        }
        Self { constants }
    }

    pub fn replace(&self, text: String) -> String {
        self.replace_with(text, |_, name| name)
    }

    /// As [`Self::replace`], but a time keeps its format, with `#` for each digit.
    pub fn replace_keeping_formats(&self, text: String) -> String {
        self.replace_with(text, |word, name| match name == TIME {
            true => word.trim_start_matches(char::is_alphabetic).replace(char::is_numeric, "#"),
            false => name,
        })
    }

    /// `choose` gets each word that varies and its name, and returns what stands in its place.
    fn replace_with(&self, text: String, choose: impl Fn(&str, String) -> String) -> String {
        VOLATILE.iter().fold(text, |text, (pattern, name)| {
            let replacement = |found: &Captures<'_>| {
                let (word, mut expanded) = (&found[0], String::new());
                found.expand(name, &mut expanded);
                if self.varies(word) { choose(word, expanded) } else { word.into() }
            };
            pattern.replace_all(&text, replacement).into_owned()
        })
    }

    fn varies(&self, word: &str) -> bool {
        let digits = word.trim_start_matches('_');
        let is_number = digits.bytes().all(|byte| byte.is_ascii_digit());
        !self.constants.contains(word) && (!is_number || digits.parse().is_ok_and(is_time))
    }
}

/// Says whether two texts are equal. A random hexadecimal id can happen to have only digits, so an
/// id in one text equals a long number in the other.
pub fn are_alike(old: &str, new: &str) -> bool {
    let mut pairs = ID_OR_NUMBER.find_iter(old).zip(ID_OR_NUMBER.find_iter(new));
    ID_OR_NUMBER.split(old).eq(ID_OR_NUMBER.split(new))
        && pairs.all(|(old, new)| {
            old.as_str() == new.as_str() || [old.as_str(), new.as_str()].contains(&ID)
        })
}

/// Says whether a number can be a reading of a run's clock, in seconds or a fraction of them.
fn is_time(number: u64) -> bool {
    let clocks = [Clock::repeatable(), Clock::from_now()].map(|clock| clock.now() / 1_000);
    let seconds = [1, 1_000, 1_000_000, 1_000_000_000].map(|per_second| number / per_second);
    clocks.iter().any(|now| seconds.iter().any(|it| it.abs_diff(*now) < NEAR_SECONDS))
}

#[test]
fn an_id_that_has_only_digits_is_no_change() {
    assert!(are_alike("note <id>, limit 10000000", "note 40817263, limit 10000000"));
    assert!(!are_alike("note <id>, limit 10000000", "note <id>, limit 20000000"));
    assert!(!are_alike("note <id>", "note <id><id>"));
}
