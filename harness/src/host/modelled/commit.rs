//! The parameters of `commitTurn`.

use serde_json::{Value, json};

use super::environment::Environment;
use super::params::{optional, with};
use super::session::Session;
use crate::contract::Payload;

impl Environment {
    pub fn commit_context(&self) -> Value {
        let (model, window) = (&self.script.model.id, self.window.get());
        json!({ "provider": self.script.model.provider, "modelId": model, "modelContextWindow": window, "tokenBudget": window })
    }

    /// Returns the `commitTurn` parameters for all entries from the admitted user message onwards.
    pub fn commit_params(&self, session: &Session, admitted: usize, is_heartbeat: bool) -> Payload {
        let (transcript, key) = (session.transcript.borrow(), session.ids.uuid());
        let entries = transcript.entries();
        let anchor = |index: usize| {
            with(
                session.durable_target(),
                json!({
                    "generation": transcript.generation,
                    "entryId": entries[index].id,
                    "rawSeq": entries[index].seq,
                    "effectiveParentId": entries[index].parent,
                    "activeMessagePosition": index,
                }),
            )
        };
        let idempotency_key =
            optional(entries[admitted].message.value()["idempotencyKey"].as_str());
        let admission =
            json!({ "idempotencyKey": idempotency_key, "logicalTurnId": key, "role": "user" });
        let params = json!({
            "advancementKey": key,
            "admission": with(anchor(admitted), admission),
            "terminal": anchor(entries.len() - 1),
            "sessionId": transcript.session_id,
            "sessionKey": session.key,
            "sessionTarget": session.durable_target(),
            "isHeartbeat": is_heartbeat,
            "runtimeContext": self.commit_context(),
        });
        Payload::with_messages(params, transcript.messages_from(admitted))
    }
}
