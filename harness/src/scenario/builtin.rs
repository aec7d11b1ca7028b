//! The suites that are embedded in the binary.

use std::sync::LazyLock;

use include_dir::{Dir, File, include_dir};

use super::Scenario;

static SUITES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/suites");
static WORKLOADS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/workloads");

/// Returns the names of the built-in suites.
pub fn builtin_suites() -> Vec<String> {
    SUITES.dirs().map(|suite| suite.path().display().to_string()).collect()
}

/// Returns every built-in scenario, named `suite/scenario`.
pub fn builtin() -> Vec<Scenario> {
    static PARSED: LazyLock<Vec<Scenario>> = LazyLock::new(|| {
        SUITES.dirs().flat_map(Dir::files).map(|file| parse("suites", file)).collect()
    });
    PARSED.clone()
}

/// Returns the long sessions on which engines are compared.
pub fn workloads() -> Vec<Scenario> {
    WORKLOADS.files().map(|file| parse("workloads", file)).collect()
}

fn parse(folder: &str, file: &File<'_>) -> Scenario {
    let name = file.path().with_extension("").display().to_string();
    let text = file.contents_utf8().expect("built-in scenarios are UTF-8");
    let mut scenario = Scenario::parse(text, &format!("{folder}/{name}.yaml"), &name)
        .unwrap_or_else(|error| panic!("a built-in scenario is broken: {error}"));
    scenario.source.iter_mut().for_each(|source| source.is_builtin = true);
    scenario
}
