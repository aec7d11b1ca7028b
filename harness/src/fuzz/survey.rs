//! Playing a whole corpus once: what it covers, and which of its cases add nothing.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use super::corpus::Entry;
use super::features::{self, Feature, Seen};
use super::legal::Bulk;
use super::{Player, Reach};
use crate::check::{self, Plan};
use crate::engine::DriverError;
use crate::trace::End;

#[derive(Default)]
pub struct Survey {
    pub reach: Reach,
    shown: Vec<Shown>,
}

/// What one case showed.
struct Shown {
    entry: Entry,
    features: Vec<Feature>,
    /// Rules' ids and causes.
    breaches: Vec<(&'static str, String)>,
    is_complete: bool,
}

impl Survey {
    /// Plays each case with the plan's probes. After an interrupt, the survey is of some of them.
    pub fn of(
        plan: &Plan,
        entries: Vec<Entry>,
        on_played: &(dyn Fn() + Sync),
    ) -> Result<Self, DriverError> {
        let (queue, survey) = (Mutex::new(entries.into_iter()), Mutex::new(Self::default()));
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        let play_all = async || {
            let mut player = Player::new(plan);
            while let Some(entry) = next() {
                let play = player.play(&entry.case).await?;
                let (played, coverage) = (play.played, play.coverage.unwrap_or_default());
                let breaches = played
                    .sightings
                    .into_iter()
                    .map(|it| (it.violation.rule.id, it.violation.cause));
                let mut survey = survey.lock().unwrap_or_else(PoisonError::into_inner);
                survey.reach.add(&coverage);
                survey.shown.push(Shown {
                    entry,
                    features: features::of(&coverage),
                    breaches: breaches.collect(),
                    is_complete: played.trace.end == End::Complete
                        && played.trace.loaded.refusal.is_none(),
                });
                on_played();
            }
            player.close().await;
            Ok(())
        };
        let job = async |(): &()| {
            tokio::select! { ended = play_all() => ended, () = plan.interrupt.raised() => Ok(()) }
        };
        check::in_parallel(&vec![(); plan.jobs], plan.jobs, job)?;
        Ok(survey.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    /// The cases that cover nothing and break no rule that cheaper ones do not.
    pub fn redundant(&self) -> Vec<&Entry> {
        let mut shown: Vec<_> = self.shown.iter().filter(|shown| shown.is_complete).collect();
        shown.sort_by_cached_key(|it| {
            (
                Bulk::of(&it.entry.case.scenario).cost(),
                it.entry.case.to_bytes().len(),
                &it.entry.path,
            )
        });
        // Each kind of case and each host keeps its own start, since a campaign may choose one alone.
        let (mut seen, mut breaches, mut starts) = (Seen::default(), HashSet::new(), Vec::new());
        shown.retain(|it| {
            let (known, start) = (breaches.len(), (it.entry.case.kind(), it.entry.case.host));
            breaches.extend(&it.breaches);
            let is_first = !starts.contains(&start);
            starts.extend(is_first.then_some(start));
            !seen.add(&it.features) && breaches.len() == known && !is_first
        });
        shown.into_iter().map(|shown| &shown.entry).collect()
    }
}
