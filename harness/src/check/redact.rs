//! Removes the user's secrets from an engine's output, before anything is derived from it.

use crate::config::Secrets;
use crate::rules::{Excuse, Judgement, Note};
use crate::trace::{Answer, End, Incident, Kind, Trace};

/// Redacts the errors in a trace before the rules see them. A cause holds only parts of an error's
/// message, so a secret in it could not be recognised later.
pub(super) fn trace(trace: &mut Trace, secrets: &Secrets) {
    let mut texts = Vec::new();
    for event in &mut trace.events {
        let error = match &mut event.kind {
            Kind::Call(call) => match &mut call.answer {
                Answer::Threw(error) => error,
                _ => continue,
            },
            Kind::Incident(Incident::Unhandled { error }) => error,
            _ => continue,
        };
        texts.extend([&mut error.name, &mut error.message]);
    }
    if let End::Unsupported(why) | End::Incomplete(why) = &mut trace.end {
        texts.push(why);
    }
    texts.into_iter().for_each(|text| *text = secrets.redact(text));
}

/// Redacts a judgement. Findings, baselines, saved files and fingerprints are all derived from it.
pub(super) fn judgement(judgement: &mut Judgement, secrets: &Secrets) {
    let mut texts = Vec::new();
    for violation in &mut judgement.violations {
        texts.extend([&mut violation.cause, &mut violation.message]);
        texts.extend(&mut violation.help);
    }
    texts.extend(judgement.statuses.iter_mut().filter_map(|it| match it.note.as_mut()? {
        Note::Excused(text) => Some(text),
        Note::Default(_) | Note::Specific(_) => None,
    }));
    let excusing = judgement.excused.iter_mut().filter_map(|it| match &mut it.excuse {
        Excuse::FailedBackend(failed) => Some(&mut failed.backend),
        Excuse::Outage(_) | Excuse::Abort | Excuse::Fault(_) => None,
    });
    let backends = judgement.contacts.iter_mut().map(|it| &mut it.backend).chain(excusing);
    texts.extend(backends.filter_map(|backend| backend.name_mut()));
    texts.into_iter().for_each(|text| *text = secrets.redact(text));
}
