//! Finds the branch that a place in a file belongs to.

use std::cmp::Reverse;

use super::pass::Branch;

/// Returns, for each of the ascending offsets, the counter of the smallest branch around it.
pub fn innermost(branches: &[Branch], offsets: &[u32]) -> Vec<Option<u32>> {
    let spans = branches.iter().flat_map(|it| it.spans.iter().map(|span| (*span, it.id)));
    let mut spans: Vec<_> = spans.collect();
    spans.sort_by_key(|(span, id)| (span.start, Reverse(span.end), *id));
    let (mut ahead, mut open) = (spans.into_iter().peekable(), Vec::new());
    let counter = |offset: &u32| {
        open.extend(std::iter::from_fn(|| ahead.next_if(|(span, _)| span.start <= *offset)));
        while open.pop_if(|(span, _)| span.end <= *offset).is_some() {}
        open.last().map(|(_, id)| *id)
    };
    offsets.iter().map(counter).collect()
}
