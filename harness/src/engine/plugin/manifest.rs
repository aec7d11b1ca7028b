//! `openclaw.plugin.json` and `package.json`.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde_json::{Value, json};

use crate::config::parse_json5;
use crate::trace::Refusal;

pub const MANIFEST: &str = "openclaw.plugin.json";
pub const PACKAGE: &str = "package.json";

/// The host's own limit.
const MAX_MANIFEST_BYTES: u64 = 256 << 10;
const MAX_PACKAGE_BYTES: u64 = 4 << 20;
const BYTE_ORDER_MARK: char = '\u{feff}';

#[derive(Debug, Clone)]
pub struct Manifest {
    pub id: String,
    pub kinds: Vec<String>,
    /// `contracts.tools`.
    pub tools: Vec<String>,
    pub fields: Value,
    /// Why the manifest is not plain JSON, if it is not. Older hosts read only plain JSON.
    pub not_json: Option<String>,
    /// Whether the file gave not even an id, so that nothing can be held against it.
    pub is_guessed: bool,
}

impl Manifest {
    /// Returns the manifest as it would be without its fault, and that fault. `name` stands in for a
    /// missing id.
    pub(super) fn read(root: &Path, name: &str) -> (Self, Option<Refusal>) {
        let read = match read_file(&root.join(MANIFEST), MAX_MANIFEST_BYTES) {
            Ok(bytes) => parse_fields(&bytes),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Err(Refusal::new(
                "manifest-missing",
                format!("the plugin has no {MANIFEST}"),
                "add one with `id`, `kind` and `configSchema`, and list it in the package's `files`",
            )),
            Err(cause) => Err(invalid(
                format!("cannot be read: {cause}"),
                "make it a plain file of at most 256 KiB",
            )),
        };
        match read {
            Ok((fields, not_json)) => Self::parse_leniently(fields, not_json, name),
            Err(fault) => (Self::parse_leniently(Value::Null, None, name).0, Some(fault)),
        }
    }

    /// Returns the names of the options, if the schema allows no others.
    pub fn allowed_options(&self) -> Option<Vec<&String>> {
        let schema = &self.fields["configSchema"];
        let is_closed =
            schema["additionalProperties"] == false && schema["patternProperties"].is_null();
        is_closed.then(|| {
            schema["properties"].as_object().into_iter().flat_map(|it| it.keys()).collect()
        })
    }

    /// Returns the declared tools that the manifest adds to no tool profile.
    pub fn tools_without_profile(&self) -> Vec<String> {
        let lacks_profile =
            |tool: &&String| strings(&self.fields["toolMetadata"][tool]["profiles"]).is_empty();
        self.tools.iter().filter(lacks_profile).cloned().collect()
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, Refusal> {
        let (fields, not_json) = parse_fields(bytes)?;
        let (manifest, fault) = Self::parse_leniently(fields, not_json, "");
        fault.map_or(Ok(manifest), Err)
    }

    fn parse_leniently(
        fields: Value,
        not_json: Option<String>,
        name: &str,
    ) -> (Self, Option<Refusal>) {
        let mut fields = if fields.is_object() { fields } else { json!({}) };
        let given = fields["id"].as_str().map(str::trim).filter(|id| !id.is_empty());
        let (id, is_guessed) = (given.unwrap_or(name).to_owned(), given.is_none());
        let mut fault =
            is_guessed.then(|| invalid("has no `id`".into(), "give it an `id`, as a string"));
        if !fields["configSchema"].is_object() {
            let help = r#"add `"configSchema": {"type": "object"}`, even if there are no options"#;
            fault.get_or_insert(invalid("has no `configSchema`".into(), help));
            fields["configSchema"] = json!({});
        }
        let (kinds, tools) = (strings(&fields["kind"]), strings(&fields["contracts"]["tools"]));
        (Self { id, kinds, tools, fields, not_json, is_guessed }, fault)
    }
}

/// Returns the fields, and why the text is not plain JSON, if it is not.
fn parse_fields(bytes: &[u8]) -> Result<(Value, Option<String>), Refusal> {
    let whole = String::from_utf8_lossy(bytes);
    let text = whole.trim_start_matches(BYTE_ORDER_MARK);
    match serde_json::from_str::<Value>(text) {
        Ok(fields) => {
            Ok((fields, (text != whole).then(|| "it starts with a byte-order mark".into())))
        }
        Err(error) => {
            let broken = |_| invalid(format!("is not JSON: {error}"), "save it as JSON, in UTF-8");
            Ok((parse_json5(text).map_err(broken)?, Some(error.to_string())))
        }
    }
}

pub(super) fn invalid(problem: String, help: &str) -> Refusal {
    Refusal::new("manifest-invalid", format!("{MANIFEST} {problem}"), help)
}

/// Returns `package.json` (null if there is none), and whether it starts with a byte-order mark.
pub(super) fn read_package(root: &Path) -> Result<(Value, bool), String> {
    let bytes = match read_file(&root.join(PACKAGE), MAX_PACKAGE_BYTES) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok((Value::Null, false)),
        other => other.map_err(|cause| format!("has a {PACKAGE} that cannot be read: {cause}"))?,
    };
    let text = String::from_utf8_lossy(&bytes);
    serde_json::from_str(text.trim_start_matches(BYTE_ORDER_MARK))
        .map(|package| (package, text.starts_with(BYTE_ORDER_MARK)))
        .map_err(|error| {
            format!("has a {PACKAGE} that is not JSON: {error}; save it as JSON, in UTF-8")
        })
}

pub(super) fn read_file(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is no plain file"));
    }
    let mut bytes = Vec::new();
    if File::open(path)?.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(io::Error::other(format!("it is over the limit of {} KiB", limit >> 10)));
    }
    Ok(bytes)
}

/// Reads a value that is one string or a list of strings.
fn strings(value: &Value) -> Vec<String> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(Value::as_str).map(|item| item.trim().to_owned()).collect()
}
