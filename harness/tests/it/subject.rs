//! An engine, and the plan that `ctxcheck run` would make for it.

use std::path::{Path, PathBuf};

use ctxcheck::check::{self, Plan, Report};
use ctxcheck::config::{self, Config};
use ctxcheck::contract::HostId;
use ctxcheck::engine::Target;
use ctxcheck::host::Setup;
use ctxcheck::{fuzz, scenario};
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
        let groups = check::groups([scenario::builtin(), fuzz::seeded()].concat());
        Self { plan: Plan { groups, ..Plan::new(Setup::new(target, config)) }, _folder: None }
    }

    /// `folder` is what [`Mutant::build`] made. Only the mutant's scenario or suites are played.
    pub fn built(mutant: &Mutant, folder: TempDir) -> Self {
        let path = if mutant.packed { pack(folder.path()) } else { folder.path().into() };
        let mut subject = Self::find(path.to_str().unwrap());
        subject.plan.hosts = vec![mutant.host.unwrap_or(HostId::V2026_9)];
        let is_played = |suite: &str| mutant.suites.iter().any(|it| it == suite);
        for group in &mut subject.plan.groups {
            group.retain(|it| mutant.suites.is_empty() || it.suite().is_some_and(is_played));
            group.retain(|it| mutant.scenario.as_ref().is_none_or(|name| *name == it.name));
        }
        Self { _folder: Some(folder), ..subject }
    }

    pub fn run(&self) -> Report {
        check::run(&self.plan, &()).unwrap()
    }
}
