//! The hosts, the rules and the reports, on `call` steps with any edits at all.

#![no_main]

use std::sync::LazyLock;

use arbitrary::Arbitrary;
use ctxcheck::check::Plan;
use ctxcheck::contract::Method;
use ctxcheck::engine::Target;
use ctxcheck::scenario::{RawCall, Round, Scenario, Step, Turn};
use ctxcheck_fuzz::host::{self, Choice};
use ctxcheck_fuzz::value::{Any, Pointer};
use libfuzzer_sys::fuzz_target;

static PLAN: LazyLock<Plan> =
    LazyLock::new(|| host::plan(Target::find("builtin:legacy").expect("it is built in")));

#[derive(Debug, Arbitrary)]
struct Input {
    host: Choice,
    format: Choice,
    has_history: bool,
    calls: [Option<Call>; 2],
}

#[derive(Debug, Arbitrary)]
struct Call {
    method: Choice,
    set: Vec<(Pointer, Any)>,
    remove: Vec<Pointer>,
}

fuzz_target!(|input: Input| {
    let turn = Step::Turn(Turn { tools: vec![Round::default()], ..Turn::default() });
    let calls = input.calls.into_iter().flatten().map(|call| {
        Step::Call(RawCall {
            session: None,
            method: call.method.of(&Method::WITH_PARAMS),
            set: call.set.into_iter().map(|(pointer, value)| (pointer.0, value.0)).collect(),
            remove: call.remove.into_iter().map(|pointer| pointer.0).collect(),
        })
    });
    let steps =
        input.has_history.then(|| turn.clone()).into_iter().chain(calls).chain([turn.clone()]);
    host::check(&PLAN, input.host, &Scenario::new("calls", steps.collect()), input.format);
});
