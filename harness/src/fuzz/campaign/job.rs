//! One job's loop: choose a case, play it, and pass on what came of it.

use std::collections::HashMap;
use std::sync::Arc;

use super::ledger::{Discovery, Ledger};
use crate::contract::HostId;
use crate::engine::DriverError;
use crate::fuzz::features;
use crate::fuzz::{Case, Dice, Play, Player, Search};
use crate::trace::{End, Trace};

/// A host is given up on after this many cases in a row in which the engine got no work.
const MAX_IDLE_CASES: u32 = 12;

struct Job<'a> {
    ledger: &'a Ledger<'a>,
    number: usize,
    search: Search,

    idle_cases: HashMap<HostId, u32>,
    has_hosts: bool,
}

pub async fn run(ledger: &Ledger<'_>, number: usize) -> Result<(), DriverError> {
    let plan = &ledger.campaign.plan;
    let mut job = Job::new(ledger, number);
    let mut player = Player::new(plan);
    let ended = tokio::select! {
        ended = job.search(&mut player) => ended,
        () = plan.interrupt.raised() => return Ok(()),
    };
    player.close().await;
    ended.inspect_err(|_| ledger.stop_search())
}

impl<'a> Job<'a> {
    fn new(ledger: &'a Ledger<'a>, number: usize) -> Self {
        let campaign = ledger.campaign;
        let dice = Dice::new(format!("{} {} {number}", campaign.seed, campaign.plan.shard.index));
        let search = Search::new(campaign.space(), dice);
        Self { ledger, number, search, idle_cases: HashMap::new(), has_hosts: true }
    }

    async fn search(&mut self, player: &mut Player) -> Result<(), DriverError> {
        while self.has_hosts && self.ledger.start_case() {
            for discovery in self.ledger.discoveries_for(self.number) {
                self.search.adopt(discovery.kept.clone(), &discovery.features);
            }
            let case = self.ledger.next_saved().unwrap_or_else(|| self.search.next_case(None));
            let play = player.play(&case).await?;
            self.ledger.record(&case, &play, || player.before(&case));
            self.learn(&case, &play);
            self.watch_for_idleness(&play.played.trace);
        }
        Ok(())
    }

    fn learn(&mut self, case: &Case, play: &Play) {
        let trace = &play.played.trace;
        // The mutants of a case that ends the engine would mostly end it again.
        let coverage = play.coverage.as_ref().filter(|_| trace.end != End::EngineLost);
        if let Some((kept, coverage)) = self.search.learn(case, trace, coverage).zip(coverage) {
            let features = features::of(coverage);
            self.ledger.share(self.number, &Arc::new(Discovery { kept, features }));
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
            self.ledger.note(format!(
                "the search on {} ended early, since the engine could not be driven there",
                trace.host
            ));
            self.has_hosts = self.search.give_up_on(trace.host);
        }
    }
}
