//! One attempt at a turn: bootstrap, assembly, and the tool loop up to a reply or a failure.

use super::assembly::Context;
use super::ending::Ending;
use super::flow::Flow;
use super::messages::with_media;
use super::opening::User;
use super::profile::{FailedReplies, Overflow, ToolLoop};
use super::repair;
use super::turn::Run;
use crate::contract::{Message, Runtime, Trigger};
use crate::host::model::ModelAction;
use crate::scenario::script::INJECTED;

impl Run<'_> {
    /// Bootstraps the engine, and asks it to assemble the history.
    pub async fn open_attempt(&mut self) -> Flow<Context> {
        if let Some(lease) = self.engine() {
            lease.bootstrap(&self.fenced()).await?;
        }
        let opening = self.opening();
        let context = self.assemble_first(opening.history, opening.prompt).await?;
        Ok(Context { user: opening.user, work: opening.work, ..context })
    }

    /// Submits the prompt, and sends requests until the model replies or one fails.
    pub async fn tool_loop(&mut self, context: &mut Context, kind: ToolLoop) -> Flow<Ending> {
        if self.profile.fails_without_content && repair::is_unreadable(context.before_prompt()) {
            return Ok(Ending::Failed);
        }
        self.submit_prompt(context, kind).await?;
        let ending = self.send_requests(context, kind).await?;
        if let Some(epoch) = context.epoch.clone() {
            let held = [context.before_prompt(), &context.pending()].concat();
            self.scope.session.thread.replace(Some((epoch, held)));
        }
        Ok(ending)
    }

    /// Passes the attempt's messages to `afterTurn` or ingest. Says whether the engine took them.
    pub async fn feed(&self, context: &Context) -> Flow<bool> {
        match self.engine() {
            Some(lease) => lease.feed(&self.scope, self.batch(context)).await,
            None => Ok(false),
        }
    }

    async fn submit_prompt(&mut self, context: &mut Context, kind: ToolLoop) -> Flow {
        let user = context.user;
        context.is_submitted = true;
        let mut added = self
            .gateway
            .plugin
            .prompt_hooks(&self.scope, &context.prompt.whole, &context.assembled)
            .await?;
        added.before_prompt.extend(self.turn.spec.injected.then(|| INJECTED.into()));
        let decorated = self.decorate(&context.prompt.whole, &added);
        let own =
            Some(std::mem::take(&mut context.addition)).filter(|addition| !addition.is_empty());
        context.addition = own.into_iter().chain(added.system).collect::<Vec<_>>().join("\n\n");
        context.stored = match user {
            User::New => Some(self.admit(&context.prompt.own, &decorated)?),
            User::Announcer => Some(self.env.author.user(&context.prompt.own, false)),
            User::Stored => self.admitted.map(|index| {
                self.scope.session.transcript.borrow().entries()[index].message.clone()
            }),
            User::Absent => None,
        };
        context.runtime_context = self.keep_runtime_context();
        self.scope.session.current_input.set(self.admitted);
        let as_stored =
            context.stored.as_ref().map(with_media).filter(|stored| stored.text() == decorated);
        let has_image = self.turn.spec.image && user != User::Absent;
        // The host edits the text of the stored message, so the timestamp stays the same.
        let time = context.stored.as_ref().map(|stored| stored.value()["timestamp"].clone());
        let changed = || {
            let message = self.env.author.user(&decorated, has_image);
            time.map_or(message.clone(), |time| message.edited(|fields| fields["timestamp"] = time))
        };
        context.shown = Some(as_stored.unwrap_or_else(changed));
        match context.stored.as_ref().filter(|_| user == User::New) {
            Some(stored) => self.ingest_as_added(stored, kind).await,
            None => Ok(()),
        }
    }

    async fn send_requests(&mut self, context: &mut Context, kind: ToolLoop) -> Flow<Ending> {
        let mut has_compacted = false;
        let ending = loop {
            let messages = self.assemble_again(context, kind).await?;
            if self.profile.fails_without_content && repair::is_unreadable(&messages) {
                break Ending::Failed;
            }
            let (mut next, tokens) = self.ask_model(&messages, &context.addition);
            if matches!(next, ModelAction::ServerError) && self.profile.resends_after_server_error {
                next = self.ask_model(&messages, &context.addition).0;
            }
            match next {
                ModelAction::Tools(_)
                | ModelAction::Spawn(_)
                | ModelAction::Search(..)
                | ModelAction::Reply
                | ModelAction::Blank => self.scope.session.usage.report(tokens),
                ModelAction::ServerError => break Ending::Again,
                ModelAction::BadRequest => {
                    self.store_failure(context, "error", "400 the request is invalid")?;
                    break Ending::Failed;
                }
                ModelAction::Abort => {
                    self.store_failure(context, "aborted", "the request was aborted")?;
                    self.scope.session.aborted_input.set(self.admitted);
                    break Ending::Aborted;
                }
                ModelAction::Overflow { .. } => {
                    self.store_failure(context, "error", "400 context_length_exceeded")?;
                    match self.compact_in_attempt(context, has_compacted).await? {
                        Some(true) => has_compacted = true,
                        Some(false) => break Ending::Silent,
                        None => break Ending::Overflow { tokens, has_compacted },
                    }
                    continue;
                }
            }
            for message in self.perform(next, tokens).await? {
                self.store(message.clone(), next)?;
                self.ingest_as_added(&message, kind).await?;
                context.work.push(message);
            }
            match next {
                ModelAction::Reply => break Ending::Replied,
                ModelAction::Blank => break self.after_blank_reply(),
                ModelAction::Tools(round) => {
                    if let Some(ending) = self.interrupt(round, &mut context.work)? {
                        break ending;
                    }
                    if let Some(message) = self.take_steering(round)? {
                        self.ingest_as_added(&message, kind).await?;
                        context.work.push(message);
                    }
                }
                _ => {}
            }
        };
        Ok(ending)
    }

    async fn ingest_as_added(&self, message: &Message, kind: ToolLoop) -> Flow {
        if let Some(lease) = self.engine().filter(|_| kind == ToolLoop::IngestsAndReassembles) {
            lease.ingest(&self.scope, message, self.is_heartbeat()).await?;
        }
        Ok(())
    }

    fn store_failure(&self, context: &mut Context, stop_reason: &str, why: &str) -> Flow {
        if self.profile.failed_replies != FailedReplies::Dropped {
            let failure = self.env.author.failure(stop_reason, why);
            self.scope.session.append(failure.clone())?;
            context.work.push(failure);
        }
        Ok(())
    }

    /// Handles an overflow with the built-in compaction. The attempt then continues from the
    /// transcript, not from the engine's assembly. Returns whether it can continue, or `None` if
    /// the turn must handle the overflow.
    async fn compact_in_attempt(
        &self,
        context: &mut Context,
        has_compacted: bool,
    ) -> Flow<Option<bool>> {
        let gateway = self.gateway;
        let is_on =
            self.profile.overflow != Overflow::Engine && self.env.runtime() == Runtime::Embedded;
        if !is_on || has_compacted || self.engine_owns_compaction() {
            return Ok(None);
        }
        let keep_all = (self.profile.overflow == Overflow::BuiltIn)
            .then(|| self.scope.session.transcript.borrow().start());
        let Some(first_kept) =
            gateway.compactor.first_to_keep(&self.scope, Trigger::Overflow).or(keep_all)
        else {
            context.work.pop();
            return Ok(Some(false));
        };
        if gateway.compactor.summarise_before(&self.scope, first_kept).await?["compacted"] != true {
            return Ok(None);
        }
        context.assembled = self.scope.session.transcript.borrow_mut().history().to_vec();
        context.assembled.pop_if(|last| last.is_failed_reply());
        (context.shown, context.stored, context.work) = (None, None, Vec::new());
        Ok(Some(true))
    }
}
