//! Checks a plugin's options against its `configSchema`.

use serde_json::Value;

use super::manifest::invalid;
use super::{Rejection, schema};
use crate::config::did_you_mean;

const MAX_PROBLEMS: usize = 5;

/// Validates the options. An invalid default is the plugin's fault. The user must fix other errors.
pub fn validate(
    schema: &Value,
    given: &Value,
    options: &Value,
    is_draft_7: bool,
) -> Result<(), Rejection> {
    let validator = schema::compile(schema, is_draft_7).map_err(|error| {
        let problem = format!("has a `configSchema` that is no JSON Schema: {error}");
        invalid(problem, "correct the schema")
    })?;
    // The host forgives an option that only a default makes required.
    let is_forgiven = |error: &jsonschema::ValidationError<'_>| {
        let path = error.schema_path().as_str();
        path.ends_with("/required")
            && (path.contains("/then/") || path.contains("/else/"))
            && validator.is_valid(given)
    };
    let mut problems = Vec::new();
    for error in validator.iter_errors(options).filter(|it| !is_forgiven(it)).take(MAX_PROBLEMS) {
        let place = error.instance_path().as_str();
        let name = format!("`options{}`", place.replace('/', "."));
        // An option may be a secret, so its value is left out.
        let problem = error.masked_with(&name).to_string();
        if given.pointer(place).is_none() {
            let problem = format!("gives a default that its own schema refuses: {problem}");
            return Err(invalid(problem, "correct the default, or the schema").into());
        }
        problems.push(problem);
    }
    if problems.is_empty() {
        return Ok(());
    }
    let known =
        || schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str());
    let mut names = given.as_object().into_iter().flat_map(|fields| fields.keys());
    let unknown = names.find(|name| !known().any(|other| other == *name));
    Err(Rejection::Setup(format!(
        "the options do not fit the plugin's configSchema: {}. Set them under [options] in ctxcheck.toml{}",
        problems.join("; "),
        unknown.map(|name| did_you_mean(name, known())).unwrap_or_default(),
    )))
}
