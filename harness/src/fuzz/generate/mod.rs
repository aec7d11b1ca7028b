//! proptest strategies for scenarios: what `run` includes, and where a search starts.

mod event;
pub mod lifecycle;
pub mod params;
pub mod swarm;

use super::Random;
use super::legal::{Bulk, is_legal};
use crate::scenario::Scenario;

const SEEDED: usize = 6;
/// The most that a seeded lifecycle may cost: enough for one new process.
const SEEDED_COST: u64 = 80;

/// Returns the generated lifecycles that `run` includes. The seed is fixed, so that a CI check is
/// never flaky.
pub fn seeded() -> Vec<Scenario> {
    let mut random = Random::new("generated");
    let strategy = lifecycle::scenario(5..=8);
    std::iter::repeat_with(|| random.draw(&strategy))
        .filter(|scenario| is_legal(scenario) && Bulk::of(scenario).cost() <= SEEDED_COST)
        .zip(1..=SEEDED)
        .map(|(scenario, number)| Scenario {
            name: format!("generated/{number}"),
            about: "A generated lifecycle, the same in every run.".into(),
            ..scenario
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use sha2::{Digest, Sha256};

    use super::*;

    #[test]
    fn the_seeded_lifecycles_never_change_and_survive_being_saved() {
        let digest = Sha256::digest(seeded().iter().map(Scenario::to_yaml).collect::<String>());
        assert_eq!(hex::encode(&digest[..4]), "78c3012d");
        assert_eq!(seeded().len(), SEEDED);
        for scenario in seeded() {
            let read = Scenario::parse(&scenario.to_yaml(), "saved.yaml", "").unwrap();
            assert_eq!(Scenario { source: None, ..read }, scenario);
        }
    }
}
