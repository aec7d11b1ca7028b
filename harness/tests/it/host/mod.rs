//! The modelled hosts, driving the probe plugin.

mod differences;
mod lifecycle;
mod promises;
mod slot;
mod stored;

use ctxcheck::config::Config;
use ctxcheck::contract::{HostId, Message, Method, Role};
use ctxcheck::engine::Target;
use ctxcheck::host::{self, Host, Setup};
use ctxcheck::scenario::Scenario;
use ctxcheck::trace::{Call, Callback, CallbackName, End, Kind, Notice, Request, Trace};
use serde_json::Value;

const PROBE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/harness/tests/plugins/probe");

/// A trace, with short ways to ask about it.
struct Played(Trace);

fn probe(options: Value) -> Setup {
    probe_with(options, Config::default())
}

fn probe_with(options: Value, mut config: Config) -> Setup {
    config.permissions.conversation_hooks = true;
    let options = options.as_object().unwrap().clone();
    Setup::new(Target::find(PROBE).unwrap(), Config { options, ..config })
}

/// `text` is a scenario, or only its list of steps.
fn scenario(text: &str) -> Scenario {
    let whole = if text.starts_with('[') { format!("steps: {text}") } else { text.into() };
    serde_saphyr::from_str(&whole).unwrap()
}

fn with_host<T>(id: HostId, setup: &Setup, work: impl AsyncFnOnce(&mut dyn Host) -> T) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    tokio::task::LocalSet::new().block_on(&runtime, async {
        let mut host = host::open(setup, id).await.unwrap();
        let done = work(&mut *host).await;
        host.close().await;
        done
    })
}

/// Plays the scenarios in order on one host.
fn play_all(id: HostId, setup: &Setup, scenarios: &[Scenario]) -> Vec<Played> {
    with_host(id, setup, async |host| {
        let mut played = Vec::new();
        for scenario in scenarios {
            played.push(Played(host.play(scenario).await.unwrap()));
        }
        played
    })
}

fn play_with(id: HostId, setup: &Setup, text: &str) -> Played {
    let played = play_all(id, setup, &[scenario(text)]).remove(0);
    assert_eq!(played.0.end, End::Complete, "{:#?}", played.0.events);
    played
}

fn play(id: HostId, options: Value, text: &str) -> Played {
    play_with(id, &probe(options), text)
}

/// One letter a message: user, assistant, tool result, compaction summary, or other.
fn roles(messages: &[Message]) -> String {
    let letter = |message: &Message| match message.role() {
        Role::User => 'u',
        Role::Assistant => 'a',
        Role::ToolResult => 't',
        Role::CompactionSummary => 'c',
        _ => '?',
    };
    messages.iter().map(letter).collect()
}

impl Played {
    /// The calls, requests and outcomes of one step, a word each.
    fn step(&self, step: usize) -> String {
        let events = self.0.events.iter().filter(|event| event.step == step);
        let words = events.filter_map(|event| match &event.kind {
            Kind::Call(call) if call.method == Method::Hook => call.params.value["name"].as_str(),
            Kind::Call(call) => Some(call.method.name()),
            Kind::Request(_) => Some("model"),
            Kind::Outcome { failed } => Some(if *failed { "failed" } else { "ok" }),
            _ => None,
        });
        words.collect::<Vec<_>>().join(" ")
    }

    fn calls(&self, method: Method) -> Vec<&Call> {
        self.0.calls().map(|(_, call)| call).filter(|call| call.method == method).collect()
    }

    /// One parameter of each call of a method.
    fn params(&self, method: Method, pointer: &str) -> Vec<Value> {
        let at = |call: &Call| call.params.value.pointer(pointer).cloned().unwrap_or_default();
        self.calls(method).into_iter().map(at).collect()
    }

    /// The roles that each call of a method was given.
    fn given(&self, method: Method) -> Vec<String> {
        self.calls(method).iter().map(|call| roles(call.params.messages())).collect()
    }

    fn requests(&self) -> Vec<&Request> {
        self.0.requests().map(|(_, request)| request).collect()
    }

    fn last_request(&self) -> &Request {
        self.requests().pop().unwrap()
    }

    fn notices(&self) -> Vec<Notice> {
        let notices = self.0.events.iter().filter_map(|event| match &event.kind {
            Kind::Notice(notice) => Some(notice.clone()),
            _ => None,
        });
        notices.collect()
    }

    fn callbacks(&self, name: CallbackName) -> Vec<&Callback> {
        let callbacks = self.0.events.iter().filter_map(|event| match &event.kind {
            Kind::Callback(callback) if callback.name == name => Some(callback),
            _ => None,
        });
        callbacks.collect()
    }

    /// The methods that the probe logged as finished, in order.
    fn finished(&self) -> Vec<&str> {
        let lines = self.0.events.iter().filter_map(|event| match &event.kind {
            Kind::Log(line) => Some(line.split_once("probe finished ")?.1.trim()),
            _ => None,
        });
        lines.collect()
    }

    /// How many entries each read by cursor got.
    fn pages(&self) -> Vec<usize> {
        let length = |read: &Callback| {
            read.answer.as_ref().unwrap()["entries"].as_array().map_or(0, Vec::len)
        };
        self.callbacks(CallbackName::Delta).into_iter().map(length).collect()
    }
}
