//! Malformed parameters, for the engine that `CTXCHECK_ENGINE` names.

#![no_main]

use ctxcheck::fuzz::Kind;
use ctxcheck_fuzz::engine;
use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};

fuzz_target!(init: engine::start(Kind::Params), |case: &[u8]| -> Corpus { engine::play(case) });

fuzz_mutator!(|case: &mut [u8], size: usize, max_size: usize, seed: u32| {
    engine::mutate(case, size, max_size, seed)
});
