use crate::rules::case::{is_network_error, signature};
use crate::rules::prelude::*;
use crate::trace::Incident;

pub static RULE: Rule = Rule {
    id: "lifecycle/unhandled",
    level: Level::Error,
    title: "an error is left for nobody to catch",
    harm: "The gateway treats an unhandled rejection or exception as fatal, and exits.",
    help: "Await the work, or give its promise a `catch`.",
    reason: "Work that is started and not awaited fails outside any of the host's guards.",
    wrong: "void store.flush();",
    right: "store.flush().catch((error) => api.logger.warn(String(error)));",
    not_flagged: &[
        "Abort errors, and a connection to a backend that is not configured.",
        "Any other failed connection is a warning, since the gateway only logs it.",
    ],
    required: true,
    check,
};

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    case.exercise_if_watched(ruling);
    for (index, incident) in case.incidents() {
        let Incident::Unhandled { error } = incident else { continue };
        if error.name == "AbortError" || is_network_error(error) && case.lacks_backend() {
            continue;
        }
        let (level, sequel) = match is_network_error(error) {
            true => {
                (Level::Warning, "; the gateway survives only because this is a failed connection")
            }
            false => (Level::Error, ""),
        };
        let violation =
            ruling.flag(index, &signature(error), format!("nothing caught {error}{sequel}"));
        violation.at_level(level).frames.clone_from(&error.frames);
    }
}
