//! Plays cases one after another, in plugin processes that are reused and periodically replaced.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Case, Kind};
use crate::check::{Plan, Played, Stage};
use crate::contract::HostId;
use crate::engine::{Coverage, DriverError, Operands};
use crate::scenario::{Scenario, Step};
use crate::trace::{Answer, End, Trace};

/// A process and its files are replaced after this many calls, so that a growing store slows few
/// cases. A limit in seconds would make a seeded search depend on the machine's load.
const MAX_CALLS: usize = 20_000;
/// How many recent cases are kept per process, for a finding that reproduces only after them.
const REMEMBERED: usize = 20;
const SHORTEST_DEADLINE: Duration = Duration::from_secs(1);
const DEADLINE_IN_SLOWEST_CALLS: u32 = 5;

pub struct Player {
    /// A copy of the plan, whose deadline is reduced after a hang.
    plan: Plan,
    whole_deadline: Duration,
    processes: BTreeMap<(ProcessGroup, HostId), OpenHost>,
    /// The longest time that a call or a process start has taken without hanging.
    slowest: Duration,
}

/// The cases that share a process.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ProcessGroup {
    /// These are apart so that no legal case is blamed for their damage.
    MalformedCalls,
    /// These are apart so that the other process lives on, with the code that V8 has optimised.
    Restarts,
    Others,
}

struct OpenHost {
    stage: Stage,
    deadline: Duration,
    recent: VecDeque<Scenario>,
    calls: usize,
    first_case: Duration,
    was_lost: bool,
    has_hot_probes: bool,
}

pub struct Play<T = Played> {
    pub played: T,
    pub coverage: Option<Coverage>,
    /// Whether a call timed out at a reduced deadline, before the configured one.
    pub cut_short: bool,
}

impl Player {
    pub fn new(plan: &Plan) -> Self {
        let whole_deadline = plan.setup.config.limits.deadline();
        Self {
            plan: plan.clone(),
            whole_deadline,
            processes: BTreeMap::new(),
            slowest: Duration::ZERO,
        }
    }

    pub async fn play(&mut self, case: &Case) -> Result<Play, DriverError> {
        self.play_with(case, Stage::play, |played| &played.trace).await
    }

    /// Plays a case without its control runs, and applies no rule.
    pub async fn record(&mut self, case: &Case) -> Result<Play<Trace>, DriverError> {
        let play = async |stage: &mut Stage, _: &Plan, it: &Scenario| stage.host.play(it).await;
        self.play_with(case, play, |trace| trace).await
    }

    async fn play_with<T>(
        &mut self,
        case: &Case,
        play: impl AsyncFnOnce(&mut Stage, &Plan, &Scenario) -> Result<T, DriverError>,
        trace_of: fn(&T) -> &Trace,
    ) -> Result<Play<T>, DriverError> {
        let (mut process, scenario) = (self.process_for(case).await?, case.named());
        let start = Instant::now();
        let played = play(&mut process.stage, &self.plan, &scenario).await?;
        let trace = trace_of(&played);
        let mut coverage = process.stage.host.coverage().await;
        // Operands are copied into cases, which are saved, so those that hold a secret are dropped.
        let secrets = &self.plan.setup.config.secrets;
        if let Some(coverage) = coverage.as_mut().filter(|_| !secrets.is_empty()) {
            let is_secret = |pair: &Operands| {
                let wanted = pair.wanted.to_string();
                secrets.redact(&wanted) != wanted
            };
            coverage.operands.retain(|pair| !is_secret(pair));
        }
        if let Some((probes, coverage)) = self.plan.setup.probes.as_ref().zip(coverage.as_ref()) {
            probes.retire(&coverage.hot);
            process.has_hot_probes = !coverage.hot.is_empty();
        }
        process.note(scenario, trace, start.elapsed());
        let stalled = has_stalled(trace);
        if stalled {
            self.shorten_deadline();
        } else {
            let calls = trace.calls().map(|(_, call)| call.elapsed);
            self.slowest = calls.fold(self.slowest.max(process.first_case), Duration::max);
        }
        let cut_short = stalled && process.deadline < self.whole_deadline;
        self.processes.insert(key_of(case), process);
        Ok(Play { played, coverage, cut_short })
    }

    /// Returns the recent scenarios that the same process played before `case`, which was just
    /// played.
    pub fn before(&self, case: &Case) -> Vec<Scenario> {
        let process = self.processes.get(&key_of(case));
        let mut earlier: Vec<_> =
            process.iter().flat_map(|process| process.recent.clone()).collect();
        earlier.pop();
        earlier
    }

    pub async fn close(self) {
        for process in self.processes.into_values() {
            process.stage.close().await;
        }
    }

    async fn process_for(&mut self, case: &Case) -> Result<OpenHost, DriverError> {
        let deadline = self.plan.setup.config.limits.deadline();
        if let Some(process) = self.processes.remove(&key_of(case)) {
            if !process.needs_replacing() && process.deadline <= deadline {
                return Ok(process);
            }
            process.stage.close().await;
        }
        let stage = Stage::open(&self.plan, case.host).await?;
        let (recent, calls, first_case, was_lost, has_hot_probes) = Default::default();
        Ok(OpenHost { stage, deadline, recent, calls, first_case, was_lost, has_hot_probes })
    }

    /// Reduces the deadline. A search hits the same hang many times, and cannot wait for the full
    /// deadline each time.
    fn shorten_deadline(&mut self) {
        let enough = (self.slowest * DEADLINE_IN_SLOWEST_CALLS).max(SHORTEST_DEADLINE);
        if enough < self.whole_deadline {
            Arc::make_mut(&mut self.plan.setup.config).limits.deadline_seconds =
                enough.as_secs_f64();
        }
    }
}

impl OpenHost {
    /// Says whether the process must be replaced. The files that a dead process left could make
    /// other cases fail.
    fn needs_replacing(&self) -> bool {
        self.was_lost || self.has_hot_probes || self.calls >= MAX_CALLS
    }

    fn note(&mut self, scenario: Scenario, trace: &Trace, elapsed: Duration) {
        if self.recent.is_empty() {
            self.first_case = elapsed;
        }
        self.calls += trace.calls().count();
        self.was_lost = trace.end == End::EngineLost || trace.loaded.refusal.is_some();
        self.recent.push_back(scenario);
        if self.recent.len() > REMEMBERED {
            self.recent.pop_front();
        }
    }
}

fn key_of(case: &Case) -> (ProcessGroup, HostId) {
    let purpose = match case.kind() {
        Kind::Params => ProcessGroup::MalformedCalls,
        _ if case.scenario.sets_options()
            || case.scenario.steps.iter().any(Step::costs_a_process) =>
        {
            ProcessGroup::Restarts
        }
        _ => ProcessGroup::Others,
    };
    (purpose, case.host)
}

fn has_stalled(trace: &Trace) -> bool {
    let while_loading =
        trace.loaded.refusal.as_ref().is_some_and(|refusal| refusal.cause == "load-stalled");
    while_loading || trace.calls().any(|(_, call)| matches!(call.answer, Answer::Stalled(_)))
}
