//! A plugin's `configSchema`, as the host reads it.
//!
//! The host ignores `$schema`. It checks the form of the keywords that it knows, whatever their
//! draft, and leaves the others alone.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value, json};

const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];
const TEXTS: &str = "$anchor $comment $dynamicAnchor $dynamicRef $id $schema $ref contentEncoding \
    contentMediaType description format pattern title";
const NUMBERS: &str = "exclusiveMaximum exclusiveMinimum maximum minimum multipleOf";
const COUNTS: &str =
    "maxContains maxItems maxLength maxProperties minContains minItems minLength minProperties";
const FLAGS: &str = "deprecated nullable readOnly uniqueItems writeOnly";
const MAPS_OF_SCHEMAS: &str = "$defs definitions dependentSchemas patternProperties properties";
const SCHEMAS: &str = "additionalItems additionalProperties contains else if items not \
    propertyNames then unevaluatedItems unevaluatedProperties";
const LISTS_OF_SCHEMAS: &str = "allOf anyOf oneOf prefixItems";
/// The values of `$schema` that the first release knows.
const OLD_DRAFTS: [&str; 2] =
    ["http://json-schema.org/draft-07/schema", "http://json-schema.org/schema"];

/// A character class, or else one escape.
static PATTERN_PART: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\[(?:\\.|[^\]\\])*\]|\\.").expect("the pattern is valid"));

fn is_among(keywords: &str, keyword: &str) -> bool {
    keywords.split_ascii_whitespace().any(|known| known == keyword)
}

/// Compiles a schema. An `Err` says what is wrong with it. `is_draft_7` is for the oldest release,
/// which accepts only that draft.
pub fn compile(schema: &Value, is_draft_7: bool) -> Result<jsonschema::Validator, String> {
    let draft = schema["$schema"].as_str().map(|uri| uri.trim_end_matches('#'));
    if let Some(other) = draft.filter(|uri| is_draft_7 && !OLD_DRAFTS.contains(uri)) {
        return Err(format!("`$schema` is {other:?}, and this release knows only draft 7"));
    }
    let mut schema = schema.clone();
    normalise(&mut schema, "", is_draft_7)?;
    let is_url = |text: &str| text.split_once(':').is_some_and(|(scheme, _)| is_scheme(scheme));
    let options = jsonschema::options().with_draft(jsonschema::Draft::Draft202012);
    let options = options.should_validate_formats(true).with_format("uri", is_url);
    options.build(&schema).map_err(|error| error.to_string())
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|it: char| it.is_ascii_alphabetic())
        && text.chars().all(|it| it.is_ascii_alphanumeric() || "+-.".contains(it))
}

/// Checks a schema and those within it, and rewrites them in the terms of draft 2020-12.
fn normalise(schema: &mut Value, path: &str, is_draft_7: bool) -> Result<(), String> {
    let fields = match schema {
        Value::Bool(_) => return Ok(()),
        Value::Object(fields) => fields,
        _ => return Err(format!("`{path}` must be an object or a boolean")),
    };
    if fields.contains_key("nullable") && !fields.contains_key("type") {
        return Err(format!("`{path}/nullable` needs a `type` beside it"));
    }
    for (keyword, value) in fields.iter_mut() {
        let path = format!("{path}/{keyword}");
        if let Some(expected) = expectation(keyword, value, is_draft_7) {
            return Err(format!("`{path}` must be {expected}"));
        }
        for (name, inner) in subschemas(keyword, value) {
            normalise(inner, &format!("{path}{name}"), is_draft_7)?;
        }
    }
    modernise(fields);
    Ok(())
}

/// Describes what the keyword's value should be. Returns `None` if the value is valid.
fn expectation(keyword: &str, value: &Value, is_draft_7: bool) -> Option<&'static str> {
    let is_type = |name: &Value| name.as_str().is_some_and(|name| TYPES.contains(&name));
    let set = value.as_array().filter(|all| !(1..all.len()).any(|at| all[..at].contains(&all[at])));
    let (is_right, expected) = match keyword {
        "type" => (
            is_type(value) || set.is_some_and(|all| !all.is_empty() && all.iter().all(is_type)),
            "a JSON type, or a list of different ones",
        ),
        "required" => {
            (set.is_some_and(|all| all.iter().all(Value::is_string)), "a list of different names")
        }
        "enum" => (set.is_some_and(|all| !all.is_empty()), "a list of different values"),
        "pattern" => (
            value.as_str().is_some_and(has_only_needed_escapes),
            "a regular expression that is valid with the `u` flag",
        ),
        "examples" => (value.is_array() || !is_draft_7, "a list"),
        "deprecated" if is_draft_7 => return None,
        _ if is_among(TEXTS, keyword) => (value.is_string(), "a string"),
        _ if is_among(NUMBERS, keyword) => (value.is_number(), "a number"),
        _ if is_among(COUNTS, keyword) => (value.is_u64(), "a whole number from 0"),
        _ if is_among(FLAGS, keyword) => (value.is_boolean(), "true or false"),
        _ if is_among(MAPS_OF_SCHEMAS, keyword) => (value.is_object(), "an object of schemas"),
        _ if is_among(LISTS_OF_SCHEMAS, keyword) => (value.is_array(), "a list of schemas"),
        _ => return None,
    };
    (!is_right).then_some(expected)
}

fn has_only_needed_escapes(pattern: &str) -> bool {
    PATTERN_PART.find_iter(pattern).all(|part| {
        let is_class = part.as_str().starts_with('[');
        let mut letters = part.as_str().chars();
        let mut escaped = std::iter::from_fn(|| letters.find(|it| *it == '\\').and(letters.next()));
        escaped.all(|it| {
            it.is_ascii_alphanumeric() || r"^$\.*+?()[]{}|/:".contains(it) || is_class && it == '-'
        })
    })
}

/// Returns the schemas that a keyword holds, each with the suffix of its path.
fn subschemas<'a>(keyword: &str, value: &'a mut Value) -> Vec<(String, &'a mut Value)> {
    let is_list = is_among(LISTS_OF_SCHEMAS, keyword) || keyword == "items" && value.is_array();
    if is_list {
        let items = value.as_array_mut().into_iter().flatten().enumerate();
        items.map(|(index, item)| (format!("/{index}"), item)).collect()
    } else if is_among(MAPS_OF_SCHEMAS, keyword) {
        let members = value.as_object_mut().into_iter().flatten();
        members.map(|(name, member)| (format!("/{name}"), member)).collect()
    } else {
        Vec::from_iter(is_among(SCHEMAS, keyword).then(|| (String::new(), value)))
    }
}

fn modernise(fields: &mut Map<String, Value>) {
    fields.retain(|keyword, value| match keyword.as_str() {
        "$schema" | "examples" | "deprecated" => false,
        // The host checks no other format.
        "format" => value == "uri",
        _ => true,
    });
    if fields.remove("nullable") == Some(true.into()) {
        let mut types = fields["type"].as_array().cloned().unwrap_or(vec![fields["type"].clone()]);
        types.extend((!types.contains(&json!("null"))).then(|| json!("null")));
        fields["type"] = types.into();
    }
    if fields.get("items").is_some_and(Value::is_array) {
        let rest = fields.remove("additionalItems").unwrap_or(true.into());
        let tuple = std::mem::replace(&mut fields["items"], rest);
        fields.insert("prefixItems".into(), tuple);
    }
}
