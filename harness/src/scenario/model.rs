//! The agent's model in a scenario.

use serde::{Deserialize, Serialize};

use super::{DEFAULT_PROVIDER, Scenario};
use crate::contract::Api;

const DEFAULT_MODEL: &str = "m";

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Model {
    /// The API that the scenario names. Without one, the messages have the form of OpenAI's chat
    /// API, and requests must suit every provider.
    pub named_api: Option<Api>,
    pub provider: String,
    pub id: String,
}

impl Model {
    pub fn of(scenario: &Scenario) -> Self {
        let usual = Self::usual(scenario.api);
        Self {
            provider: scenario.provider.clone().unwrap_or(usual.provider),
            id: scenario.model.clone().unwrap_or(usual.id),
            ..usual
        }
    }

    /// Returns the model of a scenario that names neither a `model` nor a `provider`.
    pub fn usual(named_api: Option<Api>) -> Self {
        let (provider, id) = named_api.map_or((DEFAULT_PROVIDER, DEFAULT_MODEL), Api::usual_model);
        Self { named_api, provider: provider.into(), id: id.into() }
    }

    pub fn api(&self) -> Api {
        self.named_api.unwrap_or_default()
    }

    /// Says whether a request may go to one of these APIs.
    pub fn may_use(&self, apis: &[Api]) -> bool {
        self.named_api.is_none_or(|api| apis.contains(&api))
    }
}

impl Default for Model {
    fn default() -> Self {
        Self::usual(None)
    }
}
