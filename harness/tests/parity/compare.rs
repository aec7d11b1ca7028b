//! How two outlines are compared.

use insta::Snapshot;
use similar::TextDiff;

use crate::outline::ABOUT;

/// How far a size may be off if it depends on the host's own prose.
const TOLERANCE: u64 = 250;

/// Lets a new recording keep the old one's sizes, where they are near enough.
#[derive(Clone)]
pub struct Near;

impl insta::Comparator for Near {
    fn matches(&self, reference: &Snapshot, test: &Snapshot) -> bool {
        difference(&text(reference), &text(test)).is_empty()
    }

    fn dyn_clone(&self) -> Box<dyn insta::Comparator> {
        Box::new(Self)
    }
}

pub fn text(snapshot: &Snapshot) -> String {
    snapshot.as_text().unwrap().to_string()
}

/// The lines that only the recording has, after `-`, and those that only the other has, after `+`.
pub fn difference(recorded: &str, played: &str) -> String {
    let [recorded, played] = [recorded, played].map(|outline| outline.lines().collect::<Vec<_>>());
    let [recorded_shapes, played_shapes] =
        [&recorded, &played].map(|lines| lines.iter().map(|line| shape(line)).collect::<Vec<_>>());
    let [old, new] = [&recorded_shapes, &played_shapes]
        .map(|shapes| shapes.iter().map(String::as_str).collect::<Vec<_>>());
    let mut lines = String::new();
    for change in TextDiff::from_slices(&old, &new).iter_all_changes() {
        let pair =
            (change.old_index().map(|at| recorded[at]), change.new_index().map(|at| played[at]));
        if !matches!(pair, (Some(old), Some(new)) if has_near_sizes(old, new)) {
            lines.extend(pair.0.map(|line| format!("-{line}\n")));
            lines.extend(pair.1.map(|line| format!("+{line}\n")));
        }
    }
    lines
}

/// The line without the sizes that need only be near.
fn shape(line: &str) -> String {
    let words = line.split(' ').map(|word| word.split_once(ABOUT).map_or(word, |(key, _)| key));
    words.collect::<Vec<_>>().join(" ")
}

fn has_near_sizes(one: &str, other: &str) -> bool {
    let size = |word: &str| word.split_once(ABOUT)?.1.parse::<u64>().ok();
    let [one, other] = [one, other].map(|line| line.split(' ').filter_map(size));
    one.zip(other).all(|(one, other)| one.abs_diff(other) <= TOLERANCE)
}

#[test]
fn only_a_size_marked_as_rough_may_be_off_and_only_a_little() {
    assert_eq!(difference("a budget=~4000", "a budget=~4010"), "");
    assert_eq!(
        difference("a budget=~4000", "a budget=~5000"),
        "-a budget=~4000\n+a budget=~5000\n"
    );
    assert_eq!(difference("a budget=4000", "a budget=4010"), "-a budget=4000\n+a budget=4010\n");
    assert_eq!(difference("a\nb", "b"), "-a\n");
}
