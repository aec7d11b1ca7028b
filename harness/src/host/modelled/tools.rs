//! The plugin's own tools: one that a step names, and the configured recall probe.

use serde_json::{Value, json};

use super::flow::Flow;
use super::params::with;
use super::plugin::{CallMode, Plugin};
use super::recorder::Scope;
use crate::contract::{Method, Payload, js};
use crate::host::recall;
use crate::scenario::ToolUse;
use crate::trace::{End, Kind};

impl Plugin {
    pub async fn use_tool(&self, scope: &Scope, step: &ToolUse) -> Flow {
        self.run_tool(scope, &step.name, json!(step.arguments)).await.map(drop)
    }

    pub async fn probe_recall(&self, scope: &Scope) -> Flow {
        let Some(probe) = &self.env.process.setup.config.intent.recall else { return Ok(()) };
        if self.env.is_enabled.get() {
            recall::require_tool(probe, &self.env.loaded().tools)?;
        }
        let told = scope.session.told.borrow().clone();
        for (wanted, arguments) in recall::questions(
            probe,
            self.env.process.setup.config.intent.lossless,
            &self.env.script,
            &told,
        ) {
            let answer = self.run_tool(scope, &probe.tool, arguments).await?;
            self.env
                .recorder
                .record_effect(self.env.recorder.newest_call(), Kind::Recalled { wanted, answer });
        }
        Ok(())
    }

    /// Runs one of the plugin's tools. Returns its result, or `undefined` if it threw.
    pub async fn run_tool(&self, scope: &Scope, name: &str, arguments: Value) -> Flow<Value> {
        if !self.env.is_enabled.get() || !self.env.loaded().tools.iter().any(|tool| tool == name) {
            return Err(End::Unsupported(format!("the plugin has no tool \"{name}\"")));
        }
        let more = json!({ "config": js::config(), "agentDir": scope.session.agent_dir(), "senderIsOwner": true });
        let params = json!({ "name": name, "arguments": arguments, "context": with(self.plugin_context(scope), more) });
        let heard =
            self.invoke(scope, None, Method::Tool, Payload::new(params), CallMode::Plain).await?;
        Ok(heard.result.map_or_else(js::undefined, |result| result.to_value()))
    }
}
