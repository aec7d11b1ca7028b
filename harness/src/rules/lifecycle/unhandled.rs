use std::sync::LazyLock;

use regex::Regex;

use crate::rules::prelude::*;
use crate::rules::view::error_cause;
use crate::trace::Incident;

pub static RULE: Rule = Rule {
    id: "lifecycle/unhandled",
    level: Level::Error,
    title: "an error is left for nobody to catch",
    harm: "The gateway treats an unhandled rejection or exception as fatal, and exits.",
    help: "Await the work, or give its promise a `catch`.",
    reason: "Work that is started and not awaited fails outside the host's error handling.",
    wrong: "void store.flush();",
    right: "store.flush().catch((error) => api.logger.warn(String(error)));",
    not_flagged: &[
        "Abort errors, and an error from a call whose backend is missing.",
        "Any other failed connection is a warning, since the gateway only logs it.",
    ],
    effect: Effect::None,
    required: true,
    excuses: &[FailedBackend],
    check,
};

/// The gateway recognises a failed connection by the error's message, and does not crash on it.
static FAILED_CONNECTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("(?i-u)fetch failed|ECONN|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|socket hang up|connection (error|refused)")
        .expect("the pattern is valid")
});

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    ruling.exercised_if_watched(view);
    for (index, incident) in view.incidents() {
        let Incident::Unhandled { error } = incident else { continue };
        if error.name == "AbortError" {
            continue;
        }
        let (level, sequel) = match FAILED_CONNECTION.is_match(&error.message) {
            true => {
                (Level::Warning, "; the gateway survives only because this is a failed connection")
            }
            false => (Level::Error, ""),
        };
        let violation =
            ruling.flag(index, &error_cause(error), format!("nothing caught {error}{sequel}"));
        violation.at_level(level).frames.clone_from(&error.frames);
    }
}
