//! Guesses what a misspelt name was meant to be.

use std::sync::LazyLock;

use regex::Regex;

/// Below this, two names have too little in common for a guess to help.
const LEAST_LIKENESS: f64 = 0.55;

/// Returns "; did you mean `name`?" for the nearest known name, or an empty string if none is near.
pub fn did_you_mean<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let wrong = normalise(wrong);
    let likeness = |name: &str| {
        let whole = strsim::normalized_damerau_levenshtein(&wrong, &normalise(name));
        let is_part = wrong.len() >= 4 && normalise(name).contains(&wrong);
        if is_part { whole.midpoint(1.0).max(LEAST_LIKENESS) } else { whole }
    };
    let scored = known.into_iter().map(|name| (likeness(name), name));
    let nearest =
        scored.filter(|(score, _)| *score >= LEAST_LIKENESS).max_by(|a, b| a.0.total_cmp(&b.0));
    nearest.map(|(_, name)| format!("; did you mean `{name}`?")).unwrap_or_default()
}

/// Returns a suggestion for serde's message about an unknown key or value, which lists the known
/// ones.
pub fn guess_from(message: &str) -> String {
    static UNKNOWN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"unknown \w+ `([^`]*)`, expected (?:one of )?(.*)")
            .expect("the pattern is valid")
    });
    let Some(found) = UNKNOWN.captures(message) else { return String::new() };
    did_you_mean(&found[1], found[2].split([',', '`', ' ']).filter(|name| *name != "or"))
}

/// Normalises a name: lower case, without hyphens and underscores.
fn normalise(name: &str) -> String {
    name.to_lowercase().replace(['-', '_'], "")
}

#[cfg(test)]
mod tests {
    use super::did_you_mean;
    use crate::config::Config;

    #[test]
    fn an_unknown_key_or_level_gets_a_guess() {
        for (text, meant) in [
            ("[intent]\nstoresTurns = true", "stores-turns"),
            ("[limits]\ndeadline = 3", "deadline-seconds"),
            ("[optoins]", "options"),
            ("[rules]\n'a/b' = 'warn'", "warning"),
        ] {
            let error = Config::parse(text).unwrap_err();
            assert!(error.ends_with(&format!("did you mean `{meant}`?")), "{error}");
        }
    }

    #[test]
    fn a_name_like_no_other_gets_none() {
        assert_eq!(did_you_mean("zebra", ["options", "rules"]), "");
    }
}
