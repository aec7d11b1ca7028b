//! Ids and other arbitrary values that follow from a seed.

use std::sync::atomic::{AtomicU64, Ordering};

use sha2::{Digest, Sha256};

/// An endless series of values. Equal seeds and names give equal series.
#[derive(Debug)]
pub struct SeededRandom {
    state: AtomicU64,
}

impl SeededRandom {
    pub fn new(seed: u32, name: &str) -> Self {
        let digest = Sha256::digest(format!("{seed} {name}"));
        let state = u64::from_le_bytes(*digest.first_chunk().expect("a digest has 32 bytes"));
        Self { state: state.into() }
    }

    /// Returns the next output of SplitMix64.
    pub fn number(&self) -> u64 {
        let state = self.state.fetch_add(0x9e37_79b9_7f4a_7c15, Ordering::Relaxed);
        let mixed = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    pub fn bits(&self) -> u128 {
        u128::from(self.number()) << 64 | u128::from(self.number())
    }

    pub fn uuid(&self) -> String {
        uuid::Builder::from_random_bytes(self.bits().to_le_bytes()).into_uuid().to_string()
    }
}
