//! The plugin's options that a scenario sets.

use serde_json::{Map, Value};

use super::Scenario;

impl Scenario {
    pub fn sets_options(&self) -> bool {
        !self.options.is_empty() || self.varies_options()
    }

    pub fn varies_options(&self) -> bool {
        !self.varied_options.is_empty()
    }

    /// Says whether a varied option is a number. Those are at or next to their bounds.
    pub fn has_extreme_options(&self) -> bool {
        self.varied_values().iter().any(|(_, value)| value.is_number())
    }

    /// Returns each varied option with its value. A nested option has a name such as `cache.size`.
    pub fn varied_values(&self) -> Vec<(String, &Value)> {
        leaves(&self.varied_options)
    }

    /// Describes the varied options, as in "`topK` = 1 and `rerank` = true".
    pub fn describe_varied_options(&self) -> String {
        let values = self.varied_values().into_iter();
        Vec::from_iter(values.map(|(name, value)| format!("`{name}` = {value}"))).join(" and ")
    }
}

fn leaves<'a>(options: &'a Map<String, Value>) -> Vec<(String, &'a Value)> {
    let of_option = |(name, value): (&String, &'a Value)| match value {
        Value::Object(group) => {
            leaves(group).into_iter().map(|(inner, it)| (format!("{name}.{inner}"), it)).collect()
        }
        _ => vec![(name.clone(), value)],
    };
    options.iter().flat_map(of_option).collect()
}

/// Puts options on top of others. A group of options keeps the members that `more` does not name.
pub fn merge_options(options: &mut Map<String, Value>, more: &Map<String, Value>) {
    for (name, value) in more {
        match (options.get_mut(name), value) {
            (Some(Value::Object(group)), Value::Object(more)) => merge_options(group, more),
            _ => drop(options.insert(name.clone(), value.clone())),
        }
    }
}
