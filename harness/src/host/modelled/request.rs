//! Turns an assembly into a request, and gets the model's answer.

use serde_json::{Value, json};

use super::messages::with_media;
use super::profile::{RequestGuard, Retry};
use super::request_guard::{clear_results, looks_too_long};
use super::turn::Run;
use super::{pruning, repair};
use crate::contract::{Api, Message, Role, Runtime};
use crate::host::blocks::text_block;
use crate::host::model::{ModelAction, RequestSize};
use crate::trace::{Kind, Notice, Request};

impl<'a> Run<'a> {
    /// Returns the model's answer, and the size that the model reports for the request.
    pub fn ask_model(&mut self, assembly: &[Message], addition: &str) -> (ModelAction<'a>, u64) {
        let (gateway, window) = (self.gateway, self.env.window.get());
        let api = self.env.script.model.named_api;
        let convert = |message: &Message| {
            let mut converted = self.gateway.converted.borrow_mut();
            converted.entry(message.id()).or_insert_with(|| for_model(message, api)).clone()
        };
        let mut messages: Vec<Message> = assembly.iter().filter_map(convert).collect();
        let is_embedded = self.env.runtime() == Runtime::Embedded;
        let guard = self.profile.request_guard.filter(|_| is_embedded);
        let is_pruned =
            gateway.prunes && is_embedded && pruning::prune(&mut messages, window.into());
        let is_cleared =
            guard == Some(RequestGuard::ClearsResults) && clear_results(&mut messages, window);
        if is_pruned || is_cleared {
            self.env.recorder.notice(&self.scope, Notice::Pruned);
        }
        messages.extend(self.runtime_context_as(Role::User));
        // Some providers refuse a request that ends with an assistant message.
        while messages.pop_if(|last| last.role() == Role::Assistant).is_some() {}
        if self.refused.as_ref().is_some_and(|refused| reads_the_same(refused, &messages))
            || guard == Some(RequestGuard::Refuses) && looks_too_long(assembly, window)
        {
            self.env.recorder.notice(&self.scope, Notice::TooLargeToSend);
            return (ModelAction::Overflow { injected: false }, u64::from(window) + 1);
        }

        let load = RequestSize {
            messages: &messages,
            addition,
            system_tokens: self.budget.system,
            window,
        };
        let (next, tokens) = self.progress.answer(self.turn, load);
        let next = self.search_first(next, &messages, addition);
        if matches!(next, ModelAction::Overflow { injected: false })
            && self.profile.retry == Retry::Continues
        {
            self.refused = Some(messages.clone());
        }
        let request = Request {
            addition: addition.into(),
            addition_leads: self.profile.addition_leads,
            system_tokens: self.budget.system,
            messages,
            window,
            response: next.response(),
        };
        self.env.recorder.record(Some(&self.scope), Kind::Request(request));
        (next, tokens)
    }
}

/// Converts a message for the provider, which knows only three roles. The host's own roles become
/// `user`. Returns `None` for a message that is not sent.
fn for_model(message: &Message, api: Option<Api>) -> Option<Message> {
    let label = match message.role() {
        _ if repair::is_unreadable(std::slice::from_ref(message)) => return None,
        Role::Assistant if message.is_failed_reply() || message.is_display_only() => return None,
        Role::Assistant if has_nothing_for(api, message) => return None,
        Role::User => return Some(with_media(message)),
        Role::Assistant | Role::ToolResult => return Some(message.clone()),
        Role::Unknown => return None,
        _ if message.value()["excludeFromContext"] == true => return None,
        Role::Custom => "",
        Role::BashExecution => "The user ran this command, with this output:\n",
        Role::CompactionSummary => "A summary of the earlier conversation:\n",
        Role::BranchSummary => "A summary of a branch of this conversation:\n",
    };
    let images = message.blocks_of("image").cloned();
    let content: Vec<_> =
        [text_block(&format!("{label}{}", message.text()))].into_iter().chain(images).collect();
    Some(Message::new(
        json!({ "role": "user", "content": content, "timestamp": message.value()["timestamp"] }),
    ))
}

/// Says whether the host's converter finds nothing to send in a reply. Reasoning alone is sent
/// unless the scenario names OpenAI's chat API.
fn has_nothing_for(api: Option<Api>, reply: &Message) -> bool {
    let is_left_out = |block: &Value| api == Some(Api::OpenaiChat) && block["type"] == "thinking";
    reply.value()["content"].as_array().is_some_and(|blocks| blocks.iter().all(is_left_out))
}

fn reads_the_same(one: &[Message], other: &[Message]) -> bool {
    one.len() == other.len()
        && one
            .iter()
            .zip(other)
            .all(|(one, other)| one.id() == other.id() || one.texts() == other.texts())
}
