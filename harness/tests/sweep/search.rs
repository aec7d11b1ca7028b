//! The fuzzer finds the faults that need a special value or a special order of steps.

use std::collections::BTreeMap;

use ctxcheck::check::on_local_runtime;
use ctxcheck::config::Level;
use ctxcheck::fuzz::{Campaign, Player, Random, Search};

use crate::mutant::Mutant;
use crate::seen::{Seen, list};
use crate::subject::Subject;

const SEED: u64 = 1;
/// A search ends when it finds the fault, so only a failing test plays this many cases. The margin
/// is wide because any change to the generators or the engine gives the seed other cases.
const MAX_CASES: u64 = 3_000;

/// Plays the cases of a campaign's one job, and neither confirms nor shrinks what they show.
pub fn check_found(mutant: &Mutant) {
    let subject = Subject::built(mutant, mutant.build());
    let campaign = Campaign::new(subject.plan.clone(), SEED);
    let mut search = Search::new(campaign.space(), Random::new(SEED.to_string()));
    let mut seen = BTreeMap::new();
    // A new mutant has no rule yet. Its test fails at the first alarm, and shows what to name.
    let ends_search =
        |it: &Seen| it.is_named_by(mutant) || mutant.rule.is_none() && it.level < Level::Advice;
    let mut cases = 0;
    on_local_runtime(async {
        let mut player = Player::new(&campaign.plan);
        while cases < MAX_CASES && !seen.values().any(ends_search) {
            let case = search.next_case(None);
            let play = player.play(&case).await.unwrap();
            search.learn(&case, &play.played.trace, play.coverage.as_ref());
            for new in play.played.sightings.iter().map(Seen::from) {
                seen.entry((new.rule, new.cause.clone(), new.level)).or_insert(new);
            }
            cases += 1;
        }
        player.close().await;
    });
    let is_found = seen.values().any(|it| it.is_named_by(mutant));
    assert!(
        is_found,
        "after {cases} cases, its rule and cause are not among:{}",
        list(seen.values())
    );
}
