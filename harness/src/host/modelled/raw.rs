//! A `call` step: calls one method of a new instance, with edits to the host's usual parameters.

use serde_json::{Value, json};

use super::budget::Budget;
use super::compaction::CompactionRequest;
use super::feed::Batch;
use super::flow::Flow;
use super::gateway::Gateway;
use super::lease::Lease;
use super::maintain::MaintainTrigger;
use super::params::{known_params, with};
use super::plugin::CallMode;
use super::recorder::Scope;
use super::resolve::Resolved;
use super::session::Session;
use super::subagent::child_key;
use crate::contract::{Method, Payload, Trigger, js};
use crate::host::model::ModelMessage;
use crate::scenario::{ContextMode, EndReason, RawCall, Spawn, ToolResult};
use crate::trace::End;

const PROMPT: &str = "What do the notes say?";

impl Gateway {
    pub async fn call_raw(&self, scope: &Scope, step: &RawCall) -> Flow {
        let method = step.method;
        if !self.env.profile.calls(method) {
            return Err(End::Unsupported(format!("this host never calls {method}")));
        }
        let lease = if method == Method::Factory {
            if !self.env.is_enabled.get() || !self.env.loaded().engines.contains(&self.env.slot()) {
                return Ok(());
            }
            let params =
                edit(known_params(self.env.profile, method, self.env.factory_params(scope)), step);
            self.instances.make_instance(scope, params, true, CallMode::Raw).await?
        } else {
            let Resolved::Engine(lease) = self.instances.resolve(scope, true).await? else {
                return Ok(());
            };
            if lease.can_call(method) {
                let params = lease.accepted(method, self.usual_params(scope, &lease, method)?);
                lease.call_in(CallMode::Raw, scope, method, edit(params, step)).await?;
            }
            Some(lease).filter(|_| method != Method::Dispose)
        };
        match lease {
            Some(lease) => lease.dispose(scope).await,
            None => Ok(()),
        }
    }

    fn usual_params(&self, scope: &Scope, lease: &Lease, method: Method) -> Flow<Payload> {
        let session = &scope.session;
        let mut history = session.transcript.borrow_mut().history().to_vec();
        let child = || {
            Session::new(
                &self.env.process,
                &self.env.script,
                "",
                &session.agent,
                child_key(session),
            )
        };
        Ok(match method {
            Method::Bootstrap => Payload::new(self.env.session_params(scope, None)),
            Method::Maintain => lease.maintain_params(scope, MaintainTrigger::Compaction),
            Method::Assemble => {
                let limits = Budget::new(self.env.profile, self.env.window.get(), false);
                let budget = limits.for_history(PROMPT);
                let params = self.env.assemble_params(
                    scope,
                    history,
                    budget,
                    (budget, Some(limits.reserve)),
                );
                Payload { value: with(params.value, self.env.prompt_params(PROMPT)), ..params }
            }
            Method::Compact => {
                self.compactor.compact_params(scope, CompactionRequest::new(Trigger::Manual, None))
            }
            Method::CommitTurn => {
                self.env.commit_params(session, self.store_plain_turn(session)?, false)
            }
            Method::Ingest | Method::IngestBatch | Method::AfterTurn => {
                let (known, admitted) = (history.len(), self.store_plain_turn(session)?);
                history.extend(session.transcript.borrow().messages_from(admitted));
                let batch = Batch { messages: history, known, is_heartbeat: false };
                match method {
                    Method::Ingest => lease.ingest_params(scope, &batch.messages[known], false),
                    Method::IngestBatch => lease.batch_params(scope, &batch),
                    _ => lease.after_turn_params(scope, batch),
                }
            }
            Method::PrepareSubagentSpawn => self.spawn_params(
                session,
                &child(),
                &Spawn { context: ContextMode::Fork, ..Spawn::default() },
            ),
            Method::OnSubagentEnded => {
                Payload::new(self.end_params(&child(), EndReason::Completed))
            }
            _ => Payload::undefined(),
        })
    }

    /// Stores a turn with one tool call, for a method that takes new messages. Returns the index of
    /// its first entry.
    fn store_plain_turn(&self, session: &Session) -> Flow<usize> {
        let (author, run_id) = (&self.env.author, session.ids.uuid());
        let call_id = self.env.script.model.api().call_id("read", &format!("raw{}", session.len()));
        let reply = |text, calls| {
            author.reply(ModelMessage { text, calls, ..ModelMessage::default() }, &run_id, 1)
        };
        let admitted = session.append(author.admitted(PROMPT, false, &run_id))?;
        session
            .append(reply("", vec![(call_id.as_str(), "read", json!({ "path": "notes.txt" }))]))?;
        session.append(author.tool_result(&call_id, "read", "Buy milk.", ToolResult::Ok))?;
        session.append(reply("They say to buy milk.", Vec::new())).map(|_| admitted)
    }
}

/// Applies the step's edits to the parameters. Skips an edit whose JSON pointer does not resolve.
fn edit(params: Payload, step: &RawCall) -> Payload {
    if step.set.is_empty() && step.remove.is_empty() {
        return params;
    }
    let mut value = params.to_value();
    for (pointer, new) in &step.set {
        match parent_of(&mut value, pointer) {
            Some((Value::Object(fields), key)) => drop(fields.insert(key, new.clone())),
            Some((Value::Array(items), key)) => match key.parse::<usize>() {
                Ok(index) if index < items.len() => items[index] = new.clone(),
                Ok(index) if index == items.len() => items.push(new.clone()),
                _ => {}
            },
            _ => {}
        }
    }
    for pointer in &step.remove {
        match parent_of(&mut value, pointer) {
            Some((Value::Object(fields), key)) => drop(fields.shift_remove(&key)),
            Some((Value::Array(items), key)) => {
                key.parse()
                    .ok()
                    .filter(|index| *index < items.len())
                    .map(|index| items.remove(index));
            }
            _ => {}
        }
    }
    Payload::new(value)
}

/// Returns the value that contains the pointer's target, and the target's key. Returns `None` if
/// that value is a placeholder, such as for a function, since it has no fields to edit.
fn parent_of<'a>(value: &'a mut Value, pointer: &str) -> Option<(&'a mut Value, String)> {
    let (parent, key) = pointer.rsplit_once('/')?;
    let parent = value.pointer_mut(parent).filter(|parent| js::tag(parent).is_none())?;
    Some((parent, key.replace("~1", "/").replace("~0", "~")))
}
