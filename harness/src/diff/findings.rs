//! Sorts the findings of two builds into new, worse, fixed and shared ones.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::behaviour::Pair;
use super::build::{Builds, Play};
use super::known::KnownFinding;
use super::record::Record;
use super::session::Session;
use crate::check::{self, Finding, Sighting};
use crate::engine::DriverError;
use crate::fuzz::is_legal;

/// How many sessions are played again on both builds, to see that a finding is the new one's alone.
const WITNESSES: usize = 3;
const SHRINK_FOR: Duration = Duration::from_secs(10);

/// A finding that the change has brought or made worse.
pub struct Regression {
    pub finding: Finding,
    /// How it is worse than in the old build. `None` for a new finding.
    pub worse: Option<String>,
}

#[derive(Default)]
pub struct Findings {
    pub regressions: Vec<Regression>,
    pub fixed: Vec<KnownFinding>,
    /// The findings that both builds have.
    pub shared: Vec<Finding>,
}

/// What both builds break when they play one session afresh.
pub struct ViolationsOfBoth {
    pub pair: Pair,
    old: Vec<Sighting>,
    new: Vec<Sighting>,
}

enum Classification {
    Regressed(Box<Regression>),
    /// With its cause in the old build.
    Shared(String),
}

impl Findings {
    pub fn sort(
        builds: &Builds,
        (old, new): (&Record, &Record),
        findings: &[Finding],
        sessions: &[Session],
    ) -> Result<Self, DriverError> {
        let sessions = BTreeMap::from_iter(sessions.iter().map(|it| (it.to_string(), it)));
        let findings = Vec::from_iter(findings.iter().filter(|it| it.is_established()));
        let standings =
            builds.in_parallel(&findings, async |it| standing(builds, old, it, &sessions).await)?;
        let (mut sorted, mut remaining) = (Self::default(), BTreeSet::new());
        for (finding, standing) in findings.into_iter().zip(standings) {
            remaining.insert((finding.rule.id, finding.cause.clone()));
            let known = old.findings.iter().any(|known| known.is(finding));
            match standing {
                Some(Classification::Regressed(regression)) => sorted.regressions.push(*regression),
                None if !known => {
                    sorted.regressions.push(Regression { finding: finding.clone(), worse: None });
                }
                Some(Classification::Shared(cause)) => {
                    remaining.insert((finding.rule.id, cause));
                    sorted.shared.push(finding.clone());
                }
                None => sorted.shared.push(finding.clone()),
            }
        }
        let is_fixed = |known: &&KnownFinding| {
            let was_checked = |name| new.complete.contains(name);
            !remaining.iter().any(|(rule, cause)| (*rule, cause) == (&known.rule, &known.cause))
                && known.sessions.iter().any(was_checked)
        };
        sorted.fixed = old.findings.iter().filter(is_fixed).cloned().collect();
        Ok(sorted)
    }

    /// Adds what only the new build breaks in a session that the search found.
    pub fn add(&mut self, builds: &Builds, judged: &[ViolationsOfBoth]) -> Result<(), DriverError> {
        let mut leads = Vec::<&Sighting>::new();
        for sighting in judged.iter().flat_map(ViolationsOfBoth::regressions) {
            let is_reported = self.regressions.iter().any(|it| is_of(&it.finding, sighting));
            if !is_reported && leads.iter().all(|it| !it.violation.is_same_as(&sighting.violation))
            {
                leads.push(sighting);
            }
        }
        let plan = &builds.new.plan;
        let found = builds.in_parallel(&leads, async |lead| {
            check::investigate(plan, (*lead).clone(), SHRINK_FOR, is_legal).await
        })?;
        for (finding, lead) in found.into_iter().zip(leads) {
            let Some(finding) = finding.filter(Finding::is_established) else { continue };
            let was_shared = self.shared.extract_if(.., |it| is_of(it, lead)).count() > 0;
            let worse =
                was_shared.then(|| "it has spread to a session that the search found".into());
            self.regressions.push(Regression { finding, worse });
        }
        Ok(())
    }
}

