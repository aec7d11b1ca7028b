//! A process group that ends when we do, however we end.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::Arc;

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use parking_lot::Mutex;

/// Leads the group. Each line that it reads lists other groups, and it kills those and its own
/// when its input closes, which the system sees to even if we are killed.
const WARDEN: &str = "trap '' HUP INT TERM; while read -r line; do others=$line; done
for other in $others; do kill -s KILL -- -$other; done; kill -s KILL 0";

/// Dropping it kills every process in it.
pub struct Group {
    warden: Child,
    pub detached: Detached,
}

/// The groups that members of a [`Group`] have moved to. They end with it.
#[derive(Clone)]
pub struct Detached(Arc<Mutex<Leaders>>);

struct Leaders {
    oldest_first: Vec<Pid>,
    /// `None` once the group has ended.
    to_warden: Option<ChildStdin>,
}

impl Group {
    pub fn new() -> io::Result<Self> {
        let mut warden = Command::new("/bin/sh");
        warden.args(["-c", WARDEN]).env_clear().process_group(0);
        let mut warden =
            warden.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let leaders = Leaders { oldest_first: Vec::new(), to_warden: warden.stdin.take() };
        Ok(Self { warden, detached: Detached(Arc::new(leaders.into())) })
    }

    pub(super) fn id(&self) -> i32 {
        self.warden.id().cast_signed()
    }
}

impl Detached {
    /// Adds the group that a member leads or is about to lead, if one is given. Forgets the groups
    /// that have ended, since their numbers may be given out again. Returns false if the whole
    /// [`Group`] has ended.
    pub fn update(&self, new_leader: Option<i32>) -> bool {
        let Leaders { oldest_first: leaders, to_warden } = &mut *self.0.lock();
        let Some(to_warden) = to_warden else { return false };
        let before = leaders.clone();
        let new_leader = new_leader.filter(|id| *id > 1).map(Pid::from_raw);
        leaders.extend(new_leader.filter(|leader| !before.contains(leader)));
        leaders.retain(|leader| kill(*leader, None).is_ok() || killpg(*leader, None).is_ok());
        if *leaders != before {
            let list: Vec<_> = leaders.iter().map(Pid::to_string).collect();
            let _ = to_warden.write_all((list.join(" ") + "\n").as_bytes());
        }
        true
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let mut leaders = self.detached.0.lock();
        // Oldest first, so that a process that is moving to a new group is in one or the other.
        for group in [&Pid::from_raw(self.id())].into_iter().chain(&leaders.oldest_first) {
            let _ = killpg(*group, Signal::SIGKILL);
        }
        leaders.to_warden = None;
        let _ = self.warden.wait();
    }
}
