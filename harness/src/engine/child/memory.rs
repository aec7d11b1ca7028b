//! How much memory a process and its descendants hold.

use std::time::Duration;

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

/// How often memory use is polled.
pub const INTERVAL: Duration = Duration::from_millis(50);

/// Returns the resident memory of a running process in bytes. On Linux it includes the descendants.
pub fn resident(pid: u32) -> Option<u64> {
    let family = Vec::from_iter(with_descendants(pid).into_iter().map(Pid::from_u32));
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_memory();
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&family), true, wanted);
    let bytes = system.processes().values().map(|process| process.memory()).sum();
    (bytes > 0).then_some(bytes)
}

/// `sysinfo` could find the descendants only by reading every process of the machine.
fn with_descendants(pid: u32) -> Vec<u32> {
    let children =
        std::fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap_or_default();
    let children = children.split_whitespace().filter_map(|child| child.parse().ok());
    children.flat_map(with_descendants).chain([pid]).collect()
}
