//! Confinement on Linux: Landlock for files, and a seccomp listener for sockets and process groups.

mod address;
mod caller;
mod monitor;
mod moves;
mod seccomp;
mod socket;
mod writes;

use std::sync::{LazyLock, mpsc};
use std::{fs, io, thread};

use nix::errno::Errno;
use nix::sys::prctl;
use nix::sys::signal::SigSet;
use tokio::process::Command;

use self::caller::{Call, Caller};
pub use self::monitor::Monitor;
use self::seccomp::{Listener, Verdict};
pub use self::writes::can_limit_writes;
use super::group::Detached;
use super::{Confinement, Group};

/// Whose memory Yama lets us read: at 0 that of the user's processes, at 1 only that of our
/// descendants, and above that none.
static PTRACE_SCOPE: LazyLock<u8> = LazyLock::new(|| {
    let setting = fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    setting.trim().parse().unwrap_or(0)
});

pub fn can_watch_calls() -> bool {
    static CAN: LazyLock<bool> = LazyLock::new(|| {
        let can_listen = thread::spawn(|| Listener::watch_this_thread(&[]).is_ok()).join();
        *PTRACE_SCOPE <= 1 && Caller::can_be_read() && can_listen.unwrap_or(false)
    });
    *CAN
}

/// Returns the function that restricts the thread which is to start `command`, as far as the kernel
/// can.
pub fn prepare(
    confinement: &Confinement,
    command: &mut Command,
    group: &Group,
) -> io::Result<impl FnOnce() -> io::Result<()> + Send + use<>> {
    let (to_supervisor, listener) = mpsc::channel();
    if can_watch_calls() {
        let supervisor =
            Supervisor { confinement: confinement.clone(), detached: group.detached.clone() };
        // A thread that the restricted one started would be restricted too.
        thread::Builder::new().spawn(move || listener.recv().map(|it| supervisor.serve(&it)))?;
        let (signals, keeps_orphans) = (SigSet::thread_get_mask()?, *PTRACE_SCOPE == 1);
        let before_exec = move || {
            // A daemon then stays our descendant when its parent ends.
            prctl::set_child_subreaper(keeps_orphans)?;
            Ok(signals.thread_set_mask()?)
        };
        // SAFETY: the closure makes two system calls, and allocates nothing.
        unsafe { command.pre_exec(before_exec) };
    }
    let writable = confinement.writable.clone();
    Ok(move || {
        let refuses_moves = writes::refuses_moves();
        if can_watch_calls() || !refuses_moves {
            writes::restrict_this_thread(&writable)?;
        }
        if can_watch_calls() {
            let more = if refuses_moves { moves::CALLS } else { &[] };
            to_supervisor.send(Listener::watch_this_thread(more)?).map_err(io::Error::other)?;
        }
        Ok(())
    })
}

/// Answers the watched system calls of one process and its descendants.
struct Supervisor {
    confinement: Confinement,
    detached: Detached,
}

impl Supervisor {
    fn serve(&self, listener: &Listener) {
        while self.detached.update(None)
            && listener.answer_next(|pid, call| self.judge(&Caller(pid), call))
        {}
    }

    fn judge(&self, caller: &Caller, call: &nix::libc::seccomp_data) -> Verdict {
        let Confinement { monitor, reachable, writable } = &self.confinement;
        match caller.decode(call) {
            Ok(Call::Detach(leader)) if self.detached.update(leader) => Verdict::Run,
            Ok(Call::Detach(_)) => Verdict::Fail(Errno::EPERM),
            Ok(Call::Serve(socket)) => {
                monitor.add_own(&socket);
                Verdict::Run
            }
            Ok(Call::Connect(socket, address)) => monitor.connect(reachable, socket, &address),
            Ok(Call::Send(socket, messages)) => monitor.send(reachable, &socket, messages),
            Ok(Call::Move(call)) => call.perform(writable),
            Ok(Call::Other) => Verdict::Run,
            Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {
                monitor.block("unknown (its program hides its memory)".into())
            }
            Err(_) => Verdict::Fail(Errno::EFAULT),
        }
    }
}
