//! Finds the secrets in a command line.
//!
//! A command is printed so that the user can run it again. Its program, its flags and its paths are
//! therefore no secrets, however long they are.

use std::sync::LazyLock;

use regex::Regex;

use super::Evidence;
use super::settings::{
    MIN_CREDENTIAL_LENGTH, MIN_LENGTH, credentials_in, is_long, names_a_credential, pattern,
    random_tokens,
};

/// `NAME=value` or `--name=value`.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)^([\w-]+)=(.*)$"));
/// Names such as `--key-file` and `--max-tokens`, whose values are no credentials.
static NOT_A_CREDENTIAL: LazyLock<Regex> =
    LazyLock::new(|| pattern("(?i)(file|path|dir|tokens|tokenizer)$"));
static SCRIPT_FLAG: LazyLock<Regex> = LazyLock::new(|| pattern("^-[a-z]*c$"));
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\$\{?[A-Z_]+\}?$"));
static PATH: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[/.~{]|^[\w./-]+\.[a-z]{1,4}$"));

/// Splits a command as a shell would.
pub fn words(command: &str) -> Vec<String> {
    shlex::split(command).unwrap_or_else(|| command.split_whitespace().map(Into::into).collect())
}

/// Returns the secrets in a command's words.
pub fn find(command: &[String]) -> Vec<(String, Evidence)> {
    let program = command.iter().position(|word| !ASSIGNMENT.is_match(word));
    let mut found = Vec::new();
    for (index, word) in command.iter().enumerate() {
        let flag = index.checked_sub(1).map(|before| command[before].as_str());
        let flag = flag.filter(|it| it.starts_with('-') && !it.contains('='));
        // The value of `sh -c` is a command of its own, and so is a whole command given as one word.
        let inner = words(word);
        if inner.len() > 1 {
            found.extend(find(&inner));
            if flag.is_some_and(|it| SCRIPT_FLAG.is_match(it)) {
                continue;
            }
        }
        let (name, value) = match ASSIGNMENT.captures(word).map(|parts| parts.extract().1) {
            Some([name, value]) => (name, value),
            None if program == Some(index) || word.starts_with('-') => continue,
            None => (flag.unwrap_or_default(), word.as_str()),
        };
        found.extend(in_value(name, value).into_iter().map(|(it, why)| (it.into(), why)));
        // A value such as that of `--password 'a=b'` only looks like an assignment.
        if let Some(flag) = flag.filter(|_| value != word && !word.starts_with('-')) {
            found.extend(is_credential(flag, word).then(|| (word.clone(), Evidence::Name)));
        }
    }
    found
}

fn is_credential(name: &str, value: &str) -> bool {
    names_a_credential(name)
        && !NOT_A_CREDENTIAL.is_match(name)
        && is_long(value, MIN_CREDENTIAL_LENGTH)
}

fn in_value<'a>(name: &str, value: &'a str) -> Vec<(&'a str, Evidence)> {
    let mut found = Vec::from_iter(credentials_in(value).map(|it| (it, Evidence::Name)));
    if is_credential(name, value) {
        found.push((value, Evidence::Name));
    } else if !PATH.is_match(value) && !value.contains(char::is_whitespace) {
        let is_variable = !name.is_empty() && !name.starts_with('-');
        let is_opaque = is_variable && is_long(value, MIN_LENGTH) && !value.contains('/');
        found.extend(is_opaque.then_some((value, Evidence::Shape)));
        found.extend(random_tokens(value).map(|it| (it, Evidence::Shape)));
    }
    // The name of a shell variable is no secret.
    found.retain(|(text, _)| !VARIABLE.is_match(text));
    found
}
