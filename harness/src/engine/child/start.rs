//! Starts a process and reads its answer to `initialize`.

use std::rc::Rc;
use std::time::Duration;

use serde::Deserialize;

use super::installed::InstalledJudge;
use super::link::NoAnswer;
use super::process::EngineProcess;
use super::timed::WatchedProcess;
use super::{Program, frame};
use crate::engine::plugin::{Attempt, Rejection, readme};
use crate::engine::{ArmedFault, Callbacks, DriverError, Launch};
use crate::trace::{Loaded, Refusal};

/// The minimum deadline for a start, so that a short call deadline does not fail on a busy machine.
const LEAST_DEADLINE: Duration = Duration::from_secs(5);
/// How a shell exits when it cannot run a command.
const NOT_RUN: [&str; 2] = ["exited with code 126", "exited with code 127"];

#[derive(Deserialize)]
struct Hello {
    protocol: u64,
    #[serde(default)]
    features: Vec<String>,
    /// From the bridge: a setup problem that the user must fix.
    setup: Option<String>,
    /// From the bridge: the package that could not be imported.
    missing: Option<String>,
    /// From the bridge: the first name that the plugin used, and that only a newer host can have.
    unknown: Option<String>,
    #[serde(flatten)]
    loaded: Loaded,
}

/// What stays the same for each attempt to start an engine.
pub(super) struct Starter<'a> {
    pub program: &'a Program,
    pub launch: &'a Launch,
    pub host: Rc<dyn Callbacks>,
    pub fault: Option<ArmedFault>,
    pub watched: &'a WatchedProcess,
}

pub(super) struct Started {
    pub attempt: Attempt,
    pub loaded: Loaded,
    /// `None` if the plugin was refused.
    pub process: Option<EngineProcess>,
}

impl Starter<'_> {
    /// Starts a process and loads the plugin.
    pub async fn start(&self, attempt: Attempt) -> Result<Started, DriverError> {
        let mut mended = Vec::new();
        let started = load(self, attempt, &mut mended).await;
        let (mut loaded, process) = match started {
            Ok((loaded, process)) if loaded.has_engine() || mended.is_empty() => (loaded, process),
            Err(error) if mended.is_empty() => return Err(error),
            // The first fault may be why there is no engine, so nothing else is reported.
            _ => (Loaded { refusal: Some(mended.remove(0)), ..self.known() }, None),
        };
        loaded.mended.splice(0..0, mended);
        Ok(Started { attempt, loaded, process })
    }

    /// Returns what is known of the plugin without running it.
    fn known(&self) -> Loaded {
        Loaded {
            plugin_id: self.launch.target.name().into(),
            host_version: self.launch.target.host_version(self.launch.release),
            kinds: self.program.plugin().and_then(|it| it.kinds()),
            ..Loaded::default()
        }
    }
}

