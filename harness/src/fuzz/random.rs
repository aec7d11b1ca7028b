//! The one source of random numbers in a campaign, so that a seed decides everything.

use arbitrary::{Arbitrary, Unstructured};
use proptest::prelude::{Rng, Strategy};
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use sha2::{Digest, Sha256};

pub struct Random(TestRunner);

impl Random {
    pub fn new(seed: impl AsRef<[u8]>) -> Self {
        let rng = TestRng::from_seed(RngAlgorithm::ChaCha, &Sha256::digest(seed));
        Self(TestRunner::new_with_rng(
            Config { failure_persistence: None, ..Config::default() },
            rng,
        ))
    }

    pub fn draw<S: Strategy>(&mut self, strategy: S) -> S::Value {
        strategy.new_tree(&mut self.0).expect("our strategies reject nothing").current()
    }

    /// Returns a random number below `count`, or 0 if `count` is 0.
    pub fn below(&mut self, count: usize) -> usize {
        (self.0.rng().next_u64() % count.max(1) as u64) as usize
    }

    /// Returns a random number below `count`. The smaller a number, the likelier it is.
    pub fn small_below(&mut self, count: usize) -> usize {
        let reach = self.below(count) + 1;
        self.below(reach)
    }

    /// Always returns true for a cost within the allowance, and less often for a higher one.
    pub fn affords(&mut self, cost: u64, allowance: u64) -> bool {
        (self.below(cost as usize) as u64) < allowance
    }

    pub fn percent(&mut self, chance: usize) -> bool {
        self.below(100) < chance
    }

    pub fn pick<T>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T> {
        let mut items: Vec<T> = items.into_iter().collect();
        let at = self.below(items.len());
        (!items.is_empty()).then(|| items.swap_remove(at))
    }

    pub fn one_of<T: Copy>(&mut self, values: &[T]) -> T {
        values[self.below(values.len())]
    }

    /// Returns a value built from random bytes, without the bias of our own generators.
    pub fn arbitrary<T: for<'a> Arbitrary<'a> + Default>(&mut self) -> T {
        let mut bytes = [0; 32];
        self.0.rng().fill_bytes(&mut bytes);
        T::arbitrary_take_rest(Unstructured::new(&bytes)).unwrap_or_default()
    }
}
