//! The TypeScript engine that a new project starts with.

use std::path::Path;
use std::{fs, io};

use serde_json::{Map, Value, json};

/// The id that the templates use.
const TEMPLATE_ID: &str = "my-engine";
const FILES: [(&str, &str); 6] = [
    ("index.ts", include_str!("../../../templates/starter/index.ts")),
    ("openclaw.plugin.json", include_str!("../../../templates/starter/openclaw.plugin.json")),
    ("tsconfig.json", include_str!("../../../templates/starter/tsconfig.json")),
    ("types/host.d.ts", include_str!("../../../engines/lib/host.d.ts")),
    ("types/sdk.d.ts", include_str!("../../../engines/lib/sdk.d.ts")),
    (
        "ctxcheck-scenarios/remembers.yaml",
        include_str!("../../../templates/starter/remembers.yaml"),
    ),
];
/// A new repository or npm project has files whose names start like these, and still no code.
const BOILERPLATE: [&str; 10] = [
    ".",
    "readme",
    "licen",
    "ctxcheck",
    "package",
    "node_modules",
    "pnpm-",
    "yarn.lock",
    "bun.lock",
    "tsconfig",
];

/// Whether the folder holds no code yet, and no package that says it is a plugin.
pub fn is_wanted(folder: &Path) -> io::Result<bool> {
    let mut names =
        fs::read_dir(folder)?.flatten().map(|it| it.file_name().to_string_lossy().to_lowercase());
    let is_bare =
        names.all(|name| name != "packages" && BOILERPLATE.iter().any(|it| name.starts_with(it)));
    let package = fs::read_to_string(folder.join("package.json")).map(|text| parse(&text));
    Ok(is_bare && !package.is_ok_and(|it| it.is_ok_and(|fields| fields.contains_key("openclaw"))))
}

pub fn files(id: &str) -> impl Iterator<Item = (&'static str, String)> {
    FILES.into_iter().map(move |(name, text)| (name, text.replace(TEMPLATE_ID, id)))
}

/// Returns a `package.json` with the fields that a plugin needs and that it lacks.
pub fn package(text: &str, id: &str) -> io::Result<String> {
    let mut fields = parse(text)?;
    let defaults = [
        ("name", json!(id)),
        ("version", json!("0.1.0")),
        ("type", json!("module")),
        (
            "openclaw",
            json!({ "extensions": ["./index.ts"], "compat": { "pluginApi": ">=2026.8.1" } }),
        ),
    ];
    for (name, value) in defaults {
        fields.entry(name).or_insert(value);
    }
    Ok(format!("{:#}\n", Value::Object(fields)))
}

fn parse(text: &str) -> io::Result<Map<String, Value>> {
    Ok(serde_json::from_str(text.trim_start_matches('\u{feff}'))?)
}

/// Returns the folder's name, if that makes an id that the host takes.
pub fn plugin_id(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words = name.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    match words.collect::<Vec<_>>().join("-") {
        id if ["", "legacy", "none"].contains(&id.as_str()) => TEMPLATE_ID.into(),
        id => id,
    }
}
