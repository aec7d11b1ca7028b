//! Finds the parts of the plugin that never ran. A passing run says nothing about that code.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use crate::config::Intent;
use crate::contract::{HostId, Instance, Method};
use crate::engine::FunctionUse;
use crate::ledger::Ledger;
use crate::trace::Trace;

const LISTED_FUNCTIONS: usize = 5;

/// How many of the plugin's named functions ran. Functions nested in a function that never ran are
/// not counted.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct FunctionCoverage {
    pub ran: usize,
    pub total: usize,
    /// The largest functions that never ran, each as `NAME (FILE)`.
    pub largest_unused: Vec<String>,
}

#[derive(Default)]
pub(super) struct Usage {
    /// Whether each function ran. The key is its size, file and name.
    functions: BTreeMap<(usize, String, String), bool>,
    /// The methods that were called on each host that commits turns.
    called: BTreeMap<HostId, BTreeSet<Method>>,
    /// Whether the engine leaves compaction to the host, or any result of `assemble` differed from
    /// the history.
    is_as_declared: bool,
    /// Whether the host asked for a compaction in a turn, because the history was too large.
    was_asked_to_compact: bool,
}

impl Usage {
    pub fn add_trace(&mut self, trace: &Trace) {
        if !self.is_as_declared {
            let intent = Intent::default();
            let ledger = Ledger::new(trace, &intent);
            self.is_as_declared = !ledger.engine.as_ref().is_none_or(Instance::owns_compaction)
                || ledger.assemblies.iter().any(|it| !it.is_untouched);
            self.was_asked_to_compact |= trace
                .calls()
                .any(|(event, call)| call.method == Method::Compact && event.turn.is_some());
        }
        if trace.abilities.commits_turns {
            let calls = trace.calls().filter(|(_, call)| !call.raw);
            self.called.entry(trace.host).or_default().extend(calls.map(|(_, call)| call.method));
        }
    }

    pub fn is_idle(&self) -> bool {
        self.was_asked_to_compact && !self.is_as_declared
    }

    pub fn add_functions(&mut self, functions: Vec<FunctionUse>) {
        for FunctionUse { file, name, size, has_run } in functions {
            *self.functions.entry((size, file, name)).or_default() |= has_run;
        }
    }

    pub fn coverage(&self) -> Option<FunctionCoverage> {
        let unused = || self.functions.iter().rev().filter(|(_, has_run)| !**has_run);
        let names = unused().map(|((_, file, name), _)| format!("{name} ({file})"));
        let total = self.functions.len();
        (total > 0).then(|| FunctionCoverage {
            ran: total - unused().count(),
            total,
            largest_unused: names.take(LISTED_FUNCTIONS).collect(),
        })
    }

    /// Returns notes about engine methods that a host never called because it calls `commitTurn`
    /// instead.
    pub fn notes(&self, engine: &Instance) -> impl Iterator<Item = String> {
        self.called.iter().filter_map(|(host, called)| {
            let idle = [Method::AfterTurn, Method::IngestBatch].into_iter().find(|it| engine.has(*it))?;
            (called.contains(&Method::CommitTurn) && !called.contains(&idle)).then(|| {
                format!("{host} never called `{idle}`: work that only this method does belongs in `commitTurn` or `maintain` too")
            })
        })
    }
}
