//! The old build's record, from the cache or from a run.

use std::io;

use super::build::Builds;
use super::cache::Cache;
use super::record::{Record, Recorder};
use super::{Observer, Settings};
use crate::check::{Outcome, Shortfall};
use crate::engine::DriverError;

pub struct OldSide {
    pub record: Record,
    pub was_cached: bool,
    /// The backends that never worked for it.
    pub failed_backends: Vec<Shortfall>,
    /// Where the record is kept, if it may be.
    cache: Option<Cache>,
}

impl OldSide {
    pub fn get(
        builds: &Builds,
        settings: &Settings,
        observer: &dyn Observer,
    ) -> Result<Self, DriverError> {
        let (plan, prices) = (&builds.old.plan, &settings.prices);
        let mut cache =
            settings.uses_cache.then(|| Cache::open(&builds.folder, plan, prices)).flatten();
        if let Some(record) = cache.as_mut().and_then(Cache::read) {
            return Ok(Self { record, was_cached: true, failed_backends: Vec::new(), cache });
        }
        let watcher = &*observer.run("playing the old build", plan);
        let recorder = Recorder { build: &builds.old, prices, watcher, is_known: &|_| true };
        let (record, report) = recorder.run(plan)?;
        // An incomplete run may be the fault of a busy machine, or of a missing program.
        let broke_off =
            report.scenarios.iter().any(|it| matches!(it.outcome, Outcome::Incomplete(_)));
        cache.take_if(|_| broke_off || report.interrupted || !report.failed_backends.is_empty());
        cache.iter_mut().for_each(|cache| cache.note_modules(plan));
        Ok(Self { record, was_cached: false, failed_backends: report.failed_backends, cache })
    }

    /// Writes the record to the cache, if it may be kept.
    pub fn keep(&self) -> io::Result<()> {
        self.cache.as_ref().map_or(Ok(()), |cache| cache.write(&self.record))
    }
}
