//! Sends a turn to the gateway, and answers its model requests until the turn is over.

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::playback::{LINGER, Playback, Played};
use super::provider::Asked;
use super::settings::model_name;
use super::wire::{self, Chat, Speech};
use crate::backend::{Ask, Sender};
use crate::contract::{Message, Method, Role, tokens};
use crate::host::model::{Load, Move, Progress, spawn_arguments};
use crate::scenario::script::{
    IMAGE, SPAWN_TOOL, Said, ScriptedCall, ScriptedSpawn, TurnId, TurnKind,
};
use crate::scenario::{DEFAULT_WINDOW, ToolResult, Via};
use crate::trace::{Kind, Request};

/// How long a subagent's run, or the announcement of its result, may take to start.
const SUBAGENT_TIMEOUT: Duration = Duration::from_secs(20);

/// A turn under way.
#[derive(Default)]
pub struct Running {
    pub id: TurnId,
    progress: Progress,
    /// The id of the request that started the turn, and the turn's run id.
    request: u64,
    run: String,
    /// Whether the heartbeat succeeded, once it has ended.
    woke: Option<bool>,
    has_spawned: bool,
    has_replied: bool,
    /// The size of the turn's last request, in tokens.
    size: u64,
    /// A request that is left unanswered, either until later or because the user stops the turn.
    held: Option<Asked>,
}

