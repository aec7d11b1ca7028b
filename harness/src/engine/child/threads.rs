//! Whether a process is computing in the background, where the bridge cannot see it.

/// Says whether a thread other than the main one is running, or waits for a processor or a disk.
#[cfg(target_os = "linux")]
pub fn is_computing(pid: u32) -> bool {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    threads.filter(|thread| thread.file_name() != *pid.to_string()).any(|thread| {
        let stat = std::fs::read_to_string(thread.path().join("stat")).unwrap_or_default();
        stat.rsplit_once(") ").is_some_and(|(_, fields)| fields.starts_with(['R', 'D']))
    })
}

/// Always returns true, as there is no cheap way to know. Timers within a call then take real time.
#[cfg(not(target_os = "linux"))]
pub fn is_computing(_pid: u32) -> bool {
    true
}
