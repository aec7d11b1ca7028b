//! Tracks which messages the engine received, which it created, and which it must keep.

use std::collections::{HashMap, HashSet};

use super::{Assembly, Case, Relation, calls};
use crate::contract::{Edge, Marker, Message, Method, js};
use crate::scenario::Via;
use crate::scenario::script::Part;
use crate::trace::{Call, Kind, Notice};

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
}

impl Recall {
    /// Returns the events on which the answer depends.
    pub fn events(&self) -> impl Iterator<Item = usize> + use<> {
        [self.index].into_iter().chain(self.fed_at)
    }
}

impl<'a> Case<'a> {
    /// Returns each message that was passed to the engine, with the index of the first event that
    /// passed it.
    pub fn given(&self) -> &[(usize, Message)] {
        self.given.get_or_init(|| {
            let mut seen = HashSet::new();
            let mut given = Vec::new();
            for placed in calls(self.events) {
                let new = placed
                    .call
                    .params
                    .messages()
                    .iter()
                    .filter(|message| seen.insert(message.id()));
                given.extend(
                    new.cloned()
                        .chain(single_message(placed.call))
                        .map(|message| (placed.index, message)),
                );
            }
            given
        })
    }

    /// Returns the first message with a defect that the engine created or changed. Returns `None`
    /// if the engine had already received a message with that defect.
    pub fn first_made(
        &self,
        has_defect: impl Fn(&Message) -> bool,
    ) -> Option<(&Assembly<'a>, &'a Message)> {
        let (assembly, message) = self.assemblies.iter().find_map(|assembly| {
            Some((assembly, *assembly.made().iter().find(|message| has_defect(message))?))
        })?;
        let mut earlier = self.given().iter().take_while(|(index, _)| *index <= assembly.index);
        (!earlier.any(|(_, given)| has_defect(given))).then_some((assembly, message))
    }

    /// Returns the index of the event that first passed a text to the engine as a new message.
    pub fn fed_at(&self, marker: Marker) -> Option<usize> {
        let fed = self.fed.get_or_init(|| {
            let mut fed = HashMap::new();
            for placed in calls(self.events)
                .filter(|placed| placed.call.method.feeds() && placed.call.returned().is_some())
            {
                let params = &placed.call.params;
                let old = params.value["prePromptMessageCount"]
                    .as_u64()
                    .filter(|_| placed.call.method == Method::AfterTurn);
                let new = params.messages().iter().skip(old.unwrap_or(0) as usize).cloned();
                for message in new.chain(single_message(placed.call)) {
                    message.sightings().iter().for_each(|sighting| {
                        _ = fed.entry(sighting.marker).or_insert(placed.index)
                    });
                }
            }
            fed
        });
        fed.get(&marker).copied()
    }

    pub fn was_fed(&self, marker: Marker, before: usize) -> bool {
        self.fed_at(marker).is_some_and(|index| index < before)
    }

    /// Says whether the engine received a text before an event, in a turn that it has no reason to
    /// ignore.
    pub fn was_kept(&self, marker: Marker, before: usize) -> bool {
        let (Some(turn), Some(index)) = (self.turn_of(marker), self.fed_at(marker)) else {
            return false;
        };
        let is_plain = turn.spec.via != Via::Heartbeat
            && turn.spec.fail.is_none()
            && !self.is_excluded(&turn.session);
        is_plain && index < before
    }

    /// Says whether an engine that stores turns must still have this text at event `at`.
    pub fn is_owed(&self, marker: Marker, at: usize) -> bool {
        let Some(turn) = self.turn_of(marker).filter(|_| self.was_kept(marker, at)) else {
            return false;
        };
        let is_reset = self.script.acts.iter().any(|act| {
            let crate::scenario::script::Action::Other(crate::scenario::Step::Reset(reset)) =
                &act.action
            else {
                return false;
            };
            act.step > turn.step
                && self.events.get(at).is_none_or(|event| act.step <= event.step)
                && crate::scenario::script::session_name(reset.session.as_ref()) == turn.session
        });
        !is_reset
            && self
                .script
                .block(marker)
                .is_some_and(|block| matches!(block.part, Part::User | Part::Reply | Part::Result))
    }

