use std::collections::BTreeMap;
use std::time::Duration;

use crate::rules::prelude::*;
use crate::trace::{Incident, Kind};

pub static RULE: Rule = Rule {
    id: "lifecycle/slow",
    level: Level::Warning,
    title: "the engine keeps users waiting",
    harm: "Each reply waits for the engine and, while the event loop is blocked, so does every \
        other session.",
    help: "Move heavy work to background maintenance or a worker, and do not reread the whole \
        history on each call.",
    reason: "The host awaits each method in the user's turn, and gives up on `dispose` after 10 \
        s.",
    wrong: "async assemble({ messages }) { rebuildIndexSync(messages); }",
    right: "async maintain({ sessionId }) { await index.addNew(sessionId); }",
    not_flagged: &[
        "Calls under 5 s, and a loop that is blocked for under 1 s.",
        "A manual compaction, and background maintenance.",
        "Most delays are advice. These are warnings: a `dispose` that misses its 10 s; a turn that \
            waits for over 90 s while the model answers each request within 20 s; three replies in \
            a row that are each held back for 10 s after the model has written them; and a loop \
            that is blocked for 5 s of processor time, or for over 10 s while another process \
            holds a lock.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[FailedBackend, Outage],
    check,
};

const SLOW: Duration = Duration::from_secs(5);
const DISPOSE_DEADLINE: Duration = Duration::from_secs(10);
const BLOCKED: Duration = Duration::from_secs(1);
/// In processor time, to which a busy machine adds little.
const FROZEN: Duration = Duration::from_secs(5);
/// Twice the timeout that is usual for SQLite.
const MAX_LOCK_WAIT: Duration = Duration::from_secs(10);
const MAX_TURN_WAIT: Duration = Duration::from_secs(90);
/// A finished reply may wait this long now and then, but not in [`HELD_REPLIES`] turns in a row.
const HELD: Duration = Duration::from_secs(10);
const HELD_REPLIES: usize = 3;

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    let Some(engine) = &view.ledger.engine else { return };
    let is_awaited = |method| {
        method != Method::Compact
            && !(method == Method::Maintain && engine.maintains_in_background())
    };
    check_turns(view, ruling, engine.maintains_in_background());
    check_freezes(view, ruling);
    let blocks = blocks(view);
    for placed in view
        .valid_calls()
        .filter(|placed| is_awaited(placed.call.method) && placed.call.returned().is_some())
    {
        ruling.exercised([placed.index]);
        let (method, elapsed) = (placed.call.method, placed.call.elapsed + view.own_wait(&placed));
        let in_step =
            blocks.iter().filter(|(_, index)| view.events[*index].step == placed.event.step);
        let is_blocking = in_step.map(|(blocked, _)| *blocked).sum::<Duration>() >= elapsed / 2;
        if method == Method::Dispose && elapsed > DISPOSE_DEADLINE {
            ruling
                .flag(
                    placed.index,
                    "dispose",
                    "dispose took longer than the 10 s that the host waits",
                )
                .timed();
        } else if elapsed > SLOW && !is_blocking {
            ruling
                .flag(placed.index, method.name(), format!("{method} took {} s", elapsed.as_secs()))
                .at_level(Level::Advice)
                .timed();
        }
    }
    if let Some((blocked, index)) = blocks.iter().max().filter(|(blocked, _)| *blocked >= BLOCKED) {
        let message = format!("the engine blocked the event loop for {} ms", blocked.as_millis());
        ruling.flag(*index, "event-loop", message).at_level(Level::Advice).timed();
    }
}

