//! The messages that one answer of the model adds to a turn: the answer and its tool results.

use serde_json::{Value, json};

use super::ending::Ending;
use super::flow::Flow;
use super::gateway::Gateway;
use super::hooks::Contributions;
use super::messages::shorten;
use super::provider::reasoning_item;
use super::recorder::Scope;
use super::turn::{Run, is_due};
use crate::contract::{Message, Role, js};
use crate::host::model::ModelAction;
use crate::scenario::ToolResult;
use crate::scenario::script::{INJECTED, SPAWN_TOOL, ScriptedCall, TurnId};

const UNCAPPED_RESULT_CHARS: usize = 400_000;
/// How long the model takes to write a reply. Engines may rely on two turns of a session never
/// having the same second.
const REPLY_MS: u64 = 1_000;

impl Run<'_> {
    pub async fn perform(
        &mut self,
        next: ModelAction<'_>,
        prompt_tokens: u64,
    ) -> Flow<Vec<Message>> {
        if let ModelAction::Search(question, probe) = next {
            return self.search(question, probe, prompt_tokens).await;
        }
        let mut messages = vec![self.models_message(next, prompt_tokens)];
        match next {
            ModelAction::Tools(round) if round.interruption.is_some() => {
                for call in &round.calls {
                    self.announce_call(call).await?;
                }
            }
            ModelAction::Tools(round) => {
                for call in &round.calls {
                    messages.push(self.run_hooks_around(call).await?);
                }
            }
            ModelAction::Spawn(spawn) => {
                let result = self.gateway.spawn(&self.scope, spawn, &messages[0]).await?;
                self.has_child = result.value()["isError"] == false;
                messages.push(result);
            }
            _ => {}
        }
        Ok(messages)
    }

    /// Stores one of the messages of an answer. A round's progress message follows its calls.
    pub fn store(&self, message: Message, next: ModelAction) -> Flow {
        let has_progress = message.role() == Role::Assistant
            && matches!(next, ModelAction::Tools(round) if round.has_progress);
        self.scope.session.append(message)?;
        if has_progress {
            self.scope.session.append(self.env.author.progress())?;
        }
        Ok(())
    }

    pub fn models_message(&self, next: ModelAction, prompt_tokens: u64) -> Message {
        if matches!(next, ModelAction::Reply | ModelAction::Blank) {
            let clock = self.env.process.backend.clock();
            clock.catch_up(clock.now() + REPLY_MS);
        }
        let (spec, speech) = (&self.turn.spec, next.message(&self.env.script, self.turn));
        let old_content = (spec.old_format && spec.unseen && matches!(next, ModelAction::Reply))
            .then_some(speech.text);
        let mut message = self.env.author.reply(speech, &self.id, prompt_tokens);
        if spec.reasoning_item && message.has_reasoning() {
            let item = reasoning_item(&self.scope.session.ids.number().to_string());
            message = message.edited(|fields| {
                fields["content"][0]["thinkingSignature"] = item.to_string().into()
            });
        }
        match old_content {
            Some(text) => message.edited(|fields| fields["content"] = text.into()),
            None => message,
        }
    }

    pub fn max_result_chars(&self) -> usize {
        if self.profile.caps_tool_results {
            self.budget.tool_result_chars()
        } else {
            UNCAPPED_RESULT_CHARS
        }
    }

    fn result_of(&self, call: &ScriptedCall) -> Message {
        self.env.author.tool_result(
            &call.id,
            &call.name,
            &shorten(&call.result.text, self.max_result_chars()),
            call.ends,
        )
    }

    fn call_event(&self, call: &ScriptedCall) -> Value {
        json!({ "toolName": call.name, "toolCallId": call.id, "runId": self.id, "params": call.arguments() })
    }

    async fn announce_call(&self, call: &ScriptedCall) -> Flow {
        self.gateway
            .plugin
            .hook(&self.scope, "before_tool_call", || self.call_event(call))
            .await
            .map(drop)
    }

    /// Runs the hooks around a scripted tool call. Returns the result to store, which a hook may
    /// have changed.
    async fn run_hooks_around(&self, call: &ScriptedCall) -> Flow<Message> {
        let (gateway, scope, result) = (self.gateway, &self.scope, self.result_of(call));
        self.announce_call(call).await?;
        let finished = || {
            let mut event = self.call_event(call);
            event["durationMs"] = 1.into();
            event["result"] = json!({ "content": result.value()["content"] });
            event
        };
        gateway.plugin.hook(scope, "after_tool_call", finished).await?;
        let stored = || json!({ "toolName": call.name, "toolCallId": call.id, "isSynthetic": false, "message": result.value() });
        let changes = gateway.plugin.hook(scope, "tool_result_persist", stored).await?;
        let changed = changes
            .iter()
            .rev()
            .map(|change| &change["message"])
            .find(|message| js::is_object(message));
        let changed =
            changed.cloned().map(Message::new).filter(|message| message.role() == Role::ToolResult);
        Ok(changed.unwrap_or(result))
    }

    /// Stores the model's next answer in a turn that the plugin does not see. Returns the ending of
    /// the attempt, if this answer ends it.
    fn store_unseen_move(&mut self) -> Flow<Option<Ending>> {
        let next = self.progress.advance(self.turn);
        match next {
            ModelAction::Overflow { .. } | ModelAction::ServerError => {
                return Ok(Some(Ending::Again));
            }
            ModelAction::BadRequest | ModelAction::Abort => return Ok(Some(Ending::Failed)),
            _ => self.store(self.models_message(next, 0), next)?,
        }
        match next {
            ModelAction::Tools(round) => {
                for call in round.calls.iter().filter(|_| round.interruption.is_none()) {
                    self.scope.session.append(self.result_of(call))?;
                }
                self.take_steering(round)?;
                self.interrupt(round, &mut Vec::new())
            }
            ModelAction::Spawn(spawn) => {
                let author = &self.env.author;
                let result = author.tool_result(&spawn.call_id, SPAWN_TOOL, "done", ToolResult::Ok);
                self.scope.session.append(result).map(|_| None)
            }
            ModelAction::Blank => Ok(Some(self.after_blank_reply())),
            _ => Ok(Some(Ending::Replied)),
        }
    }
}

impl Gateway {
    /// Stores a turn from before the plugin was installed. It goes straight into the transcript, at
    /// a cost that does not grow with the history, and nothing is compacted.
    pub fn store_unseen_turn(&self, id: TurnId) -> Flow {
        let turn = &self.env.script.turns[id];
        let mut run =
            Run::new(self, Scope { turn: Some(id), ..self.sessions.scope(&turn.session)? }, turn);
        if !is_due(turn, &run.scope) {
            return Ok(());
        }
        let prompt = run.prompt();
        let before_prompt = Vec::from_iter(turn.spec.injected.then(|| INJECTED.into()));
        let added = Contributions { before_prompt, ..Contributions::default() };
        run.admit(&prompt, &run.decorate(&prompt, &added))?;
        run.keep_runtime_context();
        run.scope.session.usage.clear();
        let ending = loop {
            if let Some(ending) = run.store_unseen_move()?.filter(|it| *it != Ending::Again) {
                break ending;
            }
        };
        run.store_final_answer()?;
        self.env.recorder.outcome(&run.scope, ending != Ending::Replied);
        Ok(())
    }
}
