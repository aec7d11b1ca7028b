use crate::contract::{Edge, Marker};
use crate::rules::case::dialogue::describe;
use crate::rules::prelude::*;
use crate::scenario::script::Part;

pub static RULE: Rule = Rule {
    id: "history/not-lossless",
    level: Level::Error,
    title: "a lossless engine cannot give back what it compacted",
    harm: "The details behind a summary are gone, although users were told that they are kept.",
    help: "Keep the original messages when a summary replaces them, where the recall tool finds \
        them.",
    reason: "The author has declared `intent.lossless`. The evidence is the recall probe, after \
        a compaction.",
    wrong: "store.replace(older, summary);",
    right: "store.addSummary(summary, { covers: older.map((message) => message.id) });",
    not_flagged: &[
        "Turns that the host never handed over, and sessions that `intent.excludes-keys` names.",
        "An answer that finds the message, and leaves out the word that was searched for, is advice.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[FailedBackend, Outage],
    check,
};

/// Says whether a text is a reply. The probe asks a lossless engine for the end of a reply, and for
/// the start of any other text.
fn is_reply(case: &Case<'_>, marker: Marker) -> bool {
    case.script.block(marker).is_some_and(|block| block.part == Part::Reply)
}

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    if !case.intent.lossless {
        return ruling.not_applicable("`intent.lossless` is not declared");
    }
    if case.intent.recall.is_none() {
        return ruling.needs("give a probe in `intent.recall`");
    }
    for recall in case.recalls().filter(|recall| recall.is_owed && recall.is_compacted) {
        ruling.exercised(recall.events());
        if !recall.is_found {
            let message = format!(
                "after a compaction, the recall probe does not find {}",
                describe(case.script, recall.wanted)
            );
            ruling.flag(recall.index, "compacted-away", message).resting_on(recall.events());
        } else if is_reply(case, recall.wanted)
            && !recall.answer.contains(&recall.wanted.word(Edge::End))
        {
            let message = format!(
                "the recall probe searches for the last word of {}, and the answer shows only its start",
                describe(case.script, recall.wanted)
            );
            ruling
                .flag(recall.index, "match-not-shown", message)
                .at_level(Level::Advice)
                .with_help("Show the text around the match, so that the model need not page through a long message.")
                .resting_on(recall.events());
        }
    }
}
