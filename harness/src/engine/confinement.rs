//! Uses the operating system to restrict an engine's processes to the allowed files and ports.

use std::io;
use std::net::Ipv6Addr;
use std::path::PathBuf;

use tokio::process::{Child, Command};

use super::Scratch;
use crate::backend::Backend;
use crate::config::Config;

/// What an engine's process, and every process that it starts, may do.
pub struct Confinement {
    pub writable: Vec<PathBuf>,
    /// The TCP ports that it may connect to. `None` allows all. The kernel cannot filter by host
    /// name.
    pub ports: Option<Vec<u16>>,
}

impl Confinement {
    pub fn new(config: &Config, scratch: &Scratch, backend: &Backend) -> Self {
        let allowed = config.network.allow.iter().map(|address| backend.expand_text(address));
        let addresses: Vec<String> = allowed.chain(backend.addresses()).collect();
        let tcp = addresses.iter().filter(|address| !address.contains('/'));
        let writable = config.writable_paths().chain([scratch.path().to_owned()]);
        Self { writable: writable.collect(), ports: tcp.map(|it| port_of(it)).collect() }
    }

    /// Starts a confined process. Landlock restricts the calling thread and all that it starts, so
    /// a separate thread starts the process.
    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        let runtime = tokio::runtime::Handle::current();
        let start = || {
            let _context = runtime.enter();
            kernel::restrict_this_thread(self)?;
            command.spawn()
        };
        std::thread::scope(|scope| scope.spawn(start).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    /// Says whether the kernel refuses connections to ports that are not listed.
    pub fn limits_ports(&self) -> bool {
        self.ports.is_some() && kernel::can_limit_ports()
    }

    /// Describes the restrictions that cannot be enforced on this machine or with this
    /// configuration.
    pub fn gaps(config: &Config) -> Vec<&'static str> {
        let lacks_port =
            |it: &String| !it.contains(['/', '{']) && it != "*" && port_of(it).is_none();
        let gaps = [
            (
                !kernel::can_limit_writes(),
                "this system cannot keep native addons, child processes and `--exec` engines from \
                 writing outside the scratch folder; that takes Linux 6.2 with Landlock",
            ),
            (
                !kernel::can_limit_ports(),
                "this system cannot hold native addons, child processes and `--exec` engines to \
                 `network.allow`; that takes Linux 6.7 with Landlock",
            ),
            (
                kernel::can_limit_ports() && config.network.allow.iter().any(lacks_port),
                "an entry of `network.allow` has no port, so native addons, child processes and \
                 `--exec` engines can reach any address",
            ),
        ];
        gaps.into_iter().filter(|(applies, _)| *applies).map(|(_, gap)| gap).collect()
    }
}

fn port_of(address: &str) -> Option<u16> {
    let (_, port) = address.rsplit_once(':').filter(|_| address.parse::<Ipv6Addr>().is_err())?;
    port.parse().ok()
}

#[cfg(target_os = "linux")]
mod kernel {
    use std::io;

    use landlock::{
        ABI, AccessFs, AccessNet, CompatLevel, Compatible, NetPort, Ruleset, RulesetAttr,
        RulesetCreatedAttr, RulesetError, path_beneath_rules,
    };

    use super::Confinement;

    /// Writing to these changes no file.
    const DEVICES: [&str; 6] =
        ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts"];

    /// The first Landlock version that covers every kind of write, including truncation.
    const WRITES: ABI = ABI::V3;

    fn strict() -> Ruleset {
        Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
    }

    pub fn can_limit_writes() -> bool {
        strict().handle_access(AccessFs::from_write(WRITES)).is_ok()
    }

    pub fn can_limit_ports() -> bool {
        strict().handle_access(AccessNet::ConnectTcp).is_ok()
    }

    /// Enforces as much as the kernel can.
    pub fn restrict_this_thread(confinement: &Confinement) -> io::Result<()> {
        let restrict =
            || -> Result<(), RulesetError> {
                let writes = AccessFs::from_write(WRITES);
                let mut ruleset = Ruleset::default().handle_access(writes)?;
                if confinement.ports.is_some() {
                    ruleset = ruleset.handle_access(AccessNet::ConnectTcp)?;
                }
                let ports = confinement.ports.iter().flatten();
                ruleset
                    .create()?
                    .add_rules(path_beneath_rules(&confinement.writable, writes))?
                    .add_rules(path_beneath_rules(DEVICES, writes))?
                    .add_rules(ports.map(|port| {
                        Ok::<_, RulesetError>(NetPort::new(*port, AccessNet::ConnectTcp))
                    }))?
                    .restrict_self()
                    .map(drop)
            };
        restrict().map_err(io::Error::other)
    }
}

#[cfg(not(target_os = "linux"))]
mod kernel {
    pub fn can_limit_writes() -> bool {
        false
    }

    pub fn can_limit_ports() -> bool {
        false
    }

    pub fn restrict_this_thread(_: &super::Confinement) -> std::io::Result<()> {
        Ok(())
    }
}
