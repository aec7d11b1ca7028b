//! Changes of behaviour: where two builds part in a session, and why.

mod align;
mod cause;
mod describe;
mod examine;
mod group;
mod save;

use std::collections::BTreeSet;

pub use self::align::Comparison;
use self::align::{Difference, Kind};
pub use self::describe::{Row, RowKind};
pub use self::examine::Change;
pub use self::group::{Behaviour, Unsteady};
use super::build::{Builds, Play};
use super::code::Hits;
use super::outline::Entry;
use super::session::Session;
use crate::trace::Answer;

/// One session, as both builds played it.
pub struct Pair {
    pub session: Session,
    pub old: Vec<Entry>,
    pub new: Vec<Entry>,
    /// The changed code that the new build ran in it.
    pub hits: Hits,
}

struct Examiner<'a> {
    builds: &'a Builds,
    pairs: &'a [Pair],
    ignored: &'a BTreeSet<Kind>,
}

/// A difference that two fresh plays of each build have shown.
struct ConfirmedDifference {
    session: Session,
    difference: Difference,
    old: Play,
    new: Play,
}

impl ConfirmedDifference {
    /// Says whether each play waits for a whole deadline.
    fn hangs(&self) -> bool {
        let mut calls = self.old.trace.calls().chain(self.new.trace.calls());
        calls.any(|(_, call)| matches!(call.answer, Answer::Stalled(_)))
    }
}
