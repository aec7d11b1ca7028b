//! The suites that are embedded in the binary.

use std::sync::LazyLock;

use include_dir::{Dir, include_dir};

use super::Scenario;

static SUITES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/suites");

/// The names of the built-in suites.
pub fn builtin_suites() -> Vec<String> {
    SUITES.dirs().map(|suite| suite.path().display().to_string()).collect()
}

/// Every built-in scenario, named `suite/scenario`.
pub fn builtin() -> Vec<Scenario> {
    static PARSED: LazyLock<Vec<Scenario>> = LazyLock::new(parse_all);
    PARSED.clone()
}

fn parse_all() -> Vec<Scenario> {
    let files = SUITES.dirs().flat_map(Dir::files);
    files
        .map(|file| {
            let name = file.path().with_extension("").display().to_string();
            let text = file.contents_utf8().expect("built-in scenarios are UTF-8");
            Scenario::parse(text, &format!("suites/{name}.yaml"), &name)
                .unwrap_or_else(|error| panic!("a built-in scenario is broken: {error}"))
        })
        .collect()
}