async fn standing(
    builds: &Builds,
    old: &Record,
    finding: &Finding,
    sessions: &BTreeMap<String, &Session>,
) -> Result<Classification, DriverError> {
    let regressed =
        |finding, worse| Ok(Classification::Regressed(Regression { finding, worse }.into()));
    let known = old.findings.iter().find(|known| known.is(finding));
    if let Some(known) = known.filter(|known| finding.level < known.level) {
        return regressed(finding.clone(), Some(format!("its level was {}", known.level.name())));
    }
    // A finding that depends on timing shows in other sessions from run to run.
    let was_clean = |name: &String| {
        old.complete.contains(name)
            && !finding.is_timed
            && known.is_none_or(|known| !known.sessions.contains(name))
    };
    let spread = Vec::from_iter(KnownFinding::from(finding).sessions.into_iter().filter(was_clean));
    let suspects = Vec::from_iter(spread.iter().filter_map(|name| sessions.get(name)));
    let alone = suspects.iter().take(WITNESSES).map(|session| session.alone());
    let in_place = suspects.first().filter(|it| known.is_some() && !it.forerunners().is_empty());

    let mut old_cause = known.map(|known| known.cause.clone());
    for session in alone.chain(in_place.map(|it| (**it).clone())) {
        let judged = ViolationsOfBoth::play(builds, session.clone()).await?;
        let Some(sighting) = judged.new.iter().find(|it| is_of(finding, it)) else { continue };
        match judged.in_old(sighting) {
            Some(same) => old_cause = old_cause.or(Some(builds.redact(&same.violation.cause))),
            None if known.is_none() => return regressed(finding.clone(), None),
            None => {
                let how = match spread.len() - 1 {
                    0 => format!("it has spread to {session}"),
                    more => format!("it has spread to {session}, and to {more} more"),
                };
                return regressed(as_shown_by(builds, finding, sighting).await?, Some(how));
            }
        }
    }
    old_cause.map_or_else(|| regressed(finding.clone(), None), |it| Ok(Classification::Shared(it)))
}

/// Returns the finding with the message and the replay of another of its sightings.
async fn as_shown_by(
    builds: &Builds,
    finding: &Finding,
    sighting: &Sighting,
) -> Result<Finding, DriverError> {
    let plan = &builds.new.plan;
    let mut here = check::investigate(plan, sighting.clone(), Duration::ZERO, |_| true).await?;
    let names = BTreeSet::from_iter(finding.seen_in.iter().map(|(_, name)| name));
    here.also_in = names.into_iter().filter(|name| **name != here.scenario).cloned().collect();
    (here.hosts, here.seen_in) = (finding.hosts.clone(), finding.seen_in.clone());
    (here.times_seen, here.baselined) = (finding.times_seen, finding.baselined);
    Ok(here)
}

fn is_of(finding: &Finding, Sighting { violation, .. }: &Sighting) -> bool {
    finding.rule.id == violation.rule.id && finding.has_cause(&violation.cause)
}

impl ViolationsOfBoth {
    pub async fn play(builds: &Builds, session: Session) -> Result<Self, DriverError> {
        let (Play { outline: old_outline, .. }, old) = builds.old.judge(&session).await?;
        let (Play { outline, hits, .. }, new) = builds.new.judge(&session).await?;
        Ok(Self { pair: Pair { session, old: old_outline, new: outline, hits }, old, new })
    }

    fn regressions(&self) -> impl Iterator<Item = &Sighting> {
        self.new.iter().filter(|sighting| self.in_old(sighting).is_none())
    }

    /// Returns the old build's sighting of the same fault. An error's cause names the code that
    /// threw, so a refactoring may give the same fault another cause.
    fn in_old(&self, Sighting { violation: new, .. }: &Sighting) -> Option<&Sighting> {
        self.old.iter().find(|Sighting { violation: old, .. }| {
            let is_renamed = old.rule.id == new.rule.id
                && !self.new.iter().any(|it| it.violation.is_same_as(old))
                && (self.pair.old == self.pair.new
                    || (old.event, &old.message) == (new.event, &new.message));
            old.level <= new.level && (old.is_same_as(new) || is_renamed)
        })
    }
}
