//! The results of the engine's attempts to use its backends.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use crate::backend::MODEL;
use crate::config::Config;
use crate::contract::Marker;

use crate::trace::{CallId, Delivery, Event, Incident, Kind, Trace};

/// Something outside the engine that it depends on.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Backend {
    Model,
    Service(String),
    Address(String),
    Program(String),
    Folder(String),
}

/// One attempt to use a backend.
#[derive(Debug, Clone)]
pub struct Contact {
    pub call: CallId,
    pub backend: Backend,
    pub depth: EvidenceStrength,
    pub result: Result<(), BackendFailure>,
}

/// How strong a contact is as evidence about its backend. A successful health check does not
/// outweigh real requests that all fail.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum EvidenceStrength {
    Connection,
    Request,
    /// A request that holds text of the conversation.
    Conversation,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BackendFailure {
    /// The scenario made it fail.
    Outage,
    Blocked,
    Missing,
    HttpStatus(u16),
    ExitCode(i32),
}

/// Whether each backend works, according to a set of contacts. Scripted outages are ignored.
#[derive(Debug, Default)]
pub struct Health(BTreeMap<Backend, (EvidenceStrength, Result<(), BackendFailure>)>);

/// A backend that failed every time.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FailedBackend {
    pub backend: Backend,
    pub failure: BackendFailure,
}

/// Returns the contacts that the engine's calls made with required backends. It leaves out contacts
/// made while the plugin loads, and backends that are declared optional.
pub fn contacts(trace: &Trace, config: &Config) -> Vec<Contact> {
    let is_optional = |contact: &Contact| {
        config.backends.optional.iter().any(|name| contact.backend.is_named(name))
    };
    trace.events.iter().filter_map(Contact::read).filter(|it| !is_optional(it)).collect()
}

impl Contact {
    fn read(event: &Event) -> Option<Self> {
        let call = event.caused_by?;
        let depth = |has_text| {
            if has_text { EvidenceStrength::Conversation } else { EvidenceStrength::Request }
        };
        let (backend, depth, result) = match &event.kind {
            Kind::Completion(completion) => {
                let works = completion.mode.works();
                // A summary that the host made does not show that the engine's own client works.
                if works && completion.by_host {
                    return None;
                }
                let has_text = Marker::find_all(&completion.prompt).next().is_some();
                (Backend::Model, depth(has_text), works.then_some(()).ok_or(BackendFailure::Outage))
            }
            Kind::Traffic(traffic) => {
                let backend = match traffic.service.as_str() {
                    MODEL => Backend::Model,
                    name => Backend::Service(name.into()),
                };
                let result = match traffic.delivery {
                    Delivery::Accepted => Ok(()),
                    Delivery::Rejected(status) => Err(BackendFailure::HttpStatus(status)),
                    Delivery::Outage | Delivery::Garbled => Err(BackendFailure::Outage),
                    Delivery::Unreachable => Err(BackendFailure::Missing),
                };
                (backend, depth(!traffic.markers.is_empty()), result)
            }
            Kind::Incident(incident) => read_incident(incident)?,
            _ => return None,
        };
        Some(Self { call, backend, depth, result })
    }
}

fn read_incident(
    incident: &Incident,
) -> Option<(Backend, EvidenceStrength, Result<(), BackendFailure>)> {
    use Backend::{Address, Folder, Program};
    use EvidenceStrength::{Connection, Request};
    Some(match incident.clone() {
        Incident::Blocked { address } => {
            (Address(address), Connection, Err(BackendFailure::Blocked))
        }
        Incident::Unreachable { address } => {
            (Address(address), Connection, Err(BackendFailure::Missing))
        }
        Incident::Reconnected { address } => (Address(address), Connection, Ok(())),
        Incident::Responded { address, status: ..400 } => (Address(address), Request, Ok(())),
        Incident::Responded { address, status } => {
            (Address(address), Request, Err(BackendFailure::HttpStatus(status)))
        }
        Incident::ProgramMissing { program } => {
            (Program(program), Connection, Err(BackendFailure::Missing))
        }
        Incident::ProgramExited { program, code: 0 } => (Program(program), Request, Ok(())),
        Incident::ProgramExited { program, code } => {
            (Program(program), Request, Err(BackendFailure::ExitCode(code)))
        }
        Incident::WriteRefused { folder } => {
            (Folder(folder), Connection, Err(BackendFailure::Blocked))
        }
        _ => return None,
    })
}

