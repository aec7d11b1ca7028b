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

    /// `folder` is what [`Mutant::build`] made. Only the mutant's scenario or suites are played.
    pub fn built(mutant: &Mutant, folder: TempDir) -> Self {
        let path = if mutant.packed { pack(folder.path()) } else { folder.path().into() };
        let mut subject = Self::find(path.to_str().unwrap());
        subject.plan.hosts = vec![mutant.host.unwrap_or(HostId::V2026_9)];
        let is_whole_run =
            mutant.scenario.is_none() && mutant.value.is_none() && mutant.suites.is_empty();
        if is_whole_run || mutant.suites.iter().any(|it| it == catalogue::CONSTANTS) {
            let constants = catalogue::of_constants(&subject.plan);
            subject.plan.groups.push(constants);
        }
        let is_played = |suite: &str| mutant.suites.iter().any(|it| it == suite);
        for group in &mut subject.plan.groups {
            group.retain(|it| mutant.suites.is_empty() || it.suite().is_some_and(is_played));
            group.retain(|it| mutant.scenario.as_ref().is_none_or(|name| *name == it.name));
            let has_value =
                |it: &Scenario, value| it.about.split([',', '.']).any(|it| it.trim() == value);
            group.retain(|it| mutant.value.as_ref().is_none_or(|value| has_value(it, value)));
        }
        Self { _folder: Some(folder), ..subject }
    }

    pub fn run(&self) -> Report {
        check::run(&self.plan, &()).unwrap()
    }
}
