//! The two builds that a diff compares, and single plays of them in fresh processes.

use std::path::PathBuf;
use std::sync::Arc;

use super::code::{ChangedCode, ChangedTokenId, Hits, Line, Watch};
use super::content::Reader;
use super::outline::{Entry, outline};
use super::session::Session;
use crate::check::{self, Plan, Sighting, Stage};
use crate::config::Secrets;
use crate::engine::{Coverage, DriverError, Probes, Target};
use crate::scenario::Scenario;
use crate::stable::volatile::Volatile;
use crate::trace::Trace;

pub struct Builds {
    pub old: Build,
    pub new: Build,
    /// The edits that lead from the old build to the new one.
    pub code: ChangedCode,
    /// Where scenarios and the cache are kept.
    pub folder: PathBuf,
    /// The words of a command that compares the same builds.
    pub command: Vec<String>,
}

pub struct Build {
    pub plan: Plan,
    pub watch: Watch,
    volatile: Arc<Volatile>,
}

pub struct Play {
    pub trace: Arc<Trace>,
    pub outline: Vec<Entry>,
    pub hits: Hits,
}

impl Builds {
    pub async fn play(&self, session: &Session) -> Result<(Play, Play), DriverError> {
        Ok((self.old.play(session).await?, self.new.play(session).await?))
    }

    /// Does the work for each item. A result is `None` if the user interrupted it.
    pub fn in_parallel<I: Sync, T: Send>(
        &self,
        items: &[I],
        work: impl AsyncFn(&I) -> Result<T, DriverError> + Sync,
    ) -> Result<Vec<Option<T>>, DriverError> {
        let plan = &self.new.plan;
        let done = check::in_parallel(items, plan.jobs, async |item| {
            tokio::select! {
                biased;
                () = plan.interrupt.raised() => Ok(None),
                done = work(item) => done.map(Some),
            }
        });
        done.map_err(|error| match error {
            DriverError::Setup(message) => DriverError::Setup(self.redact(&message)),
            DriverError::Internal(message) => DriverError::Internal(self.redact(&message)),
        })
    }

    pub fn is_interrupted(&self) -> bool {
        self.new.plan.interrupt.is_raised()
    }

    pub fn secrets(&self) -> Vec<&Secrets> {
        [&self.old, &self.new].map(|build| &build.plan.setup.config.secrets).into()
    }

    pub fn redact(&self, text: &str) -> String {
        self.secrets().iter().fold(text.into(), |text, secrets| secrets.redact(&text))
    }

    pub fn line(&self, spot: ChangedTokenId) -> Line {
        self.code.line(spot, |text| self.redact(text))
    }
}

impl Build {
    /// `code` holds what this build has and the other has not. Only that gets probes.
    pub fn new(mut plan: Plan, code: &ChangedCode) -> Self {
        let watch = Watch::new(code, Probes::sparse());
        plan.setup.probes = Some(watch.probes.clone());
        plan.setup.describes_tools = true;
        let volatile = Volatile::new(plan.setup.target.root(), &plan.setup.config).into();
        Self { plan, watch, volatile }
    }

    /// Returns a build that has other code and the same settings.
    pub fn with_target(&self, target: Target) -> Self {
        let watch = Watch::new(&ChangedCode::default(), Probes::sparse());
        let mut plan = self.plan.clone();
        (plan.setup.target, plan.setup.probes) = (target, Some(watch.probes.clone()));
        Self { plan, watch, volatile: self.volatile.clone() }
    }

    pub fn is_repeatable(&self) -> bool {
        self.plan.setup.is_repeatable()
    }

    pub fn reader<'a>(&'a self, trace: &'a Trace) -> Reader<'a> {
        Reader::new(&trace.script, &self.volatile, self.plan.setup.target.root())
    }

    pub fn outline(&self, trace: &Trace) -> Vec<Entry> {
        outline(trace, self.reader(trace), self.is_repeatable())
    }

    pub async fn play(&self, session: &Session) -> Result<Play, DriverError> {
        let (mut stage, earlier) = self.open_for(session).await?;
        let mut play = self.play_on(&mut stage, session.scenario()).await?;
        play.hits.extend(earlier);
        stage.close().await;
        Ok(play)
    }

    /// Plays a session and applies the rules to it.
    pub async fn judge(&self, session: &Session) -> Result<(Play, Vec<Sighting>), DriverError> {
        let (mut stage, _) = self.open_for(session).await?;
        let played = stage.play(&self.plan, session.scenario()).await?;
        let play = self.finish(&stage, played.trace).await;
        stage.close().await;
        let in_place = |it| Sighting { after: session.forerunners().to_vec(), ..it };
        Ok((play, played.sightings.into_iter().map(in_place).collect()))
    }

    pub async fn play_on(
        &self,
        stage: &mut Stage,
        scenario: &Scenario,
    ) -> Result<Play, DriverError> {
        let trace = stage.host.play(scenario).await?;
        Ok(self.finish(stage, trace.into()).await)
    }

    /// Opens a host, and plays what comes before the session.
    async fn open_for(&self, session: &Session) -> Result<(Stage, Hits), DriverError> {
        let (mut stage, mut hit) = (Stage::open(&self.plan, session.host).await?, Hits::new());
        for earlier in session.forerunners() {
            stage.host.play(earlier).await?;
            hit.extend(stage.host.coverage().await.iter().flat_map(hits));
        }
        Ok((stage, hit))
    }

    async fn finish(&self, stage: &Stage, trace: Arc<Trace>) -> Play {
        let hits = stage.host.coverage().await.as_ref().map(hits).unwrap_or_default();
        Play { outline: self.outline(&trace), trace, hits }
    }
}

pub fn hits(coverage: &Coverage) -> Hits {
    coverage.hits.iter().map(|(counter, _)| *counter).collect()
}
