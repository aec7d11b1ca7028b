//! Sends a turn to the gateway, and answers its model requests until the turn is over.

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::models::{default_model_name, model_name};
use super::playback::{LINGER, PlayResult, Playback};
use super::provider::PendingRequest;
use super::running::{Running, is_held};
use super::wire::{self, Chat};
use crate::backend::{Sender, TextRequest};
use crate::contract::{Message, Method, Role, tokens};
use crate::host::blocks::result_content;
use crate::host::model::{ModelAction, ModelMessage, RequestSize};
use crate::scenario::script::{IMAGE, SPAWN_TOOL, ScriptedRound, ScriptedSpawn, TurnId, TurnKind};
use crate::scenario::{ReplyEnd, ToolResult, Via};
use crate::trace::{Kind, Request};

/// How long a subagent's run, or the announcement of its result, may take to start.
const SUBAGENT_TIMEOUT: Duration = Duration::from_secs(20);

impl Playback<'_> {
    pub async fn play_turns(&mut self, ids: &[TurnId]) -> PlayResult {
        let script = self.script;
        let turns = || ids.iter().map(|id| &script.turns[*id]);
        self.plan_turns(ids).await?;
        let spawn = turns().find_map(|turn| turn.spawn.as_ref());
        self.begin(ids.iter().copied().chain(spawn.map(|spawn| spawn.child)));
        for index in 0..ids.len() {
            self.send(index)?;
        }
        loop {
            self.wait("a turn", |playback| {
                let running = &playback.running[..ids.len()];
                running.iter().any(|turn| turn.held_round.is_some())
                    || running.iter().all(|turn| playback.ending(turn).is_some())
            })
            .await?;
            let mut running = self.running.iter_mut().enumerate();
            let Some((index, round)) =
                running.find_map(|(index, turn)| Some((index, turn.held_round.take()?)))
            else {
                break;
            };
            self.inject_interruption(index, round).await?;
        }
        let has_spawned = self.running.iter().any(|turn| turn.has_spawned);
        if !has_spawned {
            self.await_compaction().await?;
            self.settle().await?;
        }
        for turn in &self.running[..ids.len()] {
            let failed = !(turn.has_replied && self.ending(turn) == Some(true));
            self.journal.note_for(turn.id, Kind::Outcome { failed });
            let spec = &script.turns[turn.id].spec;
            self.told
                .extend((!failed && !spec.unseen && spec.via != Via::Heartbeat).then_some(turn.id));
        }
        if let Some(spawn) = spawn.filter(|_| has_spawned) {
            self.finish_subagent(spawn).await?;
        }
        Ok(())
    }

    /// Tells the recorder what its tools answer in these turns, and what happens to their commits.
    pub async fn plan_turns(&mut self, ids: &[TurnId]) -> PlayResult {
        let script = self.script;
        let turns = || ids.iter().map(|id| &script.turns[*id]);
        let mut commits = Map::new();
        for turn in turns() {
            let key = self.enter(&turn.session).await?;
            commits.insert(key, json!(turn.spec.commit));
        }
        let plan = json!({
            "unseen": turns().any(|turn| turn.spec.unseen),
            "timesOut": turns().any(|turn| turn.spec.times_out),
            "commits": commits,
            "results": Value::from_iter(turns().flat_map(|turn| &turn.rounds).flat_map(tool_results)),
        });
        self.plan(plan).await
    }

    pub fn begin(&mut self, ids: impl Iterator<Item = TurnId>) {
        self.journal.turns = ids.collect();
        self.running =
            self.journal.turns.iter().map(|&id| Running { id, ..Running::default() }).collect();
    }

    fn send(&mut self, index: usize) -> PlayResult {
        let turn = &self.script.turns[self.running[index].id];
        let (key, run) = (self.key(&turn.session), uuid::Uuid::new_v4().to_string());
        let mut params =
            json!({ "sessionKey": key, "message": turn.user.text, "idempotencyKey": run });
        if turn.spec.image {
            params["attachments"] =
                json!([{ "type": "image", "mimeType": "image/png", "content": IMAGE }]);
        }
        if turn.spec.reasoning || turn.spec.ends == ReplyEnd::ReasoningOnly {
            params["thinking"] = "low".into();
        }
        let request = match turn.spec.via {
            Via::Agent => self.gateway()?.request("agent", params),
            Via::Chat => self.gateway()?.request("chat.send", params),
            Via::Heartbeat => {
                let params = json!({ "mode": "now", "text": turn.user.text, "sessionKey": key });
                self.gateway()?.request("wake", params)
            }
        };
        (self.running[index].request, self.running[index].run) = (request, run);
        Ok(())
    }

    /// Stops a turn, as its user would.
    pub fn abort(&mut self, index: usize) -> PlayResult {
        let turn = &self.running[index];
        let key = self.key(&self.script.turns[turn.id].session);
        let params = json!({ "runId": turn.run, "sessionKey": key });
        self.gateway()?.request("chat.abort", params);
        Ok(())
    }

    /// Says whether the turn succeeded. Returns `None` while it is still running.
    fn ending(&self, turn: &Running) -> Option<bool> {
        if turn.is_abandoned {
            return Some(false);
        }
        match (self.responses.get(&turn.request)?, self.script.turns[turn.id].spec.via) {
            (Err(_), _) => Some(false),
            (Ok(answer), Via::Agent) => Some(answer["status"] == "ok"),
            (Ok(_), Via::Chat) => self.chats.get(&turn.run).map(Option::is_some),
            (Ok(_), Via::Heartbeat) => turn.woke,
        }
    }

    /// Handles an event that the gateway sends to its clients.
    pub fn follow(&mut self, name: &str, event: &Value) {
        match (name, event["state"].as_str().or(event["status"].as_str()), event["runId"].as_str())
        {
            ("chat", Some(state @ ("final" | "error" | "aborted")), Some(run)) => {
                self.chats
                    .insert(run.into(), (state == "final").then(|| event["message"].to_string()));
            }
            // The host retries a heartbeat that finds the session busy. A heartbeat without a
            // recipient also has the status "skipped".
            ("heartbeat", Some(status), _) if event["reason"] != "requests-in-flight" => {
                self.running.iter_mut().for_each(|turn| turn.woke = Some(status != "failed"));
            }
            _ => {}
        }
    }

    /// Waits briefly after a large chat request. A reply that nearly fills the window may be
    /// followed by a compaction, and no event announces it.
    async fn await_compaction(&mut self) -> PlayResult {
        let is_full = |turn: &Running| {
            self.script.turns[turn.id].spec.via == Via::Chat
                && turn.size > u64::from(self.window) / 2
        };
        if self.running.iter().any(is_full) {
            self.wait_while_active(LINGER, |_| false).await?;
        }
        Ok(())
    }

    /// Answers the child's request and waits for the subagent to end. The answer was delayed until
    /// now, so that the child's announcement never arrives during a running turn.
    async fn finish_subagent(&mut self, spawn: &ScriptedSpawn) -> PlayResult {
        let is_parent_done = |playback: &Self| {
            playback.journal.undisposed.len() <= 1 && !playback.journal.has_open_calls()
        };
        self.wait_while_active(LINGER, is_parent_done).await?;
        let held = self.running.pop().and_then(|child| child.held);
        self.begin([spawn.child, spawn.announcement].into_iter());
        if let Some(asked) = held {
            self.answer(0, asked)?;
        }
        self.wait_while_active(SUBAGENT_TIMEOUT, |playback| playback.running[1].has_replied)
            .await?;
        self.wait_while_active(SUBAGENT_TIMEOUT / 2, |playback| {
            playback.journal.has_called(Method::OnSubagentEnded)
        })
        .await?;
        self.settle().await?;
        for turn in &self.running {
            self.journal.note_for(turn.id, Kind::Outcome { failed: !turn.has_replied });
        }
        Ok(())
    }

    /// Answers a request to the model. A request without tools, such as one for a summary, goes to
    /// the backend.
    pub fn serve(&mut self, asked: PendingRequest) -> PlayResult {
        if let Some(index) = self.turn_of_final_request(&asked.chat) {
            // This request does not come from the engine's assembly, so the trace leaves it out.
            let running = &mut self.running[index];
            running.owes_answer = false;
            let speech = ModelAction::Reply.message(self.script, &self.script.turns[running.id]);
            let response = asked.chat.answer(speech, running.size);
            asked.answer(response);
            return Ok(());
        }
        if !asked.chat.has_tools {
            let (backend, window) = (self.host.backend.clone(), self.window);
            let sender = Sender::Known(self.journal.waiting_for_host());
            self.host.summaries.spawn_local(async move {
                let prompt = asked.chat.prompt();
                let size = tokens::of_text(&prompt);
                let (by_host, max_tokens) = (asked.chat.is_host_summary(), asked.chat.max_tokens);
                let window = (!by_host).then_some(window);
                let ask =
                    TextRequest { by_host, max_tokens, window, ..TextRequest::by_engine(prompt) };
                let response = match backend.complete(sender, ask).await {
                    Ok(said) => {
                        let reasoning = said.reasoning.as_deref();
                        asked.chat.answer(
                            ModelMessage { text: &said.text, reasoning, ..ModelMessage::default() },
                            size,
                        )
                    }
                    Err(error) => wire::bad_request(&error),
                };
                asked.answer(response);
            });
            return Ok(());
        }
        let Some(index) = self.turn_of_request(&asked.chat) else { return Ok(()) };
        let is_early = |parent| self.journal.turns.contains(&parent);
        match self.script.turns[self.running[index].id].kind {
            TurnKind::Child { parent } if is_early(parent) => {
                self.running[index].held = Some(asked)
            }
            _ => self.answer(index, asked)?,
        }
        Ok(())
    }

    /// Returns the index of the turn for which this request, without tools, asks for the answer
    /// after a blank reply.
    fn turn_of_final_request(&self, chat: &Chat) -> Option<usize> {
        let is_summary = chat.is_host_summary() || self.journal.waiting_for_host().is_some();
        (!chat.has_tools && !is_summary)
            .then(|| self.turn_of_request(chat))?
            .filter(|index| self.running[*index].owes_answer)
    }

    /// Returns the index of the running turn that a request belongs to.
    fn turn_of_request(&self, chat: &Chat) -> Option<usize> {
        let turn = |index: usize| &self.script.turns[self.running[index].id];
        let is_child = |index: usize| matches!(turn(index).kind, TurnKind::Child { .. });
        let candidates: Vec<_> = (0..self.running.len())
            .filter(|index| is_child(*index) == chat.is_from_subagent())
            .collect();
        let said_by_user =
            chat.messages.iter().rev().filter(|message| message.role() == Role::User);
        let mut speakers = said_by_user.filter_map(|message| {
            candidates.iter().find(|index| message.text().contains(&turn(**index).user.text))
        });
        speakers.next().or(candidates.first()).copied()
    }

    fn answer(&mut self, index: usize, asked: PendingRequest) -> PlayResult {
        let (script, window, chat) = (self.script, self.window, &asked.chat);
        let addition = self.journal.addition_in(&chat.system);
        let addition_leads =
            !addition.is_empty() && chat.system.trim_start().starts_with(addition.trim());
        let messages: Vec<_> =
            chat.messages.iter().map(|message| self.journal.share(message)).collect();
        let system_tokens =
            tokens::of_text(&chat.system).saturating_sub(tokens::of_text(&addition));
        let running = &mut self.running[index];
        let turn = &script.turns[running.id];
        let (next, size) = running.progress.answer(
            turn,
            RequestSize { messages: &messages, addition: &addition, system_tokens, window },
        );
        running.size = size;
        if messages
            .iter()
            .rfind(|message| message.value()["toolName"] == SPAWN_TOOL)
            .is_some_and(is_refusal)
        {
            running.has_spawned = false;
        }
        self.journal.note_for(
            running.id,
            Kind::Request(Request {
                addition,
                addition_leads,
                system_tokens,
                messages,
                window,
                response: next.response(),
            }),
        );

        let mut speech = next.message(script, turn);
        let response = match next {
            ModelAction::Tools(round) => {
                running.held_round = is_held(round).then_some(round);
                chat.answer(speech, size)
            }
            ModelAction::Spawn(_) => {
                running.has_spawned = true;
                let model = model_name(&script.model, window);
                if model != default_model_name() {
                    speech.calls[0].2["model"] = model.into();
                }
                chat.answer(speech, size)
            }
            ModelAction::Reply | ModelAction::Blank | ModelAction::Search(..) => {
                (running.has_replied, running.owes_answer) =
                    (true, matches!(next, ModelAction::Blank));
                chat.answer(speech, size)
            }
            ModelAction::Overflow { .. } => wire::overflow(window, size),
            ModelAction::ServerError => {
                wire::server_error("The server had an error while processing your request.")
            }
            ModelAction::BadRequest => wire::bad_request("The request is not allowed."),
            ModelAction::Abort => {
                running.held = Some(asked);
                return self.abort(index);
            }
        };
        asked.answer(response);
        Ok(())
    }
}

/// Returns the results that the recorder's tool must give for the calls of a round.
fn tool_results(round: &ScriptedRound) -> impl Iterator<Item = Value> {
    round.calls.iter().enumerate().map(|(index, call)| {
        json!({
            "name": call.name,
            "query": call.input.text,
            "content": result_content(&call.result.text, call.ends),
            "fails": call.ends == ToolResult::Error,
            "isHeld": round.interruption.is_some() || index == 0 && is_held(round),
        })
    })
}

/// Says whether the result of a spawn tool call reports that no subagent was started.
fn is_refusal(result: &Message) -> bool {
    let status = serde_json::from_str::<Value>(&result.text()).map(|said| said["status"].clone());
    status.is_ok_and(|status| status.is_string() && status != "accepted")
}
