//! What has become of a conversation's rows by its end. Two plays of one script can be compared by
//! this, since it knows a row by its number.

use std::collections::BTreeSet;

use super::{Ledger, Prompt, Relation};
use crate::contract::{Edge, Marker};
use crate::scenario::script::TurnKind;

/// The number of last requests that count, so that a summary may come one turn later.
const LAST_REQUESTS: usize = 2;

#[derive(Default)]
pub struct FinalRows {
    /// The assembly of the last request.
    pub event: usize,
    /// The rows of the host's history that none of the last requests holds in any form.
    pub lost: BTreeSet<u32>,
    /// The rows that the last requests hold only in a quote or a summary.
    pub recalled: BTreeSet<u32>,
    /// The rows of other conversations in those requests.
    pub foreign: BTreeSet<Marker>,
    /// The rows whose text the last request holds more than once.
    pub doubled: BTreeSet<u32>,
    pub changed: BTreeSet<u32>,
    /// The rows that the recall probe found, and those that it did not.
    pub found: BTreeSet<u32>,
    pub not_found: BTreeSet<u32>,
}

impl FinalRows {
    pub fn is_clean(&self) -> bool {
        [&self.lost, &self.doubled, &self.changed, &self.not_found].iter().all(|it| it.is_empty())
    }
}

impl Ledger<'_> {
    /// Returns the fate of the conversation that has the script's last turn.
    pub fn fate(&self) -> Option<FinalRows> {
        let turn = self.script.turns.iter().rfind(|it| it.kind == TurnKind::User)?;
        let is_own = |it: &Prompt<'_>| it.turn.conversation() == turn.conversation();
        let prompts: Vec<_> = self.prompts().filter(is_own).collect();
        let recent = &prompts[prompts.len().saturating_sub(LAST_REQUESTS)..];
        let last = recent.last()?;
        let mut fate = FinalRows { event: last.used.index, ..FinalRows::default() };

        let is_known = |row: &Marker| recent.iter().any(|it| !it.column().cell(*row).is_absent());
        let owed = last.opening.given().cells().map(|(row, _)| row);
        fate.lost.extend(owed.filter(|row| !is_known(row)).map(|row| row.index));
        for (row, cell) in recent.iter().flat_map(|it| it.column().cells()) {
            match self.relation(row, turn) {
                Relation::Own if cell.copies == 0 => _ = fate.recalled.insert(row.index),
                Relation::Own => {}
                _ => _ = fate.foreign.insert(row),
            }
        }

        let mut seen = BTreeSet::new();
        for text in last.request.texts() {
            let starts = Marker::find_all(&text).filter(|it| it.edge == Edge::Start);
            let rows = starts.map(|it| it.marker).filter(|row| self.rows.is_said_once(*row));
            fate.doubled.extend(rows.filter(|row| !seen.insert(*row)).map(|row| row.index));
        }
        let changed =
            self.written().iter().filter(|it| it.event == fate.event && !it.changes.is_empty());
        fate.changed
            .extend(changed.filter_map(|it| Some(it.message.sightings().first()?.marker.index)));
        for recall in self.recalls.iter().filter(|it| it.is_own) {
            if recall.is_found { &mut fate.found } else { &mut fate.not_found }
                .insert(recall.wanted.index);
        }
        Some(fate)
    }
}
