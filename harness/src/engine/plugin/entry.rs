//! Which of a package's files the host runs.

use std::path::{Component, Path, PathBuf};

use serde_json::Value;

const INDEXES: [&str; 4] = ["index.ts", "index.js", "index.mjs", "index.cjs"];

fn ending(path: &Path) -> &str {
    path.extension().and_then(|ending| ending.to_str()).unwrap_or_default()
}

pub fn is_typescript(path: &Path) -> bool {
    matches!(ending(path), "ts" | "mts" | "cts")
}

pub fn is_script(path: &Path) -> bool {
    is_typescript(path) || matches!(ending(path), "js" | "mjs" | "cjs")
}

/// The entry that the package declares, and the built one that newer hosts prefer to it.
pub fn find(root: &Path, package: &Value) -> Result<(PathBuf, PathBuf), String> {
    let first = |list: &str| {
        let named = Path::new(package["openclaw"][list][0].as_str()?.trim());
        Some(named.components().filter(|part| *part != Component::CurDir).collect::<PathBuf>())
    };
    if let Some(declared) = first("extensions") {
        let built = || built_forms(&declared).into_iter().find(|form| root.join(form).is_file());
        let entry = first("runtimeExtensions").or_else(built).unwrap_or_else(|| declared.clone());
        return Ok((declared, entry));
    }
    let index = INDEXES.into_iter().find(|index| root.join(index).is_file());
    let index = index.map(PathBuf::from).or_else(|| first_script(root));
    index.map(|index| (index.clone(), index)).ok_or_else(|| {
        r#"has no entry: name it in package.json, as "openclaw": {"extensions": ["./dist/index.js"]}, or add an index.ts or index.js"#.into()
    })
}

/// The host takes a folder without an index for a folder of plugins, each one file.
fn first_script(root: &Path) -> Option<PathBuf> {
    let names = root.read_dir().ok()?.flatten().map(|entry| PathBuf::from(entry.file_name()));
    let is_aside = |name: &Path| {
        [".d.", ".test.", ".config."].iter().any(|part| name.to_string_lossy().contains(part))
    };
    names.filter(|name| is_script(name) && !is_aside(name)).min()
}

fn built_forms(source: &Path) -> Vec<PathBuf> {
    let endings = match ending(source) {
        "ts" => ["js", "mjs", "cjs"],
        "mts" => ["mjs", "js", "cjs"],
        "cts" => ["cjs", "js", "mjs"],
        _ => return Vec::new(),
    };
    let dist = Path::new("dist");
    let places =
        [dist.join(source.strip_prefix("src").unwrap_or(source)), dist.join(source), source.into()];
    places.iter().flat_map(|place| endings.map(|ending| place.with_extension(ending))).collect()
}

pub fn unbuilt(entry: &Path, package: &Value) -> String {
    let advice = if package["scripts"]["build"].is_string() {
        "build it first, with `npm install && npm run build`"
    } else {
        "build it first, or correct `openclaw.extensions`"
    };
    format!("lacks {}, which its package.json names as the entry; {advice}", entry.display())
}
