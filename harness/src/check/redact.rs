//! Takes the user's secrets out of what a run is about to write. Rules, replays and the baseline
//! work on the engine's own words, so a secret never changes what is found.

use crate::config::Secrets;
use crate::contract::zero_nonces;
use crate::engine::DriverError;
use crate::rules::{self, Violation};
use crate::trace::{Incident, Thrown, Trace};

/// Redacts a text, and normalises its markers so that they are the same in every run.
pub(super) fn clean(secrets: &Secrets, text: &str) -> String {
    secrets.redact(&zero_nonces(text))
}

/// Returns the programs, addresses and folders that the engine could not use. A report names these
/// even if they come from a setting, since the user must know what to supply.
pub(super) fn backend_names(trace: &Trace) -> impl Iterator<Item = &str> + Clone {
    let names = trace.incidents().filter_map(|(_, incident)| match incident {
        Incident::ProgramMissing { program: name, .. }
        | Incident::ProgramExited { program: name, .. }
        | Incident::Blocked { address: name, .. }
        | Incident::Unreachable { address: name, .. }
        | Incident::Responded { address: name, .. }
        | Incident::WriteRefused { folder: name, .. } => Some(name.as_str()),
        _ => None,
    });
    Vec::from_iter(names).into_iter()
}

/// Returns a violation's cause as it is written. The cause of an error holds only pieces of its
/// message, in which a secret cannot be recognised, so it is made again from the redacted message.
pub(super) fn cause(violation: &Violation, trace: &Trace, secrets: &Secrets) -> String {
    let mut cause = violation.cause.clone();
    if let Some(error) = violation.event.and_then(|event| trace.error_at(event)) {
        let [name, message] = [&error.name, &error.message].map(|text| secrets.redact(text));
        let redacted = Thrown { name, message, ..error.clone() };
        cause = cause.replace(&rules::error_cause(error), &rules::error_cause(&redacted));
    }
    secrets.redact(&cause)
}

/// Redacts an error, which may quote a command or the output of a process.
pub(super) fn error(error: DriverError, secrets: &Secrets) -> DriverError {
    match error {
        DriverError::Setup(message) => DriverError::Setup(secrets.redact(&message)),
        DriverError::Internal(message) => DriverError::Internal(secrets.redact(&message)),
    }
}
