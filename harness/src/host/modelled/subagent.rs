//! The lifecycle of a subagent, from the parent's tool call to `onSubagentEnded`.

use serde_json::{Value, json};

use super::flow::Flow;
use super::gateway::Gateway;
use super::lease::Lease;
use super::params::optional;
use super::recorder::Scope;
use super::repair;
use super::resolve::Resolved;
use super::session::Session;
use crate::contract::{Message, Method, Operation, Payload, js};
use crate::scenario::script::SPAWN_TOOL;
use crate::scenario::script::ScriptedSpawn;
use crate::scenario::{ContextMode, EndReason, Spawn, ToolResult};

impl Gateway {
    /// Runs the parent's tool call, and returns its result. The child runs after the parent's turn.
    pub async fn spawn(
        &self,
        scope: &Scope,
        spawn: &ScriptedSpawn,
        call: &Message,
    ) -> Flow<Message> {
        let parent = &scope.session;
        let child = self.sessions.add(
            &self.env.script.turns[spawn.child].session,
            &parent.agent,
            child_key(parent),
        )?;
        if spawn.spec.context == ContextMode::Fork {
            let transcript = parent.transcript.borrow();
            let mut inherited: Vec<_> = transcript.summary().cloned().into_iter().collect();
            inherited.extend(transcript.messages_from(transcript.start()));
            inherited.extend(repair::pair(std::slice::from_ref(call)));
            inherited.into_iter().try_for_each(|message| child.append(message).map(drop))?;
        }
        let is_launched = self.prepare_spawn(scope, &child, &spawn.spec).await?;
        let (answer, ends) = if is_launched {
            (
                json!({ "status": "accepted", "childSessionKey": child.key, "mode": "run" }),
                ToolResult::Ok,
            )
        } else {
            (
                json!({ "status": "error", "error": "the subagent could not be started" }),
                ToolResult::Error,
            )
        };
        Ok(self.env.author.tool_result(&spawn.call_id, SPAWN_TOOL, &answer.to_string(), ends))
    }

    /// Calls `prepareSubagentSpawn`, and its rollback if needed. Says whether the child is
    /// launched.
    async fn prepare_spawn(&self, scope: &Scope, child: &Session, spec: &Spawn) -> Flow<bool> {
        if !self.env.profile.calls(Method::PrepareSubagentSpawn) {
            return Ok(!spec.fails);
        }
        let scope = &Scope { is_spawning: true, ..scope.clone() };
        let Resolved::Engine(lease) = self.instances.resolve(scope, false).await? else {
            return Ok(!spec.fails);
        };
        let mut is_prepared = !lease.is_refused_for(Operation::SubagentSpawn);
        if is_prepared {
            let params = self.spawn_params(&scope.session, child, spec);
            let heard = lease.call(scope, Method::PrepareSubagentSpawn, params).await?;
            is_prepared = !heard.threw;
            if spec.fails
                && heard.result.is_some_and(|handle| js::is_truthy(&handle.value["rollback"]))
            {
                lease.call(scope, Method::Rollback, Payload::undefined()).await?;
            }
        }
        self.release(scope, &lease).await.map(|()| is_prepared && !spec.fails)
    }

    pub fn spawn_params(&self, parent: &Session, child: &Session, spec: &Spawn) -> Payload {
        let is_fork = spec.context == ContextMode::Fork;
        let id_of = |session: &Session| optional(is_fork.then(|| session.id()));
        let file_of = |session: &Session| {
            optional((is_fork || !self.env.profile.has_session_files).then(|| session.file()))
        };
        Payload::new(json!({
            "parentSessionKey": parent.key,
            "childSessionKey": child.key,
            "contextMode": spec.context,
            "parentSessionId": id_of(parent),
            "parentSessionFile": file_of(parent),
            "childSessionId": id_of(child),
            "childSessionFile": file_of(child),
            // The tool takes whole seconds.
            "ttlMs": optional(spec.ttl_ms.map(|millis| u64::from(millis).next_multiple_of(1_000))),
        }))
    }

    /// Runs the child's turn and the parent's reply to its result, and then ends the child.
    pub async fn run_child(&self, parent: &Scope, spawn: &ScriptedSpawn) -> Flow {
        let turns = &self.env.script.turns;
        let child =
            Scope { turn: Some(spawn.child), ..self.sessions.scope(&turns[spawn.child].session)? };
        let key = &child.session.key;
        let spawned = || json!({ "childSessionKey": key, "agentId": child.session.agent, "mode": "run", "runId": child.session.ids.uuid() });
        self.plugin.hook(parent, "subagent_spawned", spawned).await?;
        self.run_turn(&child, &turns[spawn.child]).await?;
        self.run_turn(
            &Scope { turn: Some(spawn.announcement), ..parent.clone() },
            &turns[spawn.announcement],
        )
        .await?;

        let ended = || json!({ "targetSessionKey": key, "targetKind": "subagent", "reason": "subagent-complete", "outcome": "ok" });
        self.plugin.hook(&child, "subagent_ended", ended).await?;
        if let Resolved::Engine(lease) = self.instances.resolve(&child, false).await? {
            let params = Payload::new(self.end_params(&child.session, spawn.spec.ends));
            lease.call(&child, Method::OnSubagentEnded, params).await?;
            self.release(&child, &lease).await?;
        }
        Ok(())
    }

    pub fn end_params(&self, child: &Session, reason: EndReason) -> Value {
        json!({
            "childSessionKey": child.key,
            "reason": reason,
            "agentDir": child.agent_dir(),
            "workspaceDir": self.env.workspace(),
        })
    }

    async fn release(&self, scope: &Scope, lease: &Lease) -> Flow {
        if self.env.profile.disposes_after_subagent_hooks {
            lease.dispose(scope).await
        } else {
            Ok(())
        }
    }
}

pub fn child_key(parent: &Session) -> String {
    format!("agent:{}:subagent:{}", parent.agent, parent.ids.uuid())
}
