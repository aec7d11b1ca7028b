//! Reads the arguments of a system call from the thread that waits in it.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::mem::offset_of;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use nix::libc::{self, iovec, mmsghdr, msghdr, seccomp_data, sockaddr_storage};
use rustix::fs::RenameFlags;

use super::address::Address;
use super::moves::{self, Kind, Move};
use super::socket::Socket;

/// Enough for the question of a DNS query.
const MAX_START_BYTES: u64 = 512;

/// A thread, by its id.
pub struct Caller(pub u32);

pub enum Call {
    /// `setsid` or `setpgid`, with the leader of the group that it makes, if it makes one.
    Detach(Option<i32>),
    /// `bind` or `listen`.
    Serve(Socket),
    Connect(Socket, Address),
    Send(Socket, Vec<Message>),
    Move(Move),
    /// One that is left to the kernel, such as a call on a descriptor that is no socket.
    Other,
}

pub struct Message {
    /// `None` for the address that the socket is connected to.
    pub to: Option<Address>,
    /// The first bytes of its data.
    pub start: Vec<u8>,
}

impl Caller {
    /// Says whether `/proc` is mounted, and knows processes by the ids that we do.
    pub fn can_be_read() -> bool {
        fs::read_link("/proc/self").is_ok_and(|id| id == Path::new(&std::process::id().to_string()))
    }

    pub fn decode(&self, call: &seccomp_data) -> io::Result<Call> {
        let (number, args) = (libc::c_long::from(call.nr), call.args);
        match number {
            libc::SYS_setsid => return Ok(Call::Detach(self.new_leader(0, 0))),
            libc::SYS_setpgid => {
                return Ok(Call::Detach(self.new_leader(args[0] as i32, args[1] as i32)));
            }
            _ if moves::CALLS.contains(&number) => {
                return Ok(self.decode_move(number, args).map_or(Call::Other, Call::Move));
            }
            _ => {}
        }
        let Some(socket) = Socket::of(self.folder(), args[0] as i32)? else {
            return Ok(Call::Other);
        };
        let memory = || self.memory();
        Ok(match number {
            libc::SYS_connect => {
                let address = memory()?.address(args[1], args[2])?;
                Call::Connect(socket, address.unwrap_or(Address::Other))
            }
            libc::SYS_sendto => {
                let memory = memory()?;
                let (to, start) =
                    (memory.address(args[4], args[5])?, memory.start(args[1], args[2]));
                Call::Send(socket, vec![Message { to, start }])
            }
            libc::SYS_sendmsg => Call::Send(socket, vec![memory()?.message(args[1])?]),
            libc::SYS_sendmmsg => {
                let (memory, count) = (memory()?, (args[2] as u32).min(libc::UIO_MAXIOV as u32));
                let header = |index| args[1] + u64::from(index) * size_of::<mmsghdr>() as u64;
                let messages = (0..count).map(|index| memory.message(header(index)));
                Call::Send(socket, messages.collect::<io::Result<_>>()?)
            }
            _ => Call::Serve(socket),
        })
    }

    fn decode_move(&self, number: libc::c_long, args: [u64; 6]) -> Option<Move> {
        let (memory, flags) = (self.memory().ok()?, args[4] as u32);
        let plain_rename = Kind::Rename(RenameFlags::empty());
        let from_folders = || [(args[0] as i32, args[1]), (args[2] as i32, args[3])];
        let from_cwd = || [(libc::AT_FDCWD, args[0]), (libc::AT_FDCWD, args[1])];
        let (kind, paths) = match number {
            libc::SYS_renameat2 => (Kind::Rename(RenameFlags::from_bits(flags)?), from_folders()),
            libc::SYS_linkat => ((flags == 0).then_some(Kind::Link)?, from_folders()),
            moves::RENAMEAT => (plain_rename, from_folders()),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_link => (Kind::Link, from_cwd()),
            _ => (plain_rename, from_cwd()),
        };
        let [from, to] = paths.map(|(folder, at)| memory.path(folder, at));
        Some(Move { from: from?, to: to?, kind })
    }

    fn memory(&self) -> io::Result<Memory> {
        Ok(Memory { file: File::open(self.folder().join("mem"))?, process: self.folder() })
    }

    fn folder(&self) -> PathBuf {
        format!("/proc/{}", self.0).into()
    }

    /// Returns the process that `setpgid(process, group)` makes a leader. It is the caller or a child
    /// of it, so a wrong argument cannot make us end a stranger's group.
    fn new_leader(&self, process: i32, group: i32) -> Option<i32> {
        let own = self.status("Tgid:")?;
        let leader = if process == 0 { own } else { process };
        let is_ours = leader == own || Self(leader.cast_unsigned()).status("PPid:") == Some(own);
        (is_ours && [0, leader].contains(&group)).then_some(leader)
    }

    fn status(&self, field: &str) -> Option<i32> {
        let status = fs::read(self.folder().join("status")).ok()?;
        let status = String::from_utf8_lossy(&status);
        status.lines().find_map(|line| line.strip_prefix(field))?.trim().parse().ok()
    }
}

struct Memory {
    file: File,
    /// The thread's folder in `/proc`.
    process: PathBuf,
}

impl Memory {
    fn bytes(&self, at: u64, length: u64) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length as usize];
        self.file.read_exact_at(&mut bytes, at).map(|()| bytes)
    }

    fn field(&self, structure: u64, offset: usize) -> io::Result<u64> {
        let mut bytes = [0; 8];
        self.file.read_exact_at(&mut bytes, structure.wrapping_add(offset as u64))?;
        Ok(u64::from_ne_bytes(bytes))
    }

    fn start(&self, at: u64, length: u64) -> Vec<u8> {
        self.bytes(at, length.min(MAX_START_BYTES)).unwrap_or_default()
    }

    /// Reads a path. A relative one starts at the folder with this descriptor.
    fn path(&self, folder: i32, at: u64) -> Option<PathBuf> {
        let mut bytes = [0; libc::PATH_MAX as usize];
        self.file.read_at(&mut bytes, at).ok()?;
        let path = OsStr::from_bytes(bytes.split(|byte| *byte == 0).next()?);
        let start = if folder == libc::AT_FDCWD { "cwd".into() } else { format!("fd/{folder}") };
        (!path.is_empty()).then(|| self.process.join(start).join(path))
    }

    /// Reads a `sockaddr`. Only the low half of `length` is part of the argument.
    fn address(&self, at: u64, length: u64) -> io::Result<Option<Address>> {
        let length = (length as u32).min(size_of::<sockaddr_storage>() as u32);
        if at == 0 || length == 0 {
            return Ok(None);
        }
        Ok(Some(Address::parse(&self.bytes(at, length.into())?, &self.process)))
    }

    fn message(&self, header: u64) -> io::Result<Message> {
        let name = self.field(header, offset_of!(msghdr, msg_name))?;
        let to = self.address(name, self.field(header, offset_of!(msghdr, msg_namelen))?)?;
        let parts = self.field(header, offset_of!(msghdr, msg_iov))?;
        let [data, length] = [offset_of!(iovec, iov_base), offset_of!(iovec, iov_len)]
            .map(|offset| self.field(parts, offset).unwrap_or(0));
        Ok(Message { to, start: self.start(data, length) })
    }
}