/// Flags a block of the event loop that is long whatever else the machine is doing.
fn check_freezes(view: &TraceView<'_>, ruling: &mut Ruling) {
    for (index, incident) in view.incidents().filter(|(index, _)| *index < view.events.len()) {
        match *incident {
            Incident::LoopBlocked { busy, .. } if Duration::from_millis(busy) >= FROZEN => {
                let message = format!(
                    "the engine froze the gateway with {} s of work in one piece",
                    busy / 1000
                );
                ruling.flag(index, "event-loop", message).timed().with_help(
                    "Work through a long history in batches, and yield with `setImmediate` between \
                     them. Look each message up in an index, and do not scan the store for it.",
                );
            }
            Incident::WaitedForLock { millis } if Duration::from_millis(millis) > MAX_LOCK_WAIT => {
                let message =
                    format!("the engine froze the gateway for {} s to wait for it", millis / 1000);
                // The lock is the trigger of this fault, and so no excuse for it.
                ruling.flag(index, "lock-wait", message).resting_on([]).with_help(
                    "SQLite's `busy_timeout` and `Atomics.wait` block every session. Keep such a \
                     wait to a few seconds and then retry with a timer, or use a worker thread.",
                );
            }
            _ => {}
        }
    }
}

/// Flags an ordinary turn that waits too long for the engine. It sums the virtual time of the
/// awaited calls, before and after the model's reply. A compaction that the host requests is left
/// out, since it has its own timeout.
fn check_turns(view: &TraceView<'_>, ruling: &mut Ruling, maintains_in_background: bool) {
    let mut waits = BTreeMap::<_, [Duration; 2]>::new();
    // For each turn whose finished reply was held back, the call that held it.
    let mut holders = BTreeMap::new();
    let events = view.events.iter().enumerate();
    let requests = events.filter(|(_, event)| matches!(event.kind, Kind::Request(_)));
    let last_requests: BTreeMap<_, _> =
        requests.map(|(index, event)| (event.turn, index)).collect();
    for placed in view.valid_calls().filter(|it| view.ledger.summariser_at(it.event).works()) {
        let method = placed.call.method;
        let is_apart =
            method == Method::Compact || method == Method::Maintain && maintains_in_background;
        let Some(turn) = placed.event.turn.filter(|_| !is_apart) else { continue };
        let wait = waits.entry(turn).or_default();
        let has_replied = last_requests.get(&Some(turn)).is_some_and(|last| *last < placed.index);
        wait[usize::from(has_replied)] += placed.call.waited;
        if wait[1] >= HELD {
            holders.entry(turn).or_insert((placed.index, method, wait[1]));
        }
        let is_at_once = wait.iter().any(|part| *part > MAX_TURN_WAIT);
        let wait = wait[0] + wait[1];
        if wait > MAX_TURN_WAIT {
            let message = format!(
                "a turn waited {} s for the engine, {} s of that in {method}, although the model answered every request",
                wait.as_secs(),
                placed.call.waited.as_secs()
            );
            let level = if is_at_once { Level::Warning } else { Level::Advice };
            ruling.flag(placed.index, "turn-waits", message).at_level(level).with_help(
                "Limit the number of model requests and the time that one turn may spend, and leave \
                 the rest to background maintenance.",
            );
        }
    }
    let is_needless = |turn: usize| holders.contains_key(&turn) && is_short(view, turn);
    let habit = holders.iter().find(|(turn, _)| (**turn..**turn + HELD_REPLIES).all(is_needless));
    if let Some((_, (index, method, wait))) = habit {
        let message = format!(
            "each reply was held back for {} s after the model had written it, while {method} waited",
            wait.as_secs()
        );
        ruling.flag(*index, "replies-wait", message).with_help(
            "The host delivers a reply only after this call. Store the turn, and leave the model's \
             work to background maintenance.",
        );
    }
}

/// Says whether the history was far from its budget in this turn, so that no summary was due.
fn is_short(view: &TraceView<'_>, turn: usize) -> bool {
    // A turn's later assemblies may be given what the first has already cut.
    let first = view.ledger.assemblies.iter().find(|it| it.event.turn == Some(turn));
    first.is_some_and(|it| it.has_room_for_all())
}

/// Returns the duration of each event loop block, with the index of the event that reports it.
fn blocks(view: &TraceView<'_>) -> Vec<(Duration, usize)> {
    let incidents = view.incidents().filter(|(index, _)| *index < view.events.len());
    let blocks = incidents.filter_map(|(index, incident)| match incident {
        Incident::LoopBlocked { millis, .. } => Some((Duration::from_millis(*millis), index)),
        _ => None,
    });
    blocks.collect()
}
