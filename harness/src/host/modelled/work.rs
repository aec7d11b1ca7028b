//! The messages that one answer of the model adds to a turn: the answer and its tool results.

use serde_json::json;

use super::flow::Flow;
use super::gateway::Gateway;
use super::hooks::Contributions;
use super::messages::{Reply, call_block, shorten};
use super::recorder::Scope;
use super::turn::Run;
use crate::contract::{Message, Role, js};
use crate::host::model::{Move, SPAWN_TOOL, spawn_arguments};
use crate::scenario::ToolResult;
use crate::scenario::script::{INJECTED, ScriptedCall, TurnId};

const UNCAPPED_RESULT_CHARS: usize = 400_000;
/// How long the model takes to write a reply. Engines may rely on two turns of a session never
/// having the same second.
const REPLY_MS: u64 = 1_000;

impl Run<'_> {
    pub async fn carry_out(&mut self, next: Move<'_>, prompt_tokens: u64) -> Flow<Vec<Message>> {
        let mut messages = vec![self.models_message(next, prompt_tokens)];
        match next {
            Move::Tools(round) => {
                for call in &round.calls {
                    messages.push(self.run_hooks_around(call).await?);
                }
            }
            Move::Spawn(spawn) => {
                let result = self.gateway.spawn(&self.scope, spawn, &messages[0]).await?;
                self.has_child = result.value()["isError"] == false;
                messages.push(result);
            }
            _ => {}
        }
        Ok(messages)
    }

    /// Stores one of the messages of an answer. A round's progress message follows its calls.
    pub fn store(&self, message: Message, next: Move) -> Flow {
        let has_progress = message.role() == Role::Assistant
            && matches!(next, Move::Tools(round) if round.has_progress);
        self.scope.session.append(message)?;
        if has_progress {
            self.scope.session.append(self.gateway.author.progress())?;
        }
        Ok(())
    }

    fn models_message(&self, next: Move, prompt_tokens: u64) -> Message {
        if matches!(next, Move::Reply) {
            let clock = self.gateway.process.backend.clock();
            clock.catch_up(clock.now() + REPLY_MS);
        }
        let (reasoning, text, calls) = match next {
            Move::Tools(round) => {
                let calls = round
                    .calls
                    .iter()
                    .map(|call| call_block(&call.id, &call.name, call.arguments()));
                (round.reasoning.as_ref(), round.says.as_ref(), calls.collect())
            }
            Move::Spawn(spawn) => (
                None,
                None,
                vec![call_block(
                    &spawn.call_id,
                    SPAWN_TOOL,
                    spawn_arguments(&self.gateway.script, spawn),
                )],
            ),
            _ => (self.turn.reasoning.as_ref(), Some(&self.turn.reply), Vec::new()),
        };
        let text = text.map(|said| said.text.as_str());
        let is_old = self.turn.spec.old_format && self.turn.spec.unseen && calls.is_empty();
        let reply = Reply { run_id: &self.id, reasoning, text, calls, prompt_tokens };
        let mut message = self.gateway.author.reply(reply);
        if reasoning.is_some() && self.turn.spec.reasoning_item {
            let item = json!({ "id": format!("rs_{}", self.scope.session.ids.number()), "type": "reasoning", "summary": [] });
            message = message.edited(|fields| {
                fields["content"][0]["thinkingSignature"] = item.to_string().into()
            });
        }
        if is_old { message.edited(|fields| fields["content"] = text.into()) } else { message }
    }

    fn result_of(&self, call: &ScriptedCall) -> Message {
        let limit = if self.profile.caps_tool_results {
            self.budget.tool_result_chars()
        } else {
            UNCAPPED_RESULT_CHARS
        };
        self.gateway.author.tool_result(
            &call.id,
            &call.name,
            &shorten(&call.result.text, limit),
            call.ends,
        )
    }

    /// Runs the hooks around a scripted tool call. Returns the result to store, which a hook may
    /// have changed.
    async fn run_hooks_around(&self, call: &ScriptedCall) -> Flow<Message> {
        let (gateway, scope, result) = (self.gateway, &self.scope, self.result_of(call));
        let event = |field: &str, value| json!({ "toolName": call.name, "toolCallId": call.id, "runId": self.id, field: value });
        gateway.hook(scope, "before_tool_call", || event("params", call.arguments())).await?;
        let finished = || {
            let mut event = event("params", call.arguments());
            event["durationMs"] = 1.into();
            event["result"] = json!({ "content": result.value()["content"] });
            event
        };
        gateway.hook(scope, "after_tool_call", finished).await?;
        let stored = || json!({ "toolName": call.name, "toolCallId": call.id, "isSynthetic": false, "message": result.value() });
        let changes = gateway.hook(scope, "tool_result_persist", stored).await?;
        let changed = changes
            .iter()
            .rev()
            .map(|change| &change["message"])
            .find(|message| js::is_object(message));
        let changed =
            changed.cloned().map(Message::new).filter(|message| message.role() == Role::ToolResult);
        Ok(changed.unwrap_or(result))
    }
}

impl Gateway {
    /// Stores a turn from before the plugin was installed. It goes straight into the transcript, at
    /// a cost that does not grow with the history, and nothing is compacted.
    pub fn store_unseen_turn(&self, id: TurnId) -> Flow {
        let turn = &self.script.turns[id];
        let mut run = Run::new(self, Scope { turn: Some(id), ..self.scope(&turn.session)? }, turn);
        let prompt = run.prompt();
        let before_prompt = Vec::from_iter(turn.spec.injected.then(|| INJECTED.into()));
        let added = Contributions { before_prompt, ..Contributions::default() };
        run.admit(&prompt, &run.decorate(&prompt, &added))?;
        let session = &run.scope.session;
        session.usage.set(0);
        let failed = loop {
            let next = run.progress.advance(turn);
            match next {
                Move::Overflow { .. } | Move::ServerError => continue,
                Move::BadRequest | Move::Abort => break true,
                _ => run.store(run.models_message(next, 0), next)?,
            }
            let results = match next {
                Move::Tools(round) => round.calls.iter().map(|call| run.result_of(call)).collect(),
                Move::Spawn(spawn) => vec![self.author.tool_result(
                    &spawn.call_id,
                    SPAWN_TOOL,
                    "done",
                    ToolResult::Ok,
                )],
                _ => break false,
            };
            results.into_iter().try_for_each(|result| session.append(result).map(drop))?;
        };
        self.recorder.outcome(&run.scope, failed);
        Ok(())
    }
}
