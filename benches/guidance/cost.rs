//! What one case costs: guided beside blind, and blind beside a model test in the engine's process.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use ctxcheck::check::{self, Plan, Stage};
use ctxcheck::contract::HostId;
use ctxcheck::fuzz::{Campaign, Player, Random, Search, SearchSpace};
use ctxcheck::scenario::{Round, Scenario, Step, Turn};
use serde_json::Value;

use crate::{median, plan, repository, setting};

const ENGINES: [&str; 3] = ["builtin:delegating", "builtin:owning", "builtin:summary-graph"];
const ROUNDS: usize = 5;
const CASES: usize = 40;

/// Each case is played guided and then blind, so that a change of load meets both.
pub fn of_guidance() {
    println!("\n| Engine | Guided, ms a case | Blind, ms a case | Ratio |\n|---|---|---|---|");
    let named = std::env::var("PLUGIN");
    for engine in named.as_deref().map_or(ENGINES.to_vec(), |folder| vec![folder]) {
        let blind = plan(engine);
        let rounds = check::on_local_runtime(guided_and_blind(&blind));
        let of = |figure: fn(&[f64; 2]) -> f64| median(rounds.iter().map(figure).collect());
        println!(
            "| {engine} | {:.2} | {:.2} | {:.2} |",
            of(|it| it[0]),
            of(|it| it[1]),
            of(|it| it[0] / it[1])
        );
    }
}

/// The guided time holds all that guidance adds: probes, their transfer, and learning.
async fn guided_and_blind(blind: &Plan) -> Vec<[f64; 2]> {
    let campaign = Campaign::new(blind.clone(), 1);
    let (guided, host) = (&campaign.plan, HostId::V2026_9);
    let mut search =
        Search::new(SearchSpace { hosts: vec![host], ..campaign.space() }, Random::new("cost"));

    let (mut probed, mut plain) = (Player::new(guided), Player::new(blind));
    let cases = setting("CASES", CASES as u64);
    let mut rounds = vec![[0.0; 2]; ROUNDS + 1];
    for [guided_ms, blind_ms] in &mut rounds {
        for _ in 0..cases {
            let start = Instant::now();
            let case = search.next_case(None);
            let play = probed.play(&case).await.unwrap();
            let coverage = play.coverage.expect("the engine has probes");
            search.learn(&case, &play.played.trace, Some(&coverage));
            *guided_ms += millis_since(start) / cases as f64;

            let start = Instant::now();
            plain.play(&case).await.unwrap();
            *blind_ms += millis_since(start) / cases as f64;
        }
    }
    probed.close().await;
    plain.close().await;
    rounds.split_off(1)
}

/// Both sides play from one to six turns, each with up to two tool calls, on the owning engine.
pub fn beside_a_model_test() {
    let owning = plan("builtin:owning");
    let engine = owning.setup.target.root().expect("it is a Node plugin");
    let ours = || check::on_local_runtime(plain_turns(&owning));
    let rounds: Vec<_> = (0..ROUNDS).map(|_| [ours(), model_test(engine)]).collect();
    println!("\n| Blind case | ms a case | Engine calls a case |\n|---|---|---|");
    for (side, name) in ["ctxcheck", "fast-check, in process"].iter().enumerate() {
        let millis = median(rounds.iter().map(|round| round[side].0).collect());
        println!("| {name} | {millis:.2} | {:.1} |", rounds[0][side].1);
    }
    let per_call = |(millis, calls): (f64, f64)| millis / calls;
    let ratio =
        median(rounds.iter().map(|[ours, theirs]| per_call(*ours) / per_call(*theirs)).collect());
    println!("| Ratio, call for call | {ratio:.1} | |");
}

/// Milliseconds and engine calls for each case, after as many cases again to warm up.
async fn plain_turns(plan: &Plan) -> (f64, f64) {
    let mut stage = Stage::open(plan, HostId::V2026_9).await.unwrap();
    let (mut random, mut start, mut calls) = (Random::new("turns"), Instant::now(), 0);
    for case in 0..2 * CASES {
        if case == CASES {
            (start, calls) = (Instant::now(), 0);
        }
        let turns = 1 + random.below(6);
        let turn = |_| {
            Step::Turn(Turn { tools: vec![Round::default(); random.below(3)], ..Turn::default() })
        };
        let played =
            stage.play(plan, &Scenario::new("", (0..turns).map(turn).collect())).await.unwrap();
        calls += played.trace.calls().count();
    }
    let millis = millis_since(start);
    stage.close().await;
    (millis / CASES as f64, calls as f64 / CASES as f64)
}

fn model_test(engine: &Path) -> (f64, f64) {
    let script = repository("benches/guidance/model-test.mjs");
    let output =
        Command::new("node").arg(script).arg(engine).arg(CASES.to_string()).output().unwrap();
    assert!(
        output.status.success(),
        "run `npm ci` first:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let figures: Value = serde_json::from_slice(&output.stdout).unwrap();
    (figures["millis"].as_f64().unwrap(), figures["calls"].as_f64().unwrap())
}

fn millis_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1_000.0
}
