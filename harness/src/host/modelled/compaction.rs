//! When the host compacts, which engine it asks, and what it does with the result.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use super::budget::Budget;
use super::flow::Flow;
use super::gateway::Gateway;
use super::instance::{Lease, Resolved};
use super::invoke::CallMode;
use super::maintain::Occasion;
use super::params::{optional, with};
use super::profile::Requirements;
use super::recorder::Scope;
use crate::backend::Sleep;
use crate::contract::{CompactResult, Method, Operation, Payload, Runtime, Trigger, js};
use crate::scenario::Compact;

pub const MAX_OVERFLOW_COMPACTIONS: u32 = 3;
/// The timeout of a step with `times-out`. It is shorter than any model takes to answer.
const STAGED_TIMEOUT: Duration = Duration::from_millis(300);

#[derive(Clone, Copy)]
pub struct Order<'a> {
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

impl Order<'_> {
    pub fn new(trigger: Trigger, token_count: Option<u64>) -> Self {
        Self { trigger, token_count, instructions: None, attempt: 1, times_out: false }
    }
}

impl Compacted {
    pub fn claims_success(&self) -> bool {
        self.result.as_ref().is_some_and(|result| result.compacted)
    }
}

impl Gateway {
    pub async fn compact_manually(&self, scope: &Scope, step: &Compact) -> Flow {
        let order = Order {
            instructions: step.instructions.as_deref(),
            times_out: step.times_out,
            ..Order::new(Trigger::Manual, None)
        };
        if step.unseen {
            return self.compact_built_in(scope, Trigger::Manual).await.map(drop);
        }
        let (result, _) = self.compact_apart(scope, order).await?;
        // Only the chat command can carry instructions.
        if let Some(instructions) = order.instructions.filter(|_| self.profile.stores_commands) {
            scope.session.append(self.author.user(&format!("/compact {instructions}"), false))?;
        }
        self.recorder.outcome(scope, !result.is_some_and(|result| result.ok));
        Ok(())
    }

    /// Compacts if the session plus `more` tokens seems to reach the threshold. Says whether a
    /// turn may follow.
    pub async fn compact_if_full(&self, scope: &Scope, budget: Budget, more: u64) -> Flow<bool> {
        // The other runtimes compact their own threads.
        let size = scope.session.usage.if_full(more, budget.threshold());
        if size.is_none() || self.runtime() != Runtime::Embedded {
            return Ok(true);
        }
        let (result, is_owner) =
            self.compact_apart(scope, Order::new(Trigger::Budget, size)).await?;
        let is_excused = is_owner && !self.profile.owners_skip_blocks;
        Ok(result
            .is_some_and(|result| result.succeeded() || result.is_harmless_skip() || is_excused))
    }

    /// Compacts on a new instance. Returns the result, and whether that instance owns compaction.
    async fn compact_apart(
        &self,
        scope: &Scope,
        order: Order<'_>,
    ) -> Flow<(Option<CompactResult>, bool)> {
        match self.resolve(scope, false).await? {
            Resolved::Nothing => Ok((None, false)),
            Resolved::Legacy => Ok((self.compact(scope, None, order).await?.result, false)),
            Resolved::Engine(lease) => {
                let is_refused = order.trigger == Trigger::Manual
                    && self.refuses(&lease, Operation::ManualCompact);
                let result = if is_refused {
                    None
                } else {
                    self.compact(scope, Some(&lease), order).await?.result
                };
                self.dispose(scope, &lease).await?;
                Ok((result, lease.instance.owns_compaction()))
            }
        }
    }

    /// Says whether an unmet requirement stops an operation other than a turn.
    pub fn refuses(&self, lease: &Lease, operation: Operation) -> bool {
        self.profile.requirements == Requirements::FailEveryOperation
            && !lease.instance.requirement(operation).is_met_on(self.runtime())
    }

