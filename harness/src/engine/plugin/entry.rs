//! Which of a package's files the host runs.

use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use crate::trace::Refusal;

const INDEXES: [&str; 4] = ["index.ts", "index.js", "index.mjs", "index.cjs"];
/// Where a package's main file usually is, if `package.json` names none that exists.
const USUAL_MAINS: [&str; 4] = ["dist/index.js", "dist/index.mjs", "src/index.ts", "src/index.js"];

pub const NONE: &str = r#"has no entry: name it in package.json, as "openclaw": {"extensions": ["./dist/index.js"]}, or add an index.ts or index.js"#;

fn ending(path: &Path) -> &str {
    path.extension().and_then(|ending| ending.to_str()).unwrap_or_default()
}

pub fn is_typescript(path: &Path) -> bool {
    matches!(ending(path), "ts" | "mts" | "cts")
}

pub fn is_script(path: &Path) -> bool {
    is_typescript(path) || matches!(ending(path), "js" | "mjs" | "cjs")
}

/// A file that the host runs. Both paths are relative to the plugin's folder.
#[derive(Clone)]
pub struct Entry {
    /// What the user or the package names.
    pub declared: PathBuf,
    /// What newer hosts load in its place.
    pub built: PathBuf,
}

impl Entry {
    pub fn at(path: &Path) -> Self {
        Self { declared: path.into(), built: path.into() }
    }
}

/// Returns the entries that the host finds.
pub fn find(root: &Path, package: &Value) -> Vec<Entry> {
    let listed = |list: &str, index: usize| relative(package["openclaw"][list][index].as_str()?);
    let entry = |index| {
        let declared = listed("extensions", index)?;
        let built = || built_forms(&declared).into_iter().find(|form| root.join(form).is_file());
        let built = listed("runtimeExtensions", index).or_else(built).unwrap_or(declared.clone());
        Some(Entry { declared, built })
    };
    let entries: Vec<Entry> = (0..).map_while(entry).collect();
    if !entries.is_empty() {
        return entries;
    }
    let index = INDEXES.into_iter().find(|index| root.join(index).is_file());
    let index = index.map(PathBuf::from).or_else(|| first_script(root));
    Vec::from_iter(index.as_deref().map(Entry::at))
}

/// Returns the main file of a package that lacks `openclaw.extensions`. The host never looks there.
pub fn intended_entry(root: &Path, package: &Value) -> Option<Entry> {
    if !package["openclaw"]["extensions"].is_null() {
        return None;
    }
    let exported = package["exports"].get(".").unwrap_or(&package["exports"]);
    let named =
        [&package["main"], &package["module"], exported, &exported["import"], &exported["default"]];
    let paths = named.into_iter().filter_map(Value::as_str).chain(USUAL_MAINS).filter_map(relative);
    paths
        .filter(|path| is_script(path))
        .find(|path| root.join(path).is_file())
        .as_deref()
        .map(Entry::at)
}

fn relative(named: &str) -> Option<PathBuf> {
    let parts = Path::new(named.trim()).components().filter(|part| *part != Component::CurDir);
    Some(parts.collect::<PathBuf>()).filter(|path| !path.as_os_str().is_empty())
}

/// Returns the first script by name. The host treats a folder without an index as a folder of
/// single-file plugins.
fn first_script(root: &Path) -> Option<PathBuf> {
    let names = root.read_dir().ok()?.flatten().map(|entry| PathBuf::from(entry.file_name()));
    let is_aside = |name: &Path| {
        [".d.", ".test.", ".config."].iter().any(|part| name.to_string_lossy().contains(part))
    };
    names.filter(|name| is_script(name) && !is_aside(name)).min()
}

fn built_forms(source: &Path) -> Vec<PathBuf> {
    let endings = match ending(source) {
        "ts" | "tsx" => ["js", "mjs", "cjs"],
        "mts" => ["mjs", "js", "cjs"],
        "cts" => ["cjs", "js", "mjs"],
        _ => return Vec::new(),
    };
    let dist = Path::new("dist");
    let places =
        [dist.join(source.strip_prefix("src").unwrap_or(source)), dist.join(source), source.into()];
    places.iter().flat_map(|place| endings.map(|ending| place.with_extension(ending))).collect()
}

/// `verb` is what the host does not do, for lack of `openclaw.extensions`.
pub fn not_named(entry: &Path, verb: &str) -> Refusal {
    let entry = entry.display();
    Refusal::new(
        "extensions-missing",
        format!("package.json has no `openclaw.extensions`, so the host does not {verb} {entry}"),
        format!(r#"add `"openclaw": {{"extensions": ["./{entry}"]}}` to package.json"#),
    )
}

pub fn unbuilt(entry: &Path, package: &Value) -> String {
    let advice = if package["scripts"]["build"].is_string() {
        "build it first, with `npm install && npm run build`"
    } else {
        "build it first, or correct `openclaw.extensions`"
    };
    format!("lacks {}, which its package.json names as the entry; {advice}", entry.display())
}
