//! Starts an engine's process, and carries bytes to and from it.

use std::cell::RefCell;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::rc::Rc;
use std::time::Duration;

use command_fds::{CommandFdExt, FdMapping};
use nix::sys::signal::Signal;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::{sleep, timeout};

use super::link::{Link, too_large};
use super::modules::Modules;
use super::output::{MAX_LINE_BYTES, Output};
use super::{frame, memory};
use crate::confine::Group;
use crate::engine::{Callbacks, Launch};

/// The bridge's descriptors, as in `wire.mjs`.
const INCOMING: i32 = 3;
const OUTGOING: i32 = 4;
const MODULES: i32 = 5;
/// While calls overlap, the reader yields this often after each frame, so that the host acts on it
/// before it sees the next. Otherwise the order of events would depend on how frames were batched.
const OVERLAP_YIELDS: usize = 8;
const BUFFER_BYTES: usize = 64 << 10;
/// How long to wait for the exit after the output has ended, or the reverse.
const GRACE: Duration = Duration::from_millis(500);

/// A running engine process. Dropping this value kills the process.
pub struct EngineProcess {
    pub link: Rc<Link>,
    pub pid: u32,
    tasks: RefCell<JoinSet<()>>,
    watcher: RefCell<Option<JoinHandle<()>>>,
}

impl EngineProcess {
    /// Starts the process. The bridge, which has `modules`, uses separate descriptors for the
    /// protocol, since engines print. Any other program uses its standard input and output.
    pub fn start(
        mut command: Command,
        modules: Option<Modules>,
        launch: &Launch,
        host: Rc<dyn Callbacks>,
    ) -> io::Result<Self> {
        let group = Group::new()?;
        let mut tasks = JoinSet::new();
        let (requests, to_process) = io::pipe()?;
        let to_process = writer(to_process, &mut tasks)?;
        let (frames, speaking) = io::pipe()?;
        let (printed, printing) = io::pipe()?;
        // Node says where the debugger should connect before the bridge runs.
        command.stderr(if launch.inspect {
            Stdio::inherit()
        } else {
            printing.try_clone()?.into()
        });
        let modules = if let Some(modules) = modules {
            let (sources, to_loader) = io::pipe()?;
            let mappings = [
                (requests.into(), INCOMING),
                (speaking.into(), OUTGOING),
                (sources.into(), MODULES),
            ];
            let mappings = mappings.map(|(parent_fd, child_fd)| FdMapping { parent_fd, child_fd });
            command.stdin(Stdio::null()).stdout(printing);
            command.fd_mappings(mappings.into()).map_err(io::Error::other)?;
            Some((modules, writer(to_loader, &mut tasks)?))
        } else {
            command.stdin(requests).stdout(speaking);
            drop(printing);
            None
        };
        let child = launch.backend.confinement().spawn(&mut command, &group)?;
        drop(command);

        let output = Output::new(launch.show_output || launch.inspect, launch.config.clone());
        let link = Rc::new(Link::new(host, group, output, to_process, modules));
        let pid = child.id().unwrap_or_default();
        let frames = pipe::Receiver::from_owned_fd(frames.into())?;
        let printed = pipe::Receiver::from_owned_fd(printed.into())?;
        let cap = launch.config.limits.memory_mib;
        let watcher = tokio::task::spawn_local(watch(link.clone(), child, frames, printed, cap));
        tasks.spawn_local(cap_memory(link.clone(), pid, cap));
        Ok(Self { link, pid, tasks: tasks.into(), watcher: Some(watcher).into() })
    }

    pub fn memory(&self) -> Option<u64> {
        memory::resident(self.pid).filter(|_| self.link.is_open())
    }

    /// Kills the process. Returns once it is gone, and so holds no lock and no port.
    pub async fn kill(&self) {
        self.link.close("was stopped by the host".into());
        self.tasks.borrow_mut().abort_all();
        if let Some(watcher) = self.watcher.take() {
            let _ = timeout(4 * GRACE, watcher).await;
        }
    }
}

impl Drop for EngineProcess {
    fn drop(&mut self) {
        self.link.close("was stopped by the host".into());
        self.watcher.take().inspect(JoinHandle::abort);
    }
}

