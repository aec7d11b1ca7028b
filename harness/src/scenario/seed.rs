//! Ids and other arbitrary values that follow from a seed.

use parking_lot::Mutex;
use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{Rng, SeedableRng};
use sha2::{Digest, Sha256};

/// What SplitMix64 adds to its state before each output.
const INCREMENT: u64 = 0x9e37_79b9_7f4a_7c15;

/// An endless series of values. Equal seeds and names give equal series.
#[derive(Debug)]
pub struct SeededRandom(Mutex<SplitMix64>);

impl SeededRandom {
    pub fn new(seed: u32, name: &str) -> Self {
        let digest = Sha256::digest(format!("{seed} {name}"));
        let state = u64::from_le_bytes(*digest.first_chunk().expect("a digest has 32 bytes"));
        // Stored snapshots and findings depend on a series that starts at this very state.
        Self(SplitMix64::seed_from_u64(state.wrapping_sub(INCREMENT)).into())
    }

    pub fn number(&self) -> u64 {
        self.0.lock().next_u64()
    }

    pub fn bits(&self) -> u128 {
        u128::from(self.number()) << 64 | u128::from(self.number())
    }

    pub fn uuid(&self) -> String {
        uuid::Builder::from_random_bytes(self.bits().to_le_bytes()).into_uuid().to_string()
    }
}

#[test]
fn a_series_is_that_of_earlier_releases() {
    let random = SeededRandom::new(7, "host");
    assert_eq!([random.number(), random.number()], [0x001b_0783_7a38_5d86, 0x9881_de0e_dc69_00cc]);
}
