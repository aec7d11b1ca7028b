//! One logical turn: choosing who serves it, its attempts, and what follows the reply.

use serde_json::json;

use super::budget::Budget;
use super::compaction::CompactionRequest;
use super::ending::{BlankReplyAction, Ending, TurnOutcome};
use super::environment::Environment;
use super::flow::Flow;
use super::gateway::Gateway;
use super::lease::Lease;
use super::maintain::MaintainTrigger;
use super::profile::{Bootstrap, FailedReplies, Profile, Protocol, Requirements, UsageTrigger};
use super::recorder::Scope;
use super::resolve::Resolved;
use super::truncation::truncate_tool_results;
use crate::contract::{MAX_OVERFLOW_COMPACTIONS, Message, Operation, Runtime, Trigger, tokens};
use crate::host::model::Progress;
use crate::scenario::Via;
use crate::scenario::script::{ScriptedTurn, TurnId, TurnKind};
use crate::trace::Notice;

const OVERFLOW_NOTICE: &str = "The conversation no longer fits this model. Start a new session.";

/// A turn that is under way.
pub struct Run<'a> {
    pub gateway: &'a Gateway,
    pub env: &'a Environment,
    pub profile: &'a Profile,
    pub scope: Scope,
    pub turn: &'a ScriptedTurn,
    pub budget: Budget,
    pub id: String,
    pub progress: Progress,
    /// The instance that serves the turn. `None` while legacy serves it.
    lease: Option<&'a Lease>,
    /// The index of the user's message in the transcript, once it is there.
    pub admitted: Option<usize>,
    /// The index at which the session's history started when the turn began.
    pub history_start: usize,
    /// The last request that the provider found too long.
    pub refused: Option<Vec<Message>>,
    /// The user's text from an aborted turn, which this turn's prompt quotes.
    pub unanswered: Option<String>,
    /// The host's context message, if it sends one.
    pub runtime_context: Option<Message>,
    pub has_prechecked: bool,
    pub has_child: bool,
    pub is_steered: bool,
    /// What the host has done about a reply without visible text.
    pub remedy: Option<BlankReplyAction>,
    /// Whether the model has called the recall tool for the turn's question.
    pub has_searched: bool,
    /// How often the provider has found a request too long.
    overflows: u32,
}

impl Gateway {
    /// Runs a turn that a user or a heartbeat starts, with any compaction before or after it and
    /// any subagent.
    pub async fn users_turn(&self, id: TurnId) -> Flow {
        let turn = &self.env.script.turns[id];
        if turn.spec.unseen {
            return self.store_unseen_turn(id);
        }
        let scope = Scope { turn: Some(id), ..self.sessions.scope(&turn.session)? };
        if !is_due(turn, &scope) {
            return Ok(());
        }
        let budget = self.env.budget_of(turn);
        if turn.spec.via == Via::Chat
            && !scope.session.has_transcript.get()
            && !scope.session.is_announced.get()
        {
            self.plugin.announce_session_start(&scope, None).await?;
            if matches!(
                self.env.profile.bootstrap,
                Bootstrap::EveryAttempt { chat_has_transcript: true, .. }
            ) {
                scope.session.create_transcript()?;
            }
        }
        let (checks_before, checks_after) = match (self.env.profile.usage_trigger, turn.spec.via) {
            (UsageTrigger::AroundTurns, Via::Agent | Via::Chat) => (true, true),
            (UsageTrigger::BeforeChat, Via::Chat) => (true, false),
            _ => (false, false),
        };
        if checks_before
            && !self
                .compactor
                .compact_if_full(&scope, budget, tokens::of_text(&turn.user.text))
                .await?
        {
            self.env.recorder.outcome(&scope, true);
            return Ok(());
        }
        let (has_replied, has_child) = self.run_turn(&scope, turn).await?;
        if checks_after && has_replied {
            self.compactor.compact_if_full(&scope, budget, 0).await?;
        }
        match turn.spawn.as_ref().filter(|_| has_child) {
            Some(spawn) => self.run_child(&scope, spawn).await,
            None => Ok(()),
        }
    }

