//! Where a connection or a datagram goes, and whether `network.allow` lists it.

use std::ffi::OsStr;
use std::fs;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use nix::libc;

use crate::confine::allowed::{Allowed, normalise};

const DNS_PORT: u16 = 53;
const DNS_HEADER_BYTES: usize = 12;

#[derive(Debug, Clone, PartialEq)]
pub enum Address {
    Ip(SocketAddr),
    /// A Unix socket: its absolute path, and that path with its links resolved.
    File {
        given: PathBuf,
        real: PathBuf,
    },
    /// A Unix socket without a file. As in `/proc/net/unix`, `@` stands for a zero byte.
    Abstract(String),
    /// No other process: the kernel's netlink, or the end of a connection.
    Other,
}

impl Address {
    /// Reads the `sockaddr` of a process, whose folder in `/proc` is `process`.
    pub fn parse(bytes: &[u8], process: &Path) -> Self {
        fn ip<const N: usize>(rest: &[u8], at: usize) -> Option<Address>
        where
            IpAddr: From<[u8; N]>,
        {
            let ip = IpAddr::from(*rest.get(at..)?.first_chunk::<N>()?);
            Some(Address::Ip(SocketAddr::new(ip, u16::from_be_bytes(*rest.first_chunk()?))))
        }
        let Some((family, rest)) = bytes.split_first_chunk() else { return Self::Other };
        match (u16::from_ne_bytes(*family).into(), rest) {
            (libc::AF_INET, _) => ip::<4>(rest, 2).unwrap_or(Self::Other),
            (libc::AF_INET6, _) => ip::<16>(rest, 6).unwrap_or(Self::Other),
            (libc::AF_UNIX, [0, name @ ..]) => {
                let name = String::from_utf8_lossy(name).replace('\0', "@");
                // Some programs pad the name.
                Self::Abstract(name.trim_end_matches('@').into())
            }
            (libc::AF_UNIX, [_, ..]) => {
                let path = rest.split(|byte| *byte == 0).next().unwrap_or_default();
                Self::file(Path::new(OsStr::from_bytes(path)), process)
            }
            _ => Self::Other,
        }
    }

    fn file(path: &Path, process: &Path) -> Self {
        let given = match path.strip_prefix("/proc/self") {
            Ok(rest) => process.join(rest),
            Err(_) => fs::read_link(process.join("cwd")).unwrap_or_default().join(path),
        };
        Self::File { real: given.canonicalize().unwrap_or_else(|_| given.clone()), given }
    }

    pub fn is_name_server(&self) -> bool {
        matches!(self, Self::Ip(address) if address.port() == DNS_PORT)
    }

    pub fn matches(&self, entry: &Allowed) -> bool {
        let has_port = |to: &SocketAddr, port: &Option<u16>| port.is_none_or(|it| it == to.port());
        match (self, entry) {
            (_, Allowed::Everything) => true,
            (Self::Ip(to), Allowed::Ip(ip, port)) => {
                has_port(to, port) && normalise(to.ip()) == *ip
            }
            (Self::Ip(to), Allowed::Name(name, port)) => {
                has_port(to, port)
                    && !self.is_name_server()
                    && may_stand_for(name, normalise(to.ip()))
            }
            (Self::File { given, real }, Allowed::Socket(path)) => {
                given == path || path.canonicalize().is_ok_and(|path| path == *real)
            }
            (Self::Abstract(name), Allowed::AbstractSocket(listed)) => name == listed,
            _ => false,
        }
    }
}

/// A remote host may give each look-up another address, so any remote address may be its own.
fn may_stand_for(name: &str, ip: IpAddr) -> bool {
    let found = || (name, 0).to_socket_addrs().into_iter().flatten();
    !ip.is_loopback() || found().any(|address| normalise(address.ip()) == ip)
}

/// Returns the host name that a DNS query asks for.
pub fn queried_name(query: &[u8]) -> Option<String> {
    let mut rest = query.get(DNS_HEADER_BYTES..)?;
    let mut labels = Vec::new();
    while let (length @ 1.., tail) = rest.split_first()? {
        let (label, tail) = tail.split_at_checked(usize::from(*length))?;
        labels.push(str::from_utf8(label).ok()?.to_lowercase());
        rest = tail;
    }
    Some(labels.join(".")).filter(|name| !name.is_empty())
}
