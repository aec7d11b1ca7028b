//! `afterTurn`, `ingestBatch` and `ingest`: how an engine gets messages where nothing is committed.

use serde_json::json;

use super::flow::Flow;
use super::lease::Lease;
use super::params::with;
use super::recorder::Scope;
use crate::contract::{Message, Method, Payload};

/// The messages of an attempt so far. The engine has already seen the first `known` of them.
pub struct Batch {
    pub messages: Vec<Message>,
    pub known: usize,
    pub is_heartbeat: bool,
}

impl Batch {
    fn new_messages(&self) -> &[Message] {
        self.messages.get(self.known..).unwrap_or_default()
    }
}

impl Lease {
    /// Passes a batch to the first of `afterTurn`, `ingestBatch` and `ingest` that the engine has.
    /// Returns true if no call threw.
    pub async fn feed(&self, scope: &Scope, batch: Batch) -> Flow<bool> {
        if self.instance.has(Method::AfterTurn) || self.instance.has(Method::IngestBatch) {
            return self.feed_at_once(scope, batch).await;
        }
        let mut has_thrown = false;
        for message in batch.new_messages() {
            has_thrown |= self.ingest(scope, message, batch.is_heartbeat).await?;
        }
        Ok(!has_thrown)
    }

    /// Passes a batch to `afterTurn` or `ingestBatch`, never to `ingest`. Returns true unless the
    /// call threw.
    pub async fn feed_at_once(&self, scope: &Scope, batch: Batch) -> Flow<bool> {
        let (method, params) = if self.instance.has(Method::AfterTurn) {
            (Method::AfterTurn, self.after_turn_params(scope, batch))
        } else if batch.new_messages().is_empty() {
            return Ok(true);
        } else {
            (Method::IngestBatch, self.batch_params(scope, &batch))
        };
        Ok(!self.call(scope, method, params).await?.threw)
    }

    /// Passes one message to `ingest`. Says whether the call threw.
    pub async fn ingest(&self, scope: &Scope, message: &Message, is_heartbeat: bool) -> Flow<bool> {
        Ok(self
            .call(scope, Method::Ingest, self.ingest_params(scope, message, is_heartbeat))
            .await?
            .threw)
    }

    pub fn after_turn_params(&self, scope: &Scope, batch: Batch) -> Payload {
        let window = self.env.window.get();
        let mut params = with(
            self.env.session_params(scope, Some(window.into())),
            json!({
                "prePromptMessageCount": batch.known,
                "tokenBudget": window,
                "isHeartbeat": batch.is_heartbeat,
            }),
        );
        let last_usage =
            batch.messages.last().and_then(|last| last.value()["usage"]["input"].as_u64());
        if let Some(usage) = last_usage.filter(|usage| *usage > 0 && self.env.profile.offers_llm) {
            params["runtimeContext"]["currentTokenCount"] = usage.into();
            params["runtimeContext"]["promptCache"] = self.env.prompt_cache(usage);
        }
        Payload::with_messages(params, batch.messages)
    }

    pub fn batch_params(&self, scope: &Scope, batch: &Batch) -> Payload {
        let session = &scope.session;
        let params = json!({ "sessionId": session.id(), "sessionKey": session.key, "isHeartbeat": batch.is_heartbeat });
        Payload::with_messages(params, batch.new_messages().to_vec())
    }

    pub fn ingest_params(&self, scope: &Scope, message: &Message, is_heartbeat: bool) -> Payload {
        Payload::new(json!({
            "sessionId": scope.session.id(),
            "sessionKey": scope.session.key,
            "message": message.value(),
            "isHeartbeat": is_heartbeat,
        }))
    }
}
