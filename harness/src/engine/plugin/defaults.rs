//! Gives a plugin's options the defaults of its `configSchema`.

use regex::Regex;
use serde_json::{Map, Value};

use super::schema;

/// Limits recursion, since a schema that refers to itself could give defaults without end.
const MAX_DEPTH: u8 = 16;

/// Gives each absent property its default, within the objects that are present.
pub fn apply(schema: &Value, options: &mut Value) {
    Scope { root: schema, depth: MAX_DEPTH }.fill(schema, options);
}

#[derive(Clone, Copy)]
struct Scope<'a> {
    root: &'a Value,
    depth: u8,
}

impl<'a> Scope<'a> {
    fn deeper(self) -> Option<Self> {
        Some(Self { depth: self.depth.checked_sub(1)?, ..self })
    }

    /// Returns the schemas that always apply along with this one. The host takes no default from
    /// `anyOf` or `oneOf`.
    fn parts(self, schema: &'a Value) -> impl Iterator<Item = &'a Value> {
        let referred = schema["$ref"].as_str().and_then(|to| match to.strip_prefix('#')? {
            pointer if pointer.is_empty() || pointer.starts_with('/') => self.root.pointer(pointer),
            anchor => find_anchor(self.root, anchor),
        });
        referred.into_iter().chain(schema["allOf"].as_array().into_iter().flatten())
    }

    fn default_of(self, schema: &'a Value) -> Option<&'a Value> {
        let inner = self.deeper()?;
        schema.get("default").or_else(|| self.parts(schema).find_map(|it| inner.default_of(it)))
    }

    fn fill(self, schema: &'a Value, value: &mut Value) {
        let Some(inner) = self.deeper().filter(|_| schema.is_object()) else { return };
        self.parts(schema).for_each(|part| inner.fill(part, value));
        match value {
            Value::Object(fields) => inner.fill_object(schema, fields),
            Value::Array(items) => return inner.fill_array(schema, items),
            _ => return,
        }
        for (name, dependent) in
            members(schema, "dependentSchemas").chain(members(schema, "dependencies"))
        {
            if value.get(name).is_some() {
                inner.fill(dependent, value);
            }
        }
        if let Some(condition) = schema.get("if").and_then(|it| schema::compile(it, false).ok()) {
            let branch = if condition.is_valid(value) { "then" } else { "else" };
            inner.fill(&schema[branch], value);
        }
    }

    fn fill_object(self, schema: &'a Value, fields: &mut Map<String, Value>) {
        for (name, property) in members(schema, "properties") {
            if let Some(default) = self.default_of(property) {
                fields.entry(name).or_insert_with(|| default.clone());
            }
        }
        for (name, field) in fields {
            let matching = members(schema, "patternProperties")
                .filter(|(pattern, _)| Regex::new(pattern).is_ok_and(|it| it.is_match(name)));
            let mut applying = Vec::from_iter(schema["properties"].get(name));
            applying.extend(matching.map(|(_, property)| property));
            if applying.is_empty() {
                applying.push(&schema["additionalProperties"]);
            }
            applying.into_iter().for_each(|property| self.fill(property, field));
        }
    }

    fn fill_array(self, schema: &'a Value, items: &mut Vec<Value>) {
        let tuple = schema["prefixItems"].as_array().or(schema["items"].as_array());
        let tuple = tuple.map_or(&[][..], Vec::as_slice);
        let absent = tuple.iter().skip(items.len());
        items.extend(absent.map_while(|item| self.default_of(item)).cloned());
        let rest = &schema[if schema["items"].is_array() { "additionalItems" } else { "items" }];
        for (index, item) in items.iter_mut().enumerate() {
            self.fill(tuple.get(index).unwrap_or(rest), item);
        }
    }
}

fn members<'a>(
    schema: &'a Value,
    keyword: &str,
) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    schema[keyword].as_object().into_iter().flatten()
}

fn find_anchor<'a>(schema: &'a Value, anchor: &str) -> Option<&'a Value> {
    if schema["$anchor"] == anchor {
        return Some(schema);
    }
    schema.as_object()?.values().find_map(|inner| find_anchor(inner, anchor))
}
