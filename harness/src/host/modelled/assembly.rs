//! The first `assemble` of an attempt, the ones in its tool loop, and the state between them.

use serde_json::Value;

use super::compaction::CompactionRequest;
use super::feed::Batch;
use super::flow::Flow;
use super::messages::with_media;
use super::opening::{Prompt, User};
use super::params::with;
use super::plugin::CallOutcome;
use super::profile::ToolLoop;
use super::recorder::Scope;
use super::repair;
use super::turn::Run;
use crate::contract::{Capability, Message, Method, Role, Runtime, Trigger, js, tokens};

/// The messages and the prompt of one attempt.
#[derive(Default)]
pub struct Context {
    /// The messages that the first `assemble` was given.
    pub history: Vec<Message>,
    /// The first assembly, or the history if there was none, with tool calls and results paired.
    pub assembled: Vec<Message>,
    /// The other fields of the first `assemble`'s result.
    pub result: Value,
    pub addition: String,
    pub prompt: Prompt,
    pub user: User,
    /// Whether the prompt has been submitted. An unreadable assembly prevents that.
    pub is_submitted: bool,
    /// The prompt as the model gets it, and as the transcript holds it.
    pub shown: Option<Message>,
    pub stored: Option<Message>,
    /// The host's context message, if it follows the prompt and does not end each request.
    pub runtime_context: Option<Message>,
    /// The model's messages since the prompt, and the results of its calls.
    pub work: Vec<Message>,
    /// How many messages of [`running`](Self::running) the engine has already seen.
    pub known: usize,
    /// The epoch of the persistent thread that the turn runs on.
    pub epoch: Option<String>,
    /// What that thread holds before the prompt, in place of `assembled`.
    pub thread: Option<Vec<Message>>,
}

impl Context {
    /// Returns the messages that the model gets before the prompt.
    pub fn before_prompt(&self) -> &[Message] {
        self.thread.as_ref().unwrap_or(&self.assembled)
    }

    /// Returns the attempt's messages that follow the history in a request.
    pub fn pending(&self) -> Vec<Message> {
        self.shown.iter().chain(&self.runtime_context).chain(&self.work).cloned().collect()
    }

    /// Returns the messages that `afterTurn` gets. They start with whatever the engine assembled.
    pub fn running(&self) -> Vec<Message> {
        self.assembled.iter().chain(&self.stored).chain(&self.work).cloned().collect()
    }

    fn apply_edits(&mut self, heard: &CallOutcome) {
        let lists =
            [&mut self.history[..], &mut self.assembled, self.shown.as_mut_slice(), &mut self.work];
        lists.into_iter().for_each(|messages| heard.apply_edits(messages));
    }
}

