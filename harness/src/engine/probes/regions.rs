//! Finds the branch that a place in a file belongs to, and the branches near it.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use oxc::span::Span;

use super::pass::Branch;

/// A longer function, such as a factory, is not near the code of the functions within it.
const MAX_OUTER_FUNCTION_BYTES: u32 = 2_500;

/// The branches at and around some places in a file.
pub struct Region<'a> {
    /// For each place, the smallest branch around it.
    pub innermost: Vec<Option<&'a Branch>>,
    /// The branches of the functions around the places.
    pub nearby: Vec<&'a Branch>,
}

impl<'a> Region<'a> {
    /// The offsets ascend.
    pub fn around(branches: &'a [Branch], offsets: &[u32]) -> Self {
        let innermost = innermost(branches, offsets);
        let own = innermost.iter().flatten().map(|it| it.function);
        let functions = BTreeSet::from_iter(own.chain(outer_functions(branches, offsets)));
        let is_nearby = |it: &&Branch| {
            functions.iter().any(|function| function.contains_inclusive(it.spans[0]))
        };
        Self { nearby: branches.iter().filter(is_nearby).collect(), innermost }
    }
}

fn innermost<'a>(branches: &'a [Branch], offsets: &[u32]) -> Vec<Option<&'a Branch>> {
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

/// Returns the short functions that have one of the offsets inside them, at any depth.
fn outer_functions(branches: &[Branch], offsets: &[u32]) -> impl Iterator<Item = Span> {
    let has_offset = |function: &Span| {
        let next = offsets.get(offsets.partition_point(|it| *it < function.start));
        next.is_some_and(|it| *it < function.end)
    };
    let outer = branches.iter().map(|it| it.function).filter(has_offset);
    outer.filter(|function| function.size() <= MAX_OUTER_FUNCTION_BYTES)
}
