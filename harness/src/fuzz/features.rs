//! What makes one case's coverage differ from another's.

use std::collections::HashSet;

use crate::engine::Coverage;

/// A branch taken once, a few times or often. Finer steps would fill the corpus with long cases
/// that do nothing new, and an execution here costs milliseconds.
const BUCKETS: u32 = 3;

pub type Feature = u32;

pub fn of(coverage: &Coverage) -> Vec<Feature> {
    let bucket = |count: u8| u32::from(count > 1) + u32::from(count > 7);
    coverage
        .hits
        .iter()
        .map(|(counter, count)| counter.wrapping_mul(BUCKETS) + bucket(*count))
        .collect()
}

#[derive(Debug, Default)]
pub struct Seen(HashSet<Feature>);

impl Seen {
    /// Whether any of the features is new.
    pub fn add(&mut self, features: &[Feature]) -> bool {
        let before = self.0.len();
        self.0.extend(features);
        self.0.len() > before
    }
}
