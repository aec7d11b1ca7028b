//! The models and agents that must be configured before a gateway starts.

use std::collections::BTreeSet;
use std::net::SocketAddr;

use serde_json::{Value, json};

use super::wire;
use crate::contract::Api;
use crate::scenario::keys::split_name;
use crate::scenario::script::{Action, Script, session_name};
use crate::scenario::{DEFAULT_WINDOW, Model, Step};

#[derive(Debug, Clone)]
pub struct GatewayModels {
    /// The gateway has a model of its own for each window.
    models: BTreeSet<(Model, u32)>,
    pub agents: BTreeSet<String>,
}

impl Default for GatewayModels {
    fn default() -> Self {
        Self { models: [(Model::default(), DEFAULT_WINDOW)].into(), agents: BTreeSet::new() }
    }
}

impl GatewayModels {
    /// Adds the models and agents that the script needs. Says whether any of them is new.
    pub fn admit(&mut self, script: &Script) -> bool {
        let before = (self.models.len(), self.agents.len());
        self.models.extend(script.acts.iter().map(|act| (served(&script.model), act.window)));
        let subjects = script.acts.iter().filter_map(|act| match &act.action {
            Action::Other(step) => subject(step),
            Action::Turns(_) => None,
        });
        let sessions = script.turns.iter().map(|turn| turn.session.as_str()).chain(subjects);
        self.agents.extend(sessions.map(|session| split_name(session).0.to_owned()));
        before != (self.models.len(), self.agents.len())
    }

    /// Returns the configuration's `models.providers`, all of which are served at this address.
    pub fn providers(&self, address: SocketAddr) -> Value {
        let mut providers = json!({});
        for same in
            Vec::from_iter(&self.models).chunk_by(|one, other| one.0.provider == other.0.provider)
        {
            let Model { provider, .. } = &same[0].0;
            let api = same[0].0.api();
            providers[provider] = json!({
                "baseUrl": format!("http://{address}{}", wire::base_path(api)),
                "apiKey": "scripted",
                "api": api.host_name(),
                "models": Value::from_iter(same.iter().map(|(model, window)| describe(model, *window))),
            });
        }
        providers
    }

    /// Returns the host's own plugins for these providers. They decide how a history is replayed.
    pub fn provider_plugins(&self) -> BTreeSet<&str> {
        let owned = self.models.iter().filter(|(model, _)| model.api() != Api::OpenaiChat);
        owned.map(|(model, _)| model.provider.as_str()).collect()
    }
}

/// Returns the model as the gateway gets it. A model of the chat API belongs to the scripted
/// provider, since the gateway would try to download the plugin of a provider such as DeepSeek.
fn served(model: &Model) -> Model {
    match model.api() {
        Api::OpenaiChat => Model { id: model.id.clone(), ..Model::default() },
        _ => model.clone(),
    }
}

fn describe(model: &Model, window: u32) -> Value {
    let mut described = json!({
        "id": model_id(model, window),
        "name": model_id(model, window),
        "reasoning": true,
        "input": ["text", "image"],
        "contextWindow": window,
        "maxTokens": (window / 4).min(4_096),
    });
    if model.api() == Api::OpenaiChat {
        described["compat"] = json!({ "supportsUsageInStreaming": true });
    }
    described
}

fn model_id(model: &Model, window: u32) -> String {
    if window == DEFAULT_WINDOW { model.id.clone() } else { format!("{}-{window}", model.id) }
}

pub fn model_name(model: &Model, window: u32) -> String {
    format!("{}/{}", served(model).provider, model_id(model, window))
}

/// Returns the name of the model that a new session has.
pub fn default_model_name() -> String {
    model_name(&Model::default(), DEFAULT_WINDOW)
}

/// Returns the session that a step other than a turn acts on.
pub fn subject(step: &Step) -> Option<&str> {
    let session = match step {
        Step::Compact(step) => &step.session,
        Step::Reset(step) => &step.session,
        Step::Tool(step) => &step.session,
        Step::Recall(step) => &step.session,
        _ => return None,
    };
    Some(session_name(session.as_ref()))
}
