//! What a run asks the installed OpenClaw, and who judged whether the plugin loads.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::InstalledJudge;
use crate::config::Config;
use crate::contract::HostId;
use crate::engine::Target;
use crate::engine::plugin::Plugin;
use crate::engine::plugin::installed::Installed;

/// A loader that judged whether the plugin gives an engine.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct LoadingJudge {
    /// The profile that stands for the version.
    pub host: HostId,
    /// The version of OpenClaw.
    pub version: String,
    /// Whether it is the installed OpenClaw's own loader, and not the model.
    pub installed: bool,
}

impl Target {
    /// Returns the host that stands for the OpenClaw that is installed beside the plugin. It is asked
    /// with the options of the first `config` that it meets, and with no others.
    pub fn installed_host(&self, config: &Config) -> Option<HostId> {
        let judge = InstalledJudge::of(self.plugin()?).filter(|it| it.is_asked_with(config))?;
        Some(judge.release.host())
    }

    /// Asks the installed OpenClaw, and says whether it gets no engine from the plugin. Must run
    /// within a `LocalSet`.
    pub async fn is_refused_by_installed(&self, config: &Arc<Config>) -> bool {
        let Some(judge) = self.plugin().and_then(InstalledJudge::of) else { return false };
        judge.gives_engine(config).await == Some(false)
    }

    /// Makes each later start wait for the installed OpenClaw's verdict. Until then, only a start
    /// that the model refuses does.
    pub fn await_installed(&self) {
        self.plugin().and_then(InstalledJudge::of).inspect(|it| it.await_from_now_on());
    }

    /// Returns the loaders that have judged the plugin on these modelled hosts.
    pub fn loading_judges(&self, hosts: &[HostId]) -> Vec<LoadingJudge> {
        let Some(plugin) = self.plugin() else { return Vec::new() };
        let asked = InstalledJudge::of(plugin).filter(|it| it.installed.has_answered());
        let mut judges = Vec::from_iter(asked.map(|it| LoadingJudge {
            host: it.release.host(),
            version: it.version().into(),
            installed: true,
        }));
        for release in hosts.iter().map(|host| host.release()) {
            let version = plugin.played_version(release);
            if judges.iter().all(|judge| judge.version != version) {
                judges.push(LoadingJudge { host: release.host(), version, installed: false });
            }
        }
        judges
    }

    /// Returns what the user should know about the versions that these modelled hosts played.
    pub fn version_notes(&self, hosts: &[HostId]) -> Vec<String> {
        let Some(plugin) = self.plugin() else { return Vec::new() };
        let (newest, version) = (plugin.newest, plugin.played_version(plugin.newest));
        let is_played = hosts.iter().any(|host| host.release() == newest);
        let newer = (is_played && plugin.is_newer_than_profiles(&version)).then(|| {
            format!(
                "OpenClaw {version} is newer than every profile, so the scenarios were played as on {}",
                newest.version()
            )
        });
        newer.into_iter().chain(why_not_asked(plugin).filter(|_| !hosts.is_empty())).collect()
    }
}

fn why_not_asked(plugin: &Arc<Plugin>) -> Option<String> {
    let installed = plugin.installed.as_ref()?;
    let why = match InstalledJudge::of(plugin) {
        Some(_) => installed.failure()?,
        None => "the plugin's range does not admit it",
    };
    Some(format!("the model stood in for the installed OpenClaw {}: {why}", installed.version()))
}

impl Installed {
    fn has_answered(&self) -> bool {
        self.verdict.get().map_or(matches!(self.cached.get(), Some(Some(_))), Result::is_ok)
    }

    fn failure(&self) -> Option<&str> {
        let of_verdict = self.verdict.get().and_then(|it| it.as_ref().err());
        of_verdict.or(self.surface.get().and_then(|it| it.as_ref().err())).map(String::as_str)
    }
}