async fn load(
    starter: &Starter<'_>,
    attempt: Attempt,
    mended: &mut Vec<Refusal>,
) -> Result<(Loaded, Option<EngineProcess>), DriverError> {
    let Starter { program, launch, host, fault, watched } = starter;
    let (plugin, known) = (program.plugin(), starter.known());
    let refused = |refusal| Ok((Loaded { refusal: Some(refusal), ..known.clone() }, None));
    let judge = InstalledJudge::for_release(program.plugin(), launch.release);
    let installed = async { judge?.surface(&launch.config).await };
    let mut prepared = match program.prepare(launch, attempt, installed, mended).await {
        Ok(prepared) => prepared,
        Err(Rejection::Refused(refusal)) => return refused(refusal),
        Err(Rejection::Setup(problem)) => return Err(DriverError::Setup(problem)),
    };
    prepared.greeting["now"] = launch.backend.clock().tick().into();
    prepared.greeting["seed"] = host.seed().into();
    prepared.greeting["fault"] = serde_json::json!(fault);
    let process = EngineProcess::start(prepared.command, prepared.modules, launch, host.clone())
        .map_err(|cause| {
            DriverError::Setup(format!("cannot start the engine's process: {cause}"))
        })?;
    watched.watch(process.link.clone(), process.pid);
    let deadline = launch.deadline().max(LEAST_DEADLINE);
    let mut hello = match process
        .link
        .request("initialize", &prepared.greeting, None, deadline)
        .await
    {
        Ok(Ok(hello)) => read_hello(hello)?,
        Ok(Err(failure)) if plugin.is_some() => {
            return Err(DriverError::Internal(format!("the bridge failed: {}", failure.message)));
        }
        Ok(Err(failure)) => {
            return refused(Refusal::new(
                "register-threw",
                format!("`initialize` failed: {}", failure.message),
                "`initialize` must succeed with the default options",
            ));
        }
        Err(NoAnswer::Lost(how)) if plugin.is_none() && NOT_RUN.contains(&how.as_str()) => {
            let said = process.link.output.borrow().last_lines();
            return Err(DriverError::Setup(format!(
                "the command given to --exec cannot be run; check its spelling and the PATH: {said:?}"
            )));
        }
        Err(silence) if plugin.is_some() && !process.link.is_bridge_ready.get() => {
            return Err(node_failure(silence, &process.link.output.borrow().last_lines()));
        }
        Err(silence) => return refused(explain(silence, plugin.is_some())),
    };

    let is_uninstalled =
        |name: &String| plugin.is_some_and(|it| it.is_packed() && it.depends_on(name));
    if let Some(name) = hello.missing.filter(is_uninstalled) {
        return Err(DriverError::Setup(format!(
            "the package needs {name:?}, and ctxcheck installs nothing; run `npm install` on the \
             .tgz in its own folder, or unpack it and run `npm install` there"
        )));
    }
    mended.append(&mut hello.loaded.mended);
    let doubt = hello.unknown.as_deref().map(Refusal::unknown_name);
    if doubt.is_some() && !hello.loaded.has_engine() {
        return Ok((Loaded { refusal: doubt.clone(), doubt, ..known }, None));
    }
    if let Some(refusal) = hello.loaded.refusal {
        return refused(refusal);
    }
    let has = |feature| hello.features.iter().any(|name| name == feature);
    process.link.uses_references.set(has("references"));
    process.link.can_settle.set(has("settle"));
    let Loaded { plugin_id, host_version, kinds, .. } = known;
    let mut loaded = Loaded { plugin_id, host_version, kinds, doubt, ..hello.loaded };
    loaded.dropped.extend(prepared.dropped);
    if let Some(plugin) = plugin {
        loaded.readme_slots = readme::slots(plugin.root());
        loaded.tools_without_profile = prepared.tools_without_profile;
    } else {
        loaded.plugin_id = loaded.engines.first().cloned().unwrap_or(loaded.plugin_id);
    }
    Ok((loaded, Some(process)))
}

fn read_hello(answer: serde_json::Value) -> Result<Hello, DriverError> {
    let expected = format!(r#"{{"protocol": {}, "engines": ["ID"]}}"#, frame::PROTOCOL);
    let problem = match serde_json::from_value::<Hello>(answer) {
        Ok(Hello { setup: Some(problem), .. }) => problem,
        Ok(hello) if hello.protocol == frame::PROTOCOL => return Ok(hello),
        Ok(Hello { protocol, .. }) => format!(
            "the engine speaks version {protocol} of the protocol, and this ctxcheck speaks version {}",
            frame::PROTOCOL
        ),
        Err(error) => format!(
            "the engine's answer to `initialize` cannot be read ({error}); it should be like {expected}"
        ),
    };
    Err(DriverError::Setup(problem))
}

/// Explains a failure from before any of the plugin's code ran.
fn node_failure(silence: NoAnswer, said: &str) -> DriverError {
    let how = match silence {
        NoAnswer::Stalled(deadline) => format!("did not answer within {deadline:?}"),
        NoAnswer::Lost(how) => how,
    };
    let quoted: String = said.lines().flat_map(|line| ["\n  | ", line]).collect();
    DriverError::Setup(format!(
        "Node could not start: it {how} before it loaded the plugin. Check the machine's limits \
         (`ulimit -a`), and `limits.memory-mib` and `env.NODE_OPTIONS` in ctxcheck.toml{quoted}"
    ))
}

fn explain(silence: NoAnswer, is_plugin: bool) -> Refusal {
    let protocol = "answer `initialize` with one line of JSON-RPC on standard output, flush it, and print all else to standard error";
    let help = |for_plugin| if is_plugin { for_plugin } else { protocol };
    match silence {
        NoAnswer::Stalled(deadline) => Refusal::new(
            "load-stalled",
            format!("loading did not finish within {deadline:?}"),
            help("do no endless or slow work at import, in `register` or in a service's `start`"),
        ),
        NoAnswer::Lost(how) => Refusal::new(
            "load-lost",
            format!("while loading, the process {how}"),
            help("a plugin runs in the gateway's own process, and must not end it"),
        ),
    }
}
