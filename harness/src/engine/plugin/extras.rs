//! The parts of a manifest that have nothing to do with an engine, but for which a newer host
//! refuses the whole plugin.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::manifest::invalid;
use super::release::Loader;
use crate::trace::Refusal;

const CATEGORIES: &str = "channels models agent-runtimes memory context voice web media security \
    integrations developer-tools infrastructure documents-files inbox-collaboration productivity \
    scheduling finance-payments sales-marketing data-analytics agent-orchestration research other \
    tools runtime gateway";

static UI_ENTRY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)^(\./)?dist/([\w-][\w.-]*/)+[\w-][\w.-]*\.m?js$")
        .expect("the pattern is valid")
});

struct Field {
    name: &'static str,
    is_valid: fn(&Value) -> bool,
    help: &'static str,
}

const FIELDS: [Field; 6] = [
    Field {
        name: "id",
        is_valid: |id| !id.as_str().is_some_and(|id| id.trim().eq_ignore_ascii_case("node-mcp")),
        help: "choose another id: this one is the host's own",
    },
    Field {
        name: "backupResources",
        is_valid: |list| list.as_array().is_some_and(|all| all.iter().all(is_backup_resource)),
        help: "list objects with only `disposition` (include or regenerable), `scope` (state or \
               agent) and a `relativePath` without `.` or `..`",
    },
    Field {
        name: "dashboard",
        is_valid: |it| {
            it.is_object()
                && ["dataBindings", "actionVerbs"]
                    .iter()
                    .all(|key| it.get(key).is_none_or(Value::is_array))
        },
        help: "make it an object, whose `dataBindings` and `actionVerbs` are lists",
    },
    Field {
        name: "categories",
        is_valid: are_categories,
        help: "list one to three different categories that the host knows, such as \"context\" or \
               \"memory\"",
    },
    Field {
        name: "controlUi",
        is_valid: |it| {
            it["entry"].as_str().is_some_and(|entry| UI_ENTRY.is_match(entry))
                && it
                    .as_object()
                    .is_some_and(|all| all.keys().all(|key| key == "entry" || key == "styles"))
        },
        help: "give only `styles` and an `entry`, which is a script in a folder below dist/",
    },
    Field {
        name: "themes",
        is_valid: |it| {
            it.as_array().is_some_and(|all| all.len() <= 32 && all.iter().all(Value::is_object))
        },
        help: "list at most 32 objects",
    },
];

pub fn check(manifest: &Value, loader: &Loader) -> Result<(), Refusal> {
    let is_wrong = |field: &&Field| {
        loader.checked_fields.iter().any(|name| name == field.name)
            && manifest.get(field.name).is_some_and(|it| !(field.is_valid)(it))
    };
    match FIELDS.iter().find(is_wrong) {
        Some(Field { name, help, .. }) => {
            Err(invalid(format!("has a `{name}` that the host does not accept"), help))
        }
        None => Ok(()),
    }
}

fn are_categories(list: &Value) -> bool {
    let all = list.as_array().map_or(&[][..], Vec::as_slice);
    let is_known = |it: &Value| CATEGORIES.split_ascii_whitespace().any(|known| it == known);
    (1..=3).contains(&all.len())
        && all.iter().enumerate().all(|(at, it)| is_known(it) && !all[..at].contains(it))
}

fn is_backup_resource(resource: &Value) -> bool {
    let is_one_of = |key: &str, known: [&str; 2]| known.iter().any(|it| resource[key] == *it);
    let is_relative = |path: &str| {
        !path.contains(['\\', '\0']) && path.split('/').all(|part| !matches!(part, "" | "." | ".."))
    };
    resource.as_object().is_some_and(|fields| fields.len() == 3)
        && is_one_of("disposition", ["include", "regenerable"])
        && is_one_of("scope", ["state", "agent"])
        && resource["relativePath"].as_str().is_some_and(is_relative)
}
