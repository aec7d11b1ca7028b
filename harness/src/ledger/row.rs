//! The rows of the ledger: the texts of the script, and how a message holds them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use crate::contract::{Edge, Marker, Message, Role, js};
use crate::scenario::script::{Part, Script, ScriptedTurn, TurnId};

/// A time prefix such as `[Fri 2026-01-02 09:00 UTC]` has fewer letters than any label.
const MAX_DECORATION_LETTERS: usize = 6;

pub struct Rows<'a> {
    pub script: &'a Script,
    /// The text and the place of each row.
    said: HashMap<Marker, (&'a str, Place)>,
    /// The result of [`Self::spoken`] for each message, by its id.
    spoken: RefCell<HashMap<u64, Rc<[Marker]>>>,
}

/// A turn, and a step within it. The texts of one tool round share a step.
pub type Place = (TurnId, usize);

impl<'a> Rows<'a> {
    pub(super) fn new(script: &'a Script) -> Self {
        let mut said = HashMap::new();
        for (id, turn) in script.turns.iter().enumerate() {
            for (step, texts) in turn.steps().enumerate() {
                for (marker, text) in texts.iter().filter_map(|it| Some((it.marker?, &it.text))) {
                    said.entry(marker).or_insert((text.as_str(), (id, step)));
                }
            }
        }
        Self { script, said, spoken: RefCell::default() }
    }

    pub fn text(&self, row: Marker) -> &'a str {
        self.said.get(&row).map_or("", |(text, _)| text)
    }

    /// Returns where a row was first said, or `None` if the marker is of another scenario.
    pub fn place(&self, row: Marker) -> Option<Place> {
        Some(self.said.get(&row)?.1)
    }

    pub fn turn_of(&self, row: Marker) -> Option<&'a ScriptedTurn> {
        Some(&self.script.turns[self.place(row)?.0])
    }

    pub fn part(&self, row: Marker) -> Option<Part> {
        Some(self.script.block(row)?.part)
    }

    pub fn has_fact(&self, row: Marker) -> bool {
        self.script.block(row).is_some_and(|block| block.has_fact)
    }

    pub fn times_said(&self, row: Marker) -> usize {
        self.script.block(row).map_or(0, |block| block.turns.len())
    }

    /// Says whether a row has a single speaker and place. A scenario may repeat a text.
    pub fn is_said_once(&self, row: Marker) -> bool {
        self.times_said(row) == 1
    }

    /// Describes a row for a finding's message, such as "the reply of turn 3".
    pub fn describe(&self, row: Marker) -> String {
        let Some(block) = self.script.block(row) else {
            return "a text of another scenario".into();
        };
        let part = match block.part {
            Part::User => "the user's message",
            Part::Reasoning => "the reasoning",
            Part::Remark => "the model's remark",
            Part::Arguments => "a tool call",
            Part::Result => "a tool result",
            Part::Reply => "the reply",
        };
        format!("{part} of turn {}", block.turns[0] + 1)
    }

    /// Returns the rows that a model would read as this message's own words, and not as quotes.
    pub fn spoken(&self, message: &Message) -> Rc<[Marker]> {
        let read = || {
            let starts = message.sightings().iter().filter(|it| it.edge == Edge::Start);
            starts.map(|it| it.marker).filter(|row| self.is_spoken(message, *row)).collect()
        };
        self.spoken.borrow_mut().entry(message.id()).or_insert_with(read).clone()
    }

    fn is_spoken(&self, message: &Message, row: Marker) -> bool {
        let Some(block) = self.script.block(row) else { return false };
        match (block.part, message.role()) {
            (Part::Result, Role::ToolResult) => true,
            (Part::Arguments, Role::Assistant) => message.tool_calls().next().is_some(),
            (
                Part::User | Part::Reply | Part::Remark | Part::Result,
                Role::User | Role::Assistant,
            ) => {
                let is_marked = |text| Marker::find_all(text).next().is_some();
                prose(message).all(is_marked)
                    && prose(message).any(|text| stands_alone(text, row, &block.words))
            }
            _ => false,
        }
    }
}

/// Returns a message's content if that is a string, or else the texts of its text blocks.
pub(super) fn prose(message: &Message) -> impl Iterator<Item = &str> {
    let blocks = message.blocks_of("text").map(|block| &block["text"]);
    std::iter::once(&message.value()["content"]).chain(blocks).filter_map(js::text)
}

/// Says whether a text is the row and no more, so that nothing labels it.
fn stands_alone(text: &str, row: Marker, words: &str) -> bool {
    let Some((before, rest)) = text.split_once(&row.word(Edge::Start)) else { return false };
    let after = rest.rsplit_once(&row.word(Edge::End)).map_or("", |(_, after)| after);
    let before = before.trim_end();
    let around =
        before.strip_suffix(words.trim_end()).unwrap_or(before).chars().chain(after.chars());
    let letters = around.filter(|character| character.is_alphabetic());
    let is_dated = before.contains(|character: char| character.is_ascii_digit());
    letters.take(MAX_DECORATION_LETTERS + 1).count()
        <= if is_dated { MAX_DECORATION_LETTERS } else { 0 }
}
