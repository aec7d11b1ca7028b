//! A running gateway, with the pipes to its recorder and a client's WebSocket.

use std::collections::VecDeque;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{self, LocalBoxStream};
use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_tungstenite::tungstenite::Message as Frame;

use super::link::Report;
use super::process::GatewayProcess;
use crate::config::Config;
use crate::inert::inert_line;

const READY_POLL: Duration = Duration::from_millis(250);
const STOP_TIMEOUT: Duration = Duration::from_secs(30);
const SCOPES: [&str; 3] = ["operator.admin", "operator.read", "operator.write"];

pub struct Gateway {
    process: GatewayProcess,
    /// The configuration that redacts secrets from the output. Set only if the output is shown.
    shown_with: Option<Arc<Config>>,
    /// The recorder's reports that arrived while no step was running.
    pub backlog: VecDeque<Report>,
    frames: LocalBoxStream<'static, Value>,
    requests: Option<mpsc::UnboundedSender<Value>>,
    tasks: JoinSet<()>,
    last_id: u64,
}

pub enum GatewayEvent {
    Report(Report),
    /// The final response to a request or to a command.
    Response {
        id: u64,
        answer: Result<Value, String>,
    },
    Event {
        name: String,
        payload: Value,
    },
    Garbled(String),
    Gone,
}

impl Gateway {
    pub fn new(process: GatewayProcess, shown_with: Option<Arc<Config>>) -> Self {
        let frames = stream::pending().boxed_local();
        Self {
            process,
            shown_with,
            backlog: VecDeque::new(),
            frames,
            requests: None,
            tasks: JoinSet::new(),
            last_id: 0,
        }
    }

    /// Waits until the gateway is ready, and signs in as its operator.
    pub async fn connect(&mut self, port: u16, token: &str) -> Result<(), String> {
        loop {
            let id = self.command("ready", Value::Null);
            if self.await_response(id).await?["status"] == 200 {
                break;
            }
            sleep(READY_POLL).await;
        }
        let connecting = tokio_tungstenite::connect_async_with_config(
            format!("ws://127.0.0.1:{port}"),
            None,
            true,
        );
        tokio::pin!(connecting);
        let (socket, _) = loop {
            tokio::select! {
                socket = &mut connecting => break socket.map_err(|cause| format!("it refused a client: {cause}"))?,
                heard = self.listen() => drop(self.keep(heard).await?),
            }
        };
        let (mut sink, frames) = socket.split();
        let frames = frames.take_while(|frame| std::future::ready(frame.is_ok()));
        let frames = frames
            .filter_map(|frame| async { serde_json::from_str(frame.ok()?.to_text().ok()?).ok() });
        self.frames = frames.chain(stream::pending()).boxed_local();
        let (requests, mut waiting) = mpsc::unbounded_channel::<Value>();
        self.requests = Some(requests);
        self.tasks.spawn_local(async move {
            while let Some(request) = waiting.recv().await {
                drop(sink.send(Frame::text(request.to_string())).await);
            }
        });

        let client = json!({
            "id": "gateway-client",
            "version": env!("CARGO_PKG_VERSION"),
            "platform": std::env::consts::OS,
            "mode": "backend",
        });
        let hello = json!({
            "minProtocol": 3,
            "maxProtocol": 99,
            "client": client,
            "role": "operator",
            "scopes": SCOPES,
            "auth": { "token": token },
        });
        let id = self.request("connect", hello);
        self.await_response(id).await.map(drop)
    }

    pub fn request(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        let request = json!({ "type": "req", "id": self.last_id.to_string(), "method": method, "params": params });
        drop(self.requests.as_ref().map(|requests| requests.send(request)));
        self.last_id
    }

    /// Sends a command to the recorder, and returns the command's id.
    pub fn command(&mut self, command: &str, params: Value) -> u64 {
        self.last_id += 1;
        let line = json!({ "id": self.last_id, "command": command, "params": params });
        drop(self.process.commands.send(line.to_string()));
        self.last_id
    }

