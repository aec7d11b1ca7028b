//! New, worse, fixed and shared findings.

use super::{QUICK, builds, diff, each};
use crate::user::RETRY;

const FORGETS: (&str, &str) = ("commit", "return { status: 'committed' };");
const RULE: &str = "commit/retry-not-duplicate";

#[test]
fn only_a_new_finding_fails() {
    let report = diff(&builds(&[], &[FORGETS]), QUICK).exits(1).json();
    assert_eq!(each(&report["findings"], "rule"), [RULE]);
    assert_eq!(each(&report["findings"], "status"), ["new"]);

    let report = diff(&builds(&[FORGETS], &[FORGETS]), QUICK).exits(0).json();
    assert!(each(&report["findings"], "rule").is_empty() && report["shared_findings"] != 0);

    let report = diff(&builds(&[FORGETS], &[]), QUICK).exits(0).json();
    assert_eq!(each(&report["fixed"], "rule"), [RULE]);
}

#[test]
fn a_finding_is_worse_if_it_spreads_or_rises() {
    let sometimes =
        "if (JSON.stringify(params.messages).includes('rare')) return { status: 'committed' };";
    let folder = builds(&[("commit", sometimes)], &[FORGETS]);
    folder.write("rare.yaml", RETRY.replace("commit:", "user: rare, commit:"));
    let report = diff(&folder, &format!("{QUICK} --suite rare.yaml")).exits(1).json();
    assert_eq!(each(&report["findings"], "worse"), ["it has spread to retry on 2026.9"]);
    assert_eq!(each(&report["findings"], "scenario"), ["retry"]);

    let folder = builds(&[FORGETS], &[FORGETS]);
    folder.write("old/ctxcheck.toml", format!("rules.'{RULE}' = 'advice'"));
    let report = diff(&folder, QUICK).exits(1).json();
    assert_eq!(each(&report["findings"], "worse"), ["its level was advice"]);
}

#[test]
fn a_fault_in_a_line_that_was_only_reworded_is_not_new() {
    let throws = |name: &str| format!("const {name} = undefined; {name}.length;");
    let folder = builds(&[("compact", &throws("list"))], &[("compact", &throws("items"))]);
    folder.write("retry.yaml", "steps: [turn: {}, compact: {}]");
    let report = diff(&folder, QUICK).exits(0).json();
    assert!(report["shared_findings"] != 0, "{report:#}");
    for list in ["findings", "fixed", "changes"] {
        assert_eq!(report[list].as_array().unwrap().len(), 0, "{report:#}");
    }
}

#[test]
fn a_new_finding_that_the_baseline_accepts_is_listed_and_passes() {
    let folder = builds(&[], &[FORGETS]);
    folder.ctxcheck("baseline new --host 2026.9 --suite retry.yaml").exits(0);
    assert_eq!(each(&diff(&folder, QUICK).exits(0).json()["findings"], "baselined"), [true]);
}

#[test]
fn a_build_that_does_not_load_never_passes() {
    let broken = [("register", "throw new Error('no');")];
    diff(&builds(&[], &broken), QUICK).exits(1);
    diff(&builds(&broken, &broken), QUICK).exits(3);
    diff(&builds(&broken, &[]), QUICK).exits(3).says("on the old build");
}
