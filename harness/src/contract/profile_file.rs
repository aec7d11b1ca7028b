//! The `profile.toml` of a folder under `releases/`. It extends an earlier one, and states only what
//! differs.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Table;

use super::HostId;

/// The value that unsets a key.
const NONE: &str = "none";

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct ProfileFile {
    extends: Option<HostId>,
    /// The version that was recorded.
    #[serde(default)]
    pub version: String,
    /// Published versions, without prereleases. The profile stands for the oldest of them and all
    /// later ones, until another profile starts.
    #[serde(default)]
    pub stands_for: Vec<String>,
    /// Whether other profiles have all that this one does, so that a default run need not sample it.
    #[serde(default)]
    is_covered: bool,
    #[serde(flatten)]
    tables: BTreeMap<String, Table>,
}

impl HostId {
    pub(super) fn file(self) -> &'static ProfileFile {
        static FILES: LazyLock<[ProfileFile; HostId::ALL.len()]> = LazyLock::new(|| {
            HostId::ALL.map(|id| toml::from_str(id.profile_text()).unwrap_or_else(|it| id.fail(it)))
        });
        &FILES[self as usize]
    }

    /// Returns the host whose profile this one extends.
    pub fn parent(self) -> Option<Self> {
        self.file().extends
    }

    pub fn is_covered_by_others(self) -> bool {
        self.file().is_covered
    }

    /// Reads a table of the profile, with the keys that it inherits.
    #[doc(hidden)]
    pub fn table<T: DeserializeOwned>(self, name: &str) -> T {
        self.inherited(name).try_into().unwrap_or_else(|error| self.fail(error))
    }

    fn inherited(self, name: &str) -> Table {
        let mut table = self.parent().map(|parent| parent.inherited(name)).unwrap_or_default();
        table.extend(self.file().tables.get(name).cloned().unwrap_or_default());
        table.retain(|_, value| value.as_str() != Some(NONE));
        table
    }

    fn fail(self, error: toml::de::Error) -> ! {
        panic!("releases/{self}/profile.toml: {error}")
    }
}

#[test]
fn a_profile_extends_an_earlier_one_and_states_only_what_differs() {
    for id in HostId::ALL {
        let Some(parent) = id.parent() else { continue };
        assert!(id == HostId::Contract || parent.release() < id.release(), "{id} extends {parent}");
        for (name, table) in &id.file().tables {
            assert!(["gateway", "methods", "loader"].contains(&name.as_str()), "{id} has [{name}]");
            let inherited = parent.inherited(name);
            for (key, value) in table {
                assert_ne!(inherited.get(key), Some(value), "{id} repeats {key}");
            }
        }
    }
}
