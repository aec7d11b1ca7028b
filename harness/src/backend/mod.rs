//! What an engine reaches over the network: a scripted model, and declared services.

mod activity;
pub mod anthropic;
mod chat;
mod clock;
mod embeddings;
mod endpoint;
mod error;
mod extract;
mod failure;
mod format;
mod lossy;
pub mod openai;
mod placeholders;
mod proxy;
pub mod responses;
mod server;
mod service;
mod summariser;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use serde_json::Value;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use self::activity::{Activity, Relay, Sink};
pub use self::activity::{MODEL, Sender};
pub use self::chat::{Chat, ChatCall, SIGNATURE, max_tokens_of};
pub use self::clock::{Clock, Sleep};
pub use self::endpoint::Endpoint;
pub use self::error::BackendError;
pub use self::extract::SUMMARY_WORD;
use self::placeholders::Placeholders;
use self::proxy::Proxy;
use self::service::ServiceProcess;
use self::summariser::Summariser;
pub use self::summariser::{ERROR_WORD, ESCAPED_WORD, REASONING_WORD, Summary, TextRequest};
use crate::config::Config;
use crate::confine::{Allowed, Confinement};
use crate::scenario::script::Script;
use crate::scenario::{FaultKind, ServiceChange, ServiceState, SummariserMode};
use crate::trace::Kind;

/// The scripted model and the declared services of one host. Dropping it ends them.
pub struct Backend {
    summariser: Arc<Summariser>,
    proxies: BTreeMap<String, Rc<Proxy>>,
    placeholders: Placeholders,
    confinement: Confinement,
    activity: Activity,
    relay: Rc<Relay>,
    _tasks: JoinSet<()>,
    _processes: Vec<ServiceProcess>,
}

impl Backend {
    /// Returns once every service is ready. It must run within a `LocalSet`.
    pub async fn start(
        config: &Config,
        scratch: &Path,
        clock: Clock,
    ) -> Result<Self, BackendError> {
        let (activity, relay) = Activity::new(clock.into());
        let mut tasks = JoinSet::new();
        tasks.spawn_local(relay.clone().run());

        let summariser = Arc::new(Summariser::new(config.model.clone(), activity.clone()));
        let (listener, model) = listen().await?;
        tasks.spawn_local(server::serve(listener, summariser.clone()));

        // The plugin reaches a service through its proxy. Services reach each other directly.
        let mut placeholders = Placeholders::new(scratch, model);
        let mut direct = placeholders.clone();
        let mut proxies = BTreeMap::new();
        let mut reserved = BTreeMap::new();
        for (name, settings) in &config.services {
            let (listener, front) = listen().await?;
            let (reservation, back) = listen().await?;
            placeholders.declare(name, front)?;
            direct.declare(name, back)?;
            let proxy = Proxy::new(name, settings, back, activity.clone());
            tasks.spawn_local(proxy.clone().serve(listener));
            proxies.insert(name.clone(), proxy);
            reserved.insert(name, (reservation, back));
        }
        placeholders.check(config)?;

        let reporter = activity.clone();
        let report = move |incident| reporter.report(Sender::Unknown, Kind::Incident(incident));
        let strictest = Confinement::new(scratch, report);
        let confinement = &widen(&strictest, config, &direct);
        let mut processes = Vec::new();
        for name in service::starting_order(&config.services) {
            let (_, address) = reserved.remove(name).expect("every service has a port");
            let launch = service::Launch {
                name,
                config,
                scratch,
                address,
                placeholders: &direct,
                confinement,
            };
            processes.push(launch.start(&activity).await?);
        }
        Ok(Self {
            summariser,
            proxies,
            confinement: widen(&strictest, config, &placeholders),
            placeholders,
            activity,
            relay,
            _tasks: tasks,
            _processes: processes,
        })
    }

    /// Fills in the placeholders of every string. One that is only `{NAME.port}` becomes a number.
    pub fn expand(&self, value: &Value) -> Value {
        self.placeholders.expand(value)
    }

    pub fn expand_text(&self, text: &str) -> String {
        self.placeholders.expand_text(text)
    }

    /// Returns the addresses of the model and of each service's proxy, as `127.0.0.1:PORT`.
    pub fn addresses(&self) -> Vec<String> {
        self.placeholders.addresses().map(ToString::to_string).collect()
    }

    /// Returns what the engine's processes may do. Their blocked connections are this backend's
    /// events.
    pub fn confinement(&self) -> &Confinement {
        &self.confinement
    }

    /// Delivers the events that are waiting, so that they are put down to the call that is open.
    pub fn flush(&self) {
        self.confinement.flush();
        self.relay.flush();
    }

    /// Begins a scenario: the summariser is good, every service is up, and events go to `sink`.
    pub fn attach(&self, script: &Script, sink: Sink) {
        self.confinement.flush();
        self.relay.attach(sink);
        self.summariser.reset(script);
        self.proxies.values().for_each(|proxy| proxy.set(ServiceState::Up));
    }

    /// Asks the scripted model, and reports the `Completion` at once, even if no answer comes.
    pub async fn complete(&self, sender: Sender, ask: TextRequest) -> Result<Summary, String> {
        let answer = self.summariser.complete(sender, ask);
        self.relay.flush();
        answer.await
    }

    pub fn set_summariser(&self, mode: SummariserMode) {
        self.summariser.set(mode);
    }

    pub fn set_endpoint(&self, endpoint: Option<Arc<Endpoint>>) {
        self.summariser.state().endpoint = endpoint;
    }

    /// Makes the summaries of later scenarios lose facts, with this factor on the share that stays.
    pub fn set_summary_detail(&self, detail: Option<f64>) {
        self.summariser.state().detail = detail;
    }

    /// Sets the tags that an awkward summary closes.
    pub fn set_wrapper_tags(&self, tags: Vec<String>) {
        self.summariser.state().wrapper_tags = tags;
    }

    /// Arms a fault: each service loses its nth request from now, or the answer to that request.
    pub fn arm(&self, loss: Option<(FaultKind, u32)>) {
        self.proxies.values().for_each(|proxy| proxy.arm(loss));
        self.relay.flush();
    }

    pub fn clock(&self) -> &Arc<Clock> {
        &self.activity.clock
    }

    /// Sets the state of the named service, or of all. Returns false if no such service is
    /// declared.
    pub fn set_service(&self, change: &ServiceChange) -> bool {
        let is_meant = |name: &String| change.name.as_ref().is_none_or(|meant| meant == name);
        let meant: Vec<_> = self.proxies.iter().filter(|(name, _)| is_meant(name)).collect();
        meant.iter().for_each(|(_, proxy)| proxy.set(change.is));
        !meant.is_empty()
    }

    /// Returns how many requests to the model or to a service await their answer.
    pub fn in_flight(&self) -> usize {
        self.activity.in_flight()
    }

    pub fn is_busy(&self) -> bool {
        self.in_flight() > 0
    }
}

/// Adds what the configuration allows, and the addresses of the model and the services.
fn widen(confinement: &Confinement, config: &Config, placeholders: &Placeholders) -> Confinement {
    let read = |entry: &String| Allowed::parse(&placeholders.expand_text(entry), &config.folder);
    let mut wider = confinement.clone();
    wider.writable.extend(config.writable_paths());
    wider.reachable.extend(placeholders.addresses().copied().map(Allowed::from));
    wider.reachable.extend(config.network.allow.iter().map(read));
    wider
}

async fn listen() -> std::io::Result<(TcpListener, SocketAddr)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let address = listener.local_addr()?;
    Ok((listener, address))
}
