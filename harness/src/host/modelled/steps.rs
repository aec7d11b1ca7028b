//! Runs a script's steps in order.

use std::rc::Rc;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use regex::Regex;
use serde_json::json;

use super::callbacks::CallbackHandler;
use super::feed::Batch;
use super::flow::Flow;
use super::gateway::Gateway;
use super::recorder::Scope;
use super::resolve::Resolved;
use super::time_limit::TimeLimit;
use crate::backend::{SUMMARY_WORD, Sleep};
use crate::contract::Runtime;
use crate::engine::Stop;
use crate::scenario::script::{Act, Action, TurnId, session_name};
use crate::scenario::{Step, SummariserMode};
use crate::trace::{End, Kind, Notice};

/// The longest pause between two steps of a hurried scenario, in milliseconds.
const MAX_HURRIED_PAUSE_MS: u64 = 10_000;

impl Gateway {
    pub async fn play_acts(&self, handler: &Rc<CallbackHandler>) -> Flow {
        if self.env.loaded().refusal.is_some() {
            return Ok(());
        }
        if self.env.runtime() != Runtime::Embedded && !self.env.profile.has_other_runtimes {
            let runtime = self.env.runtime();
            return Err(End::Unsupported(format!(
                "this host runs no engine on the {runtime} runtime"
            )));
        }
        if let Some(why) = self.env.profile.refusal_of_windows(&self.env.script) {
            return Err(End::Unsupported(why));
        }
        let setup = &self.env.process.setup;
        let mut limit = TimeLimit::new(setup.config.limits.scenario_seconds);
        let mut armed = None;
        for act in &self.env.script.acts {
            if !setup.inspect && !limit.allows_step(Instant::now()) {
                return Err(End::Overran);
            }
            self.env.recorder.step.set(act.step);
            self.env.window.set(act.window);
            self.env.process.backend.set_summariser(self.env.summariser.get());
            match (&act.action, armed) {
                (Action::Other(Step::Fault(fault)), _) => {
                    self.check_fault(fault)?;
                    armed = Some((act.step + 1, *fault));
                }
                (_, Some((step, fault))) if step == act.step => {
                    self.act_under_fault(fault, act, handler).await?;
                }
                _ => self.act(act, handler).await?,
            }
        }
        Ok(())
    }

    pub async fn act(&self, act: &Act, handler: &Rc<CallbackHandler>) -> Flow {
        let driver = &self.env.process.driver;
        match &act.action {
            Action::Turns(turns)
                if turns.iter().all(|id| self.env.script.turns[*id].spec.unseen) =>
            {
                return turns.iter().try_for_each(|id| self.store_unseen_turn(*id));
            }
            Action::Turns(turns) => self.overlap(turns).await?,
            Action::Other(step) => self.take_step(step, handler).await?,
        }
        if self.is_hurried {
            self.pause(Duration::from_millis(self.random.number() % MAX_HURRIED_PAUSE_MS)).await;
        } else {
            driver.settle().await;
        }
        if driver.is_running() { Ok(()) } else { Err(End::EngineLost) }
    }

    async fn pause(&self, duration: Duration) {
        self.env.process.backend.clock().sleep(Sleep::Pause, duration).await;
    }

    /// Runs turns concurrently. Each runs to its end even if another fails, so that no call is left
    /// without its answer.
    async fn overlap(&self, turns: &[TurnId]) -> Flow {
        join_all(turns.iter().map(|id| self.users_turn(*id))).await.into_iter().collect()
    }

    async fn take_step(&self, step: &Step, handler: &Rc<CallbackHandler>) -> Flow {
        let scope = |session: &Option<String>| self.sessions.scope(session_name(session.as_ref()));
        match step {
            Step::Compact(compact) => {
                self.compactor.compact_manually(&scope(&compact.session)?, compact).await
            }
            Step::Reset(reset) => self.reset(&scope(&reset.session)?).await,
            Step::Restart => self.restart(Stop::Clean, handler).await,
            Step::Reload => self.reload(handler).await,
            Step::Crash => self.restart(Stop::Kill, handler).await,
            Step::Tool(tool) => self.plugin.use_tool(&scope(&tool.session)?, tool).await,
            Step::Recall(probe) => self.plugin.probe_recall(&scope(&probe.session)?).await,
            Step::Redeliver(step) => self.redeliver(&scope(&step.session)?).await,
            Step::Call(call) => self.call_raw(&scope(&call.session)?, call).await,
            Step::Expect(_) => {
                self.env.recorder.record(None, Kind::Notice(Notice::Expectation));
                Ok(())
            }
            Step::Uninstall => {
                self.env.is_enabled.set(false);
                self.env.has_memory_plugin.set(false);
                Ok(())
            }
            Step::Wait(wait) => {
                self.pause(wait.duration()).await;
                Ok(())
            }
            Step::Summariser(mode) => {
                if *mode == SummariserMode::Awkward {
                    self.env.process.backend.set_wrapper_tags(self.wrapper_tags());
                }
                self.env.summariser.set(*mode);
                self.env.process.backend.set_summariser(*mode);
                Ok(())
            }
            Step::Service(change) if self.env.process.backend.set_service(change) => Ok(()),
            Step::Service(change) => Err(End::Unsupported(match &change.name {
                Some(name) => format!("the configuration declares no service \"{name}\""),
                None => "the configuration declares no service".into(),
            })),
            Step::Turn(_)
            | Step::Together(_)
            | Step::Window(_)
            | Step::Sweep(_)
            | Step::Fault(_) => {
                unreachable!("a script spells these out as turns, or they arm the next step")
            }
        }
    }

    /// Returns the names of the closing tags that follow a summary in the newest request.
    fn wrapper_tags(&self) -> Vec<String> {
        static CLOSING_TAG: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?-u)</([\w:.-]{1,40})>").expect("the pattern is valid"));
        let mut tags = Vec::new();
        for text in self.env.recorder.last_request_texts() {
            let after = text.rsplit_once(SUMMARY_WORD).map_or("", |(_, after)| after);
            tags.extend(CLOSING_TAG.captures_iter(after).map(|found| found[1].to_owned()));
        }
        tags.dedup();
        tags.truncate(4);
        tags
    }

    /// Resets a session. The host runs the plugin's hooks, but does not call the engine.
    async fn reset(&self, scope: &Scope) -> Flow {
        let session = &scope.session;
        let event = json!({ "sessionFile": session.file(), "reason": "reset" });
        let history = session.transcript.borrow_mut().history().to_vec();
        self.plugin.hook_with(scope, "before_reset", || event, Some(&history)).await?;

        let (before, mut ended) = (session.id(), self.plugin.session_end_event(session, "reset"));
        session.reset();
        if self.env.profile.bootstraps_after_reset() {
            session.create_transcript()?;
        }
        self.sessions.write_store(session)?;
        ended["nextSessionId"] = session.id().into();
        self.plugin.hook(scope, "session_end", || ended).await?;
        self.plugin.announce_session_start(scope, Some(before)).await
    }

    /// Passes the whole history to the engine as if it were new. Does nothing on a host with
    /// commits.
    async fn redeliver(&self, scope: &Scope) -> Flow {
        if self.env.profile.commits_turns() {
            return Ok(());
        }
        let Resolved::Engine(lease) = self.instances.resolve(scope, true).await? else {
            return Ok(());
        };
        let messages = scope.session.transcript.borrow_mut().history().to_vec();
        lease.feed_at_once(scope, Batch { messages, known: 0, is_heartbeat: false }).await?;
        lease.dispose(scope).await
    }
}
