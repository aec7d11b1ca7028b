//! Turns a difference into a change: repeats it in fresh processes, shrinks it and describes it.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Serialize;

use super::align::{Difference, Kind, Presence, differences};
use super::cause::Cause;
use super::describe::{Row, differing_fields, rows};
use super::save::save;
use super::{ConfirmedDifference, Examiner};
use crate::check::{self, Stage};
use crate::contract::{HostId, Marker};
use crate::diff::build::{Build, Builds, Play};
use crate::diff::code::Line;
use crate::diff::outline::{Entry, Moment, items};
use crate::diff::session::Session;
use crate::engine::DriverError;
use crate::fuzz::is_legal;
use crate::scenario::Scenario;
use crate::stable::labels;

const SHRINK_FOR: Duration = Duration::from_secs(5);
/// With the first two, a fair coin passes for a change once in 2,048 times.
const FURTHER_PLAYS: usize = 4;

/// One way in which the builds behave differently, however many sessions show it.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Change {
    /// What differs, in a few words.
    pub title: String,
    /// The sessions that differ in this way, each as `SCENARIO on HOST`.
    pub sessions: Vec<String>,
    /// The host of the saved scenario.
    pub host: HostId,
    /// The step of the saved scenario at which it shows, from 1.
    pub step: Option<usize>,
    /// The turn of the saved scenario in which it shows, from 1.
    pub turn: Option<usize>,
    /// The changed lines that cause it or, unless `traced`, those that ran and are most likely to.
    pub lines: Vec<Line>,
    /// Whether undoing the edit at each of `lines` was seen to undo the change.
    pub traced: bool,
    /// The texts that only the old build has there, as they were said or as a fact.
    pub lost: Vec<String>,
    /// The texts that only the new build has there.
    pub gained: Vec<String>,
    /// The two sides.
    pub rows: Vec<Row>,
    /// The saved scenario, unless it could not be written.
    pub saved: Option<String>,
    /// The command that shows it again.
    pub replay: String,
}

impl Examiner<'_> {
    pub async fn repeat(
        &self,
        session: Session,
        kind: Kind,
    ) -> Result<Option<ConfirmedDifference>, DriverError> {
        let (old, new) = self.builds.play(&session).await?;
        let Some(difference) = self.find(kind, &old.outline, &new.outline) else { return Ok(None) };
        let Difference { index, .. } = difference;
        let session = session.until(old.outline[index].moment.max(new.outline[index].moment).step);
        let (old_again, new_again) = self.builds.play(&session).await?;
        let shown = ConfirmedDifference { session, difference, old: old_again, new: new_again };
        Ok(self.is_alike(&shown, &old, &new).then_some(shown))
    }

    /// Says whether the difference shows in several more plays. A race between real sockets can
    /// fall the same way a few times by chance.
    pub async fn is_steady(&self, shown: &ConfirmedDifference) -> Result<bool, DriverError> {
        for _ in (0..FURTHER_PLAYS).filter(|_| !shown.hangs()) {
            let (old, new) = self.builds.play(&shown.session).await?;
            if !self.is_alike(shown, &old, &new) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn is_alike(&self, shown: &ConfirmedDifference, old: &Play, new: &Play) -> bool {
        let Difference { kind, index } = shown.difference;
        let agree = |one: &Play, other: &Play| one.outline.get(index) == other.outline.get(index);
        agree(old, &shown.old)
            && agree(new, &shown.new)
            && [(old, new), (&shown.old, &shown.new)].iter().all(|(old, new)| {
                self.find(kind, &old.outline, &new.outline) == Some(shown.difference)
            })
    }

    fn find(&self, kind: Kind, old: &[Entry], new: &[Entry]) -> Option<Difference> {
        differences(old, new, self.ignored).into_iter().find(|it| it.kind == kind)
    }

    pub async fn change(
        &self,
        shown: ConfirmedDifference,
        cause: &Cause,
    ) -> Result<Change, DriverError> {
        let sessions = vec![shown.session.to_string()];
        let shown = self.smaller(&shown, cause).await?.unwrap_or(shown);
        let Difference { kind, index } = shown.difference;
        let read = |build: &Build, play: &Play, absent: Presence| {
            let reader = build.reader(&play.trace).redacting(self.builds.secrets());
            let item = items(&play.trace, build.is_repeatable()).swap_remove(index);
            let content = (kind.presence != absent).then_some(item.content);
            content.map(|it| (reader.passages(&it), reader.texts_in(&it))).unwrap_or_default()
        };
        let (old, old_texts) = read(&self.builds.old, &shown.old, Presence::OnlyNew);
        let (new, new_texts) = read(&self.builds.new, &shown.new, Presence::OnlyOld);
        let is_changed = kind.presence == Presence::Both;
        let script = &shown.new.trace.script;
        let only = |here: &BTreeSet<u32>, there| {
            let name =
                |index: &u32| labels::name(script, Marker { nonce: script.nonce, index: *index });
            here.difference(there).filter(|_| is_changed).map(name).collect()
        };
        let title = match differing_fields(&old, &new) {
            fields if fields.is_empty() || !is_changed => kind.title(),
            fields => format!("{} in {}", kind.title(), fields.join(", ")),
        };
        let moment = shown.old.outline[index].moment.min(shown.new.outline[index].moment);
        let (saved, replay) = save(self.builds, &shown, &title);
        Ok(Change {
            title,
            sessions,
            host: shown.session.host,
            step: (moment != Moment::WHOLE).then_some(moment.step + 1),
            turn: moment.turn.map(|turn| turn + 1),
            lines: cause.spots.iter().map(|spot| self.builds.line(*spot)).collect(),
            traced: cause.is_traced,
            lost: only(&old_texts, &new_texts),
            gained: only(&new_texts, &old_texts),
            rows: rows(&old, &new),
            saved,
            replay,
        })
    }

    /// Returns the same difference in a shorter scenario, if one is found in time. The candidates
    /// share a process of each build, so the result is repeated in fresh ones.
    async fn smaller(
        &self,
        shown: &ConfirmedDifference,
        cause: &Cause,
    ) -> Result<Option<ConfirmedDifference>, DriverError> {
        let (Builds { old, new, .. }, session) = (self.builds, &shown.session);
        if !session.forerunners().is_empty() || shown.hangs() {
            return Ok(None);
        }
        let (kind, until) = (shown.difference.kind, Instant::now() + SHRINK_FOR);
        let mut old_stage = Stage::open(&old.plan, session.host).await?;
        let mut new_stage = Stage::open(&new.plan, session.host).await?;
        let was_legal = is_legal(session.scenario());
        let still_shows = async |candidate: &Scenario| {
            (is_legal(candidate) || !was_legal) && {
                let old = old.play_on(&mut old_stage, candidate).await;
                let new = new.play_on(&mut new_stage, candidate).await;
                let both = old.ok().zip(new.ok());
                both.is_some_and(|(old, new)| self.find(kind, &old.outline, &new.outline).is_some())
            }
        };
        let small = check::shrink(session.scenario().clone(), None, until, still_shows).await;
        old_stage.close().await;
        new_stage.close().await;
        if small == *session.scenario() {
            return Ok(None);
        }
        match self.repeat(Session::new(session.host, small), kind).await? {
            Some(small) if self.has_cause(&small, cause).await? => Ok(Some(small)),
            _ => Ok(None),
        }
    }
}