    /// Runs one turn. Says whether the model replied, and whether it started a subagent.
    pub async fn run_turn(&self, scope: &Scope, turn: &ScriptedTurn) -> Flow<(bool, bool)> {
        let resolved = self.instances.resolve(scope, true).await?;
        let lease = match &resolved {
            Resolved::Engine(lease) => Some(lease),
            Resolved::Legacy | Resolved::Nothing => None,
        };
        let mut run = Run::new(self, scope.clone(), turn);
        let may_start = match lease {
            Some(lease) => run.use_if_eligible(lease),
            None => matches!(resolved, Resolved::Legacy),
        };
        if may_start {
            run.withdraw_aborted_turn();
        }
        let TurnOutcome { ending, to_maintain } =
            if may_start { run.serve().await? } else { TurnOutcome::with(Ending::Failed) };
        if ending == Ending::Killed {
            self.env.recorder.outcome(scope, true);
            return Ok((false, false));
        }
        let has_replied = ending == Ending::Replied;

        let is_deferred = has_replied
            && run.engine().is_some_and(|lease| lease.instance.maintains_in_background());
        let cleanup = async {
            for (scope, occasion) in &to_maintain {
                run.maintain(scope, *occasion).await?;
            }
            match lease {
                Some(lease) => lease.dispose(scope).await,
                None => Ok(()),
            }
        };
        let has_failed = matches!(ending, Ending::Failed | Ending::Aborted);
        let release = async { self.env.recorder.outcome(scope, has_failed) };
        if is_deferred {
            tokio::join!(biased; cleanup, release).0?;
        } else {
            cleanup.await?;
            release.await;
        }
        scope.session.current_input.take();
        if has_replied {
            run.auto_compact().await?;
        }
        Ok((has_replied, run.has_child))
    }
}

impl<'a> Run<'a> {
    pub fn new(gateway: &'a Gateway, scope: Scope, turn: &'a ScriptedTurn) -> Self {
        let history_start = scope.session.transcript.borrow().start();
        let sends_context =
            gateway.env.profile.sends_runtime_context && gateway.env.runtime() == Runtime::Embedded;
        let event = (turn.spec.via == Via::Heartbeat).then_some(turn.user.text.as_str());
        let id = scope.session.ids.uuid();
        Self {
            gateway,
            env: &gateway.env,
            profile: gateway.env.profile,
            scope: Scope { run: Some(id.as_str().into()), ..scope },
            turn,
            budget: gateway.env.budget_of(turn),
            id,
            progress: Progress::default(),
            lease: None,
            admitted: None,
            history_start,
            refused: None,
            unanswered: None,
            runtime_context: sends_context.then(|| gateway.env.author.runtime_context(event)),
            has_prechecked: false,
            has_child: false,
            is_steered: false,
            remedy: None,
            has_searched: false,
            overflows: 0,
        }
    }

