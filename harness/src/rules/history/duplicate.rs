use std::collections::{HashMap, HashSet};

use crate::rules::case::dialogue::describe;
use crate::rules::prelude::*;
use crate::trace::{Delivery, Kind, Traffic};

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
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

/// Retries, or an overlap of a few turns, send a text fewer times than this.
const MAX_SENDINGS: usize = 8;

fn check_traffic(case: &Case<'_>, ruling: &mut Ruling) {
    let mut turns_by_text = HashMap::<_, HashSet<_>>::new();
    for placed in case.valid_calls().filter(|it| it.call.method.feeds()) {
        for (index, event) in case.effects_of(placed.call) {
            let Kind::Traffic(traffic @ Traffic { delivery: Delivery::Accepted, .. }) = &event.kind
            else {
                continue;
            };
            for marker in traffic.markers.iter().filter(|it| case.is_said_once(**it)) {
                let turns = turns_by_text.entry(marker).or_default();
                turns.insert(event.turn);
                if turns.len() == MAX_SENDINGS + 1 {
                    let message = format!(
                        "{} sent {} to \"{}\" again in each of {MAX_SENDINGS} later turns",
                        placed.call.method,
                        describe(case.script, *marker),
                        traffic.service
                    );
                    ruling.flag(index, "resent", message).with_help(
                        "Send only what is new: the messages from `prePromptMessageCount` on. Otherwise each turn costs more than the last.",
                    );
                }
            }
        }
    }
}

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    check_traffic(case, ruling);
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
