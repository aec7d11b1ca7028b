//! One turn in each generation of the protocol between the host and an engine.

use super::ending::{Ending, TurnOutcome};
use super::flow::Flow;
use super::maintain::MaintainTrigger;
use super::profile::{Protocol, ToolLoop};
use super::turn::Run;

impl Run<'_> {
    pub async fn serve(&mut self) -> Flow<TurnOutcome> {
        let served = match self.env.profile.protocol {
            Protocol::AfterTurn => self.after_turn().await,
            Protocol::Transitional => self.transitional_turn().await,
            Protocol::Durable => self.durable_turn().await,
            Protocol::Documented => self.documented_turn().await,
        }?;
        self.store_final_answer().map(|()| served)
    }

    /// Runs a turn in which the engine gets the messages of each attempt when it ends, even if it
    /// failed.
    async fn after_turn(&mut self) -> Flow<TurnOutcome> {
        loop {
            let mut context = self.open_attempt().await?;
            let ending = self.tool_loop(&mut context, ToolLoop::FeedsOwner).await?;
            let is_fed =
                context.is_submitted && ending != Ending::Killed && self.feed(&context).await?;
            if is_fed && !matches!(ending, Ending::Replied | Ending::Aborted) {
                self.maintain(&self.scope, MaintainTrigger::AfterTurn).await?;
            }
            if let Some(ending) = self.end_or_retry(ending).await? {
                let due = (is_fed && ending == Ending::Replied).then(|| self.scope.clone());
                return Ok(TurnOutcome::with_maintenance(
                    ending,
                    Vec::from_iter(due),
                    MaintainTrigger::AfterTurn,
                ));
            }
        }
    }

    /// Runs a turn that is committed. An engine that owns compaction also gets the new messages
    /// before each request, so it gets most of them twice. A heartbeat is not committed. No
    /// `maintain` follows the turn.
    async fn transitional_turn(&mut self) -> Flow<TurnOutcome> {
        self.require_durable_engine().await?;
        let ending = self.attempts(ToolLoop::FeedsOwner).await?;
        if !self.is_heartbeat() {
            self.commit(ending).await?;
        }
        Ok(TurnOutcome::with(ending))
    }

    /// Runs a turn in which the engine gets the turn's messages only in the commit.
    async fn durable_turn(&mut self) -> Flow<TurnOutcome> {
        self.require_durable_engine().await?;
        let ending = self.attempts(ToolLoop::ReassemblesOwner).await?;
        let advanced = self.commit(ending).await?;
        Ok(TurnOutcome::with_maintenance(ending, advanced, MaintainTrigger::Commit))
    }

    /// Runs a turn as documented. The engine's token estimate can start a compaction. Each message
    /// goes to `ingest`, and the whole turn to `afterTurn` and `commitTurn`.
    async fn documented_turn(&mut self) -> Flow<TurnOutcome> {
        self.require_durable_engine().await?;
        let ending = loop {
            let mut context = self.open_attempt().await?;
            if self.precheck(&context).await? {
                continue;
            }
            let ending = self.tool_loop(&mut context, ToolLoop::IngestsAndReassembles).await?;
            if let Some(lease) = self.engine().filter(|_| ending == Ending::Replied) {
                lease.feed_at_once(&self.scope, self.batch(&context)).await?;
            }
            if let Some(ending) = self.end_or_retry(ending).await? {
                break ending;
            }
        };
        let advanced = self.commit(ending).await?;
        Ok(TurnOutcome::with_maintenance(ending, advanced, MaintainTrigger::Commit))
    }

    async fn attempts(&mut self, tool_loop: ToolLoop) -> Flow<Ending> {
        loop {
            let mut context = self.open_attempt().await?;
            let ending = self.tool_loop(&mut context, tool_loop).await?;
            if let Some(ending) = self.end_or_retry(ending).await? {
                return Ok(ending);
            }
        }
    }
}
