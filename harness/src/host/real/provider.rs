//! The HTTP server that acts as the gateway's model provider.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use super::wire::{self, Chat};

const MAX_BODY_BYTES: usize = 256 << 20;

/// A request that waits for its answer. Dropping it refuses the request.
pub struct PendingRequest {
    pub chat: Chat,
    reply: oneshot::Sender<Response>,
}

pub struct Provider {
    pub address: SocketAddr,
    pub requests: mpsc::UnboundedReceiver<PendingRequest>,
    _server: JoinSet<io::Result<()>>,
}

impl PendingRequest {
    pub fn answer(self, response: Response) {
        // The gateway may have given up on the request.
        let _ = self.reply.send(response);
    }
}

impl Provider {
    pub async fn start() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = listener.local_addr()?;
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let (sender, requests) = mpsc::unbounded_channel();
        let router = Router::new()
            .fallback(forward)
            .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
            .with_state(sender);
        let mut server = JoinSet::new();
        server.spawn_local(async { axum::serve(listener, router).await });
        Ok(Self { address, requests, _server: server })
    }
}

async fn forward(
    State(requests): State<mpsc::UnboundedSender<PendingRequest>>,
    uri: Uri,
    body: String,
) -> Response {
    let Some(api) = wire::api_at(uri.path()) else { return StatusCode::NOT_FOUND.into_response() };
    // Real providers also refuse JSON that holds half a character (a lone surrogate).
    let chat = match serde_json::from_str(&body) {
        Ok(body) => Chat::read(api, &body),
        Err(error) => return wire::bad_request(&format!("The request is not valid JSON: {error}")),
    };
    let (reply, response) = oneshot::channel();
    drop(requests.send(PendingRequest { chat, reply }));
    response
        .await
        .unwrap_or_else(|_| wire::bad_request("The scenario has no answer to this request."))
}
