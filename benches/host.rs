//! What it costs to play and judge a turn and a long history, on an engine that does no work.
//!
//! With `PARITY_HOST` set to an installed OpenClaw, its gateway plays the same turns.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};
use ctxcheck::check::{Plan, Stage};
use ctxcheck::contract::HostId;
use ctxcheck::engine::Target;
use ctxcheck::host::Setup;
use ctxcheck::scenario::Scenario;
use ctxcheck::trace::End;

// As in the program.
#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const TEN_TURNS: &str = "version: 1\nsteps:\n  - turn: { times: 10 }\n";

fn turns(criterion: &mut Criterion) {
    measure(criterion, "ten-turns", "modelled", TEN_TURNS, None);
    if let Some(folder) = std::env::var_os("PARITY_HOST") {
        measure(criterion, "ten-turns", "real", TEN_TURNS, Some(folder.into()));
    }
}

fn history(criterion: &mut Criterion) {
    for messages in [2_000, 20_000] {
        let yaml = include_str!("history.yaml").replace("1000 }", &format!("{} }}", messages / 2));
        measure(criterion, "history", &messages.to_string(), &yaml, None);
    }
}

/// Plays the scenario again and again in one process, whose start is not timed.
fn measure(criterion: &mut Criterion, group: &str, name: &str, yaml: &str, real: Option<PathBuf>) {
    let scenario = Scenario::parse(yaml, name, name).expect("the scenario is valid");
    let engine = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/engine");
    let target = Target::find(&engine.to_string_lossy()).expect("the folder holds a plugin");
    let plan = Plan::new(Setup { real_host: real, ..Setup::new(target, Arc::default()) });

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let tasks = tokio::task::LocalSet::new();
    let play = |stage: &mut Stage| {
        let played = tasks.block_on(&runtime, stage.play(&plan, &scenario)).unwrap();
        assert_eq!(played.trace.end, End::Complete);
        assert!(played.trace.calls().count() >= 10, "the engine is in use");
    };
    let mut open = None;
    let mut group = criterion.benchmark_group(group);
    group.sampling_mode(SamplingMode::Flat).bench_function(name, |bencher| {
        let stage = open.get_or_insert_with(|| {
            let mut stage = tasks.block_on(&runtime, Stage::open(&plan, HostId::V2026_9)).unwrap();
            play(&mut stage);
            stage
        });
        bencher.iter(|| play(stage));
    });
    if let Some(stage) = open {
        tasks.block_on(&runtime, stage.close());
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).measurement_time(Duration::from_secs(3));
    targets = turns, history
}
criterion_main!(benches);
