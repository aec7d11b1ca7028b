use std::collections::BTreeSet;

use crate::config::Intent;
use crate::ledger::FinalRows;
use crate::rules::prelude::*;
use crate::trace::{End, Trace};

pub static RULE: Rule = Rule {
    id: "history/twin-differs",
    level: Level::Warning,
    title: "a difference that must not matter changes what the agent knows",
    harm: "The agent remembers in a test, and forgets on a gateway that restarts, retries a commit \
        or serves other sessions.",
    help: "Store the state that recall depends on in files, keyed by session. Read a message's \
        `content` as a string or as blocks.",
    reason: "A scenario with `twin: true` is played again without its restarts, retried commits, \
        other sessions and old formats. The rule compares how the two plays end.",
    wrong: "const index = new Map(); // filled by commitTurn, and empty after a restart",
    right: "const index = await store.loadIndex(sessionId);",
    not_flagged: &["A summary that comes a turn later, and recall that chooses other texts."],
    effect: Effect::None,
    required: false,
    excuses: &[FailedBackend, Outage],
    check,
};

/// Says whether the twin could end better than this play did. If not, it need not be played.
pub fn needs_twin(trace: &Trace, intent: &Intent) -> bool {
    trace.end == End::Complete && Ledger::new(trace, intent).fate().is_some_and(|it| !it.is_clean())
}

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    let Some(fate) = view.script.has_twin.then(|| view.ledger.fate()).flatten() else { return };
    let twin = view.trace.twin.as_ref().and_then(|twin| Ledger::new(twin, view.intent).fate());
    if fate.is_clean() || twin.is_some() {
        ruling.exercised([fate.event]);
    }
    let Some(twin) = twin else { return };
    // An engine that does this in both plays may well do it to other rows in each.
    let only_here = |here: &BTreeSet<u32>, there: &BTreeSet<u32>| {
        here.first().copied().filter(|_| there.is_empty())
    };
    let differences = [
        ("lost", "is no longer recalled", no_longer_recalled(&fate, &twin)),
        (
            "not-found",
            "is not found by the recall probe",
            fate.not_found.intersection(&twin.found).next().copied(),
        ),
        ("doubled", "comes twice", only_here(&fate.doubled, &twin.doubled)),
        ("changed", "is changed", only_here(&fate.changed, &twin.changed)),
    ];
    for (cause, what, index) in differences {
        let Some(index) = index else { continue };
        let row = view.ledger.rows.describe(Marker { nonce: view.script.nonce, index });
        let message = format!(
            "{row} {what}, unlike in a play without the scenario's restarts, retried commits, other \
             sessions and old formats"
        );
        ruling.flag(fate.event, cause, message);
    }
}

/// Returns a row that only the twin recalls, unless this play recalls about as much in its place.
fn no_longer_recalled(fate: &FinalRows, twin: &FinalRows) -> Option<u32> {
    let lost: Vec<_> = twin.recalled.intersection(&fate.lost).collect();
    let instead = fate.recalled.intersection(&twin.lost).count() + fate.foreign.len();
    lost.first()
        .map(|row| **row)
        .filter(|_| lost.len() > 2 * instead && 2 * lost.len() > twin.recalled.len())
}