impl Playback<'_> {
    pub async fn play_turns(&mut self, ids: &[TurnId]) -> Played {
        let script = self.script;
        let turns = || ids.iter().map(|id| &script.turns[*id]);
        let mut commits = Map::new();
        for turn in turns() {
            let key = self.enter(&turn.session).await?;
            commits.insert(key, json!(turn.spec.commit));
        }
        let calls = turns().flat_map(|turn| &turn.rounds).flat_map(|round| &round.calls);
        let plan = json!({
            "unseen": turns().any(|turn| turn.spec.unseen),
            "timesOut": turns().any(|turn| turn.spec.times_out),
            "commits": commits,
            "results": calls.map(tool_result).collect::<Vec<_>>(),
        });
        self.plan(plan).await?;

        let spawn = turns().find_map(|turn| turn.spawn.as_ref());
        self.begin(ids.iter().copied().chain(spawn.map(|spawn| spawn.child)));
        for index in 0..ids.len() {
            self.send(index)?;
        }
        self.wait("a turn", |playback| {
            playback.running[..ids.len()].iter().all(|turn| playback.ending(turn).is_some())
        })
        .await?;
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

    fn begin(&mut self, ids: impl Iterator<Item = TurnId>) {
        self.journal.turns = ids.collect();
        self.running =
            self.journal.turns.iter().map(|&id| Running { id, ..Running::default() }).collect();
    }

    fn send(&mut self, index: usize) -> Played {
        let turn = &self.script.turns[self.running[index].id];
        let (key, run) = (self.key(&turn.session), uuid::Uuid::new_v4().to_string());
        let mut params =
            json!({ "sessionKey": key, "message": turn.user.text, "idempotencyKey": run });
        if turn.spec.image {
            params["attachments"] =
                json!([{ "type": "image", "mimeType": "image/png", "content": IMAGE }]);
        }
        if turn.spec.reasoning {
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

    /// Says whether the turn succeeded. Returns `None` while it is still running.
    fn ending(&self, turn: &Running) -> Option<bool> {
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
    async fn await_compaction(&mut self) -> Played {
        let is_full = |turn: &Running| {
            self.script.turns[turn.id].spec.via == Via::Chat
                && turn.size > u64::from(self.window) / 2
        };
        if self.running.iter().any(is_full) {
            self.linger(LINGER, |_| false).await?;
        }
        Ok(())
    }

    /// Answers the child's request and waits for the subagent to end. The answer was delayed until
    /// now, so that the child's announcement never arrives during a running turn.
    async fn finish_subagent(&mut self, spawn: &ScriptedSpawn) -> Played {
        let is_parent_done = |playback: &Self| {
            playback.journal.undisposed.len() <= 1 && !playback.journal.has_open_calls()
        };
        self.linger(LINGER, is_parent_done).await?;
        let held = self.running.pop().and_then(|child| child.held);
        self.begin([spawn.child, spawn.announcement].into_iter());
        if let Some(asked) = held {
            self.answer(0, asked)?;
        }
        self.linger(SUBAGENT_TIMEOUT, |playback| playback.running[1].has_replied).await?;
        self.linger(SUBAGENT_TIMEOUT / 2, |playback| {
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
    pub fn serve(&mut self, asked: Asked) -> Played {
        if !asked.chat.has_tools {
            let (backend, window) = (self.host.backend.clone(), self.window);
            let sender = Sender::Known(self.journal.waiting_for_host());
            self.host.summaries.spawn_local(async move {
                let Chat { model, .. } = &asked.chat;
                let prompt = asked.chat.prompt();
                let size = tokens::of_text(&prompt);
                let (by_host, max_tokens) = (asked.chat.is_host_summary(), asked.chat.max_tokens);
                let window = (!by_host).then_some(window);
                let ask = Ask { by_host, max_tokens, window, ..Ask::by_engine(prompt) };
                let response = match backend.complete(sender, ask).await {
                    Ok(said) => {
                        Speech { text: said.text, reasoning: said.reasoning, calls: Vec::new() }
                            .stream(model, size)
                    }
                    Err(error) => wire::bad_request(&error),
                };
                asked.answer(response);
            });
            return Ok(());
        }
        let Some(index) = self.asker(&asked.chat) else { return Ok(()) };
        let is_early = |parent| self.journal.turns.contains(&parent);
        match self.script.turns[self.running[index].id].kind {
            TurnKind::Child { parent } if is_early(parent) => {
                self.running[index].held = Some(asked)
            }
            _ => self.answer(index, asked)?,
        }
        Ok(())
    }

    /// Returns the index of the running turn that a request belongs to.
    fn asker(&self, chat: &Chat) -> Option<usize> {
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

    fn answer(&mut self, index: usize, asked: Asked) -> Played {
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
        let (next, size) = running
            .progress
            .answer(turn, Load { messages: &messages, addition: &addition, system_tokens, window });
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

        let text = |said: &Option<Said>| said.as_ref().map(|said| said.text.clone());
        let say = |speech: Speech| speech.stream(&chat.model, size);
        let response = match next {
            Move::Tools(round) => say(Speech {
                reasoning: text(&round.reasoning),
                text: text(&round.says).unwrap_or_default(),
                calls: round
                    .calls
                    .iter()
                    .map(|call| (call.id.clone(), call.name.clone(), call.arguments()))
                    .collect(),
            }),
            Move::Spawn(spawn) => {
                running.has_spawned = true;
                let mut arguments = spawn_arguments(script, spawn);
                if window != DEFAULT_WINDOW {
                    arguments["model"] = model_name(window).into();
                }
                say(Speech {
                    calls: vec![(spawn.call_id.clone(), SPAWN_TOOL.into(), arguments)],
                    ..Speech::default()
                })
            }
            Move::Reply | Move::Blank => {
                running.has_replied = true;
                say(Speech {
                    reasoning: text(&turn.reasoning),
                    text: turn.reply.text.clone(),
                    calls: Vec::new(),
                })
            }
            Move::Search(..) => unreachable!("only the modelled host asks questions"),
            Move::Overflow { .. } => wire::overflow(window, size),
            Move::ServerError => {
                wire::server_error("The server had an error while processing your request.")
            }
            Move::BadRequest => wire::bad_request("The request is not allowed."),
            Move::Abort => {
                running.held = Some(asked);
                let params = json!({ "runId": running.run, "sessionKey": self.key(&turn.session) });
                self.gateway()?.request("chat.abort", params);
                return Ok(());
            }
        };
        asked.answer(response);
        Ok(())
    }
}

/// Returns the result that the recorder's tool must give for a call.
fn tool_result(call: &ScriptedCall) -> Value {
    let mut content = vec![json!({ "type": "text", "text": call.result.text })];
    if call.ends == ToolResult::Image {
        content.push(json!({ "type": "image", "data": IMAGE, "mimeType": "image/png" }));
    }
    json!({ "name": call.name, "query": call.input.text, "content": content, "fails": call.ends == ToolResult::Error })
}

/// Says whether the result of a spawn tool call reports that no subagent was started.
fn is_refusal(result: &Message) -> bool {
    let status = serde_json::from_str::<Value>(&result.text()).map(|said| said["status"].clone());
    status.is_ok_and(|status| status.is_string() && status != "accepted")
}
