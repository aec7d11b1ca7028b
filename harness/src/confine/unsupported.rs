//! A system whose kernel restricts nothing for us. [`Confinement::gaps`] says so in the report.

use std::io;
use std::path::Path;

use tokio::process::Command;

use super::{Confinement, Group};
use crate::trace::Incident;

pub struct Monitor;

impl Monitor {
    pub fn new(_scratch: &Path, _report: Box<dyn Fn(Incident) + Send + Sync>) -> Self {
        Self
    }

    pub fn flush(&self) {}
}

pub fn can_limit_writes() -> bool {
    false
}

pub fn can_watch_calls() -> bool {
    false
}

pub fn prepare(_: &Confinement, _: &mut Command, _: &Group) -> io::Result<fn() -> io::Result<()>> {
    Ok(|| Ok(()))
}
