//! Finds where two outlines of one session differ, without what follows from that.

use std::collections::BTreeSet;

use crate::diff::outline::{Entry, Subject};

/// A kind of difference. Sessions that differ in the same way are examined together.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind {
    pub subject: Subject,
    pub presence: Presence,
}

/// Which builds have the subject at that moment.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Presence {
    Both,
    OnlyOld,
    OnlyNew,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Difference {
    pub kind: Kind,
    /// The position in both outlines.
    pub index: usize,
}

/// Returns the first difference. If that leaves the session's course as it is, as a token estimate
/// does, the first difference in each other subject follows, so that it hides no other change.
pub fn differences(old: &[Entry], new: &[Entry], ignored: &BTreeSet<Kind>) -> Vec<Difference> {
    let (mut found, mut seen, mut call_differs) = (Vec::new(), BTreeSet::new(), false);
    for (index, (old, new)) in old.iter().zip(new).enumerate() {
        if old != new {
            let kind = Kind::of(old, new);
            if kind.subject == Subject::Circumstance {
                break;
            }
            let is_ignored = ignored.contains(&kind);
            if !is_ignored && seen.insert(kind) && !call_differs {
                found.push(Difference { kind, index });
                call_differs = true;
            }
            if kind.presence != Presence::Both || kind.subject.affects_later_events() && !is_ignored
            {
                break;
            }
        }
        call_differs &= !old.subject.ends_call();
    }
    found
}

/// Compares the builds' outlines, apart from the ways in which a build has differed from itself.
#[derive(Default)]
pub struct Comparison {
    unsteady: BTreeSet<Kind>,
}

impl Comparison {
    pub fn differ(&self, old: &[Entry], new: &[Entry]) -> bool {
        !differences(old, new, &self.unsteady).is_empty()
    }

    /// Takes two plays of one session on one build.
    pub fn ignore_differences_between(&mut self, one: &[Entry], other: &[Entry]) {
        while let Some(difference) = differences(one, other, &self.unsteady).first() {
            self.unsteady.insert(difference.kind);
        }
    }
}

impl Kind {
    fn of(old: &Entry, new: &Entry) -> Self {
        match (old.moment, old.subject).cmp(&(new.moment, new.subject)) {
            _ if [old.subject, new.subject].contains(&Subject::Circumstance) => {
                Self { subject: Subject::Circumstance, presence: Presence::Both }
            }
            std::cmp::Ordering::Equal => Self { subject: old.subject, presence: Presence::Both },
            std::cmp::Ordering::Less => Self { subject: old.subject, presence: Presence::OnlyOld },
            std::cmp::Ordering::Greater => {
                Self { subject: new.subject, presence: Presence::OnlyNew }
            }
        }
    }
}

impl Subject {
    /// Says whether the rest of the session depends on this.
    fn affects_later_events(self) -> bool {
        matches!(self, Self::Request | Self::Assembly | Self::Rewrite | Self::Decision)
    }

    fn ends_call(self) -> bool {
        use Subject::{Compaction, Declaration, Failure, Registration, Result};
        matches!(self, Result(_) | Failure(_) | Compaction | Registration | Declaration)
    }
}
