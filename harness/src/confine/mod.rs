//! Uses the operating system to hold a process, and all that it starts, to the allowed files and
//! addresses, and to end them all with the run.

mod allowed;
mod group;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "unsupported.rs")]
mod kernel;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::process::{Child, Command};

pub use self::allowed::Allowed;
pub use self::group::Group;
use self::kernel::Monitor;
use crate::config::Config;
use crate::trace::Incident;

/// What a process, and every process that it starts, may do. Processes that are started from clones
/// of one confinement may also reach each other.
#[derive(Clone)]
pub struct Confinement {
    pub writable: Vec<PathBuf>,
    pub reachable: Vec<Allowed>,
    monitor: Arc<Monitor>,
}

impl Confinement {
    /// Allows only the scratch folder and the sockets in it. `report` is told of blocked
    /// connections, on another thread.
    pub fn new(scratch: &Path, report: impl Fn(Incident) + Send + Sync + 'static) -> Self {
        let monitor = Arc::new(Monitor::new(scratch, Box::new(report)));
        Self { writable: vec![scratch.to_owned()], reachable: Vec::new(), monitor }
    }

    /// Starts a confined process in `group`. The kernel restricts the calling thread and all that it
    /// starts, so a separate thread starts the process.
    pub fn spawn(&self, command: &mut Command, group: &Group) -> io::Result<Child> {
        command.process_group(group.id()).kill_on_drop(true);
        let restrict_this_thread = kernel::prepare(self, command, group)?;
        let runtime = tokio::runtime::Handle::current();
        let start = || {
            let _context = runtime.enter();
            restrict_this_thread()?;
            command.spawn()
        };
        std::thread::scope(|scope| scope.spawn(start).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    /// Makes the reports that are still due. An address is reported once between two flushes.
    pub fn flush(&self) {
        self.monitor.flush();
    }

    /// Describes the restrictions that cannot be enforced on this machine or with this
    /// configuration.
    pub fn gaps(config: &Config) -> Vec<&'static str> {
        let lacks_port = |entry: &String| {
            !entry.contains('{')
                && matches!(Allowed::parse(entry, &config.folder), Allowed::Name(_, None))
        };
        let gaps = [
            (
                !kernel::can_limit_writes(),
                "this system cannot keep native addons, child processes, services and `--exec` \
                 engines from writing outside the scratch folder; that takes Linux 6.2 with Landlock",
            ),
            (
                !kernel::can_watch_calls(),
                "this system cannot hold native addons, child processes, services and `--exec` \
                 engines to `network.allow`, or end the daemons that they start; that takes Linux \
                 5.7, where ctxcheck may watch its children with seccomp",
            ),
            (
                kernel::can_watch_calls() && config.network.allow.iter().any(lacks_port),
                "a host name in `network.allow` has no port, so native addons, child processes, \
                 services and `--exec` engines can reach any remote IP address",
            ),
        ];
        gaps.into_iter().filter(|(applies, _)| *applies).map(|(_, gap)| gap).collect()
    }
}
