//! Finds the edit that causes a difference, by undoing the edits that ran, one at a time.

use std::collections::{BTreeMap, BTreeSet};

use super::align::Presence;
use super::{ConfirmedDifference, Examiner, Pair};
use crate::diff::code::{ChangedTokenId, EditedCopy};
use crate::engine::DriverError;

/// How many edits are undone for one difference.
const MAX_SUSPECTS: usize = 8;
/// How many edits are named if none alone accounts for the difference.
const MAX_GUESSES: usize = 3;

pub struct Cause {
    /// The first changed place that ran, for each edit.
    pub spots: Vec<ChangedTokenId>,
    pub is_traced: bool,
    hunks: BTreeSet<usize>,
    counters: BTreeSet<u32>,
}

impl Cause {
    pub fn ran_in(&self, pair: &Pair) -> bool {
        !self.counters.is_disjoint(&pair.hits)
    }

    /// Says whether the two may be one cause. A guess may be any other.
    pub fn overlaps(&self, other: &Self) -> bool {
        !(self.is_traced && other.is_traced && self.hunks.is_disjoint(&other.hunks))
    }
}

impl Examiner<'_> {
    /// `differing` lists the sessions that differ in the same way.
    pub async fn cause(
        &self,
        shown: &ConfirmedDifference,
        differing: &[&Pair],
    ) -> Result<Cause, DriverError> {
        let (code, watch) = (&self.builds.code, &self.builds.new.watch);
        let mut suspects = BTreeMap::<usize, Vec<ChangedTokenId>>::new();
        for spot in watch.ran(code, &shown.new.hits) {
            suspects.entry(code.hunk_of(spot)).or_default().push(spot);
        }
        let counters = |spots: &[ChangedTokenId]| -> BTreeSet<u32> {
            spots.iter().filter_map(|spot| watch.counter(*spot)).collect()
        };
        // An edit is the more suspect, the fewer sessions ran it without differing.
        let innocent_plays = |counter: u32| {
            let has_run = |pair: &&Pair| pair.hits.contains(&counter);
            self.pairs.iter().filter(has_run).count()
                - differing.iter().copied().filter(has_run).count()
        };
        let mut suspects = Vec::from_iter(suspects);
        suspects
            .sort_by_cached_key(|(_, spots)| counters(spots).into_iter().map(innocent_plays).min());

        let mut culprits = Vec::new();
        for suspect in suspects.iter().take(MAX_SUSPECTS) {
            if self.is_undone_without(suspect.0, shown).await? {
                culprits.push(suspect);
            }
        }
        let is_traced = !culprits.is_empty();
        if !is_traced {
            culprits.extend(suspects.iter().take(MAX_GUESSES));
        }
        Ok(Cause {
            spots: culprits.iter().map(|(_, spots)| spots[0]).collect(),
            is_traced,
            hunks: culprits.iter().map(|(hunk, _)| *hunk).collect(),
            counters: culprits.iter().flat_map(|(_, spots)| counters(spots)).collect(),
        })
    }

    /// Says whether a shrunk scenario still differs for the same reason.
    pub async fn has_cause(
        &self,
        shown: &ConfirmedDifference,
        cause: &Cause,
    ) -> Result<bool, DriverError> {
        match cause.hunks.first() {
            Some(hunk) if cause.is_traced && self.builds.code.hunks().len() > 1 => {
                self.is_undone_without(*hunk, shown).await
            }
            _ => Ok(true),
        }
    }

    /// Says whether the new build acts as the old one does at the difference, once an edit is undone.
    async fn is_undone_without(
        &self,
        hunk: usize,
        shown: &ConfirmedDifference,
    ) -> Result<bool, DriverError> {
        let (new, index) = (&self.builds.new, shown.difference.index);
        let (file, text) = self.builds.code.without(hunk);
        let Ok(copy) = EditedCopy::new(&new.plan.setup.target, file, &text) else {
            return Ok(false);
        };
        let play = match new.with_target(copy.target.clone()).play(&shown.session).await {
            // The rest of the change may depend on the edit, so that the copy cannot even run.
            Err(DriverError::Setup(_)) => return Ok(false),
            play => play?,
        };
        let (old, undone) = (&shown.old.outline[index], play.outline.get(index));
        Ok(undone.is_some_and(|undone| match shown.difference.kind.presence {
            Presence::Both => undone == old,
            _ => (undone.moment, undone.subject) == (old.moment, old.subject),
        }))
    }
}
