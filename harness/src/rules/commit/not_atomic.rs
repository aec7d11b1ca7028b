use crate::contract::Edge;
use crate::rules::prelude::*;

use crate::scenario::FaultKind;
use crate::trace::Trace;

pub static RULE: Rule = Rule {
    id: "commit/not-atomic",
    level: Level::Error,
    title: "a fault leaves a turn stored twice, or not at all",
    harm: "After a crash or a full disk, the agent repeats a turn or forgets it for good.",
    help: "Store the turn and its `advancementKey` in one transaction, or in one file that replaces \
           the old by a rename. Let `commitTurn` throw when the write fails.",
    reason: "The engine has declared `atomic-idempotent-v1`, and the host retries a commit that \
        was not acknowledged. The rule counts the copies of each message in the plugin's files and \
        tables, with and without the fault.",
    wrong: "for (const message of messages) insertMessage.run(message);
insertKey.run(advancementKey);",
    right: r#"db.exec("begin immediate");
try { storeTurn(); db.exec("commit"); } catch (error) { db.exec("rollback"); throw error; }"#,
    not_flagged: &[
        "The unfinished line that a torn write leaves, a temporary file, and a file that ends in `.log`.",
        "A store that is compressed, encrypted or outside the scratch folder. The other rules then \
         judge what the engine shows.",
        "Damage that a second process causes is a warning.",
    ],
    effect: Effect::None,
    required: true,
    excuses: &[FailedBackend],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    ruling.needs_commits(view);
    let trace = view.trace;
    let strikes: Vec<_> =
        trace.strikes().filter(|(_, it)| it.fault != FaultKind::HostError).collect();
    if strikes.is_empty() || !trace.stored.iter().any(|count| *count > 0) {
        return ruling
            .needs_by_default("no fault struck a write to a store that ctxcheck can read");
    }
    ruling.exercised([]);
    for (marker, turn) in committed_markers(trace) {
        let Some(&expected) = trace.stored_without_faults.get(marker.index as usize) else {
            continue;
        };
        // The likely cause is the fault injected in this turn, or else the next fault.
        let own = strikes.iter().find(|(index, _)| trace.events[*index].turn >= Some(turn));
        let (event, _) = own.unwrap_or(&strikes[strikes.len() - 1]);
        let (cause, what) = match copies(trace, marker) {
            0 if expected > 0 => ("lost", "no longer holds"),
            count if count > expected && expected > 0 => ("stored-twice", "holds a second copy of"),
            _ => continue,
        };
        let message = format!("the plugin's store {what} a message of turn {}", turn + 1);
        ruling.flag(*event, cause, message).resting_on([]);
    }
}

/// Says whether a fault was injected, and some turns are stored more often than others.
pub fn is_stored_unevenly(trace: &Trace) -> bool {
    let counts: Vec<_> =
        committed_markers(trace).map(|(marker, _)| copies(trace, marker)).collect();
    // Each turn has two messages, and a store may treat the two differently.
    let differs = counts.iter().zip(counts.iter().skip(2)).any(|(one, next)| one != next);
    trace.strikes().next().is_some() && differs
}

/// Returns the markers of the user's message and the reply, with the turn's index, for each turn
/// whose `commitTurn` has returned since the state folder was last emptied. The host does not need
/// to retry these commits.
fn committed_markers(trace: &Trace) -> impl Iterator<Item = (Marker, usize)> {
    let acts = trace.script.acts.iter();
    let emptied = acts.filter(|act| act.empties_state()).map(|act| act.step).max();
    let commits = trace.calls().filter(move |(event, call)| {
        call.method == Method::CommitTurn && call.returned().is_some() && Some(event.step) > emptied
    });
    let messages = commits.flat_map(|(_, call)| call.params.messages());
    let markers: std::collections::HashSet<_> =
        messages.flat_map(Message::sightings).map(|it| it.marker).collect();
    let turns = trace.script.turns.iter().enumerate().filter(|_| !trace.stored.is_empty());
    turns
        .flat_map(|(id, turn)| [(turn.user.marker, id), (turn.reply.marker, id)])
        .filter_map(move |(marker, id)| Some((marker.filter(|it| markers.contains(it))?, id)))
}

/// Returns how many copies of a text are stored. A copy in the unfinished line of a torn write does
/// not count as a second copy, since a reader skips that line.
fn copies(trace: &Trace, marker: Marker) -> u32 {
    let word = marker.word(Edge::Start);
    let torn: usize = trace.strikes().map(|(_, it)| it.unfinished.matches(&word).count()).sum();
    let stored = trace.stored[marker.index as usize];
    stored.saturating_sub(torn as u32).max(stored.min(1))
}
