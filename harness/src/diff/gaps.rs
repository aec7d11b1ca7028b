//! What a diff could not compare: the reasons why it is incomplete, and lesser notes.

use super::build::Builds;
use super::record::Record;
use super::{Diff, UpgradeStatus};
use crate::check::Shortfall;
use crate::compare::Limits;

const MAX_FILES_NAMED: usize = 5;

/// `old_gaps` lists what the old build's run lacked as a whole.
pub fn shortfalls(
    diff: &Diff,
    (old, new): (&Record, &Record),
    limits: &Limits,
    old_gaps: Vec<Shortfall>,
) -> Vec<Shortfall> {
    let mut shortfalls = diff.report.shortfalls();
    if diff.report.interrupted {
        return shortfalls;
    }
    let blocking = diff.findings.shared.iter().filter(|it| !it.can_be_baselined());
    shortfalls.extend(blocking.map(|it| {
        let reason = format!("both builds have {}, which leaves them unchecked", it.rule.id);
        Shortfall::new(reason, "fix what `ctxcheck run` reports")
    }));
    if !shortfalls.is_empty() {
        return shortfalls;
    }
    let in_old =
        |it: Shortfall| Shortfall::new(format!("in the old build, {}", it.reason), it.step);
    shortfalls.extend(old_gaps.into_iter().map(in_old));
    if old.complete.is_disjoint(&new.complete) {
        let step = "choose an old build that loads; `ctxcheck run` checks the new one alone";
        shortfalls.push(Shortfall::new("no session ran to its end on the old build", step));
    } else if diff.upgrade.status == UpgradeStatus::Incomplete {
        let reason = format!("the upgrade was not checked: {}", diff.upgrade.problems.join("; "));
        shortfalls.push(Shortfall::new(reason, "fix that, or give `--upgrade-time 0`"));
    }
    let are_judged = [old, new].iter().all(|it| limits.are_measured_in(&it.figures))
        && (old.measured == new.measured || !limits.is_set());
    if !are_judged {
        let reason = "a limit could not be judged, since a figure is missing";
        shortfalls
            .push(Shortfall::new(reason, "choose sessions that both builds play to their end"));
    }
    shortfalls
}

pub fn notes(builds: &Builds, (old, new): (&Record, &Record), unwatched: &[String]) -> Vec<String> {
    let mut notes = Vec::new();
    let uncompared = new.complete.difference(&old.complete).count();
    if uncompared > 0 {
        notes.push(format!(
            "the old build did not get to the end of {uncompared} of the sessions, so what follows \
             in them was not compared"
        ));
    }
    if old.measured != new.measured {
        notes.push("the figures do not come from the same sessions".into());
    }
    if [&builds.old, &builds.new].iter().any(|it| it.plan.setup.target.root().is_none()) {
        notes.push("changed lines are followed only between two Node plugins".into());
    }
    if !unwatched.is_empty() {
        let more = if unwatched.len() > MAX_FILES_NAMED { ", …" } else { "" };
        let names = unwatched[..unwatched.len().min(MAX_FILES_NAMED)].join(", ");
        notes.push(format!(
            "it is not known whether the changed lines of {names}{more} ran; if a bundle holds \
             them, build it with a source map"
        ));
    }
    notes
}