impl Run<'_> {
    /// Calls the first `assemble` of an attempt. If it returns no list of messages, the host uses
    /// its own history.
    pub async fn assemble_first(&self, history: Vec<Message>, prompt: Prompt) -> Flow<Context> {
        let mut context = Context { history, prompt, ..Context::default() };
        let mut output = None;
        if let Some(lease) =
            self.engine().filter(|_| self.env.runtime().supplies(Capability::AssembleBeforePrompt))
        {
            let scope = self.fenced();
            let (budget, reserve, runtime_context) = match self.env.runtime() {
                Runtime::Codex => (self.budget.window, None, self.env.runtime_context(&scope)),
                _ => (
                    self.budget.for_history(&context.prompt.whole),
                    Some(self.budget.reserve),
                    js::undefined(),
                ),
            };
            let mut params = self.env.assemble_params(
                &scope,
                context.history.clone(),
                budget,
                (budget, reserve),
            );
            params.value = with(params.value, self.env.prompt_params(&context.prompt.whole));
            params.value["runtimeContext"] = runtime_context;
            let heard = lease.call(&scope, Method::Assemble, params).await?;
            context.apply_edits(&heard);
            output = heard.result.and_then(|result| Some((result.messages?, result.value)));
        }
        context.assembled =
            repair::pair(output.as_ref().map_or(&context.history, |(messages, _)| messages));
        context.assembled.iter_mut().for_each(|message| *message = with_media(message));
        if let Some((_, result)) = output {
            context.addition = js::text(&result["systemPromptAddition"]).unwrap_or_default().into();
            context.result = result;
        }
        if self.env.runtime() == Runtime::Codex && self.engine().is_some() {
            self.project_onto_thread(&mut context);
        }
        context.known = context.assembled.len();
        Ok(context)
    }

    /// Compacts if the assembly is estimated to be too large, at most once in a turn. Says whether
    /// the compaction reported success.
    pub async fn precheck(&mut self, context: &Context) -> Flow<bool> {
        let may_hide_overflow = context.result["promptAuthority"] == "preassembly_may_overflow";
        let is_on = (may_hide_overflow || !self.engine_owns_compaction())
            && !repair::is_unreadable(&context.assembled);
        // If the scenario sets the reported usage, the provider accepts a request of any size.
        if !is_on
            || self.has_prechecked
            || self.turn.spec.usage.is_some()
            || self.env.runtime() != Runtime::Embedded
        {
            return Ok(false);
        }
        let claimed = context.result["estimatedTokens"].as_f64().map(|estimate| estimate as u64);
        let mut size = claimed.unwrap_or_else(|| tokens::of_messages(&context.assembled));
        if may_hide_overflow {
            size = size.max(tokens::of_messages(&context.history));
        }
        if size <= self.budget.for_history(&context.prompt.whole) {
            return Ok(false);
        }
        self.has_prechecked = true;
        self.compact(CompactionRequest::new(
            Trigger::Budget,
            Some(size.saturating_add(self.budget.system)),
        ))
        .await
    }

    /// Returns the messages of the next request. Calls the tool loop's `assemble` first, if the
    /// host does so for this engine.
    pub async fn assemble_again(
        &self,
        context: &mut Context,
        kind: ToolLoop,
    ) -> Flow<Vec<Message>> {
        let is_due = self.profile.assembles_in_tool_loop
            && self.env.runtime() == Runtime::Embedded
            && (kind == ToolLoop::IngestsAndReassembles || self.engine_owns_compaction());
        let output = match kind {
            _ if !is_due => None,
            ToolLoop::FeedsOwner => self.feed_and_assemble(context).await?,
            ToolLoop::ReassemblesOwner => {
                self.assemble_history(&self.scope, context.assembled.clone(), context).await?
            }
            ToolLoop::IngestsAndReassembles => {
                self.assemble_history(&self.fenced(), context.history.clone(), context).await?
            }
        };
        Ok(match output {
            Some(messages) => repair::pair(&messages),
            None => [context.before_prompt(), &context.pending()].concat(),
        })
    }

    /// Calls `assemble` without the current turn's messages, and appends them to its result.
    async fn assemble_history(
        &self,
        scope: &Scope,
        given: Vec<Message>,
        context: &mut Context,
    ) -> Flow<Option<Vec<Message>>> {
        let Some(lease) = self.engine() else { return Ok(None) };
        let mut appended = context.pending();
        appended.extend(self.runtime_context_as(Role::User));
        let budget = self.budget.window.saturating_sub(tokens::of_messages(&appended)).max(1);
        let mut params = self.env.assemble_params(scope, given, budget, (self.budget.window, None));
        params.value = with(params.value, self.env.prompt_params(&context.prompt.own));
        let heard = lease.call(scope, Method::Assemble, params).await?;
        context.apply_edits(&heard);
        Ok(heard
            .result
            .and_then(|result| result.messages)
            .map(|messages| [messages, context.pending()].concat()))
    }

    /// Passes the new messages to the engine, and then calls `assemble` with the whole list.
    async fn feed_and_assemble(&self, context: &mut Context) -> Flow<Option<Vec<Message>>> {
        let Some(lease) = self.engine() else { return Ok(None) };
        let batch = self.batch(context);
        let length = batch.messages.len();
        if length > context.known && !lease.feed(&self.scope, batch).await? {
            return Ok(None);
        }
        context.known = length;
        let (given, window) =
            ([&context.assembled[..], &context.pending()].concat(), self.budget.window);
        let params = self.env.assemble_params(&self.scope, given, window, (window, None));
        let heard = lease.call(&self.scope, Method::Assemble, params).await?;
        context.apply_edits(&heard);
        Ok(heard.result.and_then(|result| result.messages))
    }

    pub fn batch(&self, context: &Context) -> Batch {
        Batch {
            messages: context.running(),
            known: context.known,
            is_heartbeat: self.is_heartbeat(),
        }
    }
}
