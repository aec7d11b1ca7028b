//! The facts in the scripted conversation, such as "the build tag is amber-falcon-7r482913".
//!
//! A marker shows that a text is present. A fact is what a summary of that text still holds. Each
//! fact names the marker of the text that states it.

use std::sync::LazyLock;

use regex::Regex;

use super::Marker;

/// None of these looks like a credential, which an engine would be right to redact.
const SUBJECTS: [&str; 5] = ["build tag", "room name", "batch id", "plan name", "ticket"];
const COLOURS: [&str; 7] = ["amber", "coral", "ivory", "olive", "slate", "green", "black"];
const ANIMALS: [&str; 6] = ["falcon", "beaver", "walrus", "lizard", "salmon", "donkey"];

static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let (colours, animals) = (COLOURS.join("|"), ANIMALS.join("|"));
    Regex::new(&format!(r"(?i-u)((?:{colours})-(?:{animals})-([0-9]{{1,8}})r)([0-9]{{6}})"))
        .expect("the fact pattern is valid")
});

/// Returns the one word that must survive, such as `amber-falcon-7r482913`.
pub fn value(Marker { nonce, index }: Marker) -> String {
    format!("{}-{}-{index}r{nonce:06}", pick(&COLOURS, index), pick(&ANIMALS, index))
}

/// Returns what the fact gives the value of, such as "build tag".
pub fn subject(marker: Marker) -> &'static str {
    pick(&SUBJECTS, marker.index)
}

pub fn sentence(marker: Marker) -> String {
    format!("the {} is {}.", subject(marker), value(marker))
}

/// Returns the marker of each fact in a text, in order.
pub fn find_all(text: &str) -> impl Iterator<Item = Marker> {
    locate_all(text).map(|(marker, _)| marker)
}

/// Returns the marker of each fact in a text, with the byte at which its value ends.
pub fn locate_all(text: &str) -> impl Iterator<Item = (Marker, usize)> {
    PATTERN.captures_iter(text).filter_map(|found| {
        let marker = Marker { index: found[2].parse().ok()?, nonce: found[3].parse().ok()? };
        Some((marker, found.get(0)?.end()))
    })
}

/// Zeroes the nonce of every fact.
pub(super) fn normalise(text: &str) -> String {
    PATTERN.replace_all(text, "${1}000000").into_owned()
}

fn pick(words: &[&'static str], index: u32) -> &'static str {
    words[index as usize % words.len()]
}

#[test]
fn a_fact_names_its_marker_in_any_letter_case() {
    let marker = Marker { nonce: 42, index: 1_234 };
    let text = format!("Note: {}", sentence(marker).to_uppercase());
    assert_eq!(Vec::from_iter(find_all(&text)), [marker]);
    assert_eq!(normalise(&value(marker)), value(Marker { nonce: 0, ..marker }));
}
