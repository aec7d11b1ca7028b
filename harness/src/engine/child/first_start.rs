//! The first start of a plugin: gets past a load error where it can, and lets the installed OpenClaw
//! overrule the model.

use super::installed::InstalledJudge;
use super::start::{Started, Starter};
use crate::engine::DriverError;
use crate::engine::plugin::Attempt;
use crate::engine::plugin::installed::Verdict;
use crate::trace::{Loaded, Refusal};

impl Starter<'_> {
    pub async fn start_first(&self) -> Result<Started, DriverError> {
        let modelled = self.start_modelled().await;
        let Some(judge) = InstalledJudge::for_release(self.program.plugin(), self.launch.release)
        else {
            return modelled;
        };
        let is_sound = |it: &Started| it.loaded.has_engine() && it.loaded.mended.is_empty();
        let gives_engine = modelled.as_ref().is_ok_and(is_sound);
        let is_as_asked = self.fault.is_none()
            && self.launch.predecessor.is_none()
            && judge.is_asked_with(&self.launch.config);
        let dissent = match is_as_asked {
            true => judge.differing_verdict(gives_engine, &self.launch.config).await,
            // A fault, old state or other options may be to blame, unless the model is known to err.
            false => (!gives_engine && judge.has_overruled_model()).then_some(&Verdict::Engine),
        };
        let problem = match dissent {
            None => return modelled,
            Some(Verdict::Engine) => {
                return self.start_in_spite_of_model(modelled, judge).await;
            }
            Some(Verdict::NoEngine) => "loads the plugin, but gets no engine from it".into(),
            Some(Verdict::Refused(why)) => format!("refuses the plugin: {why}"),
        };
        let mut started = modelled?;
        started.loaded.mended.push(Refusal::new(
            "installed-host",
            format!("the installed OpenClaw {} {problem}", judge.version()),
            "`openclaw plugins inspect ID --runtime` shows the host's own account",
        ));
        Ok(started)
    }

    /// Starts the plugin as the model of the host does. If that gives no engine and the package's main
    /// file does, the fault is that the host was not told of that file.
    async fn start_modelled(&self) -> Result<Started, DriverError> {
        let first = self.start(Attempt::AsHost).await?;
        if first.loaded.has_engine()
            || !self.program.plugin().is_some_and(|it| it.has_meant_entry())
        {
            return Ok(first);
        }
        first.end().await;
        match self.start(Attempt::MeantEntry).await {
            Ok(meant) if meant.loaded.has_engine() => return Ok(meant),
            Ok(meant) => meant.end().await,
            Err(_) => {}
        }
        if first.process.is_none() { Ok(first) } else { self.start(Attempt::AsHost).await }
    }

    /// Starts a plugin that the installed host gets an engine from, although the model found a fault.
    async fn start_in_spite_of_model(
        &self,
        modelled: Result<Started, DriverError>,
        judge: InstalledJudge<'_>,
    ) -> Result<Started, DriverError> {
        let mut started = match modelled {
            Ok(modelled) if modelled.loaded.has_engine() => modelled,
            Ok(modelled) => {
                modelled.end().await;
                self.start(Attempt::Lenient).await?
            }
            Err(_) => self.start(Attempt::Lenient).await?,
        };
        started.loaded.mended.clear();
        if started.loaded.has_engine() {
            return Ok(started);
        }
        started.end().await;
        let why = started.loaded.refusal.as_ref().map_or("it registers none", |it| &it.message);
        let doubt = Some(Refusal::new(
            "model-differs",
            format!(
                "the installed OpenClaw {} gets an engine from the plugin, but ctxcheck's loader \
                 does not: {why}",
                judge.version()
            ),
            format!("run with `--real-host {}`", judge.root().display()),
        ));
        let loaded = Loaded { refusal: doubt.clone(), doubt, ..started.loaded };
        Ok(Started { attempt: started.attempt, loaded, process: None })
    }
}

impl Started {
    async fn end(&self) {
        if let Some(process) = &self.process {
            process.kill().await;
        }
    }
}
