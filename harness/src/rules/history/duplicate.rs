use crate::rules::case::dialogue::describe;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "history/duplicate",
    level: Level::Warning,
    title: "a message appears more often than it was said",
    harm: "The model sees itself or the user repeat, and follows suit. The copies pile up until \
        the window overflows.",
    help: "Give each message an identity, and store it once however often the host delivers it.",
    reason: "The host calls `bootstrap` on every turn, and the same message arrives in the \
        transcript, in a commit and in `messages`.",
    wrong: "async bootstrap(params) { store.append(await readTranscript(params)); }",
    right: "async bootstrap(params) { store.appendMissing(await readTranscript(params)); }",
    not_flagged: &[
        "A quote in a summary or in a labelled recall block.",
        "A user who really repeats.",
    ],
    required: false,
    excuses: &[],
    check,
};

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    for assembly in case.assemblies.iter().filter(|assembly| !assembly.input.is_empty()) {
        ruling.exercised([assembly.index]);
        let repeated = assembly.repeated();
        if let Some(marker) =
            repeated.first().filter(|_| !case.retries_explain(assembly, &repeated))
        {
            let message = format!(
                "{} appears {} times in the context",
                describe(case.script, *marker),
                assembly.shown().count(*marker)
            );
            ruling.flag(assembly.index, "repeated", message);
        }
    }
}
