//! What a factory returned, read as loosely as the host reads it.

use serde_json::Value;

use super::{Method, Operation, Requirement, js};

/// The parameters that `info.acceptedHostParams` can withhold.
pub const HOST_PARAMS: [&str; 6] =
    ["sessionKey", "prompt", "runtimeSettings", "sessionTarget", "runtimeContext", "abortSignal"];

const FENCE: &str = "before-current-turn-entry-v1";
const IDEMPOTENCY: &str = "atomic-idempotent-v1";

/// An engine instance: its `info`, and the names of the methods that it has.
#[derive(Debug, Clone, PartialEq)]
pub struct Instance {
    pub info: Value,
    pub methods: Vec<String>,
}

impl Instance {
    /// Reads the answer to [`Method::Factory`]: `{info, methods}` if the factory gave an object.
    pub fn read(answer: &Value) -> Option<Self> {
        let methods = answer.get("methods")?.as_array()?;
        Some(Self {
            info: answer["info"].clone(),
            methods: methods.iter().filter_map(Value::as_str).map(String::from).collect(),
        })
    }

    pub fn has(&self, method: Method) -> bool {
        self.methods.iter().any(|name| name == method.name())
    }

    /// Returns the required members that are missing. The host refuses an instance that lacks any.
    pub fn missing_members(&self) -> Vec<&'static str> {
        let is_blank = |key| js::text(&self.info[key]).is_none_or(|text| text.trim().is_empty());
        let mut missing = Vec::new();
        if js::is_object(&self.info) {
            missing.extend(is_blank("id").then_some("info.id"));
            missing.extend(is_blank("name").then_some("info.name"));
        } else {
            missing.push("info");
        }
        let required = [Method::Ingest, Method::Assemble, Method::Compact];
        missing.extend(required.into_iter().filter(|method| !self.has(*method)).map(Method::name));
        missing
    }

    /// Returns the parts of the durable-turn declaration that are absent or wrong.
    pub fn missing_durability(&self) -> Vec<String> {
        let semantics = &self.info["transcriptSemantics"];
        let mut missing: Vec<String> =
            [("currentTurnFence", FENCE), ("turnAdvancementIdempotency", IDEMPOTENCY)]
                .into_iter()
                .filter(|(key, wanted)| semantics[key] != *wanted)
                .map(|(key, wanted)| format!("info.transcriptSemantics.{key} = \"{wanted}\""))
                .collect();
        missing.extend((!self.has(Method::CommitTurn)).then(|| "commitTurn()".into()));
        missing
    }

    pub fn is_durable(&self) -> bool {
        self.missing_durability().is_empty()
    }

    pub fn owns_compaction(&self) -> bool {
        self.info["ownsCompaction"] == true
    }

    pub fn maintains_in_background(&self) -> bool {
        self.info["turnMaintenanceMode"] == "background"
    }

    /// Returns the declared `acceptedHostParams`. Without a declaration every parameter is sent.
    pub fn accepted_params(&self) -> Option<Vec<&str>> {
        let declared = self.info["acceptedHostParams"].as_array()?;
        Some(declared.iter().filter_map(Value::as_str).collect())
    }

    pub fn requirement(&self, operation: Operation) -> Requirement {
        let entry = &self.info["hostRequirements"][operation.name()];
        match &entry["requiredCapabilities"] {
            _ if !js::is_truthy(entry) => Requirement::Capabilities(Vec::new()),
            Value::Array(required) => Requirement::Capabilities(required.clone()),
            _ => Requirement::Malformed,
        }
    }
}