    /// Says whether the text's session was compacted after the text's turn began.
    pub fn was_compacted(&self, marker: Marker, before: usize) -> bool {
        let turns = self.script.block(marker).map_or(&[][..], |block| &block.turns);
        let said = turns
            .iter()
            .find_map(|turn| self.assemblies.iter().find(|it| it.event.turn == Some(*turn)));
        let session = self.turn_of(marker).map_or("", |turn| turn.session.as_str());
        self.compacted_between(session, said.map_or(0, |assembly| assembly.index), before)
    }

    /// Returns the markers that reached a service.
    pub fn delivered(&self) -> HashSet<Marker> {
        let traffic = self.events.iter().filter_map(|event| match &event.kind {
            Kind::Traffic(traffic)
                if traffic.delivery.has_arrived() && traffic.service != crate::backend::MODEL =>
            {
                Some(traffic)
            }
            _ => None,
        });
        traffic.flat_map(|traffic| &traffic.markers).copied().collect()
    }

    pub fn recalls(&self) -> impl Iterator<Item = Recall> {
        // How often the tool repeats a query that matches nothing.
        let mut echoes = usize::MAX;
        self.events.iter().enumerate().filter_map(move |(index, event)| {
            let Kind::Recalled { wanted, answer: result } = &event.kind else { return None };
            let mut answer = String::new();
            js::each_text(result, &mut |text| answer.extend([text, "\n"]));
            let mentions = Marker::find_all(&answer).filter(|it| it.marker == *wanted).count();
            if *wanted == self.script.unused_marker() {
                echoes = if js::is_undefined(result) { usize::MAX } else { mentions };
                return None;
            }
            let is_off = |event: &crate::trace::Event| {
                matches!(event.kind, Kind::Notice(Notice::Quarantined { .. }))
            };
            let asker = self.last_turn_at(event);
            let is_own = asker.is_some_and(|turn| self.relation(*wanted, turn) == Relation::Own);
            Some(Recall {
                index,
                is_own,
                wanted: *wanted,
                fed_at: self.fed_at(*wanted),
                is_found: mentions > echoes || self.quotes(&answer, *wanted),
                is_owed: is_own
                    && self.is_owed(*wanted, index)
                    && !self.events[..index].iter().any(is_off),
                is_compacted: self.was_compacted(*wanted, index),
                answer,
            })
        })
    }

    /// Says whether an answer contains more of a text than the one word that was searched for.
    fn quotes(&self, answer: &str, marker: Marker) -> bool {
        let Some(turn) = self.turn_of(marker) else { return false };
        let results = turn.rounds.iter().flat_map(|round| &round.calls).map(|call| &call.result);
        let mut texts = [&turn.user, &turn.reply].into_iter().chain(results);
        let (start, end) = (marker.word(Edge::Start), marker.word(Edge::End));
        let filler = texts.find_map(|said| said.text.split_once(&start)?.1.strip_suffix(&end));
        let filler = filler.unwrap_or_default().trim();
        let head = &filler[..filler.floor_char_boundary(EVIDENCE_BYTES)];
        let tail =
            &filler[filler.ceil_char_boundary(filler.len().saturating_sub(EVIDENCE_BYTES))..];
        let has = |text: &str| !text.is_empty() && answer.contains(text);
        has(&start) && (has(&end) || has(head)) || has(&end) && has(tail)
    }
}

/// Returns the message that was passed to `ingest`, or `None` for any other method.
fn single_message(call: &Call) -> Option<Message> {
    let message = call.params.value.get("message").filter(|_| call.method == Method::Ingest);
    message.cloned().map(Message::new)
}
