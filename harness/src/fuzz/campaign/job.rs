//! One job's loop: choose a case, play it, and pass on what came of it.

use std::collections::HashMap;
use std::sync::Arc;

use super::ledger::{Discovery, Ledger};
use crate::contract::HostId;
use crate::engine::DriverError;
use crate::fuzz::features::{self, Feature};
use crate::fuzz::parents::{PROGRAM, Parents};
use crate::fuzz::{Case, Dice, Play, Player, Search};
use crate::trace::{End, Trace};

/// A host is given up on after this many cases in a row in which the engine got no work.
const MAX_IDLE_CASES: u32 = 12;

struct Job<'a> {
    ledger: &'a Ledger<'a>,
    number: usize,
    search: Search,
    parents: Option<Parents>,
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
        let mut dice =
            Dice::new(format!("{} {} {number}", campaign.seed, campaign.plan.shard.index));
        let seed = dice.below(i32::MAX as usize) as u32;
        let program = campaign.libfuzzer.as_ref().filter(|_| campaign.plan.setup.probes.is_some());
        let started = program.map(|program| Parents::start(program, seed)).transpose();
        let parents =
            started.inspect_err(|cause| note_lost_libfuzzer(ledger, cause)).ok().flatten();
        let search = Search::new(campaign.space(), dice);
        Self { ledger, number, search, parents, idle_cases: HashMap::new(), has_hosts: true }
    }

    async fn search(&mut self, player: &mut Player) -> Result<(), DriverError> {
        while self.has_hosts && self.ledger.start_case() {
            for discovery in self.ledger.discoveries_for(self.number) {
                self.search.adopt(discovery.kept.clone(), &discovery.features);
                self.offer(&discovery.kept.case, &discovery.features);
            }
            let given = self.ledger.next_saved().or_else(|| self.search.follow_lead());
            let is_mutant = given.is_none();
            let parent = self.parents.as_ref().and_then(Parents::chosen);
            let case = given.unwrap_or_else(|| self.search.mutate(parent));
            let play = player.play(&case).await?;
            self.ledger.record(&case, &play, || player.before(&case));
            self.learn(&case, &play, is_mutant);
            self.watch_for_idleness(&play.played.trace);
        }
        Ok(())
    }

    fn learn(&mut self, case: &Case, play: &Play, is_mutant: bool) {
        let trace = &play.played.trace;
        // The mutants of a case that ends the engine would mostly end it again.
        let Some(coverage) = play.coverage.as_ref().filter(|_| trace.end != End::EngineLost) else {
            return self.search.forget_lead();
        };
        let kept = self.search.learn(case, trace, coverage);
        let features = features::of(coverage);
        if is_mutant || kept.is_some() {
            self.offer(case, &features);
        }
        if let Some(kept) = kept {
            self.ledger.share(self.number, &Arc::new(Discovery { kept, features }));
        }
    }

    fn offer(&mut self, case: &Case, features: &[Feature]) {
        if let Some(Err(cause)) = self.parents.as_mut().map(|parents| parents.offer(case, features))
        {
            note_lost_libfuzzer(self.ledger, &cause);
            self.parents = None;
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

fn note_lost_libfuzzer(ledger: &Ledger<'_>, cause: &std::io::Error) {
    ledger.note(format!("{PROGRAM} failed ({cause}), so the search went on without it"));
}
