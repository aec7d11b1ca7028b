//! The host's built-in engine: it passes messages through and delegates compaction.

use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::contract::LEGACY;
use crate::contract::{Method, Payload, tokens};
use crate::engine::Invocation;
use crate::engine::rust_api::{Host, Instance};

/// Clones share the set of committed turns, as instances share the host's transcript.
#[derive(Clone, Default)]
pub struct Legacy {
    committed: Arc<Mutex<HashSet<String>>>,
}

#[async_trait(?Send)]
impl Instance for Legacy {
    fn describe(&self) -> (Value, &[Method]) {
        use Method::{AfterTurn, Assemble, CommitTurn, Compact, Dispose, Ingest};
        let semantics = json!({
            "currentTurnFence": "before-current-turn-entry-v1",
            "turnAdvancementIdempotency": "atomic-idempotent-v1",
        });
        let info = json!({"id": LEGACY, "name": "Legacy", "transcriptSemantics": semantics});
        (info, &[Ingest, AfterTurn, CommitTurn, Assemble, Compact, Dispose])
    }

    async fn serve(&self, invocation: &Invocation, host: &Host) -> Result<Payload, String> {
        let params = &invocation.params;
        Ok(match invocation.method {
            Method::Assemble => {
                let estimate = tokens::weighed(params.messages(), "");
                Payload::with_messages(
                    json!({"estimatedTokens": estimate}),
                    params.messages().to_vec(),
                )
            }
            Method::Compact => Payload::new(host.delegate_compaction(params.to_value()).await?),
            Method::CommitTurn => {
                let mut committed = self.committed.lock();
                let is_new = committed.insert(params.value["advancementKey"].to_string());
                Payload::new(json!({"status": if is_new { "committed" } else { "duplicate" }}))
            }
            Method::Ingest => Payload::new(json!({"ingested": false})),
            _ => Payload::undefined(),
        })
    }
}
