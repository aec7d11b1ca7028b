//! Finds which marked texts appear in messages as dialogue, and which are only quoted.

use std::collections::{HashMap, HashSet};

use crate::contract::{Edge, Marker, Message, Role};
use crate::scenario::script::{Part, Script};

/// A time prefix such as `[Fri 2026-01-02 09:00 UTC]` has fewer letters than any label.
const MAX_DECORATION_LETTERS: usize = 6;

#[derive(Default)]
pub struct Census {
    /// The texts that appear as dialogue, in order.
    pub spoken: Vec<Marker>,
    counts: HashMap<Marker, usize>,
    mentioned: HashSet<Marker>,
}

impl Census {
    pub fn of(script: &Script, messages: &[Message], addition: &str) -> Self {
        let mut census = Self::default();
        for message in messages {
            census.mentioned.extend(message.sightings().iter().map(|sighting| sighting.marker));
            census.spoken.extend(spoken(script, message));
        }
        census.mentioned.extend(Marker::find_all(addition).map(|sighting| sighting.marker));
        for marker in &census.spoken {
            *census.counts.entry(*marker).or_default() += 1;
        }
        census
    }

    /// Returns how often the text appears as dialogue.
    pub fn count(&self, marker: Marker) -> usize {
        self.counts.get(&marker).copied().unwrap_or_default()
    }

    pub fn mentions(&self, marker: Marker) -> bool {
        self.mentioned.contains(&marker)
    }
}

/// Returns the marked texts that a model would read as this message's own words, not as quotes.
pub fn spoken<'a>(script: &'a Script, message: &'a Message) -> impl Iterator<Item = Marker> + 'a {
    let starts = message.sightings().iter().filter(|sighting| sighting.edge == Edge::Start);
    starts.map(|sighting| sighting.marker).filter(move |marker| {
        let Some(block) = script.block(*marker) else { return false };
        match (block.part, message.role()) {
            (Part::Result, Role::ToolResult) => true,
            (Part::Arguments, Role::Assistant) => message.tool_calls().next().is_some(),
            (Part::User | Part::Reply | Part::Remark, Role::User | Role::Assistant) => {
                stands_alone(message, *marker, &block.words)
            }
            _ => false,
        }
    })
}

/// Says whether the marked text is the only prose in the message, so that nothing labels it.
fn stands_alone(message: &Message, marker: Marker, words: &str) -> bool {
    let content = &message.value()["content"];
    let blocks = message.blocks_of("text").map(|block| &block["text"]);
    let mut prose = std::iter::once(content).chain(blocks).filter_map(crate::contract::js::text);
    let (Some(text), None) = (prose.next(), prose.next()) else { return false };
    let Some((before, rest)) = text.split_once(&marker.word(Edge::Start)) else { return false };
    let after = rest.rsplit_once(&marker.word(Edge::End)).map_or("", |(_, after)| after);
    let before = before.trim_end();
    let around =
        before.strip_suffix(words.trim_end()).unwrap_or(before).chars().chain(after.chars());
    let letters = around.filter(|character| character.is_alphabetic());
    let is_dated = before.contains(|character: char| character.is_ascii_digit());
    letters.take(MAX_DECORATION_LETTERS + 1).count()
        <= if is_dated { MAX_DECORATION_LETTERS } else { 0 }
}

/// Describes a marked text for a finding's message, such as "the reply of turn 3".
pub fn describe(script: &Script, marker: Marker) -> String {
    let Some(block) = script.block(marker) else { return "a text of another scenario".into() };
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
