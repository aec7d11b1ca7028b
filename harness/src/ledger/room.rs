//! The one definition of "there was room".
//!
//! There is room for a text if it takes at most half of the free tokens by the host's estimate, and
//! fits them by the most cautious count. No reasonable margin or token counter then forces an engine
//! to leave it out.

use std::slice;

use crate::contract::{Message, tokens};

/// A number of tokens, by each of the two counts.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size {
    estimated: u64,
    cautious: u64,
}

impl Size {
    pub fn of<'m>(messages: impl IntoIterator<Item = &'m Message>) -> Self {
        let size = |it| Self { estimated: tokens::of_messages(it), cautious: tokens::high(it) };
        messages.into_iter().map(slice::from_ref).map(size).fold(Self::default(), Self::plus)
    }

    pub fn of_text(text: &str) -> Self {
        let estimated = tokens::of_text(text);
        Self { estimated, cautious: estimated * 4 / 3 }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            estimated: self.estimated + other.estimated,
            cautious: self.cautious + other.cautious,
        }
    }

    /// Says whether there is room for this in a budget of which `taken` is in use.
    pub fn fits_beside(self, taken: Self, budget: Option<u64>) -> bool {
        budget.is_some_and(|budget| {
            taken.estimated + 2 * self.estimated <= budget
                && taken.cautious + self.cautious <= budget
        })
    }

    pub fn fits(self, budget: Option<u64>) -> bool {
        self.fits_beside(Self::default(), budget)
    }
}
