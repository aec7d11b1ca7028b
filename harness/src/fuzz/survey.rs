//! Plays a whole corpus once, to find what it covers and which of its cases add nothing.

use std::collections::{BTreeMap, HashSet};

use parking_lot::Mutex;

use super::corpus::Entry;
use super::features::{self, Feature, SeenFeatures};
use super::legal::WorkEstimate;
use super::{Player, Reach};
use crate::check::{self, Outcome, Plan, Played};
use crate::contract::Method;
use crate::engine::{Coverage, DriverError};
use crate::rules::Effect;
use crate::rules::Health;

#[derive(Default)]
pub struct Survey {
    pub reach: Reach,
    shown: Vec<CaseCoverage>,
    health: Health,
    /// For each method, whether any valid call of it returned.
    answers: BTreeMap<Method, bool>,
    /// Why a case was not played to its end, if one was not.
    unfinished: Option<String>,
}

/// What one case showed.
struct CaseCoverage {
    entry: Entry,
    features: Vec<Feature>,
    /// The rule id and the cause of each violation.
    breaches: Vec<(&'static str, String)>,
    /// Whether the engine served the whole case. If not, the case may cover more than it showed.
    is_complete: bool,
}

impl Survey {
    /// Plays each case with the plan's coverage probes. After an interrupt, the survey covers only
    /// the cases played so far.
    pub fn of(
        plan: &Plan,
        entries: Vec<Entry>,
        on_played: &(dyn Fn() + Sync),
    ) -> Result<Self, DriverError> {
        let (queue, survey) = (Mutex::new(entries.into_iter()), Mutex::new(Self::default()));
        let next = || queue.lock().next();
        let play_all = async || {
            let mut player = Player::new(plan);
            while let Some(entry) = next() {
                let play = player.play(&entry.case).await?;
                let (played, coverage) = (play.played, play.coverage.unwrap_or_default());
                let mut survey = survey.lock();
                survey.add(entry, &played, &coverage);
                on_played();
            }
            player.close().await;
            Ok(())
        };
        let job = async |(): &()| {
            tokio::select! { ended = play_all() => ended, () = plan.interrupt.raised() => Ok(()) }
        };
        check::in_parallel(&vec![(); plan.jobs], plan.jobs, job)?;
        Ok(survey.into_inner())
    }

    fn add(&mut self, entry: Entry, played: &Played, coverage: &Coverage) {
        self.reach.add(coverage);
        self.health.add(&played.contacts);
        let mut is_complete = played.result.has_run() && played.trace.used_engine();
        for (_, call) in played.trace.calls().filter(|(_, call)| !call.raw) {
            let has_returned = call.returned().is_some();
            *self.answers.entry(call.method).or_default() |= has_returned;
            is_complete &= has_returned;
        }
        let violations = || played.sightings.iter().map(|sighting| &sighting.violation);
        is_complete &= violations().all(|it| it.rule.effect != Effect::ContextDiscarded);
        if let Some(fatal) = violations().find(|it| it.rule.is_fatal()) {
            self.unfinished = Some(fatal.message.clone());
        } else if let Outcome::Incomplete(shortfall) = &played.result.outcome {
            self.unfinished = Some(shortfall.reason.clone());
        }
        let breaches = violations().map(|it| (it.rule.id, it.cause.clone())).collect();
        self.shown.push(CaseCoverage {
            entry,
            features: features::of(coverage),
            breaches,
            is_complete,
        });
    }

    /// Returns the reason, if any, why the survey does not show what the cases cover in a working
    /// engine.
    pub fn obstacle(&self) -> Option<String> {
        let broken = self.answers.iter().find(|(_, has_returned)| !**has_returned);
        let served = self.shown.iter().filter(|shown| shown.is_complete).count();
        self.unfinished
            .clone()
            .or_else(|| Some(self.health.failed().next()?.to_string()))
            .or_else(|| Some(format!("every call of {} failed", broken?.0)))
            .or_else(|| {
                (served * 2 < self.shown.len()).then(|| "the engine failed in most cases".into())
            })
    }

    /// Returns the cases that add no coverage and no violation to those of cheaper cases.
    pub fn redundant(&self) -> Vec<&Entry> {
        let mut shown: Vec<_> = self.shown.iter().filter(|shown| shown.is_complete).collect();
        shown.sort_by_cached_key(|it| {
            (
                WorkEstimate::of(&it.entry.case.scenario).cost(),
                it.entry.case.to_bytes().len(),
                &it.entry.path,
            )
        });
        // One case is kept for each kind and host, since a campaign may be limited to any one of
        // them.
        let (mut seen, mut breaches, mut starts) =
            (SeenFeatures::default(), HashSet::new(), Vec::new());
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
