//! Finds the branch that a place in a file belongs to, and the branches near it.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use oxc::span::Span;

use super::pass::Branch;

/// A longer function, such as a factory, is not near the code of the functions within it.
const MAX_OUTER_FUNCTION_BYTES: u32 = 2_500;

/// Returns, for each of the ascending offsets, the smallest branch around it.
pub fn innermost<'a>(branches: &'a [Branch], offsets: &[u32]) -> Vec<Option<&'a Branch>> {
    let spans = branches.iter().flat_map(|it| it.spans.iter().map(move |span| (*span, it)));
    let mut spans: Vec<_> = spans.collect();
    spans.sort_by_key(|(span, branch)| (span.start, Reverse(span.end), branch.id));
    let (mut ahead, mut open) = (spans.into_iter().peekable(), Vec::new());
    let branch_at = |offset: &u32| {
        open.extend(std::iter::from_fn(|| ahead.next_if(|(span, _)| span.start <= *offset)));
        while open.pop_if(|(span, _)| span.end <= *offset).is_some() {}
        open.last().map(|(_, branch)| *branch)
    };
    offsets.iter().map(branch_at).collect()
}

/// Returns the branches of the functions around the ascending offsets.
pub fn nearby<'a>(branches: &'a [Branch], offsets: &[u32]) -> Vec<&'a Branch> {
    let has_offset = |function: &Span| {
        let next = offsets.get(offsets.partition_point(|it| *it < function.start));
        next.is_some_and(|it| *it < function.end)
    };
    let outer = branches.iter().map(|it| it.function).filter(has_offset);
    let outer = outer.filter(|function| function.size() <= MAX_OUTER_FUNCTION_BYTES);
    let own = innermost(branches, offsets).into_iter().flatten().map(|it| it.function);
    let functions = BTreeSet::from_iter(own.chain(outer));
    let is_nearby =
        |it: &&Branch| functions.iter().any(|function| function.contains_inclusive(it.spans[0]));
    branches.iter().filter(is_nearby).collect()
}
