//! Probes record what a plugin's code does, and change none of it.

use std::path::Path;
use std::process::Command;

use ctxcheck::engine::{Coverage, Probes};
use serde_json::{Value, json};

const RUNTIME: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/harness/bridge/probes.mjs");
const TRICKY: &str = include_str!("../fixtures/probes/tricky.cjs");

fn output_of(name: &str, source: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join(name);
    std::fs::write(&file, source).unwrap();
    let output = Command::new("node").args(["--import", RUNTIME]).arg(file).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn coverage_of(probes: &Probes, source: &str) -> Coverage {
    let probed = probes.instrument(Path::new("a.mjs"), source);
    let report = format!("console.log(JSON.stringify((await import({RUNTIME:?})).take()))");
    serde_json::from_str(&output_of("a.mjs", &format!("{probed}\n;{report}"))).unwrap()
}

#[test]
fn probes_change_no_behaviour_and_no_line_number() {
    for source in [TRICKY.to_owned(), TRICKY.replace('\n', "\r\n")] {
        let probed = Probes::default().instrument(Path::new("tricky.cjs"), &source);
        assert!(probed.matches("$ctxcheck.").count() > 50);
        assert_eq!(output_of("tricky.cjs", &probed), output_of("tricky.cjs", &source));
    }
}

#[test]
fn every_kind_of_comparison_gives_its_operands() {
    let source = r#"
        const input = { text: "hello", size: 3 }, limit = 41, table = { rare: 1 };
        input.text === "equal"; 777 < input.size; input.size >= limit;
        input.text.startsWith("prefix"); input.text?.includes("part"); /^v\d+/.test(input.text);
        switch (input.text) { case "label": }
        new Set(["member"]).has(input.text); new Map([["key", 1]]).get(input.text);
        ["item"].includes(input.text); table[input.text]; "\ud83d" === input.text;
    "#;
    let operands = coverage_of(&Probes::default(), source).operands;
    let wanted_for = |seen: Value| -> Value {
        operands.iter().filter(|pair| pair.seen == seen).map(|pair| pair.wanted.clone()).collect()
    };
    assert_eq!(wanted_for(json!(3)), json!([777, 41]));
    let constants = operands.iter().filter(|pair| pair.constant).map(|pair| pair.wanted.clone());
    assert_eq!(constants.collect::<Value>(), json!([777]));
    let pattern = json!({ "pattern": r"^v\d+" });
    assert_eq!(
        wanted_for(json!("hello")),
        json!([
            "equal", "prefix", "part", pattern, "label", "member", "key", "item", "rare",
            "\u{fffd}"
        ])
    );
}

#[test]
fn counters_lead_back_to_the_lines_that_ran() {
    let source =
        "let sum = 0;\nfor (let i = 0; i < 300; i++)\n  sum++;\nif (sum < 0)\n  sum = 0;\n";
    let probes = Probes::default();
    let hits = coverage_of(&probes, source).hits;
    let counters = &probes.files()[0].1;
    let count = |id| hits.iter().find(|hit| hit.0 == id).map_or(0, |hit| hit.1);
    let lines: Vec<_> = counters.iter().map(|it| (it.statements.clone(), count(it.id))).collect();
    assert_eq!(lines, [(vec![1, 2], 1), (vec![3], 255), (vec![4], 1), (vec![5], 0)]);
}

#[test]
fn a_hot_probe_is_retired_and_the_others_keep_their_numbers() {
    let source = "let sum = 0;\nfor (let i = 0; i < 2e6; i++) if (i !== 7) sum++;\nsum === 5;";
    let probes = Probes::default();
    let first = coverage_of(&probes, source);
    assert_eq!(first.hot.len(), 2, "the comparison and the branch in the loop");
    probes.retire(&first.hot);
    let second = coverage_of(&probes, source);
    // The loop's own counter stays, and still measures the work.
    assert_eq!([first.visits, second.visits].map(|visits| visits / 1_000_000), [2, 2]);
    let cold: Vec<_> = first.hits.into_iter().filter(|(id, _)| !first.hot.contains(id)).collect();
    assert_eq!((second.hits, second.hot), (cold, vec![]));
    assert_eq!(Vec::from_iter(second.operands.iter().map(|it| &it.wanted)), [&json!(5)]);
}

#[test]
fn a_file_keeps_its_numbers_and_broken_text_is_left_alone() {
    let probes = Probes::default();
    let first = probes.instrument(Path::new("a.ts"), "let a: number = 1;");
    assert_ne!(probes.instrument(Path::new("b.ts"), "let a: number = 1;"), first);
    assert_eq!(probes.instrument(Path::new("a.ts"), "let a: number = 1;"), first);
    assert_eq!(probes.instrument(Path::new("c.js"), "let ("), "let (");
}
