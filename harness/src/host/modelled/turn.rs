//! One logical turn: choosing who serves it, its attempts, and what follows the reply.

use serde_json::json;

use super::Flow;
use super::attempt::Ending;
use super::budget::Budget;
use super::compaction::{MAX_OVERFLOW_COMPACTIONS, Order};
use super::gateway::Gateway;
use super::lease::{Lease, Resolved};
use super::maintain::Occasion;
use super::messages::runtime_context;
use super::profile::{Bootstrap, FailedReplies, Profile, Requirements, UsageTrigger};
use super::recorder::Scope;
use super::transcript::new_id;
use crate::contract::{Message, Operation, Runtime, Trigger, tokens};
use crate::host::model::Progress;
use crate::scenario::Via;
use crate::scenario::script::{ScriptedTurn, TurnId, TurnKind};
use crate::trace::Notice;

const OVERFLOW_NOTICE: &str = "The conversation no longer fits this model. Start a new session.";

/// A turn that is under way.
pub struct Run<'a> {
    pub gateway: &'a Gateway,
    pub profile: Profile,
    pub scope: Scope,
    pub turn: &'a ScriptedTurn,
    pub budget: Budget,
    pub id: String,
    pub progress: Progress,
    /// `None` while legacy serves the turn.
    lease: Option<&'a Lease>,
    /// The index of the user's message in the transcript, once it is there.
    pub admitted: Option<usize>,
    /// Where the session's history began when the turn did.
    pub history_start: usize,
    /// The last request that the provider found too long.
    pub refused: Option<Vec<Message>>,
    /// The words of an aborted turn, which this turn's prompt takes up.
    pub unanswered: Option<String>,
    /// The message that ends each request, if the host sends one.
    pub runtime_context: Option<Message>,
    pub has_prechecked: bool,
    pub has_child: bool,
    /// Whether the engine took the last attempt's messages without throwing.
    pub is_fed: bool,
}

impl Gateway {
    /// A turn that a user or a heartbeat starts, with the compactions and the subagent around it.
    pub async fn users_turn(&self, id: TurnId) -> Flow {
        let turn = &self.script.turns[id];
        if turn.spec.unseen {
            return self.store_unseen_turn(id);
        }
        let scope = Scope { turn: Some(id), ..self.scope(&turn.session)? };
        let budget = self.budget_of(turn);
        if turn.spec.via == Via::Chat
            && !scope.session.has_transcript.get()
            && !scope.session.is_announced.get()
        {
            self.announce_session_start(&scope, None).await?;
            if matches!(
                self.profile.bootstrap,
                Bootstrap::EveryAttempt { chat_has_transcript: true, .. }
            ) {
                scope.session.create_transcript()?;
            }
        }
        let (checks_before, checks_after) = match (self.profile.usage_trigger, turn.spec.via) {
            (UsageTrigger::AroundTurns, Via::Agent | Via::Chat) => (true, true),
            (UsageTrigger::BeforeChat, Via::Chat) => (true, false),
            _ => (false, false),
        };
        if checks_before
            && !self.compact_if_full(&scope, budget, tokens::of_text(&turn.user.text)).await?
        {
            self.recorder.outcome(&scope, true);
            return Ok(());
        }
        let (has_replied, has_child) = self.run_turn(&scope, turn).await?;
        if checks_after && has_replied {
            self.compact_if_full(&scope, budget, 0).await?;
        }
        match turn.spawn.as_ref().filter(|_| has_child) {
            Some(spawn) => self.see_child_through(&scope, spawn).await,
            None => Ok(()),
        }
    }

    pub fn budget_of(&self, turn: &ScriptedTurn) -> Budget {
        Budget::new(&self.profile, self.window.get(), turn.spec.via == Via::Chat)
    }

    /// Says whether the model replied, and whether it started a subagent.
    pub async fn run_turn(&self, scope: &Scope, turn: &ScriptedTurn) -> Flow<(bool, bool)> {
        let resolved = self.resolve(scope, true).await?;
        let lease = match &resolved {
            Resolved::Engine(lease) => Some(lease),
            Resolved::Legacy | Resolved::Nothing => None,
        };
        let mut run = Run::new(self, scope.clone(), turn);
        let may_start = match lease {
            Some(lease) => run.engage(lease).await?,
            None => matches!(resolved, Resolved::Legacy),
        };
        let ending = if may_start { run.attempts().await? } else { Ending::Failed };
        let has_replied = ending == Ending::Replied;

        let is_deferred = has_replied
            && run.engine().is_some_and(|lease| lease.instance.maintains_in_background());
        let to_maintain = if has_replied { run.commit().await? } else { Vec::new() };
        let cleanup = async {
            run.maintain(&to_maintain).await?;
            match lease {
                Some(lease) => self.dispose(scope, lease).await,
                None => Ok(()),
            }
        };
        let release = async { self.recorder.outcome(scope, ending == Ending::Failed) };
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
            gateway.profile.sends_runtime_context && gateway.runtime() == Runtime::Embedded;
        let event = (turn.spec.via == Via::Heartbeat).then_some(turn.user.text.as_str());
        Self {
            gateway,
            profile: gateway.profile,
            scope,
            turn,
            budget: gateway.budget_of(turn),
            id: new_id(),
            progress: Progress::default(),
            lease: None,
            admitted: None,
            history_start,
            refused: None,
            unanswered: None,
            runtime_context: sends_context.then(|| runtime_context(event)),
            has_prechecked: false,
            has_child: false,
            is_fed: false,
        }
    }

