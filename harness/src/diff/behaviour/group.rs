//! Groups the sessions by how they differ, and examines a few of each group.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::align::{Kind, differences};
use super::cause::Cause;
use super::examine::Change;
use super::{Examiner, Pair};
use crate::diff::build::Builds;
use crate::diff::session::Session;
use crate::engine::DriverError;

/// How many sessions of a group are played again before its difference counts as unsteady.
const MAX_TRIES: usize = 6;
/// How many sessions of a group are traced to a cause, if several edits could each be one.
const MAX_CAUSES: usize = 3;

/// A difference that did not repeat, and so is left out.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Unsteady {
    pub title: String,
    /// The sessions that showed it, each as `SCENARIO on HOST`.
    pub sessions: Vec<String>,
}

/// How the builds differ in some sessions.
pub struct Behaviour {
    pub changes: Vec<Change>,
    pub unsteady: Vec<Unsteady>,
}

/// The sessions that differ in one way, with the earliest difference first.
struct Group<'a> {
    kind: Kind,
    pairs: Vec<&'a Pair>,
}

impl Behaviour {
    /// Examines `pairs`. The rest of `all` only helps to tell which edit causes a change.
    pub fn of(builds: &Builds, pairs: &[Pair], all: &[Pair]) -> Result<Self, DriverError> {
        let (mut changes, mut unsteady) = (Vec::new(), Vec::new());
        let (mut settled, mut ignored) = (BTreeSet::new(), BTreeSet::new());
        let mut changed: Vec<&Session> = Vec::new();
        // Once an unsteady difference is ignored, the differences behind it come into view.
        loop {
            let mut groups = groups(pairs, &ignored);
            groups.retain(|group| settled.insert(group.kind));
            if groups.is_empty() || builds.is_interrupted() {
                changes.sort_by_key(|it: &Change| std::cmp::Reverse(it.sessions.len()));
                return Ok(Self { changes, unsteady });
            }
            let examiner = Examiner { builds, pairs: all, ignored: &ignored };
            let alone =
                builds.in_parallel(&groups, async |it| it.examine_alone(&examiner).await)?;
            let mut doubtful = Vec::new();
            for (group, found) in groups.into_iter().zip(alone.into_iter().flatten()) {
                match found.is_empty() {
                    true => doubtful.push(group),
                    false => changed.extend(group.pairs.iter().map(|pair| &pair.session)),
                }
                changes.extend(found);
            }

            // What shows only after a session that has changed follows from that change.
            for group in &mut doubtful {
                group.pairs.retain(|pair| !changed.iter().any(|it| it.precedes(&pair.session)));
            }
            doubtful.retain(|group| !group.pairs.is_empty());
            let in_place =
                builds.in_parallel(&doubtful, async |it| it.examine_in_place(&examiner).await)?;
            for (group, found) in doubtful.iter().zip(in_place.into_iter().flatten()) {
                if found.is_none() {
                    ignored.insert(group.kind);
                    // One race may bring several differences, of which the first says most.
                    let sessions = group.names();
                    if unsteady.iter().all(|known: &Unsteady| known.sessions != sessions) {
                        unsteady.push(Unsteady { title: group.kind.title(), sessions });
                    }
                }
                changes.extend(found);
            }
        }
    }

    /// Adds what other sessions show. The same difference from the same lines is one change.
    pub fn merge(&mut self, other: Self) {
        for change in other.changes {
            let mut known = self.changes.iter_mut();
            match known.find(|it| (&it.title, &it.lines) == (&change.title, &change.lines)) {
                Some(known) => known.sessions.extend(change.sessions),
                None => self.changes.push(change),
            }
        }
        self.unsteady.extend(other.unsteady);
    }
}

fn groups<'a>(pairs: &'a [Pair], ignored: &BTreeSet<Kind>) -> Vec<Group<'a>> {
    let mut by_kind = BTreeMap::<Kind, Vec<_>>::new();
    for pair in pairs {
        for difference in differences(&pair.old, &pair.new, ignored) {
            by_kind.entry(difference.kind).or_default().push((difference.index, pair));
        }
    }
    let group = |(kind, mut members): (Kind, Vec<(usize, &'a Pair)>)| {
        members.sort_by_key(|(index, pair)| (pair.session.host, *index));
        Group { kind, pairs: members.into_iter().map(|(_, pair)| pair).collect() }
    };
    by_kind.into_iter().map(group).collect()
}

impl Group<'_> {
    /// Plays some of the sessions in fresh processes, and returns a change for each cause.
    async fn examine_alone(&self, examiner: &Examiner<'_>) -> Result<Vec<Change>, DriverError> {
        let wanted = examiner.builds.code.hunks().len().clamp(1, MAX_CAUSES);
        let stride = self.pairs.len().div_ceil(MAX_TRIES);
        let mut order = Vec::from_iter(self.pairs.iter().enumerate());
        order.sort_by_key(|(position, _)| position % stride);
        let mut waiting = Vec::from_iter(order.into_iter().map(|(_, pair)| *pair));

        let (mut found, mut traced) = (Vec::<(Cause, Change)>::new(), 0);
        for _ in 0..MAX_TRIES {
            if waiting.is_empty() || traced == wanted {
                break;
            }
            let session = waiting.remove(0).session.alone();
            let Some(shown) = examiner.repeat(session, self.kind).await? else { continue };
            let cause = examiner.cause(&shown, &self.pairs).await?;
            let is_new = found.iter().all(|(known, _)| !known.overlaps(&cause));
            if is_new && !examiner.is_steady(&shown).await? {
                continue;
            }
            traced = if shown.hangs() { wanted } else { traced + 1 };
            waiting.sort_by_key(|pair| cause.ran_in(pair));
            if is_new {
                let change = examiner.change(shown, &cause).await?;
                found.push((cause, change));
            }
        }
        // A session that none of the later causes accounts for is put down to the first.
        for pair in &self.pairs {
            let name = pair.session.to_string();
            let own = found.iter().position(|(_, change)| change.sessions.contains(&name));
            if own.is_none() && !found.is_empty() {
                let ran = found.iter().position(|(cause, _)| cause.ran_in(pair));
                found[ran.unwrap_or(0)].1.sessions.push(name);
            }
        }
        Ok(found.into_iter().map(|(_, change)| change).collect())
    }

    /// Plays one session after those that shared its process.
    async fn examine_in_place(
        &self,
        examiner: &Examiner<'_>,
    ) -> Result<Option<Change>, DriverError> {
        let sessions = self.pairs.iter().map(|pair| &pair.session);
        let sessions = sessions.filter(|it| !it.forerunners().is_empty());
        let Some(session) = sessions.min_by_key(|it| it.forerunners().len()) else {
            return Ok(None);
        };
        let Some(shown) = examiner.repeat(session.clone(), self.kind).await? else {
            return Ok(None);
        };
        if !examiner.is_steady(&shown).await? {
            return Ok(None);
        }
        let cause = examiner.cause(&shown, &self.pairs).await?;
        Ok(Some(Change { sessions: self.names(), ..examiner.change(shown, &cause).await? }))
    }

    fn names(&self) -> Vec<String> {
        self.pairs.iter().map(|pair| pair.session.to_string()).collect()
    }
}
