//! The state that a campaign's threads share. It does not grow with the number of cases.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::settings::{Campaign, CampaignStatus, Outcome};
use super::suspects::Suspects;
use crate::check::{CampaignFigures, Tally};
use crate::engine::DriverError;
use crate::fuzz::features::Feature;
use crate::fuzz::pools::KeptCase;
use crate::fuzz::{Case, Corpus, Play, Reach};
use crate::scenario::Scenario;
use crate::trace::End;

const SKIPPED_FILES_NAMED: usize = 3;
/// The time that the search leaves for each suspect.
const TRIAGE_TIME: Duration = Duration::from_secs(3);
/// A shorter campaign may take this long if it has findings, so that they can be confirmed.
pub const MIN_TRIAGE_TIME: Duration = Duration::from_secs(20);

pub struct SharedState<'a> {
    pub campaign: &'a Campaign,
    start: Instant,
    state: Mutex<State>,
}

pub struct Discovery {
    pub kept: Arc<KeptCase>,
    pub features: Vec<Feature>,
}

#[derive(Default)]
struct State {
    /// The corpus's cases that are still to be played, last first.
    saved: Vec<Case>,
    corpus: usize,
    started: u64,
    played: u64,
    turns: usize,
    longest_case: Duration,
    /// For each job, the discoveries of other jobs that it has not read yet.
    inboxes: Vec<Vec<Arc<Discovery>>>,
    /// `None` until the engine gives coverage.
    reach: Option<Reach>,
    tally: Tally,
    suspects: Suspects,
    error: Option<DriverError>,
    is_stopping: bool,
    searched_for: Option<Duration>,
}

impl<'a> SharedState<'a> {
    pub fn open(campaign: &'a Campaign) -> Self {
        let inboxes = vec![Vec::new(); campaign.plan.jobs.max(1)];
        let mut state = State { inboxes, ..State::default() };
        match campaign.corpus.as_ref().map(Corpus::read).transpose() {
            Err(error) => state.error = Some(DriverError::Setup(error.to_string())),
            Ok(contents) => {
                let (contents, space) = (contents.unwrap_or_default(), campaign.space());
                let skipped = contents.skipped.iter().take(SKIPPED_FILES_NAMED);
                skipped.for_each(|problem| {
                    state.tally.note(format!("left out of the corpus: {problem}"))
                });
                state.corpus = contents.entries.len();
                let cases = contents.entries.into_iter().rev().map(|entry| entry.case);
                state.saved = cases.filter(|case| space.covers(case)).collect();
            }
        }
        Self { campaign, start: Instant::now(), state: Mutex::new(state) }
    }

    /// Counts one more case, and says whether it may be played.
    pub fn start_case(&self) -> bool {
        let mut state = self.state.lock();
        state.started += 1;
        // The last case and the triage must end in time too.
        let needed = state.longest_case + TRIAGE_TIME * state.suspects.pending() as u32;
        let has_time = state.started == 1
            || self.start.elapsed() + needed.min(self.campaign.time / 4) < self.campaign.time;
        has_time
            && state.started <= self.campaign.cases
            && !state.is_stopping
            && state.error.is_none()
    }

    pub fn time_left_for_triage(&self) -> Duration {
        self.campaign.time.max(MIN_TRIAGE_TIME).saturating_sub(self.start.elapsed())
    }

    pub fn next_saved(&self) -> Option<Case> {
        self.state.lock().saved.pop()
    }

    pub fn discoveries_for(&self, job: usize) -> Vec<Arc<Discovery>> {
        std::mem::take(&mut self.state.lock().inboxes[job])
    }

    pub fn share(&self, finder: usize, discovery: &Arc<Discovery>) {
        for (job, inbox) in self.state.lock().inboxes.iter_mut().enumerate() {
            inbox.extend((job != finder).then(|| discovery.clone()));
        }
        self.save(&discovery.kept.case);
    }

