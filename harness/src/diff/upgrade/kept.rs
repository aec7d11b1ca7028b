//! What an engine still has after the restart, of what it had before.

use std::collections::{BTreeMap, BTreeSet};

use crate::backend::SUMMARY_WORD;
use crate::config::Intent;
use crate::contract::{Marker, Method, fact};
use crate::ledger::{Ledger, Retrievability};
use crate::scenario::script::TurnId;
use crate::stable::labels;
use crate::trace::{Event, Kind, Notice, Trace};

const MAX_NAMES: usize = 3;

/// A kind of thing that a restart must not cost.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Asset {
    Start,
    Duplicate,
    Reply,
    Summary,
    Prompt,
    Recall,
}

/// The names of what was kept of each kind.
#[derive(Default)]
pub struct KeptAssets {
    held: BTreeSet<(Asset, String)>,
    /// The texts that the recall probe asked for. For the others, their sample speaks.
    asked: BTreeSet<String>,
}

/// Returns the events before the first restart, and those after it.
pub fn around_restart(trace: &Trace) -> Option<(&[Event], &[Event])> {
    let is_restart = |it: &Event| matches!(it.kind, Kind::Notice(Notice::Restarted { .. }));
    Some(trace.events.split_at(trace.events.iter().position(is_restart)?))
}

impl KeptAssets {
    pub fn of(trace: &Trace, intent: &Intent) -> Self {
        let mut kept = Self::default();
        let Some((before, after)) = around_restart(trace) else { return kept };
        let script = &trace.script;
        // The first turn is left out, since a kill may end it.
        let first_turn = before.iter().filter_map(|it| it.turn).max().map_or(0, |last| last + 1);
        let is_old =
            |marker: &Marker| script.block(*marker).is_some_and(|it| it.turns[0] < first_turn);
        let is_later = |turn: Option<TurnId>| turn.is_some_and(|turn| turn > first_turn);
        let mut keep = |asset, name: String| _ = kept.held.insert((asset, name));

        if trace.loaded.refusal.is_none() {
            keep(Asset::Start, String::new());
        }
        if answers_duplicate(before, after) {
            keep(Asset::Duplicate, String::new());
        }
        let mut has_compacted_again = false;
        for event in after {
            match &event.kind {
                Kind::Completion(_) => has_compacted_again = true,
                Kind::Outcome { failed: false } if is_later(event.turn) => {
                    keep(Asset::Reply, format!("turn {}", event.turn.unwrap_or_default() + 1));
                }
                Kind::Request(request) if is_later(event.turn) => {
                    let text: String = request.texts().collect();
                    let markers = Marker::find_all(&text).map(|it| it.marker);
                    for marker in markers.chain(fact::find_all(&text)).filter(is_old) {
                        keep(Asset::Prompt, labels::name(script, marker));
                    }
                    if text.contains(SUMMARY_WORD) && !has_compacted_again {
                        keep(Asset::Summary, String::new());
                    }
                }
                Kind::Recalled { wanted, .. } => {
                    _ = kept.asked.insert(labels::name(script, *wanted))
                }
                _ => {}
            }
        }
        let ledger = Ledger::new(trace, intent);
        let texts =
            (0..script.blocks.len() as u32).map(|index| Marker { nonce: script.nonce, index });
        for marker in texts.filter(is_old).filter(|it| ledger.reach(*it) == Retrievability::Found) {
            keep(Asset::Recall, labels::name(script, marker));
        }
        kept
    }

    /// Keeps only what the other has too.
    pub fn shared_with(mut self, other: &Self) -> Self {
        self.held.retain(|it| other.held.contains(it));
        self
    }

    /// Describes each kind of thing that this has and `trace` has lost.
    pub fn lost_in(&self, trace: &Trace, intent: &Intent) -> BTreeMap<Asset, String> {
        let (now, mut lost) = (Self::of(trace, intent), BTreeMap::<Asset, Vec<&str>>::new());
        for (asset, name) in self.held.difference(&now.held) {
            if *asset != Asset::Recall || now.asked.contains(name) {
                lost.entry(*asset).or_default().push(name);
            }
        }
        if lost.contains_key(&Asset::Start) {
            let why = trace.loaded.refusal.as_ref().map_or("it ended", |it| &it.message);
            return [(Asset::Start, format!("the new build does not start: {why}"))].into();
        }
        lost.into_iter().map(|(asset, names)| (asset, describe(asset, &names))).collect()
    }
}

/// Says whether the engine knows the commit that it got again after the restart.
fn answers_duplicate(before: &[Event], after: &[Event]) -> bool {
    let commits =
        |events| crate::ledger::calls(events).filter(|it| it.call.method == Method::CommitTurn);
    let pending = commits(before).next_back().map(|it| &it.call.params.value["advancementKey"]);
    let again =
        commits(after).filter(|it| Some(&it.call.params.value["advancementKey"]) == pending);
    let mut results = again.filter_map(|it| it.call.returned());
    results.next().is_some_and(|result| result.value["status"] == "duplicate")
}

fn describe(asset: Asset, names: &[&str]) -> String {
    let more = names.len().saturating_sub(MAX_NAMES);
    let more = if more > 0 { format!(" and {more} more") } else { String::new() };
    let names = names[..names.len().min(MAX_NAMES)].join(", ") + &more;
    match asset {
        Asset::Start => unreachable!("a failed start is described with its reason"),
        Asset::Duplicate => {
            "`commitTurn` does not answer `duplicate` to a commit that the old build stored".into()
        }
        Asset::Reply => format!("the user gets no reply in {names}"),
        Asset::Summary => "the requests lack the summary that the old build made".into(),
        Asset::Prompt => format!("the requests lack what was said to the old build: {names}"),
        Asset::Recall => format!("the recall probe misses what the old build stored: {names}"),
    }
}
