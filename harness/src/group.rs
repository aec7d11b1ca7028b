//! A process group that ends when we do, however we end.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

/// Leads the group. Each line that it reads lists other groups, and it kills those and its own
/// when its input closes, which the system sees to even if we are killed.
const WARDEN: &str = "trap '' HUP INT TERM; while read -r line; do others=$line; done
for other in $others; do kill -s KILL -- -$other; done; kill -s KILL 0";

/// Dropping it kills every process in it.
pub struct Group {
    warden: Child,
    /// Those that members have started for children of their own.
    detached: Vec<Pid>,
}

impl Group {
    pub fn new() -> io::Result<Self> {
        let mut warden = Command::new("/bin/sh");
        warden.args(["-c", WARDEN]).env_clear().process_group(0);
        let warden =
            warden.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Self { warden, detached: Vec::new() })
    }

    /// For [`CommandExt::process_group`].
    pub fn id(&self) -> i32 {
        self.warden.id().cast_signed()
    }

    /// Takes in the group that a detached child leads, and lets go of those that have ended, since
    /// their numbers may be given out again.
    pub fn adopt(&mut self, leader: i32) {
        let leader = Pid::from_raw(leader);
        if leader.as_raw() > 1 && !self.detached.contains(&leader) {
            self.detached.push(leader);
        }
        self.detached.retain(|group| killpg(*group, None).is_ok());
        let list: Vec<_> = self.detached.iter().map(Pid::to_string).collect();
        if let Some(input) = &mut self.warden.stdin {
            let _ = input.write_all((list.join(" ") + "\n").as_bytes());
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        for group in self.detached.iter().copied().chain([Pid::from_raw(self.id())]) {
            let _ = killpg(group, Signal::SIGKILL);
        }
        let _ = self.warden.wait();
    }
}
