//! The files that describe mutants and variants are well formed.

use std::collections::BTreeSet;
use std::process::Command;

use ctxcheck::config::{self, Config, Level};

use crate::mutant::{KINDS, Mutant};

#[test]
fn each_fault_names_its_rule_or_says_why_none_catches_it() {
    for mutant in
        [Mutant::all(), Mutant::reported(), Mutant::memory_bugs(), Mutant::blind()].concat()
    {
        let level = mutant.rule.as_deref().and_then(ctxcheck::rules::find).map(|rule| rule.level);
        let is_caught = level.is_some_and(|it| mutant.advice || it < Level::Advice)
            && mutant.scenario.is_some() != mutant.value.is_some();
        assert_ne!(is_caught, mutant.missed.is_some(), "{}", mutant.name);
    }
}

#[test]
fn each_reported_fault_has_its_address() {
    let has_address = |it: &Mutant| it.report.as_ref().is_some_and(|it| it.starts_with("https://"));
    assert!(Mutant::reported().iter().all(has_address));
}

/// A change that merely broke the syntax would be "caught" for the wrong reason.
#[test]
fn every_change_applies_and_parses() {
    const PARSE: &str = "for (const file of process.argv.slice(1)) {
        const text = fs.readFileSync(file, 'utf8');
        try { file.endsWith('.json') ? JSON.parse(text) : new vm.SourceTextModule(text); }
        catch (error) { console.log(file, error.message); }
    }";
    let changes = [
        Mutant::all(),
        Mutant::variants(),
        Mutant::read_folder("hidden"),
        Mutant::read_folder("hidden-state"),
        Mutant::read_folder("hidden-held-out"),
        Mutant::reported(),
        Mutant::memory_bugs(),
        Mutant::blind(),
    ]
    .concat();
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
