//! The model's one search with the plugin's recall tool, for an answer that its prompt lacks.

use super::flow::Flow;
use super::messages::shorten;
use super::turn::Run;
use crate::config::RecallProbe;
use crate::contract::{Message, js};
use crate::host::model::{ModelAction, ModelMessage};
use crate::host::recall;
use crate::scenario::{Question, ToolResult};

impl<'a> Run<'a> {
    /// Returns a search in place of a reply, if the turn asks a question that the request does not
    /// answer.
    pub fn search_first(
        &mut self,
        next: ModelAction<'a>,
        messages: &[Message],
        addition: &str,
    ) -> ModelAction<'a> {
        let question = self.scope.turn.and_then(|turn| self.env.script.question_of(turn));
        match (next, question, &self.env.process.setup.config.intent.recall) {
            (ModelAction::Reply, Some(question), Some(probe))
                if !self.has_searched && !question.is_answered_by(messages, addition) =>
            {
                self.has_searched = true;
                ModelAction::Search(question, probe)
            }
            _ => next,
        }
    }

    /// Calls the tool. Returns the model's call and the result, as the host stores them.
    pub async fn search(
        &self,
        question: &Question,
        probe: &RecallProbe,
        prompt_tokens: u64,
    ) -> Flow<Vec<Message>> {
        let gateway = self.gateway;
        recall::require_tool(probe, &self.env.loaded().tools)?;
        let stem = format!("{}q{}", self.env.script.nonce, question.turn);
        let id = self.env.script.model.api().call_id(&probe.tool, &stem);
        let arguments = recall::arguments(probe, &question.topic);
        let speech = ModelMessage {
            calls: vec![(&id, &probe.tool, arguments.clone())],
            ..ModelMessage::default()
        };
        let call = self.env.author.reply(speech, &self.id, prompt_tokens);

        let result = gateway.plugin.run_tool(&self.scope, &probe.tool, arguments).await?;
        let (text, ends) = if js::is_object(&result) {
            (Message::new(result).text(), ToolResult::Ok)
        } else {
            ("The tool failed.".into(), ToolResult::Error)
        };
        let text = shorten(&text, self.max_result_chars());
        Ok(vec![call, self.env.author.tool_result(&id, &probe.tool, &text, ends)])
    }
}
