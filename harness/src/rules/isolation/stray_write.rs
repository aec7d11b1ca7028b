use crate::rules::prelude::*;
use crate::trace::{Incident, Place};

pub static RULE: Rule = Rule {
    id: "isolation/stray-write",
    level: Level::Error,
    title: "the plugin writes to a file that is not its own",
    harm: "The host's transcript or configuration is damaged or silently changed, or files \
        appear where users do not expect them.",
    help: "Write under `api.runtime.state.resolveStateDir()`, and only in a full registration. \
        Change a transcript through `rewriteTranscriptEntries`.",
    reason: "The host keeps its transcripts and `openclaw.json` open and cached. It also loads \
        every plugin for discovery, which must have no effects.",
    wrong: "await writeFile(params.sessionFile, compacted);",
    right: "await params.runtimeContext.rewriteTranscriptEntries({ replacements });",
    not_flagged: &[
        "The engine's own files, in the state folder, the home, the workspace or its own folder.",
        "A path that `files.allow-write` lists.",
        "Files under `/tmp/openclaw`, where the host keeps its logs.",
        "A write to any file other than a transcript is a warning.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    ruling.exercised_if_watched(view);
    for (index, incident) in view.incidents() {
        let Incident::Wrote { path, place } = incident else { continue };
        let (cause, level, what) = match place {
            Place::Transcript => ("transcript", Level::Error, "a transcript of the host"),
            Place::HostConfig => ("host-config", Level::Warning, "the host's configuration"),
            Place::SessionList => ("session-list", Level::Warning, "the host's list of sessions"),
            Place::Outside => ("outside", Level::Warning, "a file outside its own folders"),
            Place::Discovery => {
                ("discovery", Level::Warning, "a file while it was loaded only for discovery")
            }
        };
        let verb = if *place == Place::Outside { "tried to write" } else { "wrote" };
        ruling.flag(index, cause, format!("the plugin {verb} to {what}: {path}")).at_level(level);
    }
}
