//! Builds the parameters of `commitTurn`, and sends queued commits to the engine.

use std::collections::VecDeque;
use std::rc::Rc;

use serde_json::{Value, json};

use super::commit_queue::{Queued, add_once};
use super::feed::Batch;
use super::flow::Flow;
use super::gateway::Gateway;
use super::instance::{Lease, Resolved};
use super::params::{optional, with};
use super::profile::Protocol;
use super::recorder::Scope;
use super::session::Session;
use crate::contract::{Method, Payload};
use crate::scenario::CommitFault;
use crate::trace::Notice;

const MAX_COMMITS_PER_DRAIN: usize = 16;

impl Gateway {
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

    /// Sends the session's queued commits before a turn. Says whether its queue is now empty.
    pub async fn recover_commits(&self, scope: &Scope, lease: &Lease) -> Flow<bool> {
        self.drain(scope, lease, [scope.session.clone()].into()).await?;
        Ok(self.commits.oldest(&scope.session).is_none())
    }

    /// Sends the queued commits of all the agent's sessions after a turn. Returns the sessions that
    /// had a commit acknowledged.
    pub async fn drain_commits(&self, scope: &Scope, lease: &Lease) -> Flow<Vec<Rc<Session>>> {
        self.drain(scope, lease, self.commits.sessions_of(&scope.session.agent).into()).await
    }

    /// Sends queued commits, one from each session in rotation. A session stops at its first
    /// failure.
    async fn drain(
        &self,
        scope: &Scope,
        lease: &Lease,
        mut waiting: VecDeque<Rc<Session>>,
    ) -> Flow<Vec<Rc<Session>>> {
        let (mut advanced, mut presented) = (Vec::new(), 0);
        while let Some(session) = waiting.pop_front().filter(|_| presented < MAX_COMMITS_PER_DRAIN)
        {
            let Some(queued) = self.commits.oldest(&session) else { continue };
            let scope = scope.about(&session);
            presented += 1;
            if self.present(&scope, lease, &queued).await? {
                self.commits.remove(&queued);
                add_once(&mut advanced, &session);
                waiting.push_back(session);
            } else {
                self.recorder.notice(&scope, Notice::CommitQueued);
            }
        }
        Ok(advanced)
    }

    /// Imitates the simplest `commitTurn` for an engine that was written before durable turns:
    /// passes the turn once to `afterTurn` or ingest, after its history, as older hosts do.
    async fn stand_in_for_commit(
        &self,
        scope: &Scope,
        lease: &Lease,
        queued: &Queued,
    ) -> Flow<bool> {
        if self.profile.protocol == Protocol::Documented {
            // In this protocol the host has already passed the turn to the engine.
            return Ok(true);
        }
        let params = &queued.params;
        let admitted = params.value["admission"]["activeMessagePosition"].as_u64().unwrap_or(0);
        let mut messages = scope.session.transcript.borrow().history_before(admitted as usize);
        let (known, is_heartbeat) = (messages.len(), params.value["isHeartbeat"] == true);
        messages.extend(params.messages().iter().filter(|it| !it.is_display_only()).cloned());
        self.feed(scope, lease, Batch { messages, known, is_heartbeat }).await
    }

    /// Sends one commit to the engine. Says whether the host received an acknowledgement.
    async fn present(&self, scope: &Scope, lease: &Lease, queued: &Queued) -> Flow<bool> {
        if !lease.instance.has(Method::CommitTurn) {
            return self.stand_in_for_commit(scope, lease, queued).await;
        }
        let send = async |lease: &Lease| -> Flow<bool> {
            let heard = self.call(scope, lease, Method::CommitTurn, queued.params.clone()).await?;
            Ok(heard.result.is_some_and(|result| {
                matches!(result.value["status"].as_str(), Some("committed" | "duplicate"))
            }))
        };
        match queued.take_fault() {
            None => send(lease).await,
            Some(CommitFault::LoseAck) => send(lease).await.map(|_| false),
            Some(CommitFault::Twice) => Ok(send(lease).await? | send(lease).await?),
            Some(CommitFault::Overlap) => {
                let Resolved::Engine(other) = self.resolve(scope, true).await? else {
                    return send(lease).await;
                };
                let (first, second) = tokio::join!(send(lease), send(&other));
                let is_acknowledged = first? | second?;
                self.dispose(scope, &other).await.map(|()| is_acknowledged)
            }
        }
    }
}
