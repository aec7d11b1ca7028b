//! Decides each connection and datagram of the confined processes, and reports those that it blocks.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use parking_lot::Mutex;

use super::address::{Address, queried_name};
use super::caller::Message;
use super::seccomp::Verdict;
use super::socket::Socket;
use crate::confine::Allowed;
use crate::trace::Incident;

const REFUSE: Verdict = Verdict::Fail(Errno::ECONNREFUSED);

/// Where the C library looks up users and groups. It cannot do without these, and sends them no
/// text of the engine's.
const ACCOUNT_SERVICES: [&str; 5] =
    ["run/systemd/userdb", "lib/sss/pipes", "run/nslcd", "run/samba/winbindd", "run/winbindd"];
/// The other sockets of the C library: its cache, its resolvers and the system's log. It does
/// without them, so they are refused and not reported.
const OPTIONAL_SERVICES: [&str; 7] = [
    "run/nscd",
    "run/systemd/resolve",
    "run/systemd/machine",
    "run/avahi-daemon",
    "run/dbus/system_bus_socket",
    "run/systemd/journal",
    "dev/log",
];

pub struct Monitor {
    scratch: PathBuf,
    report: Box<dyn Fn(Incident) + Send + Sync>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The inodes of the confined processes' own sockets.
    own: HashSet<u64>,
    /// By the inode of the socket.
    deferred: HashMap<u64, Deferred>,
    /// The addresses that were blocked, and have not been reached since.
    blocked: HashSet<String>,
    /// The addresses that have been reported since the last flush.
    reported: HashSet<String>,
}

/// A UDP socket's `connect` to an address that is not allowed. That call sends nothing, and the C
/// library makes it just to find a route. The decision waits for the first datagram.
struct Deferred {
    socket: Socket,
    address: Address,
    /// Whether a name look-up is failing, and its name has not been seen.
    hides_look_up: bool,
}

impl Monitor {
    pub fn new(scratch: &Path, report: Box<dyn Fn(Incident) + Send + Sync>) -> Self {
        let scratch = scratch.canonicalize().unwrap_or_else(|_| scratch.into());
        Self { scratch, report, state: Mutex::default() }
    }

    pub fn add_own(&self, socket: &Socket) {
        self.state.lock().own.insert(socket.inode);
    }

    pub fn connect(&self, allowed: &[Allowed], socket: Socket, address: &Address) -> Verdict {
        self.add_own(&socket);
        self.state.lock().deferred.remove(&socket.inode);
        if self.admit(allowed, &socket, address) {
            return Verdict::Run;
        }
        let lists_names = allowed.iter().any(|entry| matches!(entry, Allowed::Name(..)));
        let is_needed = address.is_name_server() && lists_names;
        match (socket.protocol().as_str(), address) {
            // Only the C library's search for a route does this. It aborts if the call is skipped.
            ("UDPv6", Address::Ip(to)) if to.is_ipv4() && !is_needed => REFUSE,
            ("UDP" | "UDPv6", _) => {
                let hides_look_up = address.is_name_server() && !is_needed;
                let deferred = Deferred { socket, address: address.clone(), hides_look_up };
                self.state.lock().deferred.insert(deferred.socket.inode, deferred);
                if is_needed { Verdict::Run } else { Verdict::Skip }
            }
            _ if is_needed => Verdict::Run,
            _ => self.refuse(address),
        }
    }

    pub fn send(&self, allowed: &[Allowed], socket: &Socket, messages: Vec<Message>) -> Verdict {
        self.add_own(socket);
        let peer = self.state.lock().deferred.get_mut(&socket.inode).map(|deferred| {
            deferred.hides_look_up = false;
            deferred.address.clone()
        });
        let judge = |Message { to, start }| {
            let Some(address) = to.or_else(|| peer.clone()) else { return Verdict::Run };
            match queried_name(&start).filter(|_| address.is_name_server()) {
                _ if self.admit(allowed, socket, &address) => Verdict::Run,
                Some(name) => self.look_up(allowed, name),
                None => self.refuse(&address),
            }
        };
        messages.into_iter().map(judge).find(|it| *it != Verdict::Run).unwrap_or(Verdict::Run)
    }

    pub fn block(&self, address: String) -> Verdict {
        let mut state = self.state.lock();
        state.blocked.insert(address.clone());
        if state.reported.insert(address.clone()) {
            (self.report)(Incident::Blocked { address });
        }
        REFUSE
    }

    /// Reports the name server for each look-up that was sent with `write`, which is not watched.
    pub fn flush(&self) {
        let closed =
            Vec::from_iter(self.state.lock().deferred.extract_if(|_, it| !it.socket.is_open()));
        for (_, deferred) in closed.iter().filter(|(_, it)| it.hides_look_up) {
            self.refuse(&deferred.address);
        }
        self.state.lock().reported.clear();
    }

    /// Says whether an address may be reached. One that was blocked before is a server of the
    /// engine's own that had not yet started, and is reported as working.
    fn admit(&self, allowed: &[Allowed], socket: &Socket, address: &Address) -> bool {
        let is_always_allowed = match address {
            Address::File { given, real } => {
                real.starts_with(&self.scratch) || is_among(given, &ACCOUNT_SERVICES)
            }
            other => *other == Address::Other,
        };
        if is_always_allowed || allowed.iter().any(|entry| address.matches(entry)) {
            return true;
        }
        let (receivers, name) = (socket.receivers(address), self.name_of(address));
        let mut state = self.state.lock();
        let is_own = receivers.iter().any(|inode| state.own.contains(inode));
        if is_own && state.blocked.remove(&name) {
            (self.report)(Incident::Reconnected { address: name });
        }
        is_own
    }

    fn refuse(&self, address: &Address) -> Verdict {
        match address {
            Address::File { given, .. } if is_among(given, &OPTIONAL_SERVICES) => REFUSE,
            _ => self.block(self.name_of(address)),
        }
    }

    fn look_up(&self, allowed: &[Allowed], name: String) -> Verdict {
        // The resolver may have added a search domain.
        let is = |host: &str| format!("{name}.").starts_with(&format!("{host}."));
        let machine = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
        if allowed.iter().any(|entry| matches!(entry, Allowed::Name(host, _) if is(host))) {
            Verdict::Run
        } else if is("localhost") || is(&machine.trim().to_lowercase()) || name.ends_with(".arpa") {
            // A program that asks what this machine or an address is called wants no backend.
            REFUSE
        } else {
            self.block(name)
        }
    }

    /// Returns an address as `network.allow` would list it.
    fn name_of(&self, address: &Address) -> String {
        match address {
            Address::Ip(address) => Allowed::from(*address).to_string(),
            // A link in the scratch folder differs from run to run.
            Address::File { given, real } => {
                if given.starts_with(&self.scratch) { real } else { given }.display().to_string()
            }
            Address::Abstract(name) => format!("@{name}"),
            Address::Other => String::new(),
        }
    }
}

/// Says whether a path is at or below one of `places`, in `/` or in `/var`.
fn is_among(path: &Path, places: &[&str]) -> bool {
    let within = path.strip_prefix("/var").or_else(|_| path.strip_prefix("/"));
    within.is_ok_and(|path| places.iter().any(|place| path.starts_with(place)))
}
