//! The files that describe mutants and variants are well formed.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use ctxcheck::config::{self, Config, Level};
use serde_json::json;

use crate::mutant::{KINDS, Mutant, Origin};
use crate::user::repository;

#[test]
fn each_mutant_names_its_finding_or_says_why_none_is_made() {
    for mutant in Mutant::all() {
        let level = mutant.rule.as_deref().and_then(ctxcheck::rules::find).map(|rule| rule.level);
        let places = [mutant.scenario.is_some(), mutant.value.is_some(), mutant.search.is_some()];
        let is_caught = level.is_some_and(|it| mutant.advice || it < Level::Advice)
            && mutant.cause.is_some()
            && places.iter().filter(|is_given| **is_given).count() == 1;
        assert_ne!(is_caught, mutant.missed.is_some(), "{}", mutant.name);
    }
}

#[test]
fn each_mutant_has_an_origin_and_each_bug_report_an_address() {
    for Mutant { name, origin, report, .. } in Mutant::all() {
        let has_address = report.is_some_and(|it| it.starts_with("https://"));
        assert_eq!(origin.map(|it| it == Origin::BugReport), Some(has_address), "{name}");
    }
}

#[test]
fn the_manual_counts_the_mutants_that_are_caught() {
    let page = std::fs::read_to_string(repository("docs/engines.md")).unwrap();
    let mut counts = BTreeMap::<_, (usize, usize)>::new();
    for mutant in Mutant::all() {
        let (caught, all) = counts.entry(json!(mutant.origin).to_string()).or_default();
        *caught += usize::from(mutant.missed.is_none());
        *all += 1;
    }
    for (origin, (caught, all)) in counts {
        let (start, end) =
            (format!("| `{}` |", origin.trim_matches('"')), format!("| {caught} of {all} |"));
        let has_row = page.lines().any(|row| row.starts_with(&start) && row.ends_with(&end));
        assert!(has_row, "docs/engines.md needs the row {start} ... {end}");
    }
}

/// A change that merely broke the syntax would be "caught" for the wrong reason.
#[test]
fn every_change_applies_and_parses() {
    const PARSE: &str = "for (const file of process.argv.slice(1)) {
        const text = fs.readFileSync(file, 'utf8');
        try { file.endsWith('.json') ? JSON.parse(text) : new vm.SourceTextModule(text); }
        catch (error) { console.log(file, error.message); }
    }";
    let changes = [Mutant::all(), Mutant::variants()].concat();
    let built: Vec<_> = changes.iter().map(Mutant::build).collect();
    let mut node = Command::new("node");
    node.args(["--experimental-vm-modules", "--eval", PARSE]);
    for (change, folder) in changes.iter().zip(&built) {
        assert!(!change.about.is_empty() && !change.edits.is_empty(), "{}", change.name);
        Config::read(&[folder.path().join(config::FILE_NAME)]).unwrap();
        let files = change.edits.iter().map(|edit| folder.path().join(&edit.file));
        node.args(
            files.filter(|file| file.extension().is_some_and(|it| it == "js" || it == "json")),
        );
    }
    let parsed = node.output().unwrap();
    assert!(parsed.status.success(), "{}", String::from_utf8_lossy(&parsed.stderr));
    assert_eq!(String::from_utf8_lossy(&parsed.stdout), "");
}

#[test]
fn the_mutants_cover_every_kind_of_fault() {
    let kinds: BTreeSet<_> = Mutant::all().into_iter().map(|mutant| mutant.kind).collect();
    assert_eq!(Vec::from_iter(kinds), KINDS);
}