impl Backend {
    /// Returns the backend's name, as it is written in `backends.optional`.
    pub fn name(&self) -> &str {
        match self {
            Self::Model => MODEL,
            Self::Service(name)
            | Self::Address(name)
            | Self::Program(name)
            | Self::Folder(name) => name,
        }
    }

    fn is_named(&self, given: &str) -> bool {
        let is_part = match self {
            Self::Address(address) => {
                // A child process is seen to connect to a number, whatever name it was given.
                let numeric = |text: &str| text.to_lowercase().replace("localhost", "127.0.0.1");
                let host = address.rsplit_once(':').map_or(address.as_str(), |(host, _)| host);
                [host, address].map(numeric).contains(&numeric(given))
                    || Path::new(address).ends_with(given)
            }
            Self::Program(program) => Path::new(given).ends_with(program),
            Self::Folder(folder) => Path::new(folder).starts_with(given),
            Self::Model | Self::Service(_) => false,
        };
        !given.is_empty() && (is_part || self.name().eq_ignore_ascii_case(given))
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Model => f.write_str("the scripted model"),
            Self::Service(name) => write!(f, "the service \"{name}\""),
            Self::Address(address) => write!(f, "the address {address}"),
            Self::Program(program) => write!(f, "the program \"{program}\""),
            Self::Folder(folder) => write!(f, "the folder {folder}"),
        }
    }
}

impl Health {
    pub fn add(&mut self, contacts: &[Contact]) {
        for new in contacts.iter().filter(|contact| contact.result != Err(BackendFailure::Outage)) {
            let known = self.0.entry(new.backend.clone()).or_insert((new.depth, new.result));
            if (new.depth, new.result.is_ok()) > (known.0, known.1.is_ok()) {
                *known = (new.depth, new.result);
            }
        }
    }

    pub fn failed(&self) -> impl Iterator<Item = FailedBackend> {
        self.0.iter().filter_map(|(backend, (_, result))| {
            Some(FailedBackend { backend: backend.clone(), failure: result.err()? })
        })
    }
}

impl FailedBackend {
    /// Returns what the user must do so that the engine can be checked.
    pub fn remedy(&self) -> String {
        let supply = match (&self.backend, self.failure) {
            (Backend::Model, _) => "send it only requests that it serves",
            (Backend::Service(_), _) => "make that service accept the engine's requests",
            (Backend::Address(_), BackendFailure::Blocked) => {
                "point the engine at `{model.url}` or at a service under [services], or list the \
                 address in `network.allow`"
            }
            (Backend::Address(_), _) => "run that backend, or declare it under [services]",
            (Backend::Program(_), BackendFailure::Missing) => "put that program on the PATH",
            (Backend::Program(_), _) => "give that program what it needs to succeed",
            (Backend::Folder(_), _) => {
                "point the engine at `{scratch}`, or list the folder in `files.allow-write`"
            }
        };
        format!(
            "{supply}; if the engine does its work without it, set `backends.optional = [{:?}]` in \
             ctxcheck.toml",
            self.backend.name()
        )
    }
}

impl fmt::Display for FailedBackend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let backend = &self.backend;
        match (backend, self.failure) {
            (_, BackendFailure::Outage) => write!(f, "the scenario made {backend} fail"),
            (Backend::Folder(_), _) => write!(f, "the engine may not write in {backend}"),
            (_, BackendFailure::Blocked) => write!(f, "{backend} is blocked"),
            (Backend::Program(_), BackendFailure::Missing) => {
                write!(f, "{backend} is not installed")
            }
            (_, BackendFailure::Missing) => write!(f, "nothing listens at {backend}"),
            (_, BackendFailure::HttpStatus(status)) => {
                write!(f, "{backend} answered only with errors, such as status {status}")
            }
            (_, BackendFailure::ExitCode(code)) => {
                write!(f, "{backend} only ever failed, such as with exit code {code}")
            }
        }
    }
}
