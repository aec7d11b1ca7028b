//! A column of the ledger: which rows some messages hold, and how.

use std::collections::HashSet;

use super::Rows;
use crate::contract::{Marker, Message, fact};

#[derive(Default)]
pub struct Column {
    /// The rows that stand as dialogue, in order.
    pub spoken: Vec<Marker>,
    /// Sorted by row. A row without a cell is absent.
    cells: Vec<(Marker, Cell)>,
}

/// How a column holds a row. A row can be there in several ways at once.
#[derive(Clone, Copy, Default)]
pub struct Cell {
    /// How often it stands as dialogue.
    pub copies: u32,
    /// Whether a part of its own text is there, as dialogue or in a quote.
    pub is_mentioned: bool,
    /// Whether its fact is there within its own text.
    pub is_fact_as_said: bool,
    /// Whether its fact is there apart from its own text.
    pub is_summarised: bool,
}

impl Cell {
    pub fn has_fact(self) -> bool {
        self.is_fact_as_said || self.is_summarised
    }

    pub fn is_absent(self) -> bool {
        !self.is_mentioned && !self.is_summarised
    }

    fn of_fact(is_as_said: bool) -> Self {
        Self { is_fact_as_said: is_as_said, is_summarised: !is_as_said, ..Self::default() }
    }

    fn add(&mut self, other: Self) {
        self.copies += other.copies;
        self.is_mentioned |= other.is_mentioned;
        self.is_fact_as_said |= other.is_fact_as_said;
        self.is_summarised |= other.is_summarised;
    }
}

impl Column {
    /// Reads messages, and a text beside them such as the addition to the system prompt.
    pub(super) fn of(rows: &Rows<'_>, messages: &[Message], text: &str) -> Self {
        let mention = Cell { is_mentioned: true, ..Cell::default() };
        let quoted: HashSet<_> = Marker::find_all(text).map(|it| it.marker).collect();
        let mut cells = Vec::from_iter(quoted.iter().map(|row| (*row, mention)));
        cells.extend(fact::find_all(text).map(|row| (row, Cell::of_fact(quoted.contains(&row)))));
        let mut spoken = Vec::new();
        for message in messages {
            let own = rows.spoken(message);
            spoken.extend_from_slice(&own);
            cells.extend(own.iter().map(|row| (*row, Cell { copies: 1, ..mention })));
            let sighted = message.sightings().iter().map(|it| it.marker);
            cells.extend(sighted.filter(|row| !own.contains(row)).map(|row| (row, mention)));
            let facts = message.facts().iter();
            cells.extend(facts.map(|row| (*row, Cell::of_fact(message.mentions(*row)))));
        }
        cells.sort_by_key(|(row, _)| *row);
        cells
            .dedup_by(|(row, cell), (first, sum)| (row == first).then(|| sum.add(*cell)).is_some());
        cells.shrink_to_fit();
        Self { spoken, cells }
    }

    pub fn cell(&self, row: Marker) -> Cell {
        let found = self.cells.binary_search_by_key(&row, |(row, _)| *row);
        found.map(|position| self.cells[position].1).unwrap_or_default()
    }

    /// Returns every row that is not absent, oldest first.
    pub fn cells(&self) -> impl Iterator<Item = (Marker, Cell)> {
        self.cells.iter().copied()
    }

    /// Returns how often a row stands as dialogue.
    pub fn count(&self, row: Marker) -> usize {
        self.cell(row).copies as usize
    }

    pub fn mentions(&self, row: Marker) -> bool {
        self.cell(row).is_mentioned
    }
}
