//! The parameters of each call, in the fullest form that any host sends.

use serde_json::{Value, json};

use super::environment::Environment;
use super::profile::Profile;
use super::recorder::Scope;
use super::session::text_of;
use crate::contract::{Capability, Message, Method, Payload, Runtime, Trigger, js};
use crate::scenario::script::SPAWN_TOOL;

/// Returns `object` with the fields of `more` added.
pub fn with(mut object: Value, more: Value) -> Value {
    if let (Some(fields), Value::Object(more)) = (object.as_object_mut(), more) {
        fields.extend(more);
    }
    object
}

/// Converts `None` to `undefined`, because the host keeps the keys of missing values.
pub fn optional(value: Option<impl Into<Value>>) -> Value {
    value.map_or_else(js::undefined, Into::into)
}

/// Removes the parameters that this host does not pass to a method.
pub fn known_params(profile: &Profile, method: Method, mut params: Payload) -> Payload {
    let known = profile.params_of(method);
    let Some(fields) = params.value.as_object_mut().filter(|_| !known.is_empty()) else {
        return Payload::undefined();
    };
    if let Some(old_name) = known.iter().find(|name| name.starts_with("legacy")) {
        let context = fields.shift_remove("runtimeContext").unwrap_or_default();
        fields.insert((*old_name).into(), context);
    }
    fields.retain(|name, _| known.contains(&name.as_str()));
    params
}

impl Environment {
    /// Returns what the host knows of the provider's cache after a request of this size. The
    /// provider reports cache usage, even though it is zero, so the host counts the request as a
    /// cache touch.
    pub fn prompt_cache(&self, usage: u64) -> Value {
        json!({
            "lastCallUsage": { "input": usage, "cacheRead": 0, "cacheWrite": 0, "total": usage },
            "lastCacheTouchAt": self.process.backend.clock().now(),
        })
    }

    pub fn workspace(&self) -> String {
        text_of(self.process.scratch.workspace())
    }

    pub fn factory_params(&self, scope: &Scope) -> Payload {
        let folder = |path: String| optional((!scope.is_spawning).then_some(path));
        let (agent_dir, workspace) = (folder(scope.session.agent_dir()), folder(self.workspace()));
        Payload::new(
            json!({ "config": js::config(), "agentDir": agent_dir, "workspaceDir": workspace }),
        )
    }

    /// Returns the parameters of `bootstrap`. `maintain`, `afterTurn` and `compact` add to them.
    pub fn session_params(&self, scope: &Scope, prompt_budget: Option<u64>) -> Value {
        let session = &scope.session;
        let mut params = json!({ "sessionId": session.id(), "sessionKey": session.key });
        params["sessionTarget"] = session.target();
        params["sessionFile"] = session.file().into();
        params["runtimeSettings"] = self.runtime_settings(scope, prompt_budget, None);
        params["runtimeContext"] = self.runtime_context(scope);
        params
    }

    /// Returns the parameters that every `assemble` gets. `limits` holds the prompt budget and the
    /// reserve.
    pub fn assemble_params(
        &self,
        scope: &Scope,
        messages: Vec<Message>,
        budget: u64,
        limits: (u64, Option<u64>),
    ) -> Payload {
        let mut params = json!({
            "sessionId": scope.session.id(),
            "sessionKey": scope.session.key,
            "tokenBudget": budget,
            "model": self.script.model.id,
        });
        params["runtimeSettings"] = self.runtime_settings(scope, Some(limits.0), limits.1);
        Payload::with_messages(params, messages)
    }

    /// Returns the extra parameters of an `assemble` whose messages do not include the current
    /// turn.
    pub fn prompt_params(&self, prompt: &str) -> Value {
        let loaded = self.loaded();
        let memory =
            ["memory_get", "memory_search"].into_iter().filter(|_| self.has_memory_plugin.get());
        let tools = ["read", SPAWN_TOOL]
            .into_iter()
            .chain(memory)
            .chain(loaded.tools.iter().map(String::as_str));
        json!({ "availableTools": js::set(tools), "prompt": prompt })
    }

    fn runtime_settings(
        &self,
        scope: &Scope,
        prompt_budget: Option<u64>,
        reserve: Option<u64>,
    ) -> Value {
        let has_overflowed = scope.trigger == Some(Trigger::Overflow);
        let (id, label) = match self.runtime() {
            Runtime::Embedded => ("openclaw-embedded", "OpenClaw embedded runner"),
            Runtime::Codex => ("codex-app-server", "Codex app-server harness"),
            Runtime::Cli => ("cli:mock", "CLI backend \"mock\""),
        };
        let (mode, model) =
            (if has_overflowed { "degraded" } else { "normal" }, &self.script.model.id);
        json!({
            "schemaVersion": 1,
            "runtime": { "host": "openclaw", "mode": mode, "harnessId": null, "runtimeId": null },
            "model": { "requested": model, "resolved": model, "provider": self.script.model.provider, "family": null },
            "contextEngineSelection": { "selectedId": self.slot(), "source": "configured" },
            "executionHost": { "id": id, "label": label },
            "limits": { "promptTokenBudget": prompt_budget, "maxOutputTokens": reserve },
            "diagnostics": {
                "fallbackReason": null,
                "degradedReason": has_overflowed.then_some("context_overflow"),
            },
        })
    }

    pub fn runtime_context(&self, scope: &Scope) -> Value {
        let session = &scope.session;
        let mut context = json!({
            "sessionKey": session.key,
            "workspaceDir": self.workspace(),
            "agentDir": session.agent_dir(),
            "config": js::config(),
            "provider": self.script.model.provider,
            "model": self.script.model.id,
            "thinkLevel": "off",
        });
        if self.profile.offers_llm {
            let harness = if self.runtime() == Runtime::Codex { "codex" } else { "openclaw" };
            context = with(
                context,
                json!({ "agentHarnessId": harness, "tokenBudget": self.window.get() }),
            );
            self.add_llm(&mut context);
        }
        if !self.profile.has_session_files {
            context["transcriptStorage"] = json!({ "kind": "sqlite" });
            context["sessionTarget"] = session.target();
        }
        context
    }

    pub fn add_llm(&self, context: &mut Value) {
        if self.runtime().supplies(Capability::RuntimeLlmComplete) {
            context["llm"] = json!({ "complete": js::function("llm.complete") });
        }
    }
}
