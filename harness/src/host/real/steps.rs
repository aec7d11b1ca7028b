//! Plays a script's acts in order, and implements the steps that are not turns.

use std::mem::take;

use serde_json::{Value, json};

use super::models::{default_model_name, model_name, subject};
use super::playback::{PlayResult, Playback};
use crate::contract::{HostId, Method, Payload, js};
use crate::host::recall;
use crate::scenario::keys::session_key;
use crate::scenario::script::{Act, Action, TurnKind, session_name};
use crate::scenario::{Compact, Step};
use crate::trace::{End, Event, Kind, Notice};

impl Playback<'_> {
    pub async fn play(mut self) -> (Vec<Event>, End) {
        let end = self.play_acts().await.err().unwrap_or(End::Complete);
        self.journal.place(self.script);
        self.host.retired.extend(self.journal.names.keys().cloned());
        if matches!(end, End::EngineLost | End::Incomplete(_)) {
            self.host.stop(false).await;
        }
        (self.journal.events, end)
    }

    async fn play_acts(&mut self) -> PlayResult {
        if take(&mut self.host.has_quarantine)
            && self.command("liftQuarantine", Value::Null).await? != true
        {
            self.host.stop(true).await;
            self.host.start().await.map_err(|error| End::Incomplete(error.to_string()))?;
        }
        for act in &self.script.acts {
            self.play_act(act).await?;
            if self.journal.has_unknown_ids() {
                self.learn_session_ids().await?;
            }
            self.journal.place(self.script);
        }
        Ok(())
    }

    async fn play_act(&mut self, act: &Act) -> PlayResult {
        (self.journal.step, self.window) = (act.step, act.window);
        let is_mid_turn = self.running.iter().any(|turn| turn.is_abandoned);
        (self.journal.turns, self.journal.subject, self.running) = (Vec::new(), None, Vec::new());
        let step = match &act.action {
            Action::Turns(ids)
                if ids.iter().any(|id| self.script.turns[*id].kind == TurnKind::Recovery) =>
            {
                return self.play_recovery(ids).await;
            }
            Action::Turns(ids) => return self.play_turns(ids).await,
            Action::Other(step) => step,
        };
        self.journal.subject = subject(step).map(String::from);
        self.plan(
            json!({ "timesOut": matches!(step, Step::Compact(compact) if compact.times_out) }),
        )
        .await?;
        match step {
            Step::Compact(compact) => self.compact(compact).await?,
            Step::Reset(reset) => {
                let session = session_name(reset.session.as_ref());
                self.told.retain(|id| self.script.turns[*id].session != session);
                let key = self.enter(session).await?;
                self.request_setup("sessions.reset", json!({ "key": key })).await?;
                // Some releases forget the session's model as well.
                self.models.remove(&key);
            }
            // What the new gateway does by itself belongs to the next act, the recovery turn.
            Step::Crash if is_mid_turn => return self.restart(step).await,
            Step::Restart | Step::Crash | Step::Uninstall => self.restart(step).await?,
            Step::Summariser(mode) => {
                self.summariser = *mode;
                self.host.backend.set_summariser(*mode);
            }
            Step::Service(change) => {
                if !self.host.backend.set_service(change) {
                    return Err(End::Unsupported(
                        "the configuration declares no such service".into(),
                    ));
                }
            }
            Step::Tool(tool) => {
                let session = session_name(tool.session.as_ref());
                self.use_tool(session, &tool.name, json!(tool.arguments)).await?;
            }
            Step::Expect(_) => self.journal.note(Kind::Notice(Notice::Expectation)),
            Step::Recall(probe) => self.recall(session_name(probe.session.as_ref())).await?,
            other => return Err(End::Incomplete(format!("the script holds the step {other:?}"))),
        }
        self.settle().await
    }

    /// Sends the recorder its plan for the step. Anything that the plan omits behaves as usual.
    pub async fn plan(&mut self, mut plan: Value) -> PlayResult {
        plan["retired"] = json!(self.host.retired);
        self.command("plan", plan).await.map(drop)
    }

    pub fn key(&self, session: &str) -> String {
        session_key(session, self.script.nonce)
    }

    /// Switches the session to the model for the current window, and returns the session's key.
    pub async fn enter(&mut self, session: &str) -> PlayResult<String> {
        let key = self.key(session);
        self.journal.names.insert(key.clone(), session.into());
        let model = model_name(&self.script.model, self.window);
        if self.models.insert(key.clone(), model.clone()).unwrap_or_else(default_model_name)
            != model
        {
            self.request_setup("sessions.patch", json!({ "key": key, "model": model })).await?;
        }
        Ok(key)
    }

    async fn learn_session_ids(&mut self) -> PlayResult {
        let listing = self.request_setup("sessions.list", json!({})).await?;
        let turns = take(&mut self.journal.turns);
        for session in listing["sessions"].as_array().into_iter().flatten() {
            if let (Some(key), Some(id)) = (session["key"].as_str(), session["sessionId"].as_str())
                && !self.host.retired.iter().any(|retired| retired == key)
                && let Some(name) = self.journal.name(key, &turns, self.script)
            {
                self.journal.names.insert(id.into(), name);
            }
        }
        Ok(())
    }

    async fn compact(&mut self, compact: &Compact) -> PlayResult {
        let key = self.enter(session_name(compact.session.as_ref())).await?;
        // Only the chat command takes instructions, and OpenClaw 2026.3 has no other way to
        // compact.
        let failed = if compact.instructions.is_some() || self.host.install.id == HostId::V2026_3 {
            let run = uuid::Uuid::new_v4().to_string();
            let message =
                format!("/compact {}", compact.instructions.as_deref().unwrap_or_default());
            let params =
                json!({ "sessionKey": key, "message": message.trim_end(), "idempotencyKey": run });
            self.request_setup("chat.send", params).await?;
            self.wait("/compact", |playback| playback.chats.contains_key(&run)).await?;
            self.chats[&run].as_ref().is_none_or(|reply| reply.contains("Compaction failed"))
        } else {
            let answer = self.request("sessions.compact", json!({ "key": key })).await?;
            !answer.is_ok_and(|answer| answer["ok"] == true)
        };
        self.settle().await?;
        self.journal.note(Kind::Outcome { failed });
        Ok(())
    }

    async fn restart(&mut self, step: &Step) -> PlayResult {
        let killed = *step == Step::Crash;
        self.command("keepCompiled", Value::Null).await?;
        for report in self.host.stop(!killed).await {
            self.record(report);
        }
        // The next gateway reuses request ids, so old responses would be mistaken for its own.
        self.responses.clear();
        self.host.is_installed &= *step != Step::Uninstall;
        self.host.start().await.map_err(|error| End::Incomplete(error.to_string()))?;
        self.journal.note(Kind::Notice(Notice::Restarted { killed }));
        Ok(())
    }

    /// Runs one of the plugin's tools. Returns its result, or `undefined` if it threw.
    async fn use_tool(&mut self, session: &str, name: &str, arguments: Value) -> PlayResult<Value> {
        if !self.host.loaded.tools.iter().any(|tool| tool == name) {
            return Err(End::Unsupported(format!("the plugin has no tool named {name:?}")));
        }
        let (key, from) = (self.enter(session).await?, self.journal.events.len());
        let said = self
            .command("tool", json!({ "tool": name, "args": arguments, "sessionKey": key }))
            .await?;
        let call = self.journal.events[from..].iter().find_map(|event| match &event.kind {
            Kind::Call(call) if call.method == Method::Tool => Some(call),
            _ => None,
        });
        let refused =
            || End::Unsupported(format!("the gateway would not run {name:?}: {}", said["text"]));
        Ok(call.ok_or_else(refused)?.returned().map_or_else(js::undefined, Payload::to_value))
    }

    async fn recall(&mut self, session: &str) -> PlayResult {
        let config = self.host.setup.config.clone();
        let Some(probe) = &config.intent.recall else { return Ok(()) };
        if self.host.is_installed {
            recall::require_tool(probe, &self.host.loaded.tools)?;
        }
        let mut told = self.told.clone();
        told.retain(|id| self.script.turns[*id].session == session);
        for (wanted, arguments) in
            recall::questions(probe, config.intent.lossless, self.script, &told)
        {
            let answer = self.use_tool(session, &probe.tool, arguments).await?;
            let tool_call = self.journal.last_call_of(Method::Tool);
            self.journal.note_effect(tool_call, Kind::Recalled { wanted, answer });
        }
        Ok(())
    }
}
