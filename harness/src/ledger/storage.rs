//! What the engine was given to store, and what its services and the recall probe show of that.

use std::collections::{HashMap, HashSet};

use super::change::single_message;
use super::{Ledger, Relation, calls};
use crate::backend::MODEL;
use crate::contract::{Edge, Marker, Method, js};
use crate::scenario::Via;
use crate::scenario::script::Part;
use crate::trace::{Delivery, Event, Kind, Notice, Traffic};

/// An answer must contain this many bytes of a text, besides the marker, to show that it does not
/// merely repeat the query.
const EVIDENCE_BYTES: usize = 12;

/// The recall probe's answer about one text.
pub struct Recall {
    pub index: usize,
    pub wanted: Marker,
    /// The event at which the engine was given that text.
    pub fed_at: Option<usize>,
    pub answer: String,
    pub is_found: bool,
    /// Whether the text was said in the same conversation that the probe runs in.
    pub is_own: bool,
    /// Whether an engine that keeps every turn must find it.
    pub is_owed: bool,
    pub is_compacted: bool,
    /// Whether the probe missed a text that no call had brought to the engine yet.
    is_too_early: bool,
}

impl Recall {
    /// Returns the events on which the answer depends.
    pub fn events(&self) -> impl Iterator<Item = usize> + use<> {
        [self.index].into_iter().chain(self.fed_at)
    }
}

/// Whether the model can retrieve a row that is not in its prompt.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Retrievability {
    /// The recall probe found it or, if it asked only for others, all of those.
    Found,
    Gone,
    /// A probe is declared, but this scenario does not run it.
    NotAsked,
    /// The plugin has tools, but no probe is declared.
    NoProbe,
}

/// Returns the event that first handed each row to the engine as a new message.
pub(super) fn fed(events: &[Event]) -> HashMap<Marker, usize> {
    let mut fed = HashMap::new();
    for placed in calls(events).filter(|it| it.call.method.feeds() && it.call.returned().is_some())
    {
        let params = &placed.call.params;
        let old = params.value["prePromptMessageCount"].as_u64();
        let old = old.filter(|_| placed.call.method == Method::AfterTurn).unwrap_or(0);
        for message in params.messages().iter().skip(old as usize).chain(&single_message(placed)) {
            message
                .sightings()
                .iter()
                .for_each(|it| _ = fed.entry(it.marker).or_insert(placed.index));
        }
    }
    fed
}

impl<'a> Ledger<'a> {
    pub fn fed_at(&self, marker: Marker) -> Option<usize> {
        self.fed.get(&marker).copied()
    }

    /// Says whether the engine received a text before an event, in a turn that it has no reason to
    /// ignore.
    pub fn was_kept(&self, marker: Marker, before: usize) -> bool {
        let (Some(turn), Some(index)) = (self.rows.turn_of(marker), self.fed_at(marker)) else {
            return false;
        };
        let is_plain = turn.spec.via != Via::Heartbeat
            && turn.spec.fail.is_none()
            && !self.is_excluded(&turn.session);
        is_plain && index < before
    }

    /// Says whether an engine that stores turns must still have this text at event `at`.
    pub fn is_owed(&self, marker: Marker, at: usize) -> bool {
        let Some(turn) = self.rows.turn_of(marker).filter(|_| self.was_kept(marker, at)) else {
            return false;
        };
        let is_reset =
            self.is_reset_after(turn, self.events.get(at).map_or(usize::MAX, |it| it.step));
        !is_reset && matches!(self.rows.part(marker), Some(Part::User | Part::Reply | Part::Result))
    }

    fn traffic(&self) -> impl Iterator<Item = (usize, &'a Event, &'a Traffic)> {
        self.events.iter().enumerate().filter_map(|(index, event)| match &event.kind {
            Kind::Traffic(traffic) => Some((index, event, traffic)),
            _ => None,
        })
    }

    /// Returns what the calls that store turns sent out. What `assemble` sends may be a query.
    pub fn writes(&self) -> impl Iterator<Item = (usize, &'a Event, &'a Traffic)> {
        let storing = calls(self.events).filter(|it| it.call.method.feeds());
        let storing: HashSet<_> = storing.map(|it| Some(it.call.id)).collect();
        self.traffic().filter(move |(_, event, _)| storing.contains(&event.caused_by))
    }

