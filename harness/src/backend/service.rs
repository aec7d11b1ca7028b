//! Starts a declared service, waits until it is ready, and ends it.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::rc::Rc;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::activity::Activity;
use super::error::BackendError;
use super::placeholders::{Placeholders, mentions};
use crate::config::{Config, Service};
use crate::confine::{Confinement, Group};

const DEFAULT_READY_SECONDS: u32 = 60;
const POLL: Duration = Duration::from_millis(20);
/// How long to wait for the output of an exited service to close. It stays open while a child of
/// the service is alive.
const OUTPUT_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_LINE_BYTES: u64 = 2_000;
const MAX_LOGGED_LINES: usize = 10_000;
const QUOTED_LINES: usize = 12;
const CONFINED: &str = "\nA service may write only under {scratch} and `files.allow-write`, and \
    reach only the model, other services and `network.allow`";

pub struct Launch<'a> {
    pub name: &'a str,
    pub config: &'a Config,
    pub scratch: &'a Path,
    /// Where the service is to listen.
    pub address: SocketAddr,
    pub placeholders: &'a Placeholders,
    pub confinement: &'a Confinement,
}

/// A running service. Dropping it kills the service and whatever that started.
pub struct ServiceProcess {
    service: Child,
    _group: Group,
    reader: JoinSet<()>,
    last_lines: Rc<RefCell<VecDeque<String>>>,
}

/// Returns the order in which services start: each after those whose addresses it is given, and
/// otherwise by name.
pub fn starting_order(services: &BTreeMap<String, Service>) -> Vec<&String> {
    let mut waiting: Vec<_> = services.keys().collect();
    let mut order = Vec::new();
    while !waiting.is_empty() {
        let is_free = |name: &&String| {
            !waiting.iter().any(|other| other != name && mentions(&services[*name], other))
        };
        let next = waiting.iter().position(is_free).unwrap_or_default();
        order.push(waiting.remove(next));
    }
    order
}

impl Launch<'_> {
    pub async fn start(&self, activity: &Activity) -> Result<ServiceProcess, BackendError> {
        let fail = |problem| BackendError::Service { name: self.name.into(), problem };
        let Some(program) = self.settings().command.first() else {
            return Err(fail("has an empty `command`; give the program and its arguments".into()));
        };
        let mut process = self.spawn(activity).map_err(|cause| {
            fail(format!(
                "cannot run {program:?}: {cause}. The first item of `command` is the program \
                 alone: a name on PATH, or a path from the configuration's folder"
            ))
        })?;
        match self.await_ready(&mut process).await {
            Ok(()) => Ok(process),
            Err(problem) => Err(fail(problem + &process.quote_output() + CONFINED)),
        }
    }

    fn settings(&self) -> &Service {
        &self.config.services[self.name]
    }

    fn expand(&self, text: &str) -> String {
        self.placeholders.with_port(self.address.port()).expand_text(text)
    }

    fn spawn(&self, activity: &Activity) -> io::Result<ServiceProcess> {
        let group = Group::new()?;
        let (output, input) = io::pipe()?;
        let mut command = self.command()?;
        command.stdin(Stdio::null()).stdout(input.try_clone()?).stderr(input);
        let service = self.confinement.spawn(&mut command, &group)?;

        let output = pipe::Receiver::from_owned_fd(output.into())?;
        let last_lines = Rc::<RefCell<_>>::default();
        let mut reader = JoinSet::new();
        reader.spawn_local(log(self.name.into(), output, activity.clone(), last_lines.clone()));
        Ok(ServiceProcess { service, _group: group, reader, last_lines })
    }

    fn command(&self) -> io::Result<Command> {
        let home = self.scratch.join("services").join(self.name);
        std::fs::create_dir_all(&home)?;
        let folder = std::path::absolute(self.config.folder.join("."))?;
        let Service { command: words, env, .. } = self.settings();
        let program = self.expand(&words[0]);
        let program =
            if program.contains('/') { folder.join(program) } else { PathBuf::from(program) };

        let mut command = Command::new(program);
        command.args(words[1..].iter().map(|word| self.expand(word))).current_dir(folder);
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("HOME", &home).env("TMPDIR", &home).env("LANG", "C.UTF-8");
        command.envs(env.iter().map(|(key, text)| (key, self.expand(text))));
        Ok(command)
    }

    async fn await_ready(&self, process: &mut ServiceProcess) -> Result<(), String> {
        let seconds = self.settings().ready_seconds.unwrap_or(DEFAULT_READY_SECONDS);
        let mut obstacle = "it gave no answer".to_owned();
        let ready = async {
            while let Err(found) = self.probe().await {
                obstacle = found.to_string();
                sleep(POLL).await;
            }
        };
        tokio::select! {
            status = process.ending() => Err(format!("ended before it was ready ({status})")),
            waited = timeout(Duration::from_secs(seconds.into()), ready) => waited.map_err(|_| {
                format!(
                    "was not ready after {seconds} s: {obstacle}. It must listen on 127.0.0.1 at \
                     {{port}}; `ready-seconds` gives it longer"
                )
            }),
        }
    }

    async fn probe(&self) -> io::Result<()> {
        let mut stream = TcpStream::connect(self.address).await?;
        let Some(path) = &self.settings().ready else { return Ok(()) };
        let path = format!("/{}", self.expand(path).trim_start_matches('/'));
        let request =
            format!("GET {path} HTTP/1.1\r\nHost: {}\r\nConnection: close\r\n\r\n", self.address);
        stream.write_all(request.as_bytes()).await?;
        let mut status = String::new();
        BufReader::new(stream).take(MAX_LINE_BYTES).read_line(&mut status).await?;
        match status.split(' ').nth(1) {
            Some(code) if code.starts_with('2') => Ok(()),
            _ => Err(io::Error::other(format!("{path} answered {:?}", status.trim_end()))),
        }
    }
}

impl ServiceProcess {
    /// Waits until the service has exited and its last output is read, and returns its exit status.
    async fn ending(&mut self) -> String {
        let status =
            self.service.wait().await.map_or_else(|it| it.to_string(), |it| it.to_string());
        let _ = timeout(OUTPUT_TIMEOUT, self.reader.join_next()).await;
        status
    }

    fn quote_output(&self) -> String {
        self.last_lines.borrow().iter().flat_map(|line| ["\n  | ", line]).collect()
    }
}

async fn log(
    name: String,
    output: pipe::Receiver,
    activity: Activity,
    last_lines: Rc<RefCell<VecDeque<String>>>,
) {
    let mut output = BufReader::new(output);
    for count in 0.. {
        let mut bytes = Vec::new();
        let read = (&mut output).take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes).await;
        if !matches!(read, Ok(1..)) {
            return;
        }
        let line = String::from_utf8_lossy(&bytes).trim_end().to_owned();
        if count < MAX_LOGGED_LINES {
            activity.log(format!("[{name}] {line}"));
        }
        let mut last_lines = last_lines.borrow_mut();
        if last_lines.len() == QUOTED_LINES {
            last_lines.pop_front();
        }
        last_lines.push_back(line);
    }
}
