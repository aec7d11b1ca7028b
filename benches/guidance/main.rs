//! What guidance finds, and what it costs.
//!
//! `cargo bench --bench guidance -- [cost] [model-test] [guided] [blind] [MUTANT]...` runs the named
//! parts, on the named mutants, or all. `SEEDS` (5) and `SECONDS_PER_SEED` (30) bound the searches.
//! `PLUGIN` is the absolute path of a plugin whose cost is measured in place of our engines', with
//! `CASES` (40) in each of six rounds.

mod cost;
mod finding;
#[path = "../../harness/tests/it/mutant.rs"]
#[allow(unused, reason = "the tests use the rest")]
mod mutant;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ctxcheck::check::Plan;
use ctxcheck::config::{self, Config};
use ctxcheck::engine::Target;
use ctxcheck::host::Setup;

const PARTS: [&str; 4] = ["cost", "model-test", "guided", "blind"];

fn main() {
    let words = std::env::args().skip(1).filter(|word| !word.starts_with('-'));
    let (parts, mutants): (Vec<_>, Vec<_>) = words.partition(|word| PARTS.contains(&word.as_str()));
    let wants = |part: &str| parts.is_empty() || parts.iter().any(|named| named == part);
    if wants("cost") {
        cost::of_guidance();
    }
    if wants("model-test") {
        cost::beside_a_model_test();
    }
    let modes: Vec<_> = ["guided", "blind"].into_iter().filter(|mode| wants(mode)).collect();
    if !modes.is_empty() {
        finding::times(&modes, &mutants);
    }
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a number"))
}

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// One job on a plugin's folder or `builtin:NAME`, with its own configuration.
fn plan(plugin: &str) -> Plan {
    let target = Target::find(plugin).expect("it is a plugin");
    let file = target.root().map(|root| root.join(config::FILE_NAME)).filter(|file| file.exists());
    let config = Config::read(file.as_slice()).expect("its configuration is valid");
    Plan { jobs: 1, ..Plan::new(Setup::new(target, Arc::new(config))) }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
