//! The packages that a host copies along with a plugin, and what makes that copy fail.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::manifest::{PACKAGE, read_package};
use crate::trace::Refusal;

const LISTS: [&str; 3] = ["dependencies", "optionalDependencies", "peerDependencies"];

/// Lists the packages that installing this one may bring, except those that the host supplies.
pub fn declared(package: &Value) -> impl Iterator<Item = &String> {
    let names = LISTS.iter().filter_map(|list| package[list].as_object()).flat_map(|it| it.keys());
    names.filter(|name| !matches!(name.as_str(), "openclaw" | "@openclaw/plugin-sdk"))
}

/// Returns the path at which Node would find a package from a folder.
pub fn locate(name: &str, from: &Path) -> Option<PathBuf> {
    let mut places = from.ancestors().map(|folder| folder.join("node_modules").join(name));
    places.find(|place| place.join(PACKAGE).exists())?.canonicalize().ok()
}

/// Checks the plugin's declared dependencies, and their dependencies in turn.
pub fn check(root: &Path) -> Result<(), Refusal> {
    let (mut waiting, mut seen) = (vec![root.to_owned()], HashSet::new());
    while let Some(folder) = waiting.pop() {
        let (package, _) = read_package(&folder).unwrap_or_default();
        let mut missing = Vec::new();
        for name in declared(&package) {
            match locate(name, &folder) {
                Some(found) if found != root && root.starts_with(&found) => {
                    return Err(holds_plugin(name));
                }
                Some(found) => waiting.extend(seen.insert(found.clone()).then_some(found)),
                None if LISTS[1..].iter().any(|list| package[list].get(name).is_some()) => {}
                None => missing.push(name.as_str()),
            }
        }
        if !missing.is_empty() {
            let owner = package["name"].as_str().filter(|_| folder != root);
            let owner = owner.map_or(PACKAGE.into(), |name| format!("the dependency {name}"));
            return Err(Refusal::new(
                "dependency-missing",
                format!(
                    "{owner} lists dependencies that are not installed: {}",
                    missing.join(", ")
                ),
                "run `npm install`; what the build bundles belongs in `devDependencies`",
            ));
        }
    }
    Ok(())
}

fn holds_plugin(name: &str) -> Refusal {
    Refusal::new(
        "dependency-outside",
        format!("the dependency {name} is a link to a folder that holds the plugin itself"),
        "bundle that code, or depend on a packed copy of it",
    )
}
