//! Files from earlier releases still open and work: `version-1` from commit 703e7eb, and `version-2`
//! from commit 918cad5.

use crate::user::Folder;

const GIVEN: &str = ". --host 2026.9 --suite scenarios";
const BASELINE: &str = "ctxcheck-baseline.toml";

fn stored() -> Folder {
    let folder = Folder::empty();
    folder.copy("harness/tests/fixtures/version-1", ".");
    folder
}

#[test]
fn a_baseline_excuses_its_findings_and_is_migrated_with_its_comments() {
    let folder = stored();
    folder.edit(BASELINE, "rule = \"lifecycle/throws\"", "# Tracked.\nrule = \"lifecycle/throws\"");
    folder.ctxcheck(&format!("run {GIVEN}")).exits(0).says("3 baselined").says("version 1");

    folder.ctxcheck("baseline . --host 2026.9 --suite scenarios/v1.2.yaml").exits(0);
    folder.ctxcheck(&format!("run {GIVEN}")).exits(0).says("3 baselined").says("version 1");

    folder.ctxcheck(&format!("baseline {GIVEN}")).exits(0);
    let migrated = folder.read(BASELINE);
    assert!(migrated.contains("version = 3"), "{migrated}");
    assert!(migrated.contains("# Tracked.\nrule = \"lifecycle/throws\"\ncause = \"compact: "));
    let ran = folder.ctxcheck(&format!("run {GIVEN}")).exits(0).says("3 baselined");
    assert!(!ran.out.contains("version 1"), "{ran:?}");
}

#[test]
fn saved_findings_replay() {
    let folder = stored();
    let findings: Vec<_> =
        folder.files().into_iter().filter(|it| it.starts_with("findings/")).collect();
    assert_eq!(findings.len(), 3);
    for finding in findings {
        folder.ctxcheck(&format!("replay {finding}")).exits(1);
    }
}

#[test]
fn snapshots_and_the_corpus_open() {
    let folder = stored();
    folder.ctxcheck(&format!("snapshots {GIVEN}")).exits(0).says("2 the same");
    let cases = folder
        .files()
        .iter()
        .filter(|it| it.starts_with("corpus/") && it.ends_with(".yaml"))
        .count();
    let ran = folder.ctxcheck("corpus coverage . --corpus corpus").exits(0);
    assert_eq!(ran.says(&format!("cases played {cases}")).err, "");
}

#[test]
fn a_baseline_without_levels_excuses_any_level_until_it_is_rewritten() {
    let folder = Folder::empty();
    folder.copy("harness/tests/fixtures/version-2", ".");
    let config = folder.read("ctxcheck.toml");
    let lowered = format!("{config}\n[rules]\n'lifecycle/throws' = 'warning'");
    let run = || folder.ctxcheck(&format!("run {GIVEN}"));
    run().exits(0).says("3 baselined").says("2 of 2 ran").says("without a level");

    folder.write("ctxcheck.toml", lowered);
    folder.ctxcheck(&format!("baseline {GIVEN}")).exits(0);
    assert!(folder.read(BASELINE).contains("version = 3"));
    assert!(!run().exits(0).says("3 baselined").out.contains("without a level"));
    folder.write("ctxcheck.toml", config);
    run().exits(1).says("worse than in the baseline");
}

#[test]
fn an_old_entry_excuses_its_loss_under_a_new_diagnosis_and_in_more_scenarios() {
    let drops_a_turn = "params.messages = params.messages.filter((_, at) => params.messages.length < 6 || at >> 1 !== 1);";
    let folder = Folder::with_engine(&[("assemble", drops_a_turn)]);
    for name in ["one", "two"] {
        folder.write(&format!("scenarios/{name}.yaml"), "steps: [{ turn: { times: 5 } }]");
    }
    folder.ctxcheck(&format!("baseline {GIVEN}")).exits(0);
    let written = folder.read(BASELINE);
    let (entry, played) = written.split_once("[played]").unwrap();
    folder.write(BASELINE, format!("{}[played]{played}", entry.replace("\"two\"", "\"one\"")));
    folder.ctxcheck(&format!("run {GIVEN}")).exits(1).says("two");

    folder.edit(BASELINE, "version = 3", "version = 2");
    folder.edit(BASELINE, "level = \"error\"\n", "");
    folder.edit(BASELINE, "cause = \"dropped\"", "cause = \"not-summarised\"");
    folder.ctxcheck(&format!("run {GIVEN}")).exits(0).says("1 baselined");
}
