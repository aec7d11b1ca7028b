//! When the host compacts, which engine it asks, and what it does with the result.

use std::rc::Rc;
use std::time::Duration;

use serde_json::{Value, json};

use super::budget::Budget;
use super::environment::Environment;
use super::flow::Flow;
use super::instances::Instances;
use super::lease::Lease;
use super::maintain::MaintainTrigger;
use super::params::{optional, with};
use super::plugin::{CallMode, Plugin};
use super::recorder::Scope;
use super::resolve::Resolved;
use super::sessions::Sessions;
use crate::backend::Sleep;
use crate::contract::{
    CompactResult, MAX_OVERFLOW_COMPACTIONS, Method, Operation, Payload, Runtime, Trigger, js,
};
use crate::scenario::Compact;

/// The timeout of a step with `times-out`. It is shorter than any model takes to answer.
const STAGED_TIMEOUT: Duration = Duration::from_millis(300);

/// Runs compactions, on an instance of the engine or with the host's own summary.
pub struct Compactor {
    pub env: Rc<Environment>,
    pub plugin: Rc<Plugin>,
    instances: Rc<Instances>,
    sessions: Rc<Sessions>,
}

#[derive(Clone, Copy)]
pub struct CompactionRequest<'a> {
    pub trigger: Trigger,
    pub token_count: Option<u64>,
    pub instructions: Option<&'a str>,
    /// The number of this overflow compaction within its turn, starting at 1.
    pub attempt: u32,
    pub times_out: bool,
}

#[derive(Default)]
pub struct Compacted {
    /// The compaction's result. `None` if it timed out or the host cannot read it.
    pub result: Option<CompactResult>,
    /// Whether the session continues with a different transcript.
    pub has_new_transcript: bool,
}

impl CompactionRequest<'_> {
    pub fn new(trigger: Trigger, token_count: Option<u64>) -> Self {
        Self { trigger, token_count, instructions: None, attempt: 1, times_out: false }
    }
}

impl Compacted {
    pub fn claims_success(&self) -> bool {
        self.result.as_ref().is_some_and(|result| result.compacted)
    }
}

impl Compactor {
    pub fn new(plugin: Rc<Plugin>, instances: Rc<Instances>, sessions: Rc<Sessions>) -> Self {
        Self { env: plugin.env.clone(), plugin, instances, sessions }
    }

    pub async fn compact_manually(&self, scope: &Scope, step: &Compact) -> Flow {
        let order = CompactionRequest {
            instructions: step.instructions.as_deref(),
            times_out: step.times_out,
            ..CompactionRequest::new(Trigger::Manual, None)
        };
        if step.unseen {
            return self.compact_built_in(scope, Trigger::Manual).await.map(drop);
        }
        let (result, _) = self.compact_on_new_instance(scope, order).await?;
        // Only the chat command can carry instructions.
        if let Some(instructions) = order.instructions.filter(|_| self.env.profile.stores_commands)
        {
            scope
                .session
                .append(self.env.author.user(&format!("/compact {instructions}"), false))?;
        }
        self.env.recorder.outcome(scope, !result.is_some_and(|result| result.ok));
        Ok(())
    }

    /// Compacts if the session plus `more` tokens seems to reach the threshold. Says whether a
    /// turn may follow.
    pub async fn compact_if_full(&self, scope: &Scope, budget: Budget, more: u64) -> Flow<bool> {
        // The other runtimes compact their own threads.
        let size = scope.session.usage.if_full(more, budget.threshold());
        if size.is_none() || self.env.runtime() != Runtime::Embedded {
            return Ok(true);
        }
        let (result, is_owner) = self
            .compact_on_new_instance(scope, CompactionRequest::new(Trigger::Budget, size))
            .await?;
        let is_excused = is_owner && !self.env.profile.owners_skip_blocks;
        Ok(result
            .is_some_and(|result| result.succeeded() || result.is_harmless_skip() || is_excused))
    }

    /// Compacts on a new instance. Returns the result, and whether that instance owns compaction.
    async fn compact_on_new_instance(
        &self,
        scope: &Scope,
        order: CompactionRequest<'_>,
    ) -> Flow<(Option<CompactResult>, bool)> {
        match self.instances.resolve(scope, false).await? {
            Resolved::Nothing => Ok((None, false)),
            Resolved::Legacy => Ok((self.compact(scope, None, order).await?.result, false)),
            Resolved::Engine(lease) => {
                let is_refused = order.trigger == Trigger::Manual
                    && lease.is_refused_for(Operation::ManualCompact);
                let result = if is_refused {
                    None
                } else {
                    self.compact(scope, Some(&lease), order).await?.result
                };
                lease.dispose(scope).await?;
                Ok((result, lease.instance.owns_compaction()))
            }
        }
    }

