//! Everything that a host can ask of a plugin.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    IntoStaticStr,
)]
#[strum(serialize_all = "camelCase")]
#[serde(rename_all = "camelCase")]
pub enum Method {
    /// Makes an instance. The answer is read by [`super::Instance`].
    Factory,
    Bootstrap,
    Maintain,
    Ingest,
    IngestBatch,
    AfterTurn,
    CommitTurn,
    Assemble,
    Compact,
    PrepareSubagentSpawn,
    /// Calls the handle that the instance's last `prepareSubagentSpawn` returned.
    Rollback,
    OnSubagentEnded,
    Dispose,
    /// Runs the plugin's handlers for `{name, event, context}`. The answer lists their results.
    Hook,
    /// Runs one of the plugin's tools with `{name, arguments, context}`.
    Tool,
}

impl Method {
    /// The engine's methods that take parameters, and last its factory. Generated cases depend on
    /// this order.
    pub const WITH_PARAMS: [Self; 11] = [
        Self::Assemble,
        Self::CommitTurn,
        Self::Compact,
        Self::AfterTurn,
        Self::Ingest,
        Self::IngestBatch,
        Self::Bootstrap,
        Self::Maintain,
        Self::PrepareSubagentSpawn,
        Self::OnSubagentEnded,
        Self::Factory,
    ];

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Says whether the method passes messages to the engine for it to store.
    pub fn feeds(self) -> bool {
        matches!(self, Self::Ingest | Self::IngestBatch | Self::AfterTurn | Self::CommitTurn)
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The code of the error with which `llm.complete` refuses what the operator has not allowed.
pub const NOT_AUTHORIZED: &str = "LLM_COMPLETION_NOT_AUTHORIZED";

#[test]
fn the_bridge_looks_for_the_same_methods() {
    let source = include_str!("../../bridge/methods.mjs");
    let mut in_bridge: Vec<_> = source.split('"').skip(1).step_by(2).collect();
    let methods = Method::WITH_PARAMS.into_iter().filter(|method| *method != Method::Factory);
    let mut names: Vec<_> = methods.chain([Method::Dispose]).map(Method::name).collect();
    in_bridge.sort_unstable();
    names.sort_unstable();
    assert_eq!(in_bridge, names);
}
