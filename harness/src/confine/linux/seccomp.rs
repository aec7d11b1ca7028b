//! Holds a process in certain system calls until we answer: see `seccomp_unotify(2)`.
//!
//! The libraries for this bind to the C library libseccomp, which users would have to install.

use std::io;
use std::mem::{offset_of, zeroed};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};

use nix::errno::Errno;
use nix::libc::{self, seccomp_data, sock_filter};
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::SigSet;

const WATCHED: [libc::c_long; 8] = [
    libc::SYS_bind,
    libc::SYS_listen,
    libc::SYS_connect,
    libc::SYS_sendto,
    libc::SYS_sendmsg,
    libc::SYS_sendmmsg,
    libc::SYS_setsid,
    libc::SYS_setpgid,
];

/// The kernel's `AUDIT_ARCH_` number for this processor, which decides what a call's number means.
const ARCHITECTURE: Option<u32> = if cfg!(target_arch = "x86_64") {
    Some(0xC000_003E)
} else if cfg!(target_arch = "aarch64") {
    Some(0xC000_00B7)
} else {
    None
};

const POLL_MILLISECONDS: u16 = 500;

/// The answer to a system call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Run,
    /// The call returns success, and does nothing.
    Skip,
    Fail(Errno),
}

/// Once it is closed, every watched call fails.
pub struct Listener(OwnedFd);

impl Listener {
    /// Watches the calling thread, and all that it starts from now on. `more` are calls to watch
    /// beside those on sockets and process groups. The thread's signals are blocked, and a child must
    /// unblock them.
    pub fn watch_this_thread(more: &[libc::c_long]) -> io::Result<Self> {
        let mut filter = filter(ARCHITECTURE.ok_or(io::ErrorKind::Unsupported)?, more);
        let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
        // `SPEC_ALLOW` keeps older kernels from slowing the process down. `TSYNC_ESRCH` has no
        // effect here, but a kernel that is too old for `Verdict::Run` rejects it.
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER
            | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW
            | libc::SECCOMP_FILTER_FLAG_TSYNC_ESRCH;
        // Our signal handlers write to a socket. One that ran here during `fork` would wait for an
        // answer while it holds the allocator's locks, without which no answer can come.
        SigSet::all().thread_block()?;
        nix::sys::prctl::set_no_new_privs()?;
        // SAFETY: `program` points to `filter`, which outlives the call. The result is a new
        // descriptor that nothing else owns.
        unsafe {
            let mode = libc::SECCOMP_SET_MODE_FILTER;
            let fd = Errno::result(libc::syscall(libc::SYS_seccomp, mode, flags, &program))?;
            Ok(Self(OwnedFd::from_raw_fd(fd as i32)))
        }
    }

    /// Waits a short while for a call, and answers it. `judge` gets the id of the calling thread.
    /// Returns false once every watched process has ended.
    pub fn answer_next(&self, judge: impl FnOnce(u32, &seccomp_data) -> Verdict) -> bool {
        let mut waiting = [PollFd::new(self.0.as_fd(), PollFlags::POLLIN)];
        let _ = poll(&mut waiting, POLL_MILLISECONDS);
        let events = waiting[0].revents().unwrap_or(PollFlags::empty());
        if !events.contains(PollFlags::POLLIN) {
            return !events.contains(PollFlags::POLLHUP);
        }
        let fd = self.0.as_raw_fd();
        // SAFETY: the structure holds only integers, and the kernel requires them to be zero.
        let mut call: libc::seccomp_notif = unsafe { zeroed() };
        // Either request fails if the caller was interrupted or killed, and then needs no answer.
        // SAFETY: the request's number includes the size of the structure that it fills in.
        if unsafe { libc::ioctl(fd, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) } == 0 {
            let (error, flags) = match judge(call.pid, &call.data) {
                Verdict::Run => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
                Verdict::Skip => (0, 0),
                Verdict::Fail(errno) => (-(errno as i32), 0),
            };
            let mut answer = libc::seccomp_notif_resp { id: call.id, val: 0, error, flags };
            // SAFETY: as above.
            unsafe { libc::ioctl(fd, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer) };
        }
        true
    }
}

/// Returns the BPF program that picks the watched calls.
fn filter(architecture: u32, more: &[libc::c_long]) -> Vec<sock_filter> {
    let step = |code: u32, k, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    let load = |at: usize| step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, at as u32, 0, 0);
    let skip_if = |value| step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, value, 1, 0);
    let skip_unless = |value| step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, value, 0, 1);
    let finish = |action| step(libc::BPF_RET | libc::BPF_K, action, 0, 0);
    let on = |call: libc::c_long, action| [skip_unless(call as u32), finish(action)];

    let mut program = vec![
        load(offset_of!(seccomp_data, arch)),
        skip_if(architecture),
        finish(libc::SECCOMP_RET_ALLOW),
        load(offset_of!(seccomp_data, nr)),
    ];
    let watched = WATCHED.iter().chain(more);
    program.extend(watched.flat_map(|call| on(*call, libc::SECCOMP_RET_USER_NOTIF)));
    // io_uring connects without a system call. Programs do without it, as they must in Docker.
    program.extend(on(libc::SYS_io_uring_setup, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32));
    program.push(finish(libc::SECCOMP_RET_ALLOW));
    program
}
