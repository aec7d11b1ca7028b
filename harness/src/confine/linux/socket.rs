//! What `/proc` says about the sockets of another process.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::PathBuf;

use super::address::Address;
use crate::confine::allowed::normalise;

/// The state of a listening socket in `/proc/net/tcp`.
const LISTENING: &str = "0A";

#[derive(PartialEq)]
pub struct Socket {
    /// The folder in `/proc` of the process that has it.
    process: PathBuf,
    descriptor: i32,
    pub inode: u64,
}

impl Socket {
    /// Returns `None` if the descriptor is no socket.
    pub fn of(process: PathBuf, descriptor: i32) -> io::Result<Option<Self>> {
        let target = match fs::read_link(process.join(format!("fd/{descriptor}"))) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            target => target?,
        };
        let inode = target.to_str().and_then(|it| it.strip_prefix("socket:[")?.strip_suffix(']'));
        Ok(inode.and_then(|it| it.parse().ok()).map(|inode| Self { process, descriptor, inode }))
    }

    pub fn is_open(&self) -> bool {
        Self::of(self.process.clone(), self.descriptor).is_ok_and(|it| it.as_ref() == Some(self))
    }

    /// Returns the kernel's name for the protocol, such as `TCP` or `UDPv6`.
    pub fn protocol(&self) -> String {
        let (link, mut name) = (self.process.join(format!("fd/{}", self.descriptor)), [0; 32]);
        let length = rustix::fs::getxattr(link, "system.sockprotoname", &mut name).unwrap_or(0);
        String::from_utf8_lossy(&name[..length]).trim_end_matches('\0').into()
    }

    /// Returns the inodes of the sockets on this machine that would get what this one sends to
    /// `address`.
    pub fn receivers(&self, address: &Address) -> Vec<u64> {
        match address {
            Address::Ip(to) if normalise(to.ip()).is_loopback() => self.bound_to_port(to.port()),
            Address::Ip(_) | Address::Other => Vec::new(),
            // The table has each path as it was bound, which may be relative.
            Address::File { given, real } => {
                self.bound_to_name(|path| given.ends_with(path) || real.ends_with(path))
            }
            Address::Abstract(name) => {
                self.bound_to_name(|it| it.trim_end_matches('@').strip_prefix('@') == Some(name))
            }
        }
    }

    fn bound_to_port(&self, port: u16) -> Vec<u64> {
        let is_udp = self.protocol().starts_with("UDP");
        let tables = if is_udp { ["udp", "udp6"] } else { ["tcp", "tcp6"] };
        // Listening sockets come first, and the rest of a TCP table is slow to read.
        let rows = tables.into_iter().flat_map(|table| {
            self.rows(table)
                .take_while(|row| is_udp || row.get(3).is_some_and(|it| it == LISTENING))
        });
        let ending = format!(":{port:04X}");
        rows.filter(|row| row.get(1).is_some_and(|local| local.ends_with(&ending)))
            .filter_map(|row| row.get(9)?.parse().ok())
            .collect()
    }

    fn bound_to_name(&self, is_meant: impl Fn(&str) -> bool) -> Vec<u64> {
        let rows = self.rows("unix").filter(|row| row.len() > 7 && is_meant(&row[7..].join(" ")));
        rows.filter_map(|row| row[6].parse().ok()).collect()
    }

    fn rows(&self, table: &str) -> impl Iterator<Item = Vec<String>> + use<> {
        let file = File::open(self.process.join("net").join(table));
        let lines = file.into_iter().flat_map(|file| BufReader::new(file).split(b'\n').skip(1));
        let words = |line: Vec<u8>| {
            String::from_utf8_lossy(&line).split_whitespace().map(String::from).collect()
        };
        lines.map_while(Result::ok).map(words)
    }
}
