//! An engine, and the plan that `ctxcheck run` would make for it.

use std::path::{Path, PathBuf};

use ctxcheck::catalogue;
use ctxcheck::check::{self, Plan, Report};
use ctxcheck::config::{self, Config};
use ctxcheck::contract::HostId;
use ctxcheck::engine::Target;
use ctxcheck::host::Setup;
use ctxcheck::scenario::Scenario;
use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::TempDir;

use crate::mutant::Mutant;

pub struct Subject {
    pub plan: Plan,
    _folder: Option<TempDir>,
}

fn pack(folder: &Path) -> PathBuf {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    archive.append_dir_all("package", folder).unwrap();
    let path = folder.join("package.tgz");
    std::fs::write(&path, archive.into_inner().unwrap().finish().unwrap()).unwrap();
    path
}

impl Subject {
    pub fn find(spec: &str) -> Self {
        let target = Target::find(spec).unwrap();
        let file =
            target.root().map(|root| root.join(config::FILE_NAME)).filter(|file| file.exists());
        let config = Config::read(file.as_slice()).unwrap();
        let mut plan = Plan::new(Setup::new(target, config));
        let has_services = !plan.setup.config.services.is_empty();
        let scenarios = [catalogue::fixed(has_services), catalogue::of_options(&plan)].concat();
        plan.groups = check::groups(scenarios);
        Self { plan, _folder: None }
    }

    /// `folder` is what [`Mutant::build`] made.
    pub fn whole(mutant: &Mutant, folder: TempDir) -> Self {
        let path = if mutant.packed { pack(folder.path()) } else { folder.path().into() };
        Self { _folder: Some(folder), ..Self::find(path.to_str().unwrap()) }
    }

    /// Keeps only the mutant's host, and its scenario, value or suites.
    pub fn built(mutant: &Mutant, folder: TempDir) -> Self {
        let mut subject = Self::whole(mutant, folder);
        let is_played = |suite: &str| mutant.suites.iter().any(|it| it == suite);
        let has_value =
            |it: &Scenario, value| it.about.split([',', '.']).any(|it| it.trim() == value);
        let mut scenarios = subject.plan.groups.concat();
        for suite in &mutant.suites {
            let exists = scenarios.iter().any(|it| it.suite() == Some(suite));
            assert!(exists, "{}: there is no suite {suite:?}", mutant.name);
        }
        scenarios.retain(|it| mutant.suites.is_empty() || it.suite().is_some_and(is_played));
        scenarios.retain(|it| mutant.scenario.as_ref().is_none_or(|name| *name == it.name));
        scenarios.retain(|it| mutant.value.as_ref().is_none_or(|value| has_value(it, value)));
        if let Some(wanted) = mutant.scenario.as_ref().or(mutant.value.as_ref()) {
            let name = &mutant.name;
            assert!(!scenarios.is_empty(), "{name}: a run has no scenario or value {wanted:?}");
        }
        subject.plan.groups = check::groups(scenarios);
        subject.plan.hosts = vec![mutant.host.unwrap_or(HostId::V2026_9)];
        subject
    }

    pub fn run(&self) -> Report {
        check::run(&self.plan, &()).unwrap()
    }
}
