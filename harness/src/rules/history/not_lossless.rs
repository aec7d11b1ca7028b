use crate::contract::Edge;
use crate::rules::prelude::*;
use crate::scenario::script::Part;

pub static RULE: Rule = Rule {
    id: "history/not-lossless",
    level: Level::Error,
    title: "a lossless engine cannot give back what it compacted",
    harm: "The details behind a summary are gone, although users were told that they are kept.",
    help: "Keep the original messages when a summary replaces them, where the recall tool finds \
        them.",
    reason: "The author has declared `intent.lossless`. The rule runs the recall probe after a \
        compaction.",
    wrong: "store.replace(older, summary);",
    right: "store.addSummary(summary, { covers: older.map((message) => message.id) });",
    not_flagged: &[
        "Turns that the host never handed over, and sessions that `intent.excludes-keys` names.",
        "An answer that finds the message, and leaves out the word that was searched for, is advice.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[FailedBackend, Outage],
    check: |view, ruling| check(&view.ledger, ruling),
};

fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    if !ledger.intent.lossless {
        return ruling.not_applicable("`intent.lossless` is not declared");
    }
    if ledger.intent.recall.is_none() {
        return ruling.needs("give a probe in `intent.recall`");
    }
    for recall in ledger.recalls.iter().filter(|recall| recall.is_owed && recall.is_compacted) {
        ruling.exercised(recall.events());
        let text = ledger.rows.describe(recall.wanted);
        // The probe asks for the end of a reply, and for the start of any other text.
        let is_reply = ledger.rows.part(recall.wanted) == Some(Part::Reply);
        if !recall.is_found {
            let message = format!("after a compaction, the recall probe does not find {text}");
            ruling.flag(recall.index, "compacted-away", message).resting_on(recall.events());
        } else if is_reply && !recall.answer.contains(&recall.wanted.word(Edge::End)) {
            let message = format!(
                "the recall probe searches for the last word of {text}, and the answer shows only its start"
            );
            ruling
                .flag(recall.index, "match-not-shown", message)
                .at_level(Level::Advice)
                .with_help("Show the text around the match, so that the model need not page through a long message.")
                .resting_on(recall.events());
        }
    }
}
