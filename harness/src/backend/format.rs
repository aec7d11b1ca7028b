//! The form in which a client asks for its answer: text, JSON, or the arguments of a tool call.

use serde_json::{Map, Value, json};

/// A schema that refers to itself is cut off at this depth.
const MAX_DEPTH: usize = 8;

#[derive(Debug, Clone, Default)]
pub enum Format {
    #[default]
    Text,
    /// Any JSON object.
    Json,
    Schema(Value),
    /// The client forces a call of this tool.
    Tool {
        name: String,
        schema: Value,
    },
}

impl Format {
    /// Reads a request to the Chat Completions, Responses or Messages API.
    pub fn of(request: &Value) -> Self {
        Self::forced_tool(request).or_else(|| Self::structured(request)).unwrap_or_default()
    }

    fn forced_tool(request: &Value) -> Option<Self> {
        let choice = &request["tool_choice"];
        let named = function_of(choice)["name"].as_str();
        let is_forced = named.is_some() || choice == "required" || choice["type"] == "any";
        let mut tools = request["tools"].as_array().filter(|_| is_forced)?.iter().map(function_of);
        let tool = tools.find(|tool| named.is_none_or(|name| tool["name"] == name))?;
        let schema = tool.get("parameters").unwrap_or(&tool["input_schema"]).clone();
        Some(Self::Tool { name: tool["name"].as_str()?.into(), schema })
    }

    fn structured(request: &Value) -> Option<Self> {
        let places =
            ["/response_format", "/text/format", "/output_config/format", "/output_format"];
        let format = places.into_iter().find_map(|place| request.pointer(place))?;
        match format["type"].as_str()? {
            "json_object" => Some(Self::Json),
            "json_schema" => {
                Some(Self::Schema(format.get("json_schema").unwrap_or(format)["schema"].clone()))
            }
            _ => None,
        }
    }

    /// Returns the text in this form. Every string that a schema leaves free holds the text.
    pub fn render(&self, text: &str) -> String {
        match self {
            Self::Text => text.into(),
            Self::Json => json!({ "summary": text }).to_string(),
            Self::Schema(schema) | Self::Tool { schema, .. } => {
                SchemaFiller { root: schema, text }.fill(schema, 0).to_string()
            }
        }
    }

    pub fn tool(&self) -> Option<&str> {
        match self {
            Self::Tool { name, .. } => Some(name),
            _ => None,
        }
    }
}

/// Chat Completions nests a tool under `function`. The other APIs do not.
fn function_of(tool: &Value) -> &Value {
    tool.get("function").unwrap_or(tool)
}

struct SchemaFiller<'a> {
    root: &'a Value,
    text: &'a str,
}

impl SchemaFiller<'_> {
    fn fill(&self, schema: &Value, depth: usize) -> Value {
        let referred =
            schema["$ref"].as_str().and_then(|it| self.root.pointer(it.strip_prefix('#')?));
        let branch = ["anyOf", "oneOf", "allOf"].into_iter().find_map(|key| schema[key].get(0));
        if let Some(fixed) = schema.get("const").or(schema["enum"].get(0)) {
            return fixed.clone();
        } else if depth > MAX_DEPTH * 2 {
            return Value::Null;
        } else if let Some(other) = referred.or(branch) {
            return self.fill(other, depth + 1);
        }
        let bound = |name: &str| schema[name].as_u64().map(|bound| bound as usize);
        match schema["type"].get(0).unwrap_or(&schema["type"]).as_str() {
            Some("array") => {
                let wanted = usize::from(depth < MAX_DEPTH).min(bound("maxItems").unwrap_or(1));
                let count = wanted.max(bound("minItems").unwrap_or(0).min(MAX_DEPTH));
                vec![self.fill(&schema["items"], depth + 1); count].into()
            }
            Some("string") if schema["format"] == "date-time" => "2026-01-01T00:00:00Z".into(),
            Some("string") => {
                String::from_iter(self.text.chars().take(bound("maxLength").unwrap_or(usize::MAX)))
                    .into()
            }
            Some("number" | "integer") => schema
                .get("maximum")
                .filter(|it| it.as_f64() < Some(1.0))
                .or(schema.get("minimum").filter(|it| it.as_f64() > Some(1.0)))
                .cloned()
                .unwrap_or(1.into()),
            Some("boolean") => true.into(),
            Some("null") => Value::Null,
            _ => {
                let properties = schema["properties"].as_object().into_iter().flatten();
                let filled = properties.map(|(name, it)| (name.clone(), self.fill(it, depth + 1)));
                filled.collect::<Map<_, _>>().into()
            }
        }
    }
}

#[test]
fn an_answer_meets_its_schema() {
    let schema = json!({
        "$defs": { "fact": { "type": "object", "required": ["text", "kind", "score", "more"], "properties": {
            "text": { "type": ["string", "null"], "maxLength": 3 },
            "kind": { "enum": ["a", "b"] },
            "score": { "type": "integer", "minimum": 5 },
            "more": { "type": "array", "items": { "$ref": "#/$defs/fact" } },
        } } },
        "type": "object",
        "properties": { "facts": { "type": "array", "minItems": 2, "items": { "$ref": "#/$defs/fact" } } },
    });
    let answer: Value =
        serde_json::from_str(&Format::Schema(schema.clone()).render("words")).unwrap();
    assert_eq!(answer["facts"][1]["text"], "wor");
    assert!(jsonschema::is_valid(&schema, &answer), "{answer}");
}
