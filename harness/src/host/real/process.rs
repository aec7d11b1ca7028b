//! A gateway's process, with the recorder in it.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use command_fds::{CommandFdExt, FdMapping};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::confine::{Confinement, Group};

/// How long a process may take to exit after it has closed the recorder's pipe.
const EXIT_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Launch<'a> {
    pub node: &'a Path,
    pub arguments: Vec<OsString>,
    pub environment: Vec<(OsString, OsString)>,
    pub folder: &'a Path,
    pub confinement: Confinement,
    /// The file for output that bypasses the recorder, such as the message of a crash.
    pub spill: Option<&'a Path>,
}

/// A gateway's process. Dropping it kills the gateway and every process that it started.
pub struct GatewayProcess {
    child: Child,
    pub group: Group,
    pub reports: Lines<BufReader<pipe::Receiver>>,
    /// Lines for the recorder. A task writes them, since the recorder may be busy writing to us.
    pub commands: mpsc::UnboundedSender<String>,
    _writer: JoinSet<io::Result<()>>,
}

impl GatewayProcess {
    pub fn spawn(launch: Launch) -> io::Result<Self> {
        let group = Group::new()?;
        let ((reports, their_output), (their_input, input)) = (io::pipe()?, io::pipe()?);
        let mapping = |end: OwnedFd, child_fd| FdMapping { parent_fd: end, child_fd };
        let mut command = Command::new(launch.node);
        command
            .args(launch.arguments)
            .env_clear()
            .envs(launch.environment)
            .current_dir(launch.folder);
        command.stdin(Stdio::null());
        match launch.spill.map(File::create).transpose()? {
            Some(spill) => command.stdout(spill.try_clone()?).stderr(spill),
            None => command.stdout(Stdio::null()),
        };
        let mappings = vec![mapping(their_output.into(), 3), mapping(their_input.into(), 4)];
        let child = launch
            .confinement
            .spawn(command.fd_mappings(mappings).map_err(io::Error::other)?, &group)?;

        let mut input = pipe::Sender::from_owned_fd(input.into())?;
        let (commands, mut lines) = mpsc::unbounded_channel::<String>();
        let mut writer = JoinSet::new();
        writer.spawn_local(async move {
            while let Some(line) = lines.recv().await {
                input.write_all((line + "\n").as_bytes()).await?;
            }
            Ok(())
        });
        let reports = BufReader::new(pipe::Receiver::from_owned_fd(reports.into())?).lines();
        Ok(Self { child, group, reports, commands, _writer: writer })
    }

    pub fn ask_to_stop(&self) {
        if let Some(id) = self.child.id() {
            // It may have ended already.
            let _ = kill(Pid::from_raw(id.cast_signed()), Signal::SIGTERM);
        }
    }

    pub async fn kill(&mut self) {
        drop(self.child.kill().await);
    }

    /// Describes how the process ended. Call it after the recorder's pipe has closed.
    pub async fn ending(&mut self) -> String {
        match timeout(EXIT_TIMEOUT, self.child.wait()).await {
            Ok(Ok(status)) => format!("the gateway ended ({status})"),
            _ => "the gateway closed the recorder's line".into(),
        }
    }
}
