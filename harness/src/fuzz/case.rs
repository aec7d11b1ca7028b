//! One input of a search.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::contract::HostId;
use crate::scenario::{Scenario, Step};

/// The kind of input that a search gives to the engine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Kind {
    /// Legal sequences that a host could produce
    Lifecycle,
    /// Malformed parameters for every method
    Params,
}

/// A scenario, and the host to play it on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub host: HostId,
    pub scenario: Scenario,
}

impl Kind {
    pub const ALL: [Self; 2] = [Self::Lifecycle, Self::Params];

    pub fn name(self) -> &'static str {
        match self {
            Self::Lifecycle => "lifecycle",
            Self::Params => "params",
        }
    }
}

impl Case {
    /// Clears the fields that do not affect how the scenario plays, so that cases which play alike
    /// compare equal.
    pub fn new(host: HostId, scenario: Scenario) -> Self {
        let (name, about) = Default::default();
        Self { host, scenario: Scenario { name, about, finding: None, source: None, ..scenario } }
    }

    pub fn kind(&self) -> Kind {
        let has_call = self.scenario.steps.iter().any(|step| matches!(step, Step::Call(_)));
        if has_call { Kind::Params } else { Kind::Lifecycle }
    }

    /// Returns the scenario, under the name that reports give it.
    pub fn named(&self) -> Scenario {
        Scenario { name: format!("fuzz/{}", self.kind().name()), ..self.scenario.clone() }
    }

    /// Returns the case in the form in which libFuzzer stores it.
    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("a scenario holds nothing that JSON cannot")
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice(bytes).ok()
    }

    /// Returns a hash of the content, so equal cases have the same digest.
    pub fn digest(&self) -> String {
        hex::encode(&Sha256::digest(self.to_bytes())[..10])
    }
}