    /// Compacts with the leased instance, or with the built-in compaction if there is no lease.
    pub async fn compact(
        &self,
        scope: &Scope,
        lease: Option<&Lease>,
        order: CompactionRequest<'_>,
    ) -> Flow<Compacted> {
        let scope = &Scope { trigger: Some(order.trigger), fence: None, ..scope.clone() };
        let session = &scope.session;
        // If the engine does not own compaction, only the built-in compaction runs the hooks.
        let is_owner = lease.is_some_and(|lease| lease.instance.owns_compaction());
        if is_owner {
            let event = || json!({ "messageCount": -1, "sessionFile": session.file() });
            self.plugin.hook(scope, "before_compaction", event).await?;
        }
        let answer = match lease {
            Some(lease) => self.ask_engine_to_compact(scope, lease, order).await?,
            None => tokio::select! {
                biased;
                answer = self.compact_built_in(scope, order.trigger) => answer?,
                () = self.env.process.backend.clock().sleep(Sleep::Timeout, self.timeout_of(order)) => Value::Null,
            },
        };
        let Some(result) = CompactResult::read(&answer) else { return Ok(Compacted::default()) };

        let mut has_new_transcript = false;
        if result.succeeded() {
            session
                .usage
                .note_compaction(result.tokens_after.filter(|it| *it >= 0.0).map(|it| it as u64));
            has_new_transcript = self.sessions.follow_successor(session, &result, &answer)?;
            if let Some(lease) = lease {
                lease.maintain(scope, MaintainTrigger::Compaction).await?;
            }
        }
        if result.ok && is_owner {
            let event = || {
                json!({
                    "messageCount": -1,
                    "compactedCount": if result.compacted { -1 } else { 0 },
                    "tokenCount": optional(result.tokens_after),
                    "sessionFile": session.file(),
                })
            };
            self.plugin.hook(scope, "after_compaction", event).await?;
        }
        Ok(Compacted { result: Some(result), has_new_transcript })
    }

    fn timeout_of(&self, order: CompactionRequest<'_>) -> Duration {
        if order.times_out {
            STAGED_TIMEOUT
        } else {
            Duration::from_secs(self.env.profile.compaction_seconds)
        }
    }

    async fn ask_engine_to_compact(
        &self,
        scope: &Scope,
        lease: &Lease,
        order: CompactionRequest<'_>,
    ) -> Flow<Value> {
        let gives_up =
            order.trigger == Trigger::Overflow && !self.env.profile.awaits_timed_out_compaction;
        let mode = CallMode::Limited(self.timeout_of(order), gives_up.then_some(lease as _));
        let heard =
            lease.call_in(mode, scope, Method::Compact, self.compact_params(scope, order)).await?;
        Ok(heard.result.map(|result| result.value).unwrap_or_default())
    }

    pub fn compact_params(&self, scope: &Scope, order: CompactionRequest) -> Payload {
        let window = self.env.window.get();
        let target = match order.trigger {
            Trigger::Manual => self.env.profile.names_manual_target.then_some("threshold"),
            Trigger::Overflow | Trigger::Budget => Some("budget"),
        };
        let mut params = with(
            self.env.session_params(scope, Some(window.into())),
            json!({
                "agentId": scope.session.agent,
                "tokenBudget": window,
                "currentTokenCount": optional(order.token_count),
                "compactionTarget": optional(target),
                "force": true,
                "abortSignal": js::abort_signal(),
            }),
        );
        let mut context = json!({ "trigger": order.trigger.to_string(), "currentTokenCount": optional(order.token_count) });
        if order.trigger == Trigger::Overflow {
            context = with(
                context,
                json!({ "attempt": order.attempt, "maxAttempts": MAX_OVERFLOW_COMPACTIONS, "promptCache": self.env.prompt_cache(scope.session.usage.reported()) }),
            );
        } else {
            params["customInstructions"] = optional(order.instructions);
            context = with(
                context,
                json!({ "sessionId": scope.session.id(), "sessionFile": scope.session.file() }),
            );
        }
        params["runtimeContext"] = with(params["runtimeContext"].take(), context);
        Payload::new(params)
    }
}