    /// The instance that serves the turn, unless it has since been quarantined.
    pub fn engine(&self) -> Option<&'a Lease> {
        self.lease.filter(|_| !self.gateway.is_shut_out(true))
    }

    pub fn engine_owns_compaction(&self) -> bool {
        self.engine().is_some_and(|lease| lease.instance.owns_compaction())
    }

    pub fn is_heartbeat(&self) -> bool {
        self.turn.spec.via == Via::Heartbeat
    }

    /// The scope of calls whose reads of the transcript stop before the user's message.
    pub fn fenced(&self) -> Scope {
        Scope {
            fence: self.admitted.filter(|_| self.profile.has_durable_turns),
            ..self.scope.clone()
        }
    }

    /// Lets the instance serve the turn if it may. Says whether the turn goes on.
    async fn engage(&mut self, lease: &'a Lease) -> Flow<bool> {
        let gateway = self.gateway;
        let is_met = lease.instance.requirement(Operation::AgentRun).is_met_on(gateway.runtime());
        let may_serve = match self.profile.requirements {
            Requirements::FailTurns | Requirements::FailEveryOperation if !is_met => {
                return Ok(false);
            }
            Requirements::DegradeTurns if !is_met => false,
            _ if !self.profile.has_durable_turns => true,
            _ if lease.instance.is_durable() => gateway.recover_commits(&self.scope, lease).await?,
            _ if gateway.process.setup.feed_bypassed => {
                gateway.is_behind_bypass.set(true);
                self.profile = self.profile.behind_bypass();
                true
            }
            _ => false,
        };
        if may_serve {
            self.lease = Some(lease);
        } else {
            gateway.recorder.notice(&self.scope, Notice::Degraded);
        }
        Ok(true)
    }

    /// Gives the ending of the last attempt.
    async fn attempts(&mut self) -> Flow<Ending> {
        self.take_up_aborted_turn();
        let mut overflows = 0;
        let ending = loop {
            match self.attempt().await? {
                Ending::Again => {}
                Ending::Overflow { tokens, has_compacted } => {
                    overflows += 1;
                    if overflows > MAX_OVERFLOW_COMPACTIONS
                        || !(has_compacted || self.recover(tokens, overflows).await?)
                    {
                        break self.give_up()?;
                    }
                }
                ending => break ending,
            }
        };
        let (gateway, session) = (self.gateway, &self.scope.session);
        if ending == Ending::Replied
            && self.engine().is_some()
            && self.turn.kind == TurnKind::User
            && !self.is_heartbeat()
        {
            session.told.borrow_mut().extend(self.scope.turn);
        }
        if gateway.has_hook("agent_end") {
            let messages = session.transcript.borrow_mut().history().to_vec();
            let event = || json!({ "runId": self.id, "success": ending == Ending::Replied, "durationMs": 1 });
            gateway.hook_with(&self.scope, "agent_end", event, Some(&messages)).await?;
        }
        Ok(ending)
    }

    /// Compacts after an overflow. Says whether another attempt follows.
    async fn recover(&mut self, tokens: u64, attempt: u32) -> Flow<bool> {
        let order = Order {
            attempt,
            times_out: self.turn.spec.times_out,
            ..Order::new(Trigger::Overflow, Some(tokens))
        };
        self.compact(order).await
    }

    /// Compacts on the turn's own instance. Says whether that is said to have worked.
    pub async fn compact(&mut self, order: Order<'_>) -> Flow<bool> {
        let engine = self.engine().filter(|_| self.gateway.runtime() != Runtime::Cli);
        let compacted = self.gateway.compact(&self.scope, engine, order).await?;
        if compacted.has_new_transcript {
            self.admitted = None;
        }
        Ok(compacted.claims_success())
    }

    fn give_up(&self) -> Flow<Ending> {
        if self.profile.failed_replies == FailedReplies::KeptUnlessLast {
            self.scope.session.append(self.gateway.author.notice(OVERFLOW_NOTICE))?;
        }
        Ok(Ending::Failed)
    }

    /// Gives the scope of each session that is now due a `maintain`.
    async fn commit(&self) -> Flow<Vec<Scope>> {
        let Some(lease) = self.engine() else { return Ok(Vec::new()) };
        if !self.profile.has_durable_turns {
            return Ok(self.is_fed.then(|| self.scope.clone()).into_iter().collect());
        }
        let Some(admitted) = self.admitted else { return Ok(Vec::new()) };
        let (gateway, session) = (self.gateway, &self.scope.session);
        let params = gateway.commit_params(session, admitted, self.is_heartbeat());
        gateway.enqueue(session, params, self.turn.spec.commit);
        let advanced = gateway.drain_commits(&self.scope, lease).await?;
        Ok(advanced.iter().map(|session| self.scope.about(session)).collect())
    }

    async fn maintain(&self, scopes: &[Scope]) -> Flow {
        let Some(lease) = self.engine() else { return Ok(()) };
        let occasion =
            if self.profile.has_durable_turns { Occasion::Commit } else { Occasion::AfterTurn };
        for scope in scopes {
            self.gateway.maintain(scope, lease, occasion).await?;
        }
        Ok(())
    }

    async fn auto_compact(&self) -> Flow {
        let is_on = self.profile.auto_compacts && self.gateway.runtime() == Runtime::Embedded;
        if is_on
            && !self.engine_owns_compaction()
            && self.scope.session.usage.get() > self.budget.threshold()
        {
            self.gateway.compact_built_in(&self.scope, Trigger::Budget).await?;
        }
        Ok(())
    }
}