    /// Returns the next event. No event is lost if the future is cancelled.
    pub async fn next(&mut self) -> GatewayEvent {
        match self.backlog.pop_front() {
            Some(report) => GatewayEvent::Report(report),
            None => self.listen().await,
        }
    }

    async fn listen(&mut self) -> GatewayEvent {
        loop {
            let heard = tokio::select! {
                biased;
                line = self.process.reports.next_line() => Some(line.ok().flatten().map_or(GatewayEvent::Gone, |line| read_report(&line))),
                Some(frame) = self.frames.next() => read_frame(frame),
            };
            match &heard {
                Some(GatewayEvent::Report(Report::Detached { leader })) => {
                    self.process.group.detached.update(Some(*leader));
                }
                Some(GatewayEvent::Report(Report::Output { text, by_plugin, .. })) => {
                    self.show(text, *by_plugin)
                }
                _ => {}
            }
            if let Some(heard) = heard {
                return heard;
            }
        }
    }

    fn show(&self, text: &str, by_plugin: bool) {
        let Some(config) = &self.shown_with else { return };
        let speaker = if by_plugin { "engine" } else { "gateway" };
        for line in config.redact(text).lines() {
            let _ = writeln!(std::io::stderr(), "{speaker} | {}", inert_line(line));
        }
    }

    async fn await_response(&mut self, wanted: u64) -> Result<Value, String> {
        loop {
            let heard = self.listen().await;
            if let Some((_, answer)) = self.keep(heard).await?.filter(|(id, _)| *id == wanted) {
                return answer.map_err(|error| format!("it refused a client: {error}"));
            }
        }
    }

    /// Adds a report to the backlog, or returns a response with its id.
    async fn keep(
        &mut self,
        heard: GatewayEvent,
    ) -> Result<Option<(u64, Result<Value, String>)>, String> {
        match heard {
            GatewayEvent::Response { id, answer } => return Ok(Some((id, answer))),
            GatewayEvent::Report(report) => self.backlog.push_back(report),
            GatewayEvent::Event { .. } => {}
            GatewayEvent::Garbled(why) => return Err(why),
            GatewayEvent::Gone => return Err(self.ending().await),
        }
        Ok(None)
    }

    pub async fn ending(&mut self) -> String {
        self.process.ending().await
    }

    /// Ends the process, and returns the recorder's remaining reports.
    pub async fn stop(mut self, is_clean: bool) -> VecDeque<Report> {
        if is_clean {
            self.requests = None;
            self.frames = stream::pending().boxed_local();
            self.process.ask_to_stop();
            // No response has this id, so the wait lasts until the recorder's pipe closes.
            drop(timeout(STOP_TIMEOUT, self.await_response(0)).await);
        }
        self.process.kill().await;
        self.backlog
    }
}

fn read_report(line: &str) -> GatewayEvent {
    match serde_json::from_str(line) {
        Ok(Report::Done { id, result }) => GatewayEvent::Response { id, answer: Ok(result) },
        Ok(report) => GatewayEvent::Report(report),
        // The process ended in the middle of the line.
        Err(error) if error.is_eof() => GatewayEvent::Gone,
        Err(error) => {
            GatewayEvent::Garbled(format!("the recorder's report cannot be read: {error}"))
        }
    }
}

fn read_frame(mut frame: Value) -> Option<GatewayEvent> {
    let payload = frame.get_mut("payload").map(Value::take).unwrap_or_default();
    if let Some(name) = frame["event"].as_str() {
        return Some(GatewayEvent::Event { name: name.into(), payload });
    }
    let id = frame["id"].as_str()?.parse().ok()?;
    let answer = match frame["ok"].as_bool()? {
        // An `agent` request gets a second response when its turn is over.
        true if payload["status"] == "accepted" => return None,
        true => Ok(payload),
        false => Err(frame["error"]["message"].as_str().unwrap_or_default().into()),
    };
    Some(GatewayEvent::Response { id, answer })
}
