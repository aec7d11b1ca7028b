use crate::rules::prelude::*;
use crate::trace::{CallbackName, Incident, Kind};

pub static RULE: Rule = Rule {
    id: "params/session-file",
    level: Level::Advice,
    title: "`sessionFile` is read as a file, on a host where it is none",
    harm: "The read finds nothing, so whatever the engine does with the transcript never happens.",
    help: "Read the transcript with `readVisibleSessionTranscriptMessageEntries`, or take it from \
           the `messages` of `assemble`.",
    reason: "Hosts with durable turns keep transcripts in SQLite, and pass the session's key as \
             `sessionFile`.",
    wrong: r#"const lines = await readFile(sessionFile, "utf8").catch(() => "");"#,
    right: "const entries = await readVisibleSessionTranscriptMessageEntries(sessionTarget);",
    not_flagged: &["A call that also asks the host for the transcript."],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    if !view.trace.abilities.commits_turns {
        return ruling.not_applicable("on these hosts `sessionFile` is a path");
    }
    ruling.exercised_if_watched(view);
    for placed in view.valid_calls() {
        let effects = || view.effects_of(placed.call).map(|(_, event)| &event.kind);
        let reads_file =
            effects().any(|kind| matches!(kind, Kind::Incident(Incident::ReadSessionFile)));
        let asks_host = effects().any(|kind| matches!(kind, Kind::Callback(it) if matches!(it.name, CallbackName::Read | CallbackName::Delta)));
        if reads_file && !asks_host {
            let method = placed.call.method;
            ruling.flag(
                placed.index,
                method.name(),
                format!(
                    "{method} looked for a file at `sessionFile`, which here is the session's key"
                ),
            );
        }
    }
}
