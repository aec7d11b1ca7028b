//! How much memory a process and its descendants hold.

use std::time::Duration;

/// How often memory use is polled.
pub const INTERVAL: Duration =
    Duration::from_millis(if cfg!(target_os = "linux") { 50 } else { 500 });

/// Returns the resident memory of a process and its descendants, in bytes.
#[cfg(target_os = "linux")]
pub fn resident(pid: u32) -> Option<u64> {
    use std::fs::read_to_string;

    let status = read_to_string(format!("/proc/{pid}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    let own: u64 = line.split_whitespace().next()?.parse().ok()?;
    let children = read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap_or_default();
    let children = children.split_whitespace().filter_map(|child| resident(child.parse().ok()?));
    Some((own << 10) + children.sum::<u64>())
}

/// Returns the resident memory of a process in bytes, without its descendants.
#[cfg(not(target_os = "linux"))]
pub fn resident(pid: u32) -> Option<u64> {
    let mut ps = std::process::Command::new("/bin/ps");
    let output = ps.args(["-o", "rss=", "-p", &pid.to_string()]).output().ok()?;
    Some(String::from_utf8_lossy(&output.stdout).trim().parse::<u64>().ok()? << 10)
}
