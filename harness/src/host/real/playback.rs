//! Plays one scenario on a gateway: records all events, and waits for the work to finish.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::time::sleep_until;

use super::RealHost;
use super::gateway::{Gateway, GatewayEvent};
use super::journal::Journal;
use super::link::{self, Report};
use super::running::Running;
use crate::scenario::SummariserMode;
use crate::scenario::script::{Script, TurnId};
use crate::trace::{Answer, Callback, End, Incident, Kind, Notice};

/// Added to a call's deadline, since the engine shares its thread with the gateway's own work.
const GATEWAY_ALLOWANCE: Duration = Duration::from_secs(20);
/// The timeout of a wait during which the gateway does nothing.
pub const SILENCE: Duration = Duration::from_secs(180);
/// How many times continued activity may extend a wait.
const MAX_TIMEOUTS: u32 = 10;
/// How long we wait for something that may never come, such as a `dispose`.
pub const LINGER: Duration = Duration::from_secs(3);
/// How long a summariser that never answers stays blocked after the host has aborted the call. It
/// must exceed the time that `lifecycle/ignores-abort` allows.
const RELEASE_DELAY: Duration = Duration::from_secs(6);

/// The result of playing part of a scenario. An `Err` ends the scenario, and says why.
pub type PlayResult<T = ()> = Result<T, End>;

pub struct Playback<'a> {
    pub host: &'a mut RealHost,
    pub script: &'a Script,
    pub journal: Journal,
    pub running: Vec<Running<'a>>,
    /// The model's window in the current act.
    pub window: u32,
    /// The name of the model that each session was last given.
    pub models: HashMap<String, String>,
    /// The finished turns that the engine was given.
    pub told: Vec<TurnId>,
    pub summariser: SummariserMode,
    pub responses: HashMap<u64, Result<Value, String>>,
    /// Maps the run id of each finished chat turn to its reply, or to `None` if it did not succeed.
    pub chats: HashMap<String, Option<String>>,
    release_summariser: Option<Instant>,
}

impl<'a> Playback<'a> {
    pub fn new(host: &'a mut RealHost, script: &'a Script) -> Self {
        Self {
            host,
            script,
            journal: Journal::default(),
            running: Vec::new(),
            window: 0,
            models: HashMap::new(),
            told: Vec::new(),
            summariser: SummariserMode::Good,
            responses: HashMap::new(),
            chats: HashMap::new(),
            release_summariser: None,
        }
    }

    pub fn gateway(&mut self) -> PlayResult<&mut Gateway> {
        self.host.gateway.as_mut().ok_or(End::EngineLost)
    }

    /// Sends the gateway a request, and returns its answer or its error.
    pub async fn request(
        &mut self,
        method: &str,
        params: Value,
    ) -> PlayResult<Result<Value, String>> {
        let id = self.gateway()?.request(method, params);
        self.response(id, method).await
    }

    /// Sends a request that no plugin can cause to fail. An error makes the scenario incomplete.
    pub async fn request_setup(&mut self, method: &str, params: Value) -> PlayResult<Value> {
        let refused = |error| End::Incomplete(format!("the gateway refused `{method}`: {error}"));
        self.request(method, params).await?.map_err(refused)
    }

    pub async fn command(&mut self, name: &str, params: Value) -> PlayResult<Value> {
        let id = self.gateway()?.command(name, params);
        Ok(self.response(id, name).await?.unwrap_or_default())
    }

    async fn response(&mut self, id: u64, what: &str) -> PlayResult<Result<Value, String>> {
        self.wait(what, |playback| playback.responses.contains_key(&id)).await?;
        Ok(self.responses.remove(&id).expect("the response has come"))
    }

    /// Waits until `is_done`. A timeout makes the scenario incomplete.
    pub async fn wait(&mut self, what: &str, is_done: impl Fn(&Self) -> bool) -> PlayResult {
        if self.wait_while_active(SILENCE, is_done).await? {
            return Ok(());
        }
        Err(End::Incomplete(format!(
            "the gateway did not finish `{what}` in {} s",
            SILENCE.as_secs()
        )))
    }

    /// Waits until `is_done` and returns true, or returns false after `patience` without activity.
    /// A plugin that polls is never idle, so the wait also ends after a multiple of `patience`.
    pub async fn wait_while_active(
        &mut self,
        patience: Duration,
        is_done: impl Fn(&Self) -> bool,
    ) -> PlayResult<bool> {
        let began = Instant::now();
        let mut last = (self.journal.activity, began);
        while !is_done(self) {
            let is_endless = began.elapsed() >= patience * MAX_TIMEOUTS
                && self.journal.waiting_since().is_none();
            if last.0 != self.journal.activity || self.journal.waiting_since().is_some() {
                last = (self.journal.activity, Instant::now());
            }
            if (is_endless || last.1.elapsed() >= patience) && !self.host.setup.inspect {
                return Ok(false);
            }
            self.handle_next_event().await?;
        }
        Ok(true)
    }

