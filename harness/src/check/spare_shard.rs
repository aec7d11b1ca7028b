//! A shard that gets no scenarios. It passes only if the plugin loads.

use super::loading::LOADING_SCENARIO;
use super::{Outcome, Plan, Report, Shard};
use crate::scenario;

/// Returns a plan that only loads the plugin, if the run has too few groups to give this shard one.
/// More shards than scenarios are the user's mistake, and such a shard is incomplete.
pub(super) fn plan(plan: &Plan) -> Option<Plan> {
    let scenarios: usize = plan.groups.iter().map(Vec::len).sum();
    let is_spare = plan.shard.index > plan.groups.len() && plan.shard.count <= scenarios;
    is_spare.then(|| {
        let loading = scenario::builtin().into_iter().filter(|it| it.name == LOADING_SCENARIO);
        Plan {
            groups: vec![loading.collect()],
            rules: plan.rules.iter().copied().filter(|rule| rule.is_fatal()).collect(),
            shard: Shard::default(),
            only: None,
            derive_scenarios: None,
            ..plan.clone()
        }
    })
}

/// Makes the shard's report from that of the loading. Another shard reports the scenario itself.
pub(super) fn report(plan: &Plan, mut loaded: Report) -> Report {
    loaded.scenarios.retain(|it| matches!(it.outcome, Outcome::Failed | Outcome::Incomplete(_)));
    loaded.notes.push(format!(
        "this shard only loads the plugin: the run splits into {} shards at most",
        plan.groups.len()
    ));
    Report { is_spare_shard: true, ..loaded }
}
