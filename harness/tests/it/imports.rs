//! Imports go one way: a module names only those that `lib.rs` lists before it.

use std::fs;
use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

/// A rule reads a trace. It never calls an engine or looks into a host.
const FORBIDDEN: [(&str, &str); 4] =
    [("rules", "engine"), ("rules", "host"), ("ledger", "engine"), ("ledger", "host")];

#[test]
fn a_module_imports_only_from_those_before_it() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("harness/src");
    let listing = fs::read_to_string(source.join("lib.rs")).unwrap();
    let declared = Regex::new(r"(?m)^(?:pub )?mod (\w+);").unwrap();
    let order: Vec<&str> =
        declared.captures_iter(&listing).map(|found| found.get(1).unwrap().as_str()).collect();
    let rank = |name: &str| order.iter().position(|module| *module == name);
    let import = Regex::new(r"crate::(?:(\w+)|\{([^;]*)\};)").unwrap();

    let (mut checked, mut breaches) = (0, Vec::new());
    for file in WalkDir::new(&source).into_iter().map(Result::unwrap) {
        let path = file.path().strip_prefix(&source).unwrap();
        let Some(top) =
            path.iter().next().filter(|_| path.extension().is_some_and(|it| it == "rs"))
        else {
            continue;
        };
        let module = top.to_str().unwrap().trim_end_matches(".rs");
        let Some(own) = rank(module) else { continue };
        let text = fs::read_to_string(file.path()).unwrap();
        let code: String =
            text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        for found in import.captures_iter(&code) {
            let names = found.get(1).or(found.get(2)).unwrap().as_str();
            for name in names.split(',').filter_map(|name| name.trim().split("::").next()) {
                checked += 1;
                if rank(name) > Some(own) || FORBIDDEN.contains(&(module, name)) {
                    breaches.push(format!("{} imports {name}", path.display()));
                }
            }
        }
    }
    assert!(checked > 100, "only {checked} imports were found");
    assert_eq!(breaches, [""; 0]);
}