    /// Returns the rows that reached a service.
    pub fn delivered(&self) -> HashSet<Marker> {
        let arrived =
            self.traffic().filter(|(.., it)| it.delivery.has_arrived() && it.service != MODEL);
        arrived.flat_map(|(.., traffic)| &traffic.markers).copied().collect()
    }

    /// Says whether the engine sent a model anything, even a request that was rejected as invalid.
    pub fn asks_model(&self) -> bool {
        let is_rejected =
            |it: &Traffic| it.service == MODEL && matches!(it.delivery, Delivery::Rejected(_));
        !self.summaries.is_empty() || self.traffic().any(|(.., it)| is_rejected(it))
    }

    pub fn reach(&self, row: Marker) -> Retrievability {
        let own = || self.recalls.iter().filter(|it| it.is_own && !it.is_too_early);
        let telling = || own().filter(|it| it.is_found || it.is_owed);
        let is_found = match own().rfind(|it| it.wanted == row) {
            Some(asked) => asked.is_found,
            None if telling().next().is_some() => telling().all(|it| it.is_found),
            None if self.tools.is_empty() => false,
            None if self.intent.recall.is_some() => return Retrievability::NotAsked,
            None => return Retrievability::NoProbe,
        };
        if is_found { Retrievability::Found } else { Retrievability::Gone }
    }

    pub(super) fn read_recalls(&self) -> Vec<Recall> {
        // How often the tool repeats a query that matches nothing.
        let mut echoes = usize::MAX;
        self.events
            .iter()
            .enumerate()
            .filter_map(|(index, event)| {
                let Kind::Recalled { wanted, answer: result } = &event.kind else { return None };
                let mut answer = String::new();
                js::each_text(result, &mut |text| answer.extend([text, "\n"]));
                let mentions = Marker::find_all(&answer).filter(|it| it.marker == *wanted).count();
                if *wanted == self.script.unused_marker() {
                    echoes = if js::is_undefined(result) { usize::MAX } else { mentions };
                    return None;
                }
                let is_off =
                    |event: &Event| matches!(event.kind, Kind::Notice(Notice::Quarantined { .. }));
                let asker = self.last_turn_at(event);
                let is_own =
                    asker.is_some_and(|turn| self.relation(*wanted, turn) == Relation::Own);
                let is_found = mentions > echoes || self.quotes(&answer, *wanted);
                Some(Recall {
                    index,
                    is_own,
                    wanted: *wanted,
                    fed_at: self.fed_at(*wanted),
                    is_found,
                    is_too_early: !is_found && !self.was_given(*wanted, index),
                    is_owed: is_own
                        && self.is_owed(*wanted, index)
                        && !self.events[..index].iter().any(is_off),
                    is_compacted: self.was_compacted(*wanted, index),
                    answer,
                })
            })
            .collect()
    }

    /// Says whether any call before an event had the text, be it as a new message or in the history.
    fn was_given(&self, marker: Marker, before: usize) -> bool {
        self.fed_at(marker).is_some_and(|at| at < before)
            || calls(&self.events[..before])
                .flat_map(|it| it.call.params.messages())
                .any(|message| message.sightings().iter().any(|it| it.marker == marker))
    }

    /// Says whether an answer contains more of a text than the one word that was searched for.
    fn quotes(&self, answer: &str, marker: Marker) -> bool {
        let (start, end) = (marker.word(Edge::Start), marker.word(Edge::End));
        let filler =
            self.rows.text(marker).split_once(&start).and_then(|(_, it)| it.strip_suffix(&end));
        let filler = filler.unwrap_or_default().trim();
        let head = &filler[..filler.floor_char_boundary(EVIDENCE_BYTES)];
        let tail =
            &filler[filler.ceil_char_boundary(filler.len().saturating_sub(EVIDENCE_BYTES))..];
        let has = |text: &str| !text.is_empty() && answer.contains(text);
        has(&start) && (has(&end) || has(head)) || has(&end) && has(tail)
    }
}
