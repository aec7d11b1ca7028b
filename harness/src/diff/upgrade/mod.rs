//! The upgrade: the old build serves a session, and the new one takes over its state and services.
//!
//! Each build also plays the session with a restart of its own. What both keep then, the upgrade
//! must keep too.

mod kept;
mod kills;

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use self::kept::{KeptAssets, around_restart};
use self::kills::kill_at_each_write;
use super::build::Builds;
use crate::check::{Plan, Played, Stage};
use crate::config::Level;
use crate::contract::zero_nonces;
use crate::engine::DriverError;
use crate::scenario::Scenario;
use crate::trace::End;

const SESSION: &str = include_str!("session.yaml");

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Upgrade {
    pub status: UpgradeStatus,
    /// What went wrong, or why the upgrade was not played.
    pub problems: Vec<String>,
    /// At how many writes the new build was killed.
    pub kills: usize,
    /// What the kills leave open.
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum UpgradeStatus {
    Passed,
    Failed,
    /// One of the builds cannot play the session even by itself.
    Incomplete,
    /// It was switched off, or makes no sense for these targets.
    Skipped,
}

impl Upgrade {
    fn unplayed(status: UpgradeStatus, reason: &str) -> Self {
        Self { status, problems: vec![reason.into()], kills: 0, notes: Vec::new() }
    }

    /// `time` limits the kills.
    pub fn check(builds: &Builds, time: Duration) -> Result<Self, DriverError> {
        let [old, new] = [&builds.old, &builds.new]
            .map(|build| Plan { setup: build.plan.setup.unobserved(), ..build.plan.clone() });
        let kinds = [&old, &new]
            .map(|it| (it.setup.target.has_process(), it.setup.target.root().is_some()));
        if time.is_zero() {
            return Ok(Self::unplayed(UpgradeStatus::Skipped, "`--upgrade-time` is 0"));
        } else if kinds[0] != kinds[1] || !new.setup.target.has_process() {
            return Ok(Self::unplayed(
                UpgradeStatus::Skipped,
                "it needs two plugins or two programs",
            ));
        }
        let mut upgrading = new.clone();
        upgrading.setup.predecessor = Some((old.setup.target.clone(), old.setup.config.clone()));
        let scenario = Scenario::parse(SESSION, "upgrade.yaml", "upgrade").expect("it is valid");
        let mut upgrade = Self::play(builds, [&old, &new, &upgrading], &scenario, time)?;
        let texts = upgrade.problems.iter_mut().chain(&mut upgrade.notes);
        texts.for_each(|text| *text = builds.redact(&zero_nonces(text)));
        Ok(upgrade)
    }

    fn play(
        builds: &Builds,
        plans @ [old, new, upgrading]: [&Plan; 3],
        scenario: &Scenario,
        time: Duration,
    ) -> Result<Self, DriverError> {
        let play = async |plan: &&Plan| {
            let mut stage = Stage::open(plan, plan.hosts[0]).await?;
            let played = stage.play(plan, scenario).await?;
            stage.close().await;
            Ok(played)
        };
        let plays = builds.in_parallel(&plans, play)?;
        let [Some(by_old), Some(by_new), Some(upgraded)] = &plays[..] else {
            return Ok(Self::unplayed(UpgradeStatus::Incomplete, "it was interrupted"));
        };
        for (name, Played { trace, .. }) in [("old", by_old), ("new", by_new)] {
            if trace.end != End::Complete || trace.loaded.refusal.is_some() || !trace.used_engine()
            {
                let reason = format!("the {name} build does not get through the session by itself");
                return Ok(Self::unplayed(UpgradeStatus::Incomplete, &reason));
            }
        }
        if around_restart(&upgraded.trace).is_none() || upgraded.trace.end == End::Overran {
            return Ok(Self::unplayed(UpgradeStatus::Incomplete, "the session broke off"));
        }
        let intent = &new.setup.config.intent;
        let owed = KeptAssets::of(&by_old.trace, &old.setup.config.intent)
            .shared_with(&KeptAssets::of(&by_new.trace, intent));
        let problems = |upgraded: &Played| {
            let losses = owed.lost_in(&upgraded.trace, intent).into_iter();
            let mut problems = BTreeMap::from_iter(losses.map(|(it, loss)| (Ok(it), loss)));
            // A rule that both builds meet by themselves. It mostly repeats a loss, if there is one.
            if problems.is_empty() {
                problems
                    .extend(breaches(upgraded, [by_old, by_new]).map(|(it, why)| (Err(it), why)));
            }
            problems
        };
        let mut found = problems(upgraded);
        if !found.is_empty()
            && let [Some(again)] = &builds.in_parallel(&[upgrading], play)?[..]
        {
            let repeated = problems(again);
            found.retain(|kind, _| repeated.contains_key(kind));
        }
        let problems = Vec::from_iter(found.into_values());
        let mut upgrade =
            Self { status: UpgradeStatus::Passed, problems, kills: 0, notes: Vec::new() };
        if upgrade.problems.is_empty() {
            upgrade.add_kills(builds, [old, upgrading], (scenario, &owed), time)?;
        }
        if !upgrade.problems.is_empty() {
            upgrade.status = UpgradeStatus::Failed;
        }
        Ok(upgrade)
    }

    fn add_kills(
        &mut self,
        builds: &Builds,
        [old, upgrading]: [&Plan; 2],
        session: (&Scenario, &KeptAssets),
        time: Duration,
    ) -> Result<(), DriverError> {
        if upgrading.setup.target.root().is_none() {
            self.notes.push("a program's writes are not watched, so it was never killed".into());
            return Ok(());
        }
        let kills = kill_at_each_write(builds, upgrading, session, time)?;
        self.kills = kills.count;
        if kills.is_cut_short {
            let note =
                "the time ran out before it was killed at every write: raise `--upgrade-time`";
            self.notes.push(note.into());
        }
        if !kills.losses.is_empty() {
            let known = kill_at_each_write(builds, old, session, time)?.losses;
            for (asset, loss) in kills.losses {
                match known.contains_key(&asset) {
                    true => self.notes.push(format!("as in a restart of the old build, {loss}")),
                    false => self.problems.push(loss),
                }
            }
        }
        Ok(())
    }
}

/// Returns each rule that only the upgrade breaks, with what happened.
fn breaches(
    upgraded: &Played,
    controls: [&Played; 2],
) -> impl Iterator<Item = (&'static str, String)> {
    let violations = upgraded.sightings.iter().map(|sighting| &sighting.violation);
    let is_known = move |rule| {
        controls.iter().flat_map(|it| &it.sightings).any(|it| it.violation.rule.id == rule)
    };
    violations
        .filter(move |it| it.level < Level::Advice && !is_known(it.rule.id))
        .map(|it| (it.rule.id, format!("{}: {}", it.rule.id, it.message)))
}
