//! Plays the same sessions on two builds of an engine, and says what the change between them did.

mod behaviour;
mod build;
mod cache;
mod checkout;
mod code;
mod content;
mod findings;
mod gaps;
mod known;
mod old_side;
mod outcome;
mod outline;
mod record;
mod search;
mod session;
mod upgrade;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use self::behaviour::{Behaviour, Pair};
pub use self::behaviour::{Change, Row, RowKind, Unsteady};
use self::build::{Build, Builds};
pub use self::checkout::Checkout;
use self::code::{ChangeCoverage, ChangedCode};
pub use self::code::{EditedCopy, Line};
use self::findings::ViolationsOfBoth;
pub use self::findings::{Findings, Regression};
pub use self::known::KnownFinding;
use self::old_side::OldSide;
pub use self::outcome::Diff;
use self::record::{Record, Recorder};
use self::search::Goal;
use self::session::Session;
pub use self::upgrade::{Upgrade, UpgradeStatus};
use crate::check::{Baseline, Plan, Report, Watcher};
use crate::compare::{Limits, Prices};
use crate::engine::DriverError;

pub struct Settings {
    /// Where the scenarios of changes and the cache are kept.
    pub folder: PathBuf,
    /// The words of a command that compares the same builds.
    pub command: Vec<String>,
    pub uses_cache: bool,
    pub fails_on_change: bool,
    /// By default, the time depends on what the sessions have left open.
    pub search_time: Option<Duration>,
    pub upgrade_time: Duration,
    /// The findings that the author accepts, even if they are new.
    pub baseline: Baseline,
    pub limits: Limits,
    pub prices: Prices,
}

/// A listener for a diff's progress.
pub trait Observer {
    fn begin(&self, activity: &str);

    /// Is called before all the sessions are played on one build.
    fn run(&self, activity: &str, plan: &Plan) -> Box<dyn Watcher>;
}

/// The sessions, hosts and rules are those of `new`. Of `old`, only the engine counts.
pub fn run(
    old: Plan,
    new: Plan,
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<Diff, DriverError> {
    let (started, old_target) = (Instant::now(), old.origin.target.clone());
    let builds = &prepare(old, new, settings);
    let mut old = OldSide::get(builds, settings, observer)?;
    let (new, mut report) = play_new(builds, &old.record, settings, observer)?;
    let uncached =
        old.keep(&new.hits).err().map(|cause| format!("the cache cannot be written: {cause}"));
    let records = (&old.record, &new);

    let sessions = Session::all_of(&builds.new.plan);
    let mut findings = Findings::sort(builds, records, &report.findings, &sessions)?;
    let mut pairs = pair_up(sessions, records);
    let compared = pairs.len();
    let reach = |pairs: &[Pair]| {
        let hits = new.hits.values().chain(pairs.iter().map(|pair| &pair.hits));
        builds.new.watch.reach(&builds.code, &hits.flatten().copied().collect())
    };
    if pairs.iter().any(|pair| pair.old != pair.new) {
        observer.begin("repeating the sessions that differ");
    }
    let mut behaviour = Behaviour::of(builds, &pairs, &pairs)?;
    let ChangeCoverage { watched, unreached, .. } = reach(&pairs);
    let wants_difference = !watched.is_empty() && behaviour.changes.is_empty();
    let goal = Goal { unreached, wants_difference };
    let search_time = settings.search_time.unwrap_or(goal.default_time());
    if !goal.is_met() && !search_time.is_zero() {
        observer.begin("searching for sessions that show what the changed lines do");
        let found = search::search(builds, goal, &pairs, search_time)?;
        let judged = builds
            .in_parallel(&found, async |it| ViolationsOfBoth::play(builds, it.clone()).await)?;
        let judged = Vec::from_iter(judged.into_iter().flatten());
        findings.add(builds, &judged)?;
        pairs.extend(judged.into_iter().map(|it| it.pair));
        behaviour.merge(Behaviour::of(builds, &pairs[compared..], &pairs)?);
    }
    if !settings.upgrade_time.is_zero() {
        observer.begin("playing the upgrade");
    }
    let upgrade = Upgrade::check(builds, settings.upgrade_time)?;

    // As in a run with a baseline, a shared finding may stand in the way of other rules.
    for finding in &mut report.findings {
        let mut shared = findings.shared.iter();
        finding.baselined = shared.any(|it| it.rule == finding.rule && it.cause == finding.cause);
    }
    report.interrupted = builds.is_interrupted();
    let (reach, code) = (reach(&pairs), &builds.code);
    let mut notes = report.notes.clone();
    notes.extend(gaps::notes(builds, records, &reach.unwatched_files).into_iter().chain(uncached));
    let (old_figures, new_figures) = (old.record.figures.clone(), new.figures.clone());
    let mut exceeded =
        settings.limits.exceeded_by(("the new build", &new_figures), ("the old one", &old_figures));
    exceeded.retain(|_| old.record.measured == new.measured);
    let diff = Diff {
        old_target,
        was_cached: old.was_cached,
        report,
        compared,
        findings,
        changes: behaviour.changes,
        fails_on_change: settings.fails_on_change,
        unsteady: behaviour.unsteady,
        changed_lines: code.one_a_line(reach.watched).len(),
        unreached: code.one_a_line(reach.unreached).into_iter().map(|it| builds.line(it)).collect(),
        old_figures,
        new_figures,
        exceeded,
        upgrade,
        shortfalls: Vec::new(),
        notes,
        elapsed: started.elapsed(),
    };
    let shortfalls = gaps::shortfalls(&diff, records, &settings.limits, old.failed_backends);
    Ok(Diff { shortfalls, ..diff })
}

fn prepare(old: Plan, new: Plan, settings: &Settings) -> Builds {
    let mut new = new.with_derived_scenarios();
    new.groups = old_side::parts(&new).concat();
    let (old_target, new_target) = (&old.setup.target, &new.setup.target);
    let added = ChangedCode::between(old_target, new_target);
    let removed = ChangedCode::between(new_target, old_target);
    let mut old = Plan { setup: old.setup, origin: old.origin, ..new.clone() };
    old.origin.findings = None;
    Builds {
        old: Build::new(old, &removed),
        new: Build::new(new, &added),
        code: added,
        folder: settings.folder.clone(),
        command: settings.command.clone(),
    }
}

fn play_new(
    builds: &Builds,
    old: &Record,
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<(Record, Report), DriverError> {
    let plan = &builds.new.plan;
    let recorder = Recorder {
        build: &builds.new,
        expected_hits: &old.hits,
        prices: &settings.prices,
        watcher: &*observer.run("playing the new build", plan),
        is_known: &|violation| old.findings.iter().any(|known| known.covers(violation)),
    };
    let (record, mut report) = recorder.run(plan)?;
    let mut accepted = report.clone();
    settings.baseline.apply(&mut accepted);
    for (finding, judged) in report.findings.iter_mut().zip(accepted.findings) {
        finding.baselined = judged.baselined;
    }
    Ok((record, report))
}

fn pair_up(sessions: Vec<Session>, (old, new): (&Record, &Record)) -> Vec<Pair> {
    let pair = |session: Session| {
        let name = session.to_string();
        let hits = new.hits.get(&name).cloned().unwrap_or_default();
        let (old, new) = (old.outlines.get(&name)?.clone(), new.outlines.get(&name)?.clone());
        Some(Pair { session, old, new, hits })
    };
    sessions.into_iter().filter_map(pair).collect()
}
