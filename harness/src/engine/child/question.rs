//! Puts a question to an installed OpenClaw's loader, in a process with the plugin's own guards.

use std::cell::Cell;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::Serialize;
use serde_json::{Value, json};

use super::link::NoAnswer;
use super::process::EngineProcess;
use super::program::prepare_question;
use crate::backend::{Backend, Clock};
use crate::config::Config;
use crate::contract::Release;
use crate::engine::plugin::Plugin;
use crate::engine::{Callbacks, Launch, Scratch, Target};
use crate::trace::{CallId, CallbackName, Incident};

/// The host's own modules take seconds to load, and share the processor with the scenarios.
const DEADLINE: Duration = Duration::from_secs(90);

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub(in crate::engine) enum Question {
    /// Does the plugin give an engine?
    Loading,
    /// Which names does the host offer?
    Surface,
}

/// Returns the answer, or why there is none. `host` is the installed package.
pub(in crate::engine) async fn ask(
    question: Question,
    host: &Path,
    plugin: &Arc<Plugin>,
    release: Release,
    config: &Arc<Config>,
) -> Result<Value, String> {
    let scratch = Rc::new(Scratch::new(false).map_err(describe)?);
    let backend = Backend::start(config, scratch.path(), Clock::real()).await.map_err(describe)?;
    let launch = Launch {
        target: Target::of(plugin.clone()),
        config: config.clone(),
        predecessor: None,
        release,
        scratch,
        backend: Rc::new(backend),
        probes: None,
        counts_functions: false,
        describes_tools: false,
        inspect: false,
        show_output: false,
    };
    let mut prepared = prepare_question(plugin, &launch).map_err(describe)?;
    prepared.greeting["asked"] = json!({
        "question": question,
        "host": host.to_string_lossy(),
        "folder": plugin.root().to_string_lossy(),
    });
    let observer = Rc::new(Observer::default());
    let process =
        EngineProcess::start(prepared.command, prepared.modules, &launch, observer.clone());
    let process = process.map_err(describe)?;
    let answer = process.link.request("ask", &prepared.greeting, None, DEADLINE).await;
    process.kill().await;
    match answer {
        // A host that makes no copy would have let the plugin write to its own folder.
        Ok(Ok(answer)) if answer.get("refused").is_some() && observer.saw_refused_write.get() => {
            Err("a write outside the scratch folder was refused while the plugin loaded".into())
        }
        Ok(Ok(answer)) => Ok(answer),
        Ok(Err(failure)) => {
            Err(failure.message.lines().next().unwrap_or_default().replace("Error: ", ""))
        }
        Err(NoAnswer::Stalled(deadline)) => Err(format!("it did not answer within {deadline:?}")),
        Err(NoAnswer::Lost(how)) => Err(format!("its process {how}")),
    }
}

fn describe(error: impl ToString) -> String {
    error.to_string()
}

#[derive(Default)]
struct Observer {
    saw_refused_write: Cell<bool>,
}

#[async_trait(?Send)]
impl Callbacks for Observer {
    async fn answer(&self, _: Option<CallId>, _: CallbackName, _: Value) -> Result<Value, String> {
        Err("no scenario is playing".into())
    }

    fn log(&self, _: Option<CallId>, _: String) {}

    fn incident(&self, _: Option<CallId>, incident: Incident) {
        self.saw_refused_write
            .update(|saw| saw || matches!(incident, Incident::WriteRefused { .. }));
    }
}
