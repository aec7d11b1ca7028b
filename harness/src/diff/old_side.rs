//! The old build's record, from the cache or from a run.

use std::collections::BTreeMap;
use std::io;

use super::build::Builds;
use super::cache::Cache;
use super::code::Hits;
use super::record::{Record, Recorder};
use super::session::is_derived;
use super::{Observer, Settings};
use crate::check::{self, Outcome, Plan, Shortfall};
use crate::engine::DriverError;
use crate::scenario::Scenario;

const ACTIVITIES: [&str; 2] =
    ["playing the old build", "playing the old build with the new one's constants and options"];

#[derive(Default)]
pub struct OldSide {
    pub record: Record,
    /// Whether the sessions that do not depend on the new build came from the cache.
    pub was_cached: bool,
    /// The backends that never worked for it.
    pub failed_backends: Vec<Shortfall>,
    /// The parts of the record that may be kept.
    to_keep: Vec<(Cache, Record)>,
}

/// Splits a plan's groups into those that stay the same from one new build to the next, and the
/// others. The two are cached apart, so that a new constant in the code does not cost a whole run.
pub fn parts(plan: &Plan) -> [Vec<Vec<Scenario>>; 2] {
    let mut fixed = plan.groups.clone();
    let derived = fixed.iter_mut().flat_map(|group| group.extract_if(.., |it| is_derived(it)));
    let derived = check::groups(derived.collect());
    fixed.retain(|group| !group.is_empty());
    [fixed, derived]
}

impl OldSide {
    pub fn get(
        builds: &Builds,
        settings: &Settings,
        observer: &dyn Observer,
    ) -> Result<Self, DriverError> {
        let (mut side, prices) = (Self::default(), &settings.prices);
        let parts = parts(&builds.old.plan).into_iter().zip(ACTIVITIES);
        let build = settings.uses_cache.then(|| Cache::digest_build(&builds.old.plan)).flatten();
        for (position, (groups, activity)) in parts.filter(|it| !it.0.is_empty()).enumerate() {
            let plan = &Plan { groups, ..builds.old.plan.clone() };
            let mut cache = build.as_ref().map(|it| Cache::open(&builds.folder, it, plan, prices));
            let record = if let Some(record) = cache.as_mut().and_then(Cache::read) {
                side.was_cached |= position == 0;
                record
            } else {
                let recorder = Recorder {
                    build: &builds.old,
                    prices,
                    watcher: &*observer.run(activity, plan),
                    expected_hits: &BTreeMap::new(),
                    is_known: &|_| true,
                };
                let (record, report) = recorder.run(plan)?;
                // An incomplete run may be the fault of a busy machine, or of a missing program.
                let mut outcomes = report.scenarios.iter().map(|it| &it.outcome);
                let broke_off = outcomes.any(|it| matches!(it, Outcome::Incomplete(_)));
                cache.take_if(|_| {
                    broke_off || report.interrupted || !report.failed_backends.is_empty()
                });
                cache.iter_mut().for_each(|cache| cache.note_modules(plan));
                side.failed_backends.extend(report.failed_backends);
                record
            };
            side.to_keep.extend(cache.map(|cache| (cache, record.clone())));
            match position {
                0 => side.record = record,
                _ => side.record.extend(record),
            }
        }
        Ok(side)
    }

    /// Writes the cache, with the sessions that reached the new build's changed code. The next push
    /// to the same branch probably changes the same code.
    pub fn keep(&mut self, hits: &BTreeMap<String, Hits>) -> io::Result<()> {
        self.to_keep.drain(..).try_for_each(|(cache, mut record)| {
            record.hits.clone_from(hits);
            cache.write(&record)
        })
    }
}