    /// Returns the instance that serves the turn, unless the engine has since been quarantined.
    pub fn engine(&self) -> Option<&'a Lease> {
        self.lease.filter(|_| !self.gateway.instances.quarantine.blocks(true))
    }

    pub fn engine_owns_compaction(&self) -> bool {
        self.engine().is_some_and(|lease| lease.instance.owns_compaction())
    }

    pub fn is_heartbeat(&self) -> bool {
        self.turn.spec.via == Via::Heartbeat
    }

    /// Returns a scope in which reads of the transcript stop before the user's message.
    pub fn fenced(&self) -> Scope {
        Scope {
            fence: self.admitted.filter(|_| self.profile.commits_turns()),
            ..self.scope.clone()
        }
    }

    /// Lets the instance serve the turn if its requirements allow. Says whether the turn continues.
    fn use_if_eligible(&mut self, lease: &'a Lease) -> bool {
        let is_met = lease.instance.requirement(Operation::AgentRun).is_met_on(self.env.runtime());
        match self.profile.requirements {
            Requirements::FailTurns | Requirements::FailEveryOperation if !is_met => return false,
            Requirements::DegradeTurns if !is_met => self.fall_back_to_legacy(),
            _ => self.lease = Some(lease),
        }
        true
    }

    /// Falls back to legacy unless the engine is durable and acknowledges the session's queued
    /// commits.
    pub async fn require_durable_engine(&mut self) -> Flow {
        let (gateway, Some(lease)) = (self.gateway, self.lease) else { return Ok(()) };
        let is_durable = gateway.instances.accepts_as_durable(&lease.instance);
        if !(is_durable && gateway.commits.recover(&self.scope, lease).await?) {
            self.fall_back_to_legacy();
        }
        Ok(())
    }

    fn fall_back_to_legacy(&mut self) {
        self.lease = None;
        self.env.recorder.notice(&self.scope, Notice::Degraded);
    }

    /// Decides what follows an attempt. Returns the ending of the turn, or `None` for a retry.
    pub async fn end_or_retry(&mut self, ending: Ending) -> Flow<Option<Ending>> {
        let ending = match ending {
            Ending::Again => return Ok(None),
            Ending::Killed => return Ok(Some(ending)),
            Ending::Overflow { tokens, has_compacted } => {
                self.overflows += 1;
                if self.overflows <= MAX_OVERFLOW_COMPACTIONS
                    && (has_compacted || self.recover(tokens).await?)
                    || self.truncate_results()?
                {
                    return Ok(None);
                }
                self.give_up()?
            }
            ending => ending,
        };
        let (gateway, session) = (self.gateway, &self.scope.session);
        if ending == Ending::Replied
            && self.engine().is_some()
            && self.turn.kind == TurnKind::User
            && !self.is_heartbeat()
        {
            session.told.borrow_mut().extend(self.scope.turn);
        }
        if gateway.plugin.has_hook("agent_end") {
            let messages = session.transcript.borrow_mut().history().to_vec();
            let event = || json!({ "runId": self.id, "success": ending == Ending::Replied, "durationMs": 1 });
            gateway.plugin.hook_with(&self.scope, "agent_end", event, Some(&messages)).await?;
        }
        Ok(Some(ending))
    }

    /// Truncates the stored tool results. Says whether any changed, in which case the turn retries.
    fn truncate_results(&self) -> Flow<bool> {
        let is_embedded = self.env.runtime() == Runtime::Embedded;
        let Some(limit) = self.profile.truncation_after_overflow.filter(|_| is_embedded) else {
            return Ok(false);
        };
        let has_cut = truncate_tool_results(&self.scope.session, self.budget, limit)?;
        if has_cut {
            self.env.recorder.notice(&self.scope, Notice::Truncated);
        }
        Ok(has_cut)
    }

    /// Compacts after an overflow. Says whether another attempt follows.
    async fn recover(&mut self, tokens: u64) -> Flow<bool> {
        let order = CompactionRequest {
            attempt: self.overflows,
            times_out: self.turn.spec.times_out,
            ..CompactionRequest::new(Trigger::Overflow, Some(tokens))
        };
        self.compact(order).await
    }

    /// Compacts on the turn's own instance. Says whether the compaction reported success.
    pub async fn compact(&mut self, order: CompactionRequest<'_>) -> Flow<bool> {
        let engine = self.engine().filter(|_| self.env.runtime() != Runtime::Cli);
        let compacted = self.gateway.compactor.compact(&self.scope, engine, order).await?;
        if compacted.has_new_transcript {
            self.admitted = None;
        }
        Ok(compacted.claims_success())
    }

    fn give_up(&self) -> Flow<Ending> {
        if self.profile.failed_replies == FailedReplies::KeptUnlessLast
            && !self.profile.commits_turns()
        {
            self.scope.session.append(self.env.author.notice(OVERFLOW_NOTICE))?;
        }
        Ok(Ending::Failed)
    }

    /// Commits a turn that has its reply. Returns the scope of each session that advanced.
    pub async fn commit(&self, ending: Ending) -> Flow<Vec<Scope>> {
        let (Some(lease), Some(admitted), Ending::Replied) = (self.engine(), self.admitted, ending)
        else {
            return Ok(Vec::new());
        };
        // Shipped hosts find a second user message in the turn's range, and give up on the commit.
        if self.is_steered && self.profile.protocol != Protocol::Documented {
            return Ok(Vec::new());
        }
        let (gateway, session) = (self.gateway, &self.scope.session);
        let params = self.env.commit_params(session, admitted, self.is_heartbeat());
        gateway.commits.push(session, params, self.turn.spec.commit);
        let advanced = gateway.commits.advance(&self.scope, lease).await?;
        Ok(advanced.iter().map(|session| self.scope.about(session)).collect())
    }

    pub async fn maintain(&self, scope: &Scope, occasion: MaintainTrigger) -> Flow {
        match self.engine() {
            Some(lease) => lease.maintain(scope, occasion).await,
            None => Ok(()),
        }
    }

    async fn auto_compact(&self) -> Flow {
        let is_on = self.profile.auto_compacts && self.env.runtime() == Runtime::Embedded;
        if is_on
            && !self.engine_owns_compaction()
            && self.scope.session.usage.reported() > self.budget.threshold()
        {
            self.gateway.compactor.compact_built_in(&self.scope, Trigger::Budget).await?;
        }
        Ok(())
    }
}

/// Says whether a scripted turn takes place. A recovery turn needs a turn that was killed.
pub fn is_due(turn: &ScriptedTurn, scope: &Scope) -> bool {
    turn.kind != TurnKind::Recovery || scope.session.awaits_recovery.take()
}
