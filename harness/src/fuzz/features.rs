//! Coverage features, by which the coverage of two cases is compared.

use std::collections::HashSet;

use crate::engine::Coverage;

/// Hit counts fall into three buckets: once, a few times and often. More buckets would fill the
/// corpus with long cases that do nothing new, and each execution costs milliseconds.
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
pub struct SeenFeatures(HashSet<Feature>);

impl SeenFeatures {
    /// Adds the features, and says whether any of them is new.
    pub fn add(&mut self, features: &[Feature]) -> bool {
        let before = self.0.len();
        self.0.extend(features);
        self.0.len() > before
    }
}