    pub fn record(&self, case: &Case, play: &Play, before: impl Fn() -> Vec<Scenario>) {
        let mut state = self.state.lock();
        state.played += 1;
        state.longest_case = state.longest_case.max(play.played.result.elapsed);
        state.turns += play.played.trace.count_replies();
        if let Some(coverage) = &play.coverage {
            state.reach.get_or_insert_default().add(coverage);
        }
        // A case that hit the reduced deadline is not counted: it might pass with the full one.
        if !play.cut_short {
            state.tally.add(&play.played);
        }
        let is_suspect = state.suspects.add(play, self.start.elapsed(), before);
        drop(state);
        // The case is saved now, so that the next campaign replays it if this one is killed before
        // triage.
        if is_suspect && play.played.trace.end != End::EngineLost {
            self.save(case);
        }
    }

    pub fn with_suspects<T>(&self, act: impl FnOnce(&mut Suspects) -> T) -> T {
        act(&mut self.state.lock().suspects)
    }

    pub fn note(&self, note: String) {
        self.state.lock().tally.note(note);
    }

    pub fn break_off(&self, error: DriverError) {
        self.state.lock().error.get_or_insert(error);
    }

    pub fn stop_search(&self) {
        self.state.lock().is_stopping = true;
    }

    /// Records that every job has ended.
    pub fn end_search(&self) {
        self.state.lock().searched_for = Some(self.start.elapsed());
    }

    pub fn status(&self) -> CampaignStatus {
        let state = self.state.lock();
        let probes = self.campaign.plan.setup.probes.as_deref();
        CampaignStatus {
            elapsed: state.searched_for.unwrap_or_else(|| self.start.elapsed()),
            cases: state.played,
            branches: state
                .reach
                .as_ref()
                .zip(probes)
                .map(|(reach, probes)| reach.branches(probes)),
            corpus: state.corpus,
            findings: state.suspects.established(),
            is_finishing: state.searched_for.is_some(),
        }
    }

    pub fn close(self) -> Result<Outcome, DriverError> {
        let (campaign, status) = (self.campaign, self.status());
        let mut state = self.state.into_inner();
        match state.error.take() {
            Some(error) if state.played == 0 => return Err(error),
            Some(error) => {
                let (whole, why) = (Scenario::new("fuzz", Vec::new()), error.to_string());
                state.tally.break_off(&whole, campaign.plan.hosts[0], &why);
            }
            None => {}
        }
        let guided = status.branches.is_some_and(|branches| branches.reached > 0);
        let notes = state.closing_notes(guided);
        let (setup, reach) = (&campaign.plan.setup, state.reach.unwrap_or_default());
        let probes = setup.probes.as_deref().filter(|_| guided);
        let mut report = state.tally.report(&campaign.plan, state.suspects.into_findings());
        report.notes.extend(notes);
        // The statuses are cleared because a search can miss a fault by chance, and that must not
        // mark a baseline entry as stale.
        report.scenarios.iter_mut().for_each(|scenario| scenario.statuses.clear());
        report.campaign = Some(CampaignFigures {
            seed: campaign.seed,
            guided,
            cases: status.cases,
            cases_per_second: status.cases as f64 / status.elapsed.as_secs_f64(),
            turns: state.turns,
            corpus: status.corpus,
            coverage: probes
                .map(|probes| reach.by_file(probes, setup.target.root()))
                .unwrap_or_default(),
        });
        Ok(Outcome { report, reach })
    }

    fn save(&self, case: &Case) {
        match self.campaign.corpus.as_ref().map(|corpus| corpus.add(case)) {
            Some(Ok(is_new)) => self.state.lock().corpus += usize::from(is_new),
            Some(Err(error)) => self.break_off(DriverError::Setup(error.to_string())),
            None => {}
        }
    }
}

impl State {
    fn closing_notes(&self, guided: bool) -> Vec<String> {
        let mut notes: Vec<_> = self.suspects.notes().collect();
        if !guided {
            notes.push("the search was unguided: the engine gave no coverage, so cases were generated blindly".into());
        }
        if !self.saved.is_empty() && !self.is_stopping {
            notes.push(format!(
                "the campaign ended with {} of the corpus's cases unplayed: give it more time, or run `ctxcheck corpus minimise`",
                self.saved.len()
            ));
        }
        notes
    }
}
