//! The plugin's hooks. They run no matter which engine is in the slot.

use serde_json::{Value, json};

use super::flow::Flow;
use super::params::{optional, with};
use super::plugin::{CallMode, Plugin};
use super::recorder::Scope;
use super::session::Session;
use crate::contract::{Message, Method, Payload, js};
use crate::scenario::Via;

const SESSION: &str = "agentId sessionId sessionKey";
const RUN: &str = "agentId sessionId sessionKey workspaceDir modelId modelProviderId runId trace trigger \
    channel channelContext channelId chatId messageProvider senderId";

/// Returns the names of the fields in a hook's context, as two space-separated lists.
fn context_fields(hook: &str) -> [&'static str; 2] {
    match hook {
        "session_start" | "session_end" => [SESSION, ""],
        "before_reset" => [SESSION, "workspaceDir"],
        "before_compaction" | "after_compaction" => [SESSION, "workspaceDir messageProvider"],
        "before_tool_call" => [SESSION, "runId toolCallId toolName abortSignal trace"],
        "after_tool_call" => [SESSION, "runId toolCallId toolName"],
        "tool_result_persist" => ["agentId sessionKey", "toolCallId toolName"],
        "agent_turn_prepare" => [RUN, "activeProjectKeys"],
        "before_prompt_build" => [RUN, "activeProjectKeys hookInvocation"],
        _ => [RUN, ""],
    }
}

/// What prompt hooks add to a request.
#[derive(Default)]
pub struct Contributions {
    pub before_prompt: Vec<String>,
    pub after_prompt: Vec<String>,
    pub system: Vec<String>,
}

impl Plugin {
    /// Runs a hook and returns its handlers' results. The event is built only if there is a
    /// handler.
    pub async fn hook(
        &self,
        scope: &Scope,
        name: &str,
        event: impl FnOnce() -> Value,
    ) -> Flow<Vec<Value>> {
        self.hook_with(scope, name, event, None).await
    }

    pub fn has_hook(&self, name: &str) -> bool {
        let loaded = self.env.loaded();
        // A plugin that registers no engine is not checked, so its hooks do not run.
        self.env.is_enabled.get()
            && !loaded.engines.is_empty()
            && loaded.hooks.iter().any(|hook| hook == name)
    }

    /// Runs a hook as [`hook`](Self::hook) does, and adds `messages` to its event.
    pub async fn hook_with(
        &self,
        scope: &Scope,
        name: &str,
        event: impl FnOnce() -> Value,
        messages: Option<&[Message]>,
    ) -> Flow<Vec<Value>> {
        if !self.has_hook(name) {
            return Ok(Vec::new());
        }
        let event = event();
        let context = self.hook_context(scope, name, &event);
        let value = json!({ "name": name, "event": event, "context": context });
        let params = Payload { value, messages: messages.map(<[Message]>::to_vec) };
        let heard = self.invoke(scope, None, Method::Hook, params, CallMode::Plain).await?;
        Ok(match heard.result.map(|result| result.value) {
            Some(Value::Array(results)) => results,
            _ => Vec::new(),
        })
    }

    fn hook_context(&self, scope: &Scope, name: &str, event: &Value) -> Value {
        let known = json!({
            "runId": optional(scope.run.as_deref()),
            "toolName": event["toolName"],
            "toolCallId": event["toolCallId"],
            "abortSignal": js::abort_signal(),
            "trace": {},
            "hookInvocation": {},
            "activeProjectKeys": [],
        });
        let mut context = with(self.plugin_context(scope), known);
        if scope.turn.is_none_or(|turn| self.env.script.turns[turn].spec.via == Via::Chat) {
            let chat = json!({ "channelContext": {}, "chatId": "chat", "senderId": "operator" });
            context = with(context, chat);
            for field in ["channel", "channelId", "messageProvider"] {
                context[field] = "webchat".into();
            }
        }
        let fields = context_fields(name).into_iter().flat_map(str::split_ascii_whitespace);
        fields.filter_map(|field| Some((field, context.get(field)?.clone()))).collect()
    }

    /// Returns the context that a tool gets. A hook's context is built from it.
    pub fn plugin_context(&self, scope: &Scope) -> Value {
        let session = &scope.session;
        let is_heartbeat =
            scope.turn.is_some_and(|turn| self.env.script.turns[turn].spec.via == Via::Heartbeat);
        json!({
            "agentId": session.agent,
            "sessionId": session.id(),
            "sessionKey": session.key,
            "workspaceDir": self.env.workspace(),
            "modelProviderId": self.env.script.model.provider,
            "modelId": self.env.script.model.id,
            "trigger": if is_heartbeat { "heartbeat" } else { "user" },
        })
    }

    pub async fn prompt_hooks(
        &self,
        scope: &Scope,
        prompt: &str,
        messages: &[Message],
    ) -> Flow<Contributions> {
        let mut added = Contributions::default();
        for name in &self.env.profile.prompt_hooks {
            let event = || match name.as_str() {
                "agent_turn_prepare" => json!({ "prompt": prompt, "queuedInjections": [] }),
                _ => json!({ "prompt": prompt }),
            };
            for result in self.hook_with(scope, name, event, Some(messages)).await? {
                let text = |field: &str| {
                    js::text(&result[field]).filter(|text| !text.is_empty()).map(String::from)
                };
                added.before_prompt.extend(text("prependContext"));
                added.after_prompt.extend(text("appendContext"));
                added.system.extend(
                    ["systemPrompt", "prependSystemContext", "appendSystemContext"]
                        .into_iter()
                        .filter_map(text),
                );
            }
        }
        Ok(added)
    }

    pub fn session_end_event(&self, session: &Session, reason: &str) -> Value {
        json!({
            "sessionId": session.id(),
            "sessionKey": session.key,
            "messageCount": session.len(),
            "reason": reason,
            "sessionFile": optional(self.env.profile.has_session_files.then(|| session.file())),
        })
    }

    pub async fn announce_session_start(
        &self,
        scope: &Scope,
        resumed_from: Option<String>,
    ) -> Flow {
        let session = &scope.session;
        session.is_announced.set(true);
        let event = || json!({ "sessionId": session.id(), "sessionKey": session.key, "resumedFrom": optional(resumed_from) });
        self.hook(scope, "session_start", event).await.map(drop)
    }
}
