//! What the rules saw in an engine, whether it was played or its traces were recorded earlier.

use std::fmt;

use ctxcheck::check::{self, Finding, Plan, Played, Shortfall, Sighting, Stage, Watcher};
use ctxcheck::config::Level;
use ctxcheck::rules::Violation;

use crate::cached;
use crate::mutant::Mutant;

/// A finding of a run, or a violation in one trace.
pub struct Seen {
    pub rule: &'static str,
    pub cause: String,
    pub level: Level,
    pub is_timed: bool,
    details: String,
}

/// Keeps a run from confirming and shrinking its findings, which takes longer than making them.
struct Unconfirmed;

impl Watcher for Unconfirmed {
    fn knows(&self, _: &Violation) -> bool {
        true
    }
}

/// Returns what was found, and the reasons why the run is incomplete.
pub fn examine(name: &str, plan: &Plan) -> (Vec<Seen>, Vec<Shortfall>) {
    if cached::is_on() {
        return (cached::judge(name, plan), Vec::new());
    }
    let report = check::run(&Plan { finds_lines: false, ..plan.clone() }, &Unconfirmed).unwrap();
    (report.findings.iter().map(Seen::from).collect(), report.shortfalls())
}

/// Plays the plan's scenarios in turn, and returns the first that is wanted.
pub fn play_until(plan: &Plan, mut is_wanted: impl FnMut(&Played) -> bool) -> Option<Played> {
    check::on_local_runtime(async {
        for (host, group) in plan.units() {
            let mut stage = Stage::open(plan, host).await.unwrap();
            for scenario in &group {
                let played = stage.play(plan, scenario).await.unwrap();
                if is_wanted(&played) {
                    stage.close().await;
                    return Some(played);
                }
            }
            stage.close().await;
        }
        None
    })
}

/// Fails unless the finding that the mutant names was seen.
#[track_caller]
pub fn assert_caught(mutant: &Mutant, seen: &[Seen]) {
    let wanted = match (&mutant.rule, &mutant.cause) {
        (Some(rule), Some(cause)) if mutant.advice => format!("{rule} {cause:?}"),
        (Some(rule), Some(cause)) => format!("{rule} {cause:?} as an error or a warning"),
        _ => "a finding that it names under `rule` and `cause`".into(),
    };
    let found = if seen.is_empty() { " nothing".into() } else { list(seen) };
    let is_caught = seen.iter().any(|it| it.is_named_by(mutant));
    assert!(is_caught, "it must get {wanted}, but the rules found:{found}");
}

/// Returns one line for each.
pub fn list<'a>(seen: impl IntoIterator<Item = &'a Seen>) -> String {
    seen.into_iter().map(|it| format!("\n  {it}")).collect()
}

impl Seen {
    /// Says whether this is of the mutant's rule, at a level that fits its fault.
    pub fn has_rule_of(&self, mutant: &Mutant) -> bool {
        mutant.rule.as_deref() == Some(self.rule) && (mutant.advice || self.level < Level::Advice)
    }

    /// Says whether it also has the cause that the mutant names.
    pub fn is_named_by(&self, mutant: &Mutant) -> bool {
        // An error's cause ends in a digest of the code that threw, which any edit there changes.
        let cause = self.cause.split_once(" @").map_or(&*self.cause, |(text, _)| text);
        let fits = |named: &str| match named.strip_suffix('*') {
            Some(start) => cause.starts_with(start),
            None => cause == named,
        };
        self.has_rule_of(mutant) && mutant.cause.as_deref().is_some_and(fits)
    }

    /// Says whether a busy machine could give this to any engine. The same rule's warnings, and its
    /// advice about virtual time, do not depend on the machine.
    pub fn may_come_from_load(&self) -> bool {
        self.rule == "lifecycle/slow" && self.is_timed && self.level == Level::Advice
    }
}

impl From<&Finding> for Seen {
    fn from(
        Finding { rule, level, cause, scenario, hosts, message, is_timed, .. }: &Finding,
    ) -> Self {
        let details = format!("in {scenario} on {hosts:?}: {message}");
        Self { rule: rule.id, cause: cause.clone(), level: *level, is_timed: *is_timed, details }
    }
}

impl From<&Sighting> for Seen {
    fn from(Sighting { violation, scenario, trace, .. }: &Sighting) -> Self {
        let Violation { rule, level, cause, message, is_timed, .. } = violation;
        let details = format!("in {} on {}: {message}", scenario.name, trace.host);
        Self { rule: rule.id, cause: cause.clone(), level: *level, is_timed: *is_timed, details }
    }
}

impl fmt::Display for Seen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {} {:?} {}", self.level, self.rule, self.cause, self.details)
    }
}