    /// Compacts with the leased instance, or with the built-in compaction if there is no lease.
    pub async fn compact(
        &self,
        scope: &Scope,
        lease: Option<&Lease>,
        order: Order<'_>,
    ) -> Flow<Compacted> {
        let scope = &Scope { trigger: Some(order.trigger), fence: None, ..scope.clone() };
        let session = &scope.session;
        // If the engine does not own compaction, only the built-in compaction runs the hooks.
        let is_owner = lease.is_some_and(|lease| lease.instance.owns_compaction());
        if is_owner {
            let event = || json!({ "messageCount": -1, "sessionFile": session.file() });
            self.hook(scope, "before_compaction", event).await?;
        }
        let answer = match lease {
            Some(lease) => self.ask_engine_to_compact(scope, lease, order).await?,
            None => tokio::select! {
                biased;
                answer = self.compact_built_in(scope, order.trigger) => answer?,
                () = self.process.backend.clock().sleep(Sleep::Timeout, self.timeout_of(order)) => Value::Null,
            },
        };
        let Some(result) = CompactResult::read(&answer) else { return Ok(Compacted::default()) };

        let mut has_new_transcript = false;
        if result.succeeded() {
            session
                .usage
                .note_compaction(result.tokens_after.filter(|it| *it >= 0.0).map(|it| it as u64));
            has_new_transcript = self.follow_successor(scope, &result, &answer)?;
            if let Some(lease) = lease {
                self.maintain(scope, lease, Occasion::Compaction).await?;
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
            self.hook(scope, "after_compaction", event).await?;
        }
        Ok(Compacted { result: Some(result), has_new_transcript })
    }

    fn timeout_of(&self, order: Order<'_>) -> Duration {
        if order.times_out {
            STAGED_TIMEOUT
        } else {
            Duration::from_secs(self.profile.compaction_seconds)
        }
    }

    async fn ask_engine_to_compact(
        &self,
        scope: &Scope,
        lease: &Lease,
        order: Order<'_>,
    ) -> Flow<Value> {
        let gives_up =
            order.trigger == Trigger::Overflow && !self.profile.awaits_timed_out_compaction;
        let mode = CallMode::Limited(self.timeout_of(order), gives_up.then_some(lease));
        let heard = self
            .call_in(mode, scope, lease, Method::Compact, self.compact_params(scope, order))
            .await?;
        Ok(heard.result.map(|result| result.value).unwrap_or_default())
    }

    pub fn compact_params(&self, scope: &Scope, order: Order) -> Payload {
        let window = self.window.get();
        let target = match order.trigger {
            Trigger::Manual => self.profile.names_manual_target.then_some("threshold"),
            Trigger::Overflow | Trigger::Budget => Some("budget"),
        };
        let mut params = with(
            self.session_params(scope, Some(window.into())),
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
                json!({ "attempt": order.attempt, "maxAttempts": MAX_OVERFLOW_COMPACTIONS, "promptCache": self.prompt_cache(scope.session.usage.reported()) }),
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

    /// Switches to the successor session that the result names, if any. Says whether the session
    /// now has a different transcript.
    fn follow_successor(
        &self,
        scope: &Scope,
        result: &CompactResult,
        answer: &Value,
    ) -> Flow<bool> {
        let session = &scope.session;
        let is_new = |id: &String| {
            self.profile.follows_successors && !id.trim().is_empty() && *id != session.id()
        };
        let Some(successor) = result.successor.clone().filter(is_new) else { return Ok(false) };
        // The host will append to this file, so it must be inside the scratch folder.
        let is_ours = |path: &&Path| {
            let resolved =
                path.canonicalize().ok().zip(self.process.scratch.path().canonicalize().ok());
            path.is_file() && resolved.is_some_and(|(path, scratch)| path.starts_with(scratch))
        };
        let written = answer["result"]["sessionFile"].as_str().map(Path::new).filter(is_ours);
        let has_kept_entries = session.follow(successor, written);
        self.write_store(session).map(|()| !has_kept_entries)
    }
}
