//! The earlier build that serves first, when an upgrade is played.

use std::cell::Cell;

use super::Program;
use crate::engine::target::Kind;
use crate::engine::{DriverError, Launch};

pub struct Predecessor {
    build: Option<(Program, Launch)>,
    /// How many processes the driver has started.
    starts: Cell<usize>,
}

impl Predecessor {
    pub fn of(launch: &Launch) -> Self {
        let build = launch.predecessor.clone().and_then(|(target, config)| {
            let program = match target.kind().clone() {
                Kind::Plugin(plugin) => Program::Bridge(plugin),
                Kind::Exec(command) => Program::Exec(command),
                Kind::Legacy | Kind::Native(_) => return None,
            };
            Some((program, Launch { target, config, ..launch.clone() }))
        });
        Self { build, starts: Cell::default() }
    }

    pub fn is_serving(&self) -> bool {
        self.build.is_some() && self.starts.get() == 1
    }

    /// Returns the earlier build for the first start. At the second, it removes that build's files,
    /// as installing the new one would.
    pub(super) fn for_next_start(&self) -> Result<Option<(&Program, &Launch)>, DriverError> {
        let Some((program, launch)) = &self.build else { return Ok(None) };
        let installed = launch.scratch.plugin_mirror().0;
        if self.is_serving() && installed.exists() {
            std::fs::remove_dir_all(installed).map_err(|cause| {
                DriverError::Internal(format!("cannot remove the old build's copy: {cause}"))
            })?;
        }
        self.starts.update(|starts| starts + 1);
        Ok(self.is_serving().then_some((program, launch)))
    }
}
