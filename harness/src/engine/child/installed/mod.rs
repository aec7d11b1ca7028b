//! Asks the OpenClaw that is installed beside a plugin. Its own loader says whether the plugin gives
//! an engine, and which names it offers.

mod cache;
mod judges;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde::de::DeserializeOwned;

use self::cache::Entry;
pub use self::judges::LoadingJudge;
use super::question::{self, Question};
use crate::config::Config;
use crate::contract::Release;
use crate::engine::plugin::Plugin;
use crate::engine::plugin::installed::{Installed, Verdict};
use crate::engine::plugin::release::Loader;
use crate::engine::plugin::surface::Surface;

/// A plugin with the host that is asked about it.
#[derive(Clone, Copy)]
pub(super) struct InstalledJudge<'a> {
    plugin: &'a Arc<Plugin>,
    installed: &'a Installed,
    /// The release whose profile stands for the installed version.
    pub release: Release,
}

impl<'a> InstalledJudge<'a> {
    /// Returns the installed host, unless the plugin is not meant for it.
    pub fn of(plugin: &'a Arc<Plugin>) -> Option<Self> {
        let installed = plugin.installed.as_ref()?;
        let judge = Self { plugin, installed, release: plugin.release_for(installed.version())? };
        (judge.is_played() || plugin.admits(installed.version())).then_some(judge)
    }

    /// Returns the installed host, if this release stands for it.
    pub fn for_release(plugin: Option<&'a Arc<Plugin>>, release: Release) -> Option<Self> {
        Self::of(plugin?).filter(|judge| judge.release == release)
    }

    pub fn version(self) -> &'a str {
        self.installed.version()
    }

    pub fn root(self) -> &'a Path {
        &self.installed.install.root
    }

    /// Says whether the profile is played as the installed version. If not, the profile is that of a
    /// later one, which the installed host cannot speak for.
    pub fn is_played(self) -> bool {
        self.plugin.played_version(self.release) == self.version()
    }

    /// Returns the surface to play with, if it is not the recorded one and the host gives it.
    pub async fn surface(self, config: &Arc<Config>) -> Option<Arc<Surface>> {
        if !self.is_played() || self.version() == self.release.version() {
            return None;
        }
        let Installed { cache, install, surface, .. } = self.installed;
        let read_or_ask = async || {
            let entry = Entry::of_surface(cache, install);
            match entry.read() {
                Some(surface) => Ok(surface),
                None => self.ask(Question::Surface, config).await.inspect(|it| entry.write(it)),
            }
        };
        surface.get_or_init(read_or_ask).await.clone().ok()
    }

    /// Asks the host, unless its answer is cached. Returns whether it gets an engine, if it says.
    pub async fn gives_engine(self, config: &Arc<Config>) -> Option<bool> {
        match self.cached(config) {
            Some(cached) => Some(cached),
            None => self.verdict(config).await.map(|it| matches!(it, Verdict::Engine)),
        }
    }

    pub fn is_asked_with(self, config: &Config) -> bool {
        *self.installed.options.get_or_init(|| config.options.clone()) == config.options
    }

    pub fn has_overruled_model(self) -> bool {
        self.installed.has_overruled.load(Ordering::Relaxed)
    }

    /// Makes each later start wait for the host's verdict.
    pub fn await_from_now_on(self) {
        self.installed.is_awaited.store(true, Ordering::Relaxed);
    }

    /// Returns the host's verdict where it is not the model's. That is never taken from the cache,
    /// whose digest does not cover all that a plugin can read.
    pub async fn differing_verdict(
        self,
        model_gives_engine: bool,
        config: &Arc<Config>,
    ) -> Option<&'a Verdict> {
        let is_wanted = match model_gives_engine {
            true => self.installed.is_awaited.load(Ordering::Relaxed),
            false => self.is_played(),
        };
        if !is_wanted || self.cached(config) == Some(model_gives_engine) {
            return None;
        }
        let verdict = self.verdict(config).await?;
        let gives_engine = matches!(verdict, Verdict::Engine);
        self.installed
            .has_overruled
            .fetch_or(gives_engine && !model_gives_engine, Ordering::Relaxed);
        (gives_engine != model_gives_engine).then_some(verdict)
    }

    fn cached(self, config: &Config) -> Option<bool> {
        *self.installed.cached.get_or_init(|| self.cache_entry(config).read())
    }

    fn cache_entry(self, config: &Config) -> Entry {
        Entry::of_loading(&self.installed.cache, &self.installed.install, self.plugin, config)
    }

    async fn verdict(self, config: &Arc<Config>) -> Option<&'a Verdict> {
        let ask = async || {
            let entry = self.cache_entry(config);
            let verdict = self.ask(Question::Loading, config).await?;
            // Such a host takes an engine that a service registers, and no service is started.
            if matches!(verdict, Verdict::NoEngine) && !Loader::of(self.release).strict {
                return Err("it may take an engine after loading".into());
            }
            entry.write(&matches!(verdict, Verdict::Engine));
            Ok(verdict)
        };
        self.installed.verdict.get_or_init(ask).await.as_ref().ok()
    }

    async fn ask<T: DeserializeOwned>(
        self,
        question: Question,
        config: &Arc<Config>,
    ) -> Result<T, String> {
        self.installed.install.node("*").map_err(|error| error.to_string())?;
        let answer =
            question::ask(question, self.root(), self.plugin, self.release, config).await?;
        serde_json::from_value(answer)
            .map_err(|error| format!("its answer cannot be read: {error}"))
    }
}
