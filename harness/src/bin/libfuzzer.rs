//! libFuzzer, in a process of its own: it takes over `memcmp`, and its driver never returns.
//!
//! `ctxcheck fuzz` starts one for each job. libFuzzer keeps the cases that did something new, swaps
//! them for smaller ones that do the same, and chooses which to mutate. For each, it writes the
//! parent and reads back the mutant and its features. `fuzz/parents.rs` is the other end.

#![no_main]

use std::io::{self, IsTerminal, Read, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU8, Ordering};

use libfuzzer_sys::{fuzz_mutator, fuzz_target};

static COUNTERS: [AtomicU8; 1 << 18] = [const { AtomicU8::new(0) }; 1 << 18];
/// The features of the last mutant, which has already been played.
static FEATURES: Mutex<Vec<u8>> = Mutex::new(Vec::new());

unsafe extern "C" {
    fn __sanitizer_cov_8bit_counters_init(start: *const AtomicU8, end: *const AtomicU8);
}

fuzz_target!(init: start(), |_case: &[u8]| {
    for feature in FEATURES.lock().expect("there is one thread").as_chunks().0 {
        COUNTERS[u32::from_le_bytes(*feature) as usize % COUNTERS.len()].store(1, Ordering::Relaxed);
    }
});

fuzz_mutator!(|case: &mut [u8], size: usize, _max_size: usize, _seed: u32| {
    // The pipes close when the campaign ends, however it ends.
    let Ok((mutant, features)) = exchange(&case[..size]) else { std::process::exit(0) };
    *FEATURES.lock().expect("there is one thread") = features;
    case[..mutant.len()].copy_from_slice(&mutant);
    mutant.len()
});

fn start() {
    if io::stdin().is_terminal() {
        eprintln!("This program is a part of `ctxcheck fuzz`, which starts it.");
        std::process::exit(2);
    }
    let counters = COUNTERS.as_ptr_range();
    // SAFETY: the range is a static, and libFuzzer reads and clears it on this thread alone.
    unsafe { __sanitizer_cov_8bit_counters_init(counters.start, counters.end) };
}

fn exchange(parent: &[u8]) -> io::Result<(Vec<u8>, Vec<u8>)> {
    let mut output = io::stdout().lock();
    output.write_all(&[&(parent.len() as u32).to_le_bytes(), parent].concat())?;
    output.flush()?;
    Ok((read_frame()?, read_frame()?))
}

fn read_frame() -> io::Result<Vec<u8>> {
    let mut length = [0; 4];
    io::stdin().read_exact(&mut length)?;
    let mut frame = vec![0; u32::from_le_bytes(length) as usize];
    io::stdin().read_exact(&mut frame)?;
    Ok(frame)
}
