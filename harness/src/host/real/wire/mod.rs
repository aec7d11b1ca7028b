//! The agent's model as the gateway sees it, in each of the four APIs.

mod anthropic;
mod gemini;
mod openai;
mod reader;
mod responses;

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use self::reader::{Reader, items};
use crate::backend::{self, ChatCall, max_tokens_of};
use crate::contract::{Api, Message, ToolCall};
use crate::host::model::ModelMessage;

/// The words that open the system prompt of the host's built-in compaction.
const SUMMARISER_ROLE: &str = "context summarization assistant";
/// A heading that only a subagent's system prompt has.
const SUBAGENT_HEADING: &str = "# Subagent Context";

/// A request, with its messages in the contract's shape.
pub struct Chat {
    api: Api,
    model: String,
    pub system: String,
    pub messages: Vec<Message>,
    pub has_tools: bool,
    pub max_tokens: Option<u64>,
}

/// Returns the path of an API's base URL.
pub fn base_path(api: Api) -> &'static str {
    match api {
        Api::OpenaiChat | Api::OpenaiResponses => "/v1",
        Api::Anthropic => "",
        Api::Gemini => "/v1beta",
    }
}

/// Returns the API to which a request's path belongs.
pub fn api_at(path: &str) -> Option<Api> {
    match path {
        "/v1/chat/completions" => Some(Api::OpenaiChat),
        "/v1/responses" => Some(Api::OpenaiResponses),
        "/v1/messages" => Some(Api::Anthropic),
        _ => path.ends_with(":streamGenerateContent").then_some(Api::Gemini),
    }
}

impl Chat {
    pub fn read(api: Api, body: &Value) -> Self {
        let mut reader = Reader::default();
        match api {
            Api::OpenaiChat => openai::read(body, &mut reader),
            Api::OpenaiResponses => responses::read(body, &mut reader),
            Api::Anthropic => anthropic::read(body, &mut reader),
            Api::Gemini => gemini::read(body, &mut reader),
        }
        Self {
            api,
            model: body["model"].as_str().unwrap_or_default().into(),
            system: reader.system.join("\n"),
            messages: reader.messages,
            has_tools: !items(&body["tools"]).is_empty(),
            max_tokens: max_tokens_of(body)
                .or(body["generationConfig"]["maxOutputTokens"].as_u64()),
        }
    }

    /// Returns the answer as a stream of events, which reports `input_tokens` for the request.
    pub fn answer(&self, speech: ModelMessage, input_tokens: u64) -> Response {
        let call = |(id, name, arguments): (&str, &str, Value)| ChatCall {
            id: ToolCall::without_item(id).into(),
            name: name.into(),
            arguments: arguments.to_string(),
        };
        let answer = backend::Chat {
            id: uuid::Uuid::new_v4().simple().to_string(),
            model: self.model.clone(),
            reasoning: speech.reasoning.map(String::from),
            text: (!speech.text.is_empty()).then(|| speech.text.into()),
            calls: speech.calls.into_iter().map(call).collect(),
            is_cut_off: speech.is_cut_off,
            input_tokens,
        };
        let events = match self.api {
            Api::OpenaiChat => backend::openai::stream(&answer),
            Api::OpenaiResponses => backend::responses::stream(&answer),
            Api::Anthropic => backend::anthropic::stream(&answer),
            Api::Gemini => gemini::stream(&answer),
        };
        ([(header::CONTENT_TYPE, "text/event-stream")], events).into_response()
    }

    pub fn is_host_summary(&self) -> bool {
        self.system.contains(SUMMARISER_ROLE)
    }

    pub fn is_from_subagent(&self) -> bool {
        self.system.contains(SUBAGENT_HEADING)
    }

    /// Returns the whole request as one text.
    pub fn prompt(&self) -> String {
        let texts =
            [self.system.clone()].into_iter().chain(self.messages.iter().map(Message::text));
        texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
    }
}

pub fn overflow(window: u32, size: u64) -> Response {
    let message = format!(
        "This model's maximum context length is {window} tokens. However, your messages resulted \
         in {size} tokens."
    );
    refusal(StatusCode::BAD_REQUEST, "context_length_exceeded", &message)
}

pub fn bad_request(message: &str) -> Response {
    refusal(StatusCode::BAD_REQUEST, "invalid_request_error", message)
}

pub fn server_error(message: &str) -> Response {
    refusal(StatusCode::INTERNAL_SERVER_ERROR, "server_error", message)
}

fn refusal(status: StatusCode, code: &str, message: &str) -> Response {
    let kind = if status.is_client_error() { "invalid_request_error" } else { "server_error" };
    (status, Json(json!({ "error": { "message": message, "type": kind, "code": code } })))
        .into_response()
}
