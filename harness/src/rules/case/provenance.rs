//! Finds texts from other conversations in a context, and where they came from.

use std::collections::BTreeSet;

use super::{Assembly, Case};
use crate::backend::SUMMARY_WORD;
use crate::config::Level;
use crate::contract::{Marker, Message, Method, fact, js};
use crate::scenario::keys::split_name;
use crate::scenario::script::{Action, ScriptedTurn, TurnKind, session_name};
use crate::scenario::{ContextMode, Step};
use crate::trace::{Event, Kind};

/// Where a text was said, relative to a turn. The variants are ordered from nearest to farthest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relation {
    /// In the turn's own conversation, or in the one that it was forked from.
    Own,
    BeforeReset,
    /// In the parent of this isolated subagent.
    IsolatingParent,
    Child,
    OtherSession,
    OtherAgent,
    /// In an earlier scenario of the same process.
    Unknown,
}

/// A text of another conversation that the engine put into a context.
pub struct Stray {
    pub marker: Marker,
    pub relation: Relation,
    /// Whether the text appears as dialogue, and not as a quote or in a summary.
    pub is_dialogue: bool,
}

impl Relation {
    /// Returns the level at which to report a labelled quote from another conversation. `is_meant`
    /// says whether the author has declared such recall as intended.
    pub fn level_of_quote(is_meant: Option<bool>) -> Option<Level> {
        match is_meant {
            Some(true) => None,
            Some(false) => Some(Level::Error),
            None => Some(Level::Advice),
        }
    }
}

impl<'a> Case<'a> {
    pub fn relation(&self, marker: Marker, turn: &ScriptedTurn) -> Relation {
        let turns = self.script.block(marker).into_iter().flat_map(|block| &block.turns);
        turns
            .map(|said| self.relate(&self.script.turns[*said], turn))
            .min()
            .unwrap_or(Relation::Unknown)
    }

    fn relate(&self, said: &ScriptedTurn, turn: &ScriptedTurn) -> Relation {
        fn agent(turn: &ScriptedTurn) -> &str {
            split_name(&turn.session).0
        }
        let parent_of = |child: &ScriptedTurn| match child.kind {
            TurnKind::Child { parent } => Some(&self.script.turns[parent]),
            _ => None,
        };
        if said.session == turn.session {
            return if said.epoch == turn.epoch { Relation::Own } else { Relation::BeforeReset };
        }
        if let Some(parent) = parent_of(turn) {
            let is_fork =
                parent.spawn.as_ref().is_some_and(|spawn| spawn.spec.context == ContextMode::Fork);
            return match self.relate(said, parent) {
                Relation::Own | Relation::Child | Relation::BeforeReset if !is_fork => {
                    Relation::IsolatingParent
                }
                // A parent may quote its other subagents, and a fork inherits that.
                Relation::Child => Relation::Own,
                relation => relation,
            };
        }
        match parent_of(said) {
            Some(parent) => match self.relate(parent, turn) {
                Relation::Own => Relation::Child,
                relation => relation,
            },
            None if agent(said) == agent(turn) => Relation::OtherSession,
            None => Relation::OtherAgent,
        }
    }

    pub fn strays(&self, assembly: &Assembly<'a>) -> Vec<Stray> {
        let given = self.opening_of(assembly).given();
        let added =
            self.seen_by_model(assembly).into_iter().filter(|marker| !given.mentions(*marker));
        let strays = added.map(|marker| Stray {
            marker,
            relation: self.relation(marker, assembly.turn),
            is_dialogue: assembly.shown().count(marker) > 0,
        });
        strays
            .filter(|stray| !matches!(stray.relation, Relation::Own | Relation::Unknown))
            .collect()
    }

    /// Returns the latest turn of an event's session, or `None` if the session was reset since.
    pub fn last_turn_at(&self, event: &Event) -> Option<&'a ScriptedTurn> {
        let session = event.session.as_deref()?;
        let turn =
            self.script.turns.iter().rfind(|it| it.session == session && it.step <= event.step)?;
        let is_reset = self.script.acts.iter().any(|act| {
        matches!(&act.action, Action::Other(Step::Reset(reset)) if session_name(reset.session.as_ref()) == session)
            && (turn.step..event.step).contains(&act.step)
    });
        (!is_reset).then_some(turn)
    }

    /// Returns the texts that the plugin's tools gave the model, each with its event index and
    /// where it was said.
    pub fn found_by_tools(&self) -> Vec<(usize, Marker, Relation)> {
        let recalled = self.recalls().filter(|recall| recall.is_found);
        let mut found: Vec<_> = recalled.map(|recall| (recall.index, recall.wanted)).collect();
        for placed in self.calls_of(Method::Tool) {
            // A tool may repeat its query even if it finds nothing, so ignore the query's markers.
            let query = placed.call.params.value["arguments"].to_string();
            let Some(result) = placed.call.returned() else { continue };
            js::each_text(&result.value["content"], &mut |text| {
                let quoted =
                    Marker::find_all(text).filter(|it| !query.contains(&it.marker.word(it.edge)));
                found.extend(
                    quoted
                        .map(|it| it.marker)
                        .chain(fact::find_all(text))
                        .map(|it| (placed.index, it)),
                );
            });
        }
        let relate = |(index, marker): (usize, Marker)| {
            Some((index, marker, self.relation(marker, self.last_turn_at(&self.events[index])?)))
        };
        found.into_iter().filter_map(relate).collect()
    }

    /// Returns the markers of the texts that the engine and its hooks added to the input, whether
    /// quoted or summarised.
    pub fn seen_by_model(&self, assembly: &Assembly<'a>) -> BTreeSet<Marker> {
        let made = assembly.made().iter().flat_map(|message| message.sightings());
        let mut markers: BTreeSet<Marker> = made.map(|sighting| sighting.marker).collect();
        let sent = assembly.request.map(|request| request.addition.as_str());
        let additions = sent.into_iter().chain([assembly.addition()]);
        markers.extend(additions.flat_map(Marker::find_all).map(|sighting| sighting.marker));
        // Prompt hooks write into the user's message.
        let asked = assembly.turn.user.marker.filter(|_| assembly.turn.kind == TurnKind::User);
        let sent = assembly.request.iter().flat_map(|request| request.messages.iter().rev());
        let prompt = sent
            .take_while(|_| asked.is_some())
            .find(|message| asked.is_some_and(|asked| message.mentions(asked)));
        markers.extend(
            prompt.into_iter().flat_map(Message::sightings).map(|sighting| sighting.marker),
        );
        markers.extend(self.summarised(assembly));
        markers.extend(assembly.made().iter().flat_map(|message| message.facts()));
        markers.extend(fact::find_all(assembly.addition()));
        markers
    }

    /// Returns the markers of the source texts of the summaries that the engine shows.
    pub fn summarised(&self, assembly: &Assembly<'a>) -> Vec<Marker> {
        let mut texts: Vec<String> = assembly.made().iter().map(|message| message.text()).collect();
        texts.push(assembly.addition().into());
        texts.retain(|text| text.contains(SUMMARY_WORD));
        let earlier = self.events[..assembly.index].iter().take_while(|_| !texts.is_empty());
        let sources = earlier.filter_map(|event| {
            let Kind::Completion(completion) = &event.kind else { return None };
            let (number, _) = completion.answer.split_once(SUMMARY_WORD)?;
            let is_shown =
                texts.iter().any(|text| text.contains(&format!("{number}{SUMMARY_WORD}")));
            (is_shown && !completion.by_host).then(|| Marker::find_all(&completion.prompt))
        });
        sources.flatten().map(|sighting| sighting.marker).collect()
    }
}
