//! The hosts, the rules and the reports, on an engine whose answers are damaged in any way.

#![no_main]

use std::sync::{Arc, LazyLock};

use arbitrary::Arbitrary;
use ctxcheck::check::Plan;
use ctxcheck::contract::Method;
use ctxcheck::engine::{Engine, Host, Target};
use ctxcheck::fuzz::Random;
use ctxcheck::fuzz::generate::lifecycle;
use ctxcheck_fuzz::host::{self, Choice};
use ctxcheck_fuzz::value::{Any, Pointer, put};
use libfuzzer_sys::fuzz_target;
use serde_json::{Value, json};

static PLAN: LazyLock<Plan> =
    LazyLock::new(|| host::plan(Target::native(|_| Damaged(Arc::default()))));

#[derive(Debug, Arbitrary)]
struct Input {
    host: Choice,
    format: Choice,
    lifecycle: [u8; 2],
    faults: Vec<(Choice, Fault)>,
}

/// What one method does wrong. For the factory, an edit is of `info`.
#[derive(Debug, Arbitrary)]
enum Fault {
    Edit(Pointer, Any),
    Throw(String),
    /// Calls the host back with edited parameters.
    Ask(Choice, Pointer, Any),
}

struct Damaged(Arc<Vec<(Choice, Fault)>>);

impl Damaged {
    fn faults_of(&self, method: Method) -> impl Iterator<Item = &Fault> {
        self.0
            .iter()
            .filter(move |(chosen, _)| chosen.of(&Method::WITH_PARAMS) == method)
            .map(|(_, fault)| fault)
    }
}

impl Engine for Damaged {
    fn info(&self) -> Value {
        let mut info = json!({
            "id": "damaged",
            "name": "Damaged",
            "ownsCompaction": true,
            "transcriptSemantics": {
                "currentTurnFence": "before-current-turn-entry-v1",
                "turnAdvancementIdempotency": "atomic-idempotent-v1",
            },
        });
        for fault in self.faults_of(Method::Factory) {
            if let Fault::Edit(pointer, value) = fault {
                put(&mut info, pointer, value);
            }
        }
        info
    }

    fn methods(&self) -> &[Method] {
        &Method::WITH_PARAMS[..Method::WITH_PARAMS.len() - 1]
    }

    async fn call(&self, method: Method, params: Value, host: &Host) -> Result<Value, String> {
        let mut answer = match method {
            Method::Assemble => json!({ "messages": params["messages"], "estimatedTokens": 0 }),
            Method::Compact => host.delegate_compaction(params.clone()).await?,
            Method::CommitTurn => json!({ "status": "committed" }),
            _ => json!({}),
        };
        for fault in self.faults_of(method) {
            match fault {
                Fault::Edit(pointer, value) => put(&mut answer, pointer, value),
                Fault::Throw(message) => return Err(message.clone()),
                Fault::Ask(callback, pointer, value) => {
                    let mut asked = params.clone();
                    put(&mut asked, pointer, value);
                    _ = match callback.of(&[0, 1, 2]) {
                        0 => host.delegate_compaction(asked).await,
                        1 => host.complete(asked).await,
                        _ => host.read_transcript(asked).await,
                    };
                }
            }
        }
        Ok(answer)
    }
}

fuzz_target!(|input: Input| {
    let (mut plan, faults) = (PLAN.clone(), Arc::new(input.faults));
    plan.setup.target = Target::native(move |_| Damaged(faults.clone()));
    let scenario = Random::new(input.lifecycle).draw(lifecycle::scenario(2..=4));
    host::check(&plan, input.host, &scenario, input.format);
});
