//! Taking a scenario the whole way: through a host, the rules and every report.

use std::sync::Arc;
use std::time::Duration;

use arbitrary::Arbitrary;
use clap::ValueEnum;
use ctxcheck::check::{self, Plan, Stage, Tally};
use ctxcheck::contract::HostId;
use ctxcheck::engine::Target;
use ctxcheck::host::Setup;
use ctxcheck::report::{self, Format};
use ctxcheck::scenario::Scenario;

use crate::runner::block_on;

/// One of a list of anything.
#[derive(Debug, Clone, Copy, Arbitrary)]
pub struct Choice(u8);

impl Choice {
    pub fn of<T: Copy>(self, items: &[T]) -> T {
        items[usize::from(self.0) % items.len()]
    }
}

pub fn plan(target: Target) -> Plan {
    Plan { groups: Vec::new(), ..Plan::new(Setup::new(target, Arc::default())) }
}

/// Panics only on a fault of ours: whatever the engine gets or gives must end in a report.
pub fn check(plan: &Plan, host: Choice, scenario: &Scenario, format: Choice) {
    block_on(async {
        let mut stage = Stage::open(plan, host.of(&HostId::ALL)).await.expect("the host opens");
        let played = stage.play(plan, scenario).await.expect("the host plays any scenario");
        stage.close().await;
        let mut tally = Tally::new();
        tally.add(&played);
        let mut findings = Vec::new();
        if let Some(sighting) = played.sightings.into_iter().next_back() {
            let finding = check::investigate(plan, sighting, Duration::ZERO, |_| true).await;
            findings.push(finding.expect("the host plays it again"));
        }
        let text =
            report::render(&tally.report(plan, findings), format.of(Format::value_variants()));
        assert!(!text.contains('\u{7}'), "a control character reached a report");
    });
}
