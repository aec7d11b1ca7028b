//! Nothing is foreign: finds the rows of other conversations in requests and in tools' results.

use super::column::Column;
use super::prompt::SentRequest;
use super::{Ledger, TracedCall};
use crate::config::Level;
use crate::contract::{Marker, Method, fact, js};
use crate::scenario::ContextMode;
use crate::scenario::keys::split_name;
use crate::scenario::script::{ScriptedTurn, TurnKind};
use crate::trace::{Event, Request};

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

/// A row of another conversation that the plugin gave the model.
pub struct ForeignRow {
    /// The call that returned it.
    pub event: usize,
    pub row: Marker,
    pub relation: Relation,
    pub route: Route,
    /// The event of the request that holds it, or `None` for a tool's result.
    request: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Route {
    Dialogue,
    /// A quote or a summary, in a message or in the system prompt.
    Recall,
    Tool,
}

impl Route {
    pub fn cause(self) -> &'static str {
        match self {
            Self::Dialogue => "dialogue",
            Self::Recall => "recall",
            Self::Tool => "tool",
        }
    }
}

impl ForeignRow {
    /// Returns the level at which to report it. `is_meant` says whether the author has declared
    /// such recall as intended, or has forbidden it. Recall is never meant as dialogue.
    pub fn level(&self, is_meant: Option<bool>) -> Option<Level> {
        match is_meant {
            _ if self.route == Route::Dialogue => Some(Level::Error),
            Some(true) => None,
            Some(false) => Some(Level::Error),
            None => Some(Level::Warning),
        }
    }

    pub fn describe(&self, ledger: &Ledger<'_>, whence: &str) -> String {
        let text = ledger.rows.describe(self.row);
        match self.route {
            Route::Dialogue => format!("{text}, from {whence}, stands in the dialogue"),
            Route::Recall => format!("the request quotes or summarises {text}, from {whence}"),
            Route::Tool => format!("a tool's result holds {text}, from {whence}"),
        }
    }
}

impl<'a> Ledger<'a> {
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

    /// Returns the latest turn of an event's session, or `None` if the session was reset since.
    pub(super) fn last_turn_at(&self, event: &Event) -> Option<&'a ScriptedTurn> {
        let session = event.session.as_deref()?;
        let turn =
            self.script.turns.iter().rfind(|it| it.session == session && it.step <= event.step)?;
        (!self.is_reset_after(turn, event.step.saturating_sub(1))).then_some(turn)
    }

    pub fn strays(&self) -> &[ForeignRow] {
        self.strays.get_or_init(|| {
            let turns = &self.script.turns;
            if turns.iter().all(|turn| turn.conversation() == turns[0].conversation()) {
                return Vec::new();
            }
            let in_requests = self.requests.iter().flat_map(|sent| self.strays_in(sent));
            in_requests.chain(self.strays_in_tools()).collect()
        })
    }

    /// Returns the request that holds a stray row, and its turn.
    pub fn request_with(&self, stray: &ForeignRow) -> Option<(&'a Request, &'a ScriptedTurn)> {
        let sent = self.requests.iter().find(|sent| Some(sent.index) == stray.request)?;
        Some((sent.request, &self.script.turns[sent.turn]))
    }

    fn strays_in(&self, sent: &SentRequest<'a>) -> Vec<ForeignRow> {
        let (prompt, turn) = (self.prompt(sent), &self.script.turns[sent.turn]);
        // The hooks run even where the host bypasses the engine, and are then given its history.
        let (event, history, question) =
            match (prompt, sent.hooks.iter().rfind(|it| it.call.params.messages.is_some())) {
                (Some(it), _) => (it.used.index, it.opening.input, it.opening.prompt),
                (None, Some(hook)) => (hook.index, hook.call.params.messages(), ""),
                (None, None) => return Vec::new(),
            };
        let (column, given) = (sent.column(&self.rows), Column::of(&self.rows, history, question));
        let summaries = prompt.iter().flat_map(|prompt| self.summaries_in(prompt));
        let sources = summaries.flat_map(|(summary, _)| &summary.quoted).copied();
        let mut rows: Vec<_> = column.cells().map(|(row, _)| row).chain(sources).collect();
        rows.sort();
        rows.dedup();
        let stray = |row| {
            let relation =
                self.relation_if_foreign(row, turn).filter(|_| given.cell(row).is_absent())?;
            Some(ForeignRow {
                event: sent
                    .hooks
                    .iter()
                    .find(|hook| returns(hook, row))
                    .map_or(event, |it| it.index),
                row,
                relation,
                route: if column.count(row) > 0 { Route::Dialogue } else { Route::Recall },
                request: Some(sent.index),
            })
        };
        rows.into_iter().filter_map(stray).collect()
    }

    fn strays_in_tools(&self) -> impl Iterator<Item = ForeignRow> {
        let recalled = self.recalls.iter().filter(|recall| recall.is_found);
        let mut found: Vec<_> = recalled.map(|recall| (recall.index, recall.wanted)).collect();
        for (placed, result) in self.results_of(Method::Tool) {
            // A tool may repeat its query even if it finds nothing.
            let query = placed.call.params.value["arguments"].to_string();
            js::each_text(&result.value["content"], &mut |text| {
                let quoted =
                    Marker::find_all(text).filter(|it| !query.contains(&it.marker.word(it.edge)));
                let rows = quoted.map(|it| it.marker).chain(fact::find_all(text));
                found.extend(rows.map(|row| (placed.index, row)));
            });
        }
        found.into_iter().filter_map(|(event, row)| {
            let relation =
                self.relation_if_foreign(row, self.last_turn_at(&self.events[event])?)?;
            Some(ForeignRow { event, row, relation, route: Route::Tool, request: None })
        })
    }

    fn relation_if_foreign(&self, row: Marker, turn: &ScriptedTurn) -> Option<Relation> {
        Some(self.relation(row, turn)).filter(|it| !matches!(it, Relation::Own | Relation::Unknown))
    }
}

fn returns(hook: &TracedCall<'_>, row: Marker) -> bool {
    let result = hook.call.returned().map(|it| it.value.to_string()).unwrap_or_default();
    Marker::find_all(&result).any(|it| it.marker == row)
}
