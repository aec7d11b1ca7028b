//! The values that a plugin's `configSchema` allows for the options that its author has not set.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value, json};

use crate::config::Config;
use crate::scenario::merge_options;

/// Choices share this many sessions, and so do numbers. Each session needs a process.
const SESSIONS: usize = 5;
/// Limits recursion, since a schema may refer to itself.
const MAX_DEPTH: usize = 4;

static MAIN_SWITCH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("(?i)^(enabled?|disabled?|active|dry_?run)$").expect("the pattern is valid")
});

pub type Options = Map<String, Value>;

/// One value of one option.
struct Setting {
    path: Vec<String>,
    value: Value,
}

/// Returns the options of each session. Between them they have every value, and one session has at
/// most one value of an option.
pub fn sessions(schema: &Value, config: &Config, plugin_id: &str) -> Vec<Options> {
    let from_host = config.openclaw.as_ref().map(|it| it.options(plugin_id)).unwrap_or_default();
    let mut settings = Vec::new();
    collect(schema, schema, &config.options.clone().into(), &[], &mut settings);
    settings.retain(|it| !from_host.contains_key(&it.path[0]));
    // A switch that may turn the whole engine off would hide what the other options do.
    let is_main_switch = |it: &mut Setting| it.path.len() == 1 && MAIN_SWITCH.is_match(&it.path[0]);
    let switches: Vec<_> = settings.extract_if(.., is_main_switch).map(|it| it.nested()).collect();
    let (numbers, choices): (Vec<_>, _) = settings.into_iter().partition(|it| it.value.is_number());
    [switches, distribute(&choices), distribute(&numbers)].concat()
}

fn distribute(settings: &[Setting]) -> Vec<Options> {
    let of_one_option = settings.chunk_by(|one, next| one.path == next.path).map(<[_]>::len);
    let count = of_one_option.fold(SESSIONS, usize::max).min(settings.len());
    let mut sessions = vec![Options::new(); count];
    for (number, setting) in settings.iter().enumerate() {
        merge_options(&mut sessions[number % count], &setting.nested());
    }
    sessions
}

/// Adds the settings of an object's properties. `given` is what the author has set of that object.
fn collect(root: &Value, schema: &Value, given: &Value, path: &[String], all: &mut Vec<Setting>) {
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let referred = property["$ref"].as_str().and_then(|to| root.pointer(to.strip_prefix('#')?));
        let (own, path) =
            (referred.unwrap_or(property), [path, std::slice::from_ref(name)].concat());
        if own["properties"].is_object() && path.len() < MAX_DEPTH {
            collect(root, own, &given[name], &path, all);
        } else if given.get(name).is_none() {
            let mut values = values_of(own);
            values.retain(|it| Some(it) != property.get("default").or(own.get("default")));
            all.extend(values.into_iter().map(|value| Setting { path: path.clone(), value }));
        }
    }
}

fn values_of(schema: &Value) -> Vec<Value> {
    let branches = ["anyOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array());
    let is_of_type = |name: &str| {
        schema["type"] == name
            || schema["type"].as_array().is_some_and(|it| it.contains(&name.into()))
    };
    let mut values: Vec<_> = match (schema.get("const"), schema["enum"].as_array()) {
        (Some(only), _) => vec![only.clone()],
        (_, Some(members)) => members.clone(),
        _ if is_of_type("boolean") => vec![true.into(), false.into()],
        _ if is_of_type("integer") || is_of_type("number") => bounds(schema, is_of_type("integer")),
        _ => branches.flatten().flat_map(values_of).collect(),
    };
    values.dedup();
    values
}

/// Returns each bound, and the value next to it that the schema still allows.
fn bounds(schema: &Value, is_integer: bool) -> Vec<Value> {
    let number = |key: &str| schema[key].as_f64();
    let is_share = number("maximum").or(number("exclusiveMaximum")).is_some_and(|it| it <= 1.0);
    let step = if is_share && !is_integer { 0.01 } else { 1.0 };
    let least = number("minimum").or(number("exclusiveMinimum").map(|it| it + step));
    let most = number("maximum").or(number("exclusiveMaximum").map(|it| it - step));
    let mut values = [least, least.map(|it| it + step), most.map(|it| it - step), most].to_vec();
    values.sort_by(|one, other| one.partial_cmp(other).expect("JSON has no NaN"));
    let is_allowed =
        |it: &f64| least.is_none_or(|least| *it >= least) && most.is_none_or(|most| *it <= most);
    let as_json = |it: f64| if it.fract() == 0.0 { json!(it as i64) } else { json!(it) };
    values.into_iter().flatten().filter(is_allowed).map(as_json).collect()
}

impl Setting {
    fn nested(&self) -> Options {
        let group = |value, name: &String| json!({ name: value });
        let inner = self.path[1..].iter().rev().fold(self.value.clone(), group);
        Options::from_iter([(self.path[0].clone(), inner)])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn varied(properties: &Value, config: &str) -> Value {
        let schema =
            json!({ "properties": properties, "$defs": { "flag": { "type": "boolean" } } });
        json!(sessions(&schema, &Config::parse(config).unwrap(), "engine"))
    }

    #[test]
    fn each_choice_and_bound_is_tried_but_for_the_default() {
        let properties = json!({
            "mode": { "enum": ["a", "b"], "default": "a" },
            "rerank": { "$ref": "#/$defs/flag" },
            "topK": { "type": "integer", "minimum": 1, "exclusiveMaximum": 4 },
            "share": { "type": "number", "maximum": 1 },
            "url": { "type": "string" },
        });
        let expected = json!([
            { "mode": "b" }, { "rerank": true }, { "rerank": false },
            { "topK": 1 }, { "topK": 2 }, { "topK": 3 }, { "share": 0.99 }, { "share": 1 },
        ]);
        assert_eq!(varied(&properties, ""), expected);
    }

    #[test]
    fn what_the_author_has_set_stays() {
        let flag = json!({ "type": "boolean", "default": false });
        let properties = json!({ "a": flag, "cache": { "properties": { "b": flag, "c": flag } } });
        let config = "options = { a = false, cache = { b = false } }";
        assert_eq!(varied(&properties, config), json!([{ "cache": { "c": true } }]));
    }

    #[test]
    fn many_options_share_sessions_and_the_main_switch_has_its_own() {
        let flag = json!({ "type": "boolean", "default": true });
        let names = (0..20).map(|it| format!("flag{it}")).chain(["enabled".into()]);
        let sessions = varied(&Value::from_iter(names.map(|name| (name, flag.clone()))), "");
        let sizes = sessions.as_array().unwrap().iter().map(|it| it.as_object().unwrap().len());
        assert_eq!(Vec::from_iter(sizes), [1, 4, 4, 4, 4, 4]);
        assert_eq!(sessions[0], json!({ "enabled": false }));
    }
}