/// Returns a queue for writes to a pipe, so that a process that stops reading blocks nothing.
fn writer(
    sink: io::PipeWriter,
    tasks: &mut JoinSet<()>,
) -> io::Result<mpsc::UnboundedSender<Vec<u8>>> {
    let mut sink = pipe::Sender::from_owned_fd(sink.into())?;
    let (sender, mut lines) = mpsc::unbounded_channel::<Vec<u8>>();
    tasks.spawn_local(async move {
        while let Some(mut line) = lines.recv().await {
            // Calls that begin together arrive together, however fast the process reads.
            while let Ok(next) = lines.try_recv() {
                line.extend(next);
            }
            // A failed write is noticed by the reader, or when the deadline passes.
            let _ = sink.write_all(&line).await;
        }
    });
    Ok(sender)
}

/// Reads all the output of the process, and then tells the link how the process ended.
async fn watch(
    link: Rc<Link>,
    mut child: Child,
    frames: pipe::Receiver,
    printed: pipe::Receiver,
    cap: u32,
) {
    let mut printing =
        std::pin::pin!(futures_util::future::maybe_done(read_printed(&link, printed)));
    let reading = async {
        let mut frames = std::pin::pin!(read_frames(&link, frames));
        tokio::select! {
            biased;
            cut = &mut frames => cut,
            // A child of the process may hold the output open.
            _ = child.wait() => timeout(GRACE, frames).await.unwrap_or_default(),
        }
    };
    let cut = tokio::select! {
        biased;
        () = async { printing.as_mut().await; std::future::pending().await } => None,
        cut = reading => cut,
    };
    let status = timeout(GRACE, child.wait()).await.ok().and_then(Result::ok);
    if link.is_open() {
        let _ = timeout(GRACE, printing).await;
    }
    let how = match status {
        _ if link.output.borrow().is_out_of_memory => over_cap_message(cap),
        Some(status) => describe(status),
        None => "closed its output".into(),
    };
    link.handle_exit(
        how + &cut.map(|cut| format!(" after writing half a frame: {cut}")).unwrap_or_default(),
    );
}

/// Reads frames until the output ends. Returns the start of the last line if it is incomplete.
async fn read_frames(link: &Rc<Link>, frames: pipe::Receiver) -> Option<String> {
    let mut frames = BufReader::with_capacity(BUFFER_BYTES, frames);
    let mut line = Vec::new();
    while link.is_open() {
        line.clear();
        line.shrink_to(BUFFER_BYTES);
        let _ = (&mut frames).take(frame::MAX_BYTES as u64 + 1).read_until(b'\n', &mut line).await;
        let yields = if link.open_calls() > 1 { OVERLAP_YIELDS } else { 0 };
        let received = match line.last() {
            _ if line.len() > frame::MAX_BYTES => Err(too_large()),
            Some(b'\n') if line.trim_ascii().is_empty() || !link.is_open() => Ok(()),
            Some(b'\n') => link.receive(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line)),
            Some(_) => return Some(frame::excerpt(&line)),
            None => break,
        };
        received.unwrap_or_else(|how| link.handle_exit(how));
        for _ in 0..yields {
            tokio::task::yield_now().await;
        }
        tokio::task::coop::consume_budget().await;
    }
    None
}

async fn read_printed(link: &Link, printed: pipe::Receiver) {
    let mut printed = BufReader::with_capacity(BUFFER_BYTES, printed);
    let mut line = Vec::new();
    while let Ok(1..) =
        (&mut printed).take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut line).await
    {
        link.log(&String::from_utf8_lossy(&line));
        line.clear();
    }
}

async fn cap_memory(link: Rc<Link>, pid: u32, cap: u32) {
    while link.is_open() {
        if memory::resident(pid).is_some_and(|bytes| bytes >> 20 >= cap.into()) {
            link.handle_exit(over_cap_message(cap));
        }
        sleep(memory::INTERVAL).await;
    }
}

fn over_cap_message(cap: u32) -> String {
    format!("used more than the limit of {cap} MiB of memory")
}

fn describe(status: ExitStatus) -> String {
    match (status.code(), status.signal().map(Signal::try_from)) {
        (Some(code), _) => format!("exited with code {code}"),
        (_, Some(Ok(signal))) => format!("was killed by {signal}"),
        _ => "was killed".into(),
    }
}
