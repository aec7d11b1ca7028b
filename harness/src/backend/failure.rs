//! What a failing service answers over HTTP.

use axum::http::StatusCode;

use crate::scenario::ServiceState;

pub fn is_http(request: &[u8]) -> bool {
    request.split(|byte| *byte == b'\r').next().is_some_and(|line| line.ends_with(b" HTTP/1.1"))
}

/// Returns the response to a request, or `None` if the connection is reset in place of one. That is
/// also how a service fails whose protocol is not HTTP.
pub fn answer(state: ServiceState, request: &[u8]) -> Option<String> {
    if !is_http(request) {
        return None;
    }
    let status = match state {
        ServiceState::Unauthorized => StatusCode::UNAUTHORIZED,
        ServiceState::RateLimited => StatusCode::TOO_MANY_REQUESTS,
        ServiceState::Error => StatusCode::INTERNAL_SERVER_ERROR,
        ServiceState::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        ServiceState::Garbled => StatusCode::OK,
        ServiceState::Up | ServiceState::Slow | ServiceState::Down | ServiceState::Silent => {
            return None;
        }
    };
    let (kind, body) = match status {
        StatusCode::OK => ("text/html", "<html><body>Please wait.</body></html>".into()),
        _ => ("application/json", format!(r#"{{"error":"{status}"}}"#)),
    };
    Some(format!(
        "HTTP/1.1 {status}\r\ncontent-type: {kind}\r\ncontent-length: {}\r\nconnection: close\r\n\r\n{body}",
        body.len()
    ))
}