    /// Waits until the gateway and the plugin have finished all the work that the step started.
    pub async fn settle(&mut self) -> PlayResult {
        for round in 1.. {
            self.wait("a call", |playback| !playback.journal.has_open_calls()).await?;
            let is_tidy = |playback: &Self| {
                playback.journal.undisposed.is_empty() && !playback.host.backend.is_busy()
            };
            self.wait_while_active(LINGER, is_tidy).await?;
            self.journal.undisposed.clear();
            let before = self.journal.activity;
            self.command("idle", Value::Null).await?;
            let is_quiet = self.journal.activity == before || round >= MAX_TIMEOUTS;
            if is_quiet && !self.journal.has_open_calls() {
                break;
            }
        }
        Ok(())
    }

    /// Handles the next event, or returns after a short timeout.
    async fn handle_next_event(&mut self) -> PlayResult {
        self.keep_time()?;
        let RealHost { gateway, provider, backend_events, .. } = &mut *self.host;
        let gateway = gateway.as_mut().ok_or(End::EngineLost)?;
        // The recorder writes a report before the gateway continues, so reports are read first.
        tokio::select! {
            biased;
            heard = gateway.next() => return self.take(heard).await,
            Some((sender, kind)) = backend_events.recv() => self.journal.note_from(sender, kind),
            Some(asked) = provider.requests.recv() => self.serve(asked)?,
            () = sleep_until((Instant::now() + Duration::from_millis(50)).into()) => {}
        }
        Ok(())
    }

    fn keep_time(&mut self) -> PlayResult {
        if self.release_summariser.take_if(|at| *at <= Instant::now()).is_some() {
            self.host.backend.set_summariser(SummariserMode::Good);
            self.host.backend.set_summariser(self.summariser);
        }
        let deadline = self.host.setup.config.limits.deadline() + GATEWAY_ALLOWANCE;
        if !self.host.setup.inspect
            && self.journal.waiting_since().is_some_and(|since| since.elapsed() > deadline)
        {
            self.journal.close_calls(&Answer::Stalled(deadline));
            return Err(End::EngineLost);
        }
        Ok(())
    }

    async fn take(&mut self, heard: GatewayEvent) -> PlayResult {
        match heard {
            GatewayEvent::Report(report) => self.record(report),
            GatewayEvent::Response { id, answer } => drop(self.responses.insert(id, answer)),
            GatewayEvent::Event { name, payload } => self.follow(&name, &payload),
            GatewayEvent::Garbled(why) => return Err(End::Incomplete(why)),
            GatewayEvent::Gone => {
                let how = self.gateway()?.ending().await;
                if !self.journal.has_open_calls() {
                    self.journal.note(Kind::Incident(Incident::Exited { how: how.clone() }));
                }
                self.journal.close_calls(&Answer::Lost(how));
                return Err(End::EngineLost);
            }
        }
        Ok(())
    }

    pub fn record(&mut self, report: Report) {
        let journal = &mut self.journal;
        match report {
            Report::Call { id, instance, method, params } => {
                journal.begin(id, instance, method, params)
            }
            Report::Answer { id, answer, edits, millis } => {
                journal.finish(id, answer, edits, Duration::from_secs_f64(millis / 1e3));
            }
            Report::Aborted { id } => {
                journal.abort(id);
                if self.summariser == SummariserMode::Never {
                    self.release_summariser = Some(Instant::now() + RELEASE_DELAY);
                }
            }
            Report::Callback { id, during, name, params } => {
                let answer = Err("the scenario ended before the answer".into());
                journal.begin_callback(id, during, Callback { name, params, answer });
            }
            Report::CallbackAnswer { id, answer } => {
                journal.finish_callback(id, answer.map_err(|thrown| thrown.message));
            }
            Report::Compacted => {
                journal.note_effect(journal.waiting_for_host(), Kind::Notice(Notice::Compacted));
            }
            Report::Incident { during, incident } => {
                journal.note_effect(during, Kind::Incident(incident));
            }
            Report::Output { during, text, by_plugin: true } => journal.log(during, &text),
            Report::Output { text, by_plugin: false, .. } => {
                // An unseen turn gets a placeholder engine, which the host rejects. Ignore that
                // notice.
                let is_unseen =
                    self.running.iter().any(|turn| self.script.turns[turn.id].spec.unseen);
                if let Some(notice) = link::notice(&text).filter(|_| !is_unseen) {
                    self.host.has_quarantine |= matches!(notice, Notice::Quarantined { .. });
                    journal.note(Kind::Notice(notice));
                }
            }
            Report::Done { .. } | Report::Detached { .. } | Report::Registered { .. } => {}
        }
    }
}
