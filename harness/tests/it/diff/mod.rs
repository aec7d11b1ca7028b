//! `ctxcheck diff`

mod base;
mod changes;
mod findings;
mod lines;
mod reports;
mod upgrade;

use serde_json::Value;

use crate::user::{Folder, RETRY, Ran};

/// One short session, with no search and no upgrade.
const QUICK: &str = "--host 2026.9 --suite retry.yaml --search-time 0 --upgrade-time 0";

/// Holds the template engine as `old` and as `new`, each with more code at its markers.
fn builds(old: &[(&str, &str)], new: &[(&str, &str)]) -> Folder {
    let folder = Folder::empty();
    folder.write("retry.yaml", RETRY);
    for (name, code) in [("old", old), ("new", new)] {
        folder.copy("harness/tests/plugins/template", name);
        for (marker, text) in code {
            let marker = format!("/*{marker}*/");
            folder.edit(&format!("{name}/index.js"), &marker, &format!("{text}\n{marker}"));
        }
    }
    folder
}

fn diff(folder: &Folder, options: &str) -> Ran {
    folder.ctxcheck(&format!("diff old new --format json {options}"))
}

/// Returns one field of each item of a list.
fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a Value> {
    list.as_array().unwrap().iter().map(|item| &item[field]).collect()
}

/// Returns the number of the line of `new/index.js` that holds a text.
fn line_of(folder: &Folder, text: &str) -> usize {
    folder.read("new/index.js").lines().position(|line| line.contains(text)).unwrap() + 1
}

/// Code for `assemble` that adds the value of an expression to the system prompt.
fn adding(expression: &str) -> String {
    format!(
        "return {{ messages: params.messages, estimatedTokens: 0, systemPromptAddition: {expression} }};"
    )
}

#[test]
fn the_builds_must_be_named_clearly() {
    let folder = builds(&[], &[]);
    folder.ctxcheck("diff old").exits(2).says("name two builds");
    folder.ctxcheck("diff old new --base main").exits(2).says("name two builds");
    folder.ctxcheck("diff old new --report junit=a.xml").exits(2).says("no junit report");
    folder.ctxcheck("diff old new --real-host .").exits(2).says("modelled hosts");
}

#[test]
fn the_old_side_is_cached_until_anything_that_it_depends_on_changes() {
    let folder = builds(&[], &[]);
    let is_cached = |more: &str| {
        diff(&folder, &format!("{QUICK} {more}")).exits(0).json()["old"]["cached"] == true
    };
    assert_eq!([is_cached(""), is_cached(""), is_cached("--no-cache")], [false, true, false]);
    for (file, text) in [
        ("old/prompt.txt", "a"),
        ("old/ctxcheck.toml", "env.A = 'b'"),
        ("retry.yaml", "steps: [turn: {}]"),
    ] {
        folder.write(file, text);
        assert!(!is_cached(""), "{file}");
    }
    for file in folder.files().iter().filter(|file| file.contains("diff/cache/")) {
        folder.write(file, "{");
    }
    assert_eq!([is_cached(""), is_cached("")], [false, true]);
}

#[test]
fn a_new_constant_leaves_the_other_sessions_cached() {
    let folder =
        builds(&[], &[("assemble", "if (params.prompt?.includes('xyzzy')) console.log(1);")]);
    let options = format!("{QUICK} --suite constants");
    diff(&folder, &options).exits(0);
    folder.edit("new/index.js", "xyzzy", "plugh");
    let ran = diff(&folder, &options).exits(0).says("with the new one's constants");
    assert_eq!(ran.json()["old"]["cached"], true);
}

#[test]
fn a_limit_on_cost_fails_the_diff() {
    let folder = builds(&[], &[("assemble", &adding("'Be brief. '.repeat(100)"))]);
    let report = diff(&folder, &format!("{QUICK} --max-cost-increase 10")).exits(1).json();
    assert!(report["exceeded"][0].as_str().unwrap().contains("more billed tokens"), "{report:#}");
    let billed = |side: &str| report[side]["figures"]["billed_tokens"].as_u64().unwrap();
    assert!(billed("new") > billed("old"));
}

#[test]
fn two_programs_are_compared_although_their_ids_differ() {
    let folder = builds(&[], &[]);
    folder.copy("harness/engines/python", "py");
    let program = "--exec 'python3 py/engine.py'";
    let report = folder.ctxcheck(&format!("diff {program} {program} --format json {QUICK}"));
    let report = report.exits(0).json();
    assert_eq!(
        (&report["changes"], &report["unsteady"]),
        (&Value::from([0; 0]), &Value::from([0; 0]))
    );
}
