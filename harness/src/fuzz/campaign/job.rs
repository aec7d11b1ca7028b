//! The loop of one job: it chooses a case, plays it, and shares the result.

use std::collections::HashMap;
use std::sync::Arc;

use super::shared::{Discovery, SharedState};
use crate::contract::HostId;
use crate::engine::DriverError;
use crate::fuzz::features;
use crate::fuzz::{Case, Play, Player, Random, Search};
use crate::trace::{End, Trace};

/// A job stops using a host after this many cases in a row in which the engine got no work.
const MAX_IDLE_CASES: u32 = 12;

struct Job<'a> {
    shared: &'a SharedState<'a>,
    number: usize,
    search: Search,

    idle_cases: HashMap<HostId, u32>,
    has_hosts: bool,
}

pub async fn run(shared: &SharedState<'_>, number: usize) -> Result<(), DriverError> {
    let plan = &shared.campaign.plan;
    let mut job = Job::new(shared, number);
    let mut player = Player::new(plan);
    let ended = tokio::select! {
        ended = job.search(&mut player) => ended,
        () = plan.interrupt.raised() => return Ok(()),
    };
    player.close().await;
    ended.inspect_err(|_| shared.stop_search())
}

impl<'a> Job<'a> {
    fn new(shared: &'a SharedState<'a>, number: usize) -> Self {
        let campaign = shared.campaign;
        let random =
            Random::new(format!("{} {} {number}", campaign.seed, campaign.plan.shard.index));
        let search = Search::new(campaign.space(), random);
        Self { shared, number, search, idle_cases: HashMap::new(), has_hosts: true }
    }

    async fn search(&mut self, player: &mut Player) -> Result<(), DriverError> {
        while self.has_hosts && self.shared.start_case() {
            for discovery in self.shared.discoveries_for(self.number) {
                self.search.adopt(discovery.kept.clone(), &discovery.features);
            }
            let case = self.shared.next_saved().unwrap_or_else(|| self.search.next_case(None));
            let play = player.play(&case).await?;
            self.shared.record(&case, &play, || player.before(&case));
            self.learn(&case, &play);
            // An option may turn the engine off, and a host may refuse a window. Neither says
            // anything about the other cases.
            let trace = &play.played.trace;
            if !case.scenario.varies_options() && !matches!(trace.end, End::Unsupported(_)) {
                self.watch_for_idleness(trace);
            }
        }
        Ok(())
    }

    fn learn(&mut self, case: &Case, play: &Play) {
        let trace = &play.played.trace;
        // A case that ends the engine's process is not kept: most of its mutations would do the
        // same.
        let coverage = play.coverage.as_ref().filter(|_| trace.end != End::EngineLost);
        if let Some((kept, coverage)) = self.search.learn(case, trace, coverage).zip(coverage) {
            let features = features::of(coverage);
            self.shared.share(self.number, &Arc::new(Discovery { kept, features }));
        }
    }

    fn watch_for_idleness(&mut self, trace: &Trace) {
        let idle = self.idle_cases.entry(trace.host).or_default();
        *idle = if trace.used_engine() && matches!(trace.end, End::Complete | End::EngineLost) {
            0
        } else {
            *idle + 1
        };
        if *idle >= MAX_IDLE_CASES || trace.loaded.refusal.is_some() && trace.events.is_empty() {
            self.shared.note(format!(
                "the search on {} ended early, since the engine could not be driven there",
                trace.host
            ));
            self.has_hosts = self.search.give_up_on(trace.host);
        }
    }
}
