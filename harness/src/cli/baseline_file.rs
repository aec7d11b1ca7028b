//! Where the commands find the baseline's file.

use std::path::{Path, PathBuf};

use super::CliError;
use super::common::beside;
use crate::check::{Baseline, BaselineError, Plan};
use crate::config;
use crate::engine::Target;

#[derive(clap::Args)]
pub struct BaselineFile {
    /// The file of accepted findings [default: the plugin's ctxcheck-baseline.toml]
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
}

impl BaselineFile {
    /// A file that was named must exist. The default one need not.
    pub fn read(&self, plan: &Plan) -> Result<Baseline, CliError> {
        let path = self.path(plan)?.filter(|path| self.baseline.is_some() || is_present(path));
        Ok(path.map(|path| Baseline::read(&path)).transpose()?.unwrap_or_default())
    }

    pub fn path(&self, plan: &Plan) -> Result<Option<PathBuf>, CliError> {
        self.path_for(&plan.origin.target, || Ok(plan.setup.target.clone()))
    }

    /// Returns the path for the target that the user calls `named`. The target itself is needed
    /// only if no file was named.
    pub fn path_for(
        &self,
        named: &str,
        target: impl FnOnce() -> Result<Target, CliError>,
    ) -> Result<Option<PathBuf>, CliError> {
        if self.baseline.is_some() || named.starts_with("builtin:") {
            return Ok(self.baseline.clone());
        }
        let usual = beside(target()?.folder(), Baseline::FILE_NAME);
        Ok(config::find_file(&usual)?.or(Some(usual)))
    }
}

/// A link that leads nowhere is present, so that reading it fails.
pub fn is_present(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

impl From<BaselineError> for CliError {
    fn from(error: BaselineError) -> Self {
        Self::Usage(error.to_string())
    }
}
