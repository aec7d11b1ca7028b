//! Both kinds of `assemble`, and the context that an attempt holds between them.

use serde_json::Value;

use super::compaction::Order;
use super::feed::Batch;
use super::flow::Flow;
use super::invoke::CallOutcome;
use super::messages::with_media;
use super::opening::{Prompt, User};
use super::params::with;
use super::profile::ToolLoop;
use super::recorder::Scope;
use super::repair;
use super::turn::Run;
use crate::contract::{Capability, Message, Method, Runtime, Trigger, js, tokens};
use crate::trace::Notice;

/// What one attempt is working with.
#[derive(Default)]
pub struct Context {
    /// What the first `assemble` was given.
    pub history: Vec<Message>,
    /// What came of it, repaired.
    pub assembled: Vec<Message>,
    /// The rest of its result.
    pub result: Value,
    pub addition: String,
    pub prompt: Prompt,
    pub user: User,
    /// False until the prompt is submitted, which an unreadable assembly prevents.
    pub is_submitted: bool,
    /// The prompt as the model gets it, and as the transcript holds it.
    pub shown: Option<Message>,
    pub stored: Option<Message>,
    /// The model's messages since the prompt, and the results of its calls.
    pub work: Vec<Message>,
    /// How much of [`running`](Self::running) the engine has had.
    pub known: usize,
    /// The epoch of the persistent thread that the turn runs on.
    pub epoch: Option<String>,
}

impl Context {
    /// The attempt's messages that follow the history in a request.
    pub fn pending(&self) -> Vec<Message> {
        self.shown.iter().chain(&self.work).cloned().collect()
    }

    /// The list that `afterTurn` gets. It holds whatever the engine assembled.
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
    /// The `assemble` that opens an attempt. If it gives no list, the host's history stands.
    pub async fn assemble_first(&self, history: Vec<Message>, prompt: Prompt) -> Flow<Context> {
        let gateway = self.gateway;
        let mut context = Context { history, prompt, ..Context::default() };
        let mut output = None;
        if let Some(lease) =
            self.engine().filter(|_| gateway.runtime().supplies(Capability::AssembleBeforePrompt))
        {
            let (scope, budget) = (self.fenced(), self.budget.for_history(&context.prompt.whole));
            let limits = (budget, Some(self.budget.reserve));
            let mut params =
                gateway.assemble_params(&scope, context.history.clone(), budget, limits);
            params.value = with(params.value, gateway.prompt_params(&context.prompt.whole));
            params.value["runtimeContext"] = js::undefined();
            let heard = gateway.call(&scope, lease, Method::Assemble, params).await?;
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
        if gateway.runtime() == Runtime::Codex && self.engine().is_some() {
            self.project_onto_thread(&mut context);
        }
        context.known = context.assembled.len();
        Ok(context)
    }

    /// A thread that already has this epoch's context goes on from what it holds.
    fn project_onto_thread(&self, context: &mut Context) {
        let projection = &context.result["contextProjection"];
        context.epoch = projection["epoch"]
            .as_str()
            .filter(|_| projection["mode"] == "thread_bootstrap")
            .map(String::from);
        match self.scope.session.thread.take() {
            Some((epoch, held)) if Some(&epoch) == context.epoch.as_ref() => {
                context.assembled = held
            }
            _ => self
                .gateway
                .recorder
                .notice(&self.scope, Notice::Projected { epoch: context.epoch.clone() }),
        }
    }

    /// Compacts, once in a turn, if the assembly is said to be too large. Says whether it did.
    pub async fn precheck(&mut self, context: &Context) -> Flow<bool> {
        let may_hide_overflow = context.result["promptAuthority"] == "preassembly_may_overflow";
        let is_on = (may_hide_overflow || !self.engine_owns_compaction())
            && !repair::is_unreadable(&context.assembled);
        // A provider that the scenario has told what to report takes a request of any size.
        if !is_on
            || self.has_prechecked
            || self.turn.spec.usage.is_some()
            || self.gateway.runtime() != Runtime::Embedded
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
        self.compact(Order::new(Trigger::Budget, Some(size.saturating_add(self.budget.system))))
            .await
    }

    /// The messages of the next request, after the tool loop's `assemble` if there is one.
    pub async fn assemble_again(
        &self,
        context: &mut Context,
        kind: ToolLoop,
    ) -> Flow<Vec<Message>> {
        let is_due = self.profile.assembles_in_tool_loop
            && self.gateway.runtime() == Runtime::Embedded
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
            None => [&context.assembled[..], &context.pending()].concat(),
        })
    }

    /// The engine gets no part of the current turn, which the host appends.
    async fn assemble_history(
        &self,
        scope: &Scope,
        given: Vec<Message>,
        context: &mut Context,
    ) -> Flow<Option<Vec<Message>>> {
        let (gateway, Some(lease)) = (self.gateway, self.engine()) else { return Ok(None) };
        let mut appended = context.pending();
        appended.extend(self.runtime_context.clone());
        let budget = self.budget.window.saturating_sub(tokens::of_messages(&appended)).max(1);
        let mut params = gateway.assemble_params(scope, given, budget, (self.budget.window, None));
        params.value = with(params.value, gateway.prompt_params(&context.prompt.own));
        let heard = gateway.call(scope, lease, Method::Assemble, params).await?;
        context.apply_edits(&heard);
        Ok(heard
            .result
            .and_then(|result| result.messages)
            .map(|messages| [messages, context.pending()].concat()))
    }

    /// The engine is given what is new, and then assembles the whole list.
    async fn feed_and_assemble(&self, context: &mut Context) -> Flow<Option<Vec<Message>>> {
        let (gateway, Some(lease)) = (self.gateway, self.engine()) else { return Ok(None) };
        let batch = self.batch(context);
        let length = batch.messages.len();
        if length > context.known && !gateway.feed(&self.scope, lease, batch).await? {
            return Ok(None);
        }
        context.known = length;
        let (given, window) =
            ([&context.assembled[..], &context.pending()].concat(), self.budget.window);
        let params = gateway.assemble_params(&self.scope, given, window, (window, None));
        let heard = gateway.call(&self.scope, lease, Method::Assemble, params).await?;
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
