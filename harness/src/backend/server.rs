//! The scripted model's HTTP server.
//!
//! Clients disagree on whether a base address ends in `/v1`, so only a path's ending counts.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::activity::{CALL_HEADER, MODEL, Sender};
use super::chat::{ApiError, Chat, DEFAULT_MODEL, max_tokens_of, model_of};
use super::format::Format;
use super::summariser::{Summariser, TOO_LARGE, TextRequest};
use super::{anthropic, embeddings, openai, responses};
use crate::contract::tokens;
use crate::scenario::SummariserMode;
use crate::trace::{Delivery, Kind};

const MAX_BODY_BYTES: usize = 64 << 20;
const DEFAULT_WINDOW: u32 = 128_000;

pub async fn serve(listener: TcpListener, summariser: Arc<Summariser>) {
    let router = Router::new().fallback(answer).layer(DefaultBodyLimit::max(MAX_BODY_BYTES));
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    // This never returns: axum waits and retries when it fails to accept a connection.
    let _ = axum::serve(listener, router.with_state(summariser)).await;
}

async fn answer(
    State(summariser): State<Arc<Summariser>>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let sender = Sender::from_header(headers.get(CALL_HEADER).and_then(|it| it.to_str().ok()));
    route(&summariser, sender, uri.path(), &body).await.unwrap_or_else(|failure| {
        let is_clients_fault = !matches!(failure, ApiError::Model(_));
        let (status, kind, message) = match failure {
            ApiError::Model(why) if summariser.mode() == SummariserMode::Unavailable => {
                (StatusCode::UNAUTHORIZED, "authentication_error", why)
            }
            ApiError::Model(why) if summariser.mode() == SummariserMode::RateLimited => {
                (StatusCode::TOO_MANY_REQUESTS, "rate_limit_error", why)
            }
            ApiError::Model(why) if why.starts_with(TOO_LARGE) => {
                (StatusCode::BAD_REQUEST, "invalid_request_error", why)
            }
            ApiError::BadRequest(why) => (StatusCode::BAD_REQUEST, "invalid_request_error", why),
            ApiError::NotFound(why) => (StatusCode::NOT_FOUND, "not_found_error", why),
            ApiError::Model(why) => (StatusCode::INTERNAL_SERVER_ERROR, "api_error", why),
        };
        if is_clients_fault {
            let (sent, delivery) =
                (String::from_utf8_lossy(&body), Delivery::Rejected(status.into()));
            summariser.activity.report_traffic(sender, MODEL, &sent, delivery);
            summariser.activity.report(sender, Kind::Log(format!("[model] {message}")));
        }
        let body = json!({ "type": "error", "error": { "type": kind, "message": message } });
        // Both providers' clients obey this, and would otherwise back off for seconds.
        (status, [("retry-after-ms", "1")], Json(body)).into_response()
    })
}

async fn route(
    summariser: &Summariser,
    sender: Sender,
    path: &str,
    body: &[u8],
) -> Result<Response, ApiError> {
    let request = || {
        serde_json::from_slice::<Value>(body)
            .map_err(|error| ApiError::BadRequest(format!("the request is not JSON: {error}")))
    };
    match path.trim_end_matches('/') {
        path if path.ends_with("/chat/completions") => {
            chat(summariser, sender, &request()?, openai::whole, openai::stream).await
        }
        path if path.ends_with("/messages") => {
            chat(summariser, sender, &request()?, anthropic::whole, anthropic::stream).await
        }
        path if path.ends_with("/responses") => {
            chat(summariser, sender, &request()?, responses::whole, responses::stream).await
        }
        path if path.ends_with("/messages/count_tokens")
            || path.ends_with("/responses/input_tokens") =>
        {
            let count = tokens::of_text(&prompt_of(&request()?)?);
            Ok(Json(json!({ "object": "response.input_tokens", "input_tokens": count }))
                .into_response())
        }
        path if path.ends_with("/embeddings") => {
            Ok(Json(embeddings::answer(summariser, sender, &request()?).await?).into_response())
        }
        path if path.ends_with("/models") => {
            let model = json!({ "id": DEFAULT_MODEL, "object": "model", "owned_by": "ctxcheck" });
            Ok(Json(json!({ "object": "list", "data": [model] })).into_response())
        }
        _ => Err(ApiError::NotFound(format!(
            "{path} is not served; /chat/completions, /responses, /messages, /embeddings and /models are"
        ))),
    }
}

async fn chat(
    summariser: &Summariser,
    sender: Sender,
    request: &Value,
    whole: fn(&Chat) -> Value,
    stream: fn(&Chat) -> String,
) -> Result<Response, ApiError> {
    let prompt = prompt_of(request)?;
    let input_tokens = tokens::of_text(&prompt);
    let format = Format::of(request);
    let tool = format.tool().map(String::from);
    let window = Some(summariser.settings.window.unwrap_or(DEFAULT_WINDOW));
    let ask = TextRequest {
        format,
        max_tokens: max_tokens_of(request),
        window,
        ..TextRequest::by_engine(prompt)
    };
    let answer = summariser.complete(sender, ask).await.map_err(ApiError::Model)?;
    let chat = Chat::of(answer, tool, model_of(request), input_tokens);
    Ok(if request["stream"] == true {
        ([(header::CONTENT_TYPE, "text/event-stream")], stream(&chat)).into_response()
    } else {
        Json(whole(&chat)).into_response()
    })
}

/// Returns all the texts of the request, joined in order.
fn prompt_of(request: &Value) -> Result<String, ApiError> {
    if !request["messages"].is_array() && request["input"].is_null() {
        return Err(ApiError::BadRequest(
            "`messages` must be an array, or `input` be given".into(),
        ));
    }
    let mut texts = Vec::new();
    for part in ["system", "instructions", "messages", "input"] {
        collect_texts(&request[part], &mut texts);
    }
    Ok(texts.join("\n\n"))
}

fn collect_texts(value: &Value, texts: &mut Vec<String>) {
    match value {
        Value::String(text) => texts.push(text.clone()),
        Value::Array(items) => items.iter().for_each(|item| collect_texts(item, texts)),
        Value::Object(fields) => {
            for key in
                ["text", "thinking", "content", "tool_calls", "function", "arguments", "output"]
            {
                collect_texts(&value[key], texts);
            }
            texts.extend(fields.get("input").map(Value::to_string));
        }
        _ => {}
    }
}
