//! Names for a script's generated texts, such as `turn 3 reply`.

use std::collections::HashMap;

use crate::contract::{Edge, Marker, tokens};
use crate::scenario::script::{Part, Script};

/// Replaces each generated text with its name, if it has both of its markers and no other
/// inside.
pub fn fold(script: &Script, mut text: &str, can_fold: impl Fn(Marker, &str) -> bool) -> String {
    let sightings: Vec<_> = Marker::find_all(text).collect();
    let mut folded = String::new();
    for pair in sightings.windows(2) {
        let marker = pair[0].marker;
        if (pair[0].edge, pair[1].edge, pair[1].marker) != (Edge::Start, Edge::End, marker) {
            continue;
        }
        let Some((until, after)) = text.split_once(&marker.word(Edge::End)) else { continue };
        let Some((before, inside)) = until.rsplit_once(&marker.word(Edge::Start)) else {
            continue;
        };
        if !can_fold(marker, &text[before.len()..text.len() - after.len()]) {
            continue;
        }
        folded +=
            &format!("{before}<{}: {} tokens>", name(script, marker), tokens::of_text(inside));
        text = after;
    }
    folded + text
}

pub fn name(script: &Script, marker: Marker) -> String {
    let Some(block) = script.block(marker) else { return "another scenario's text".into() };
    let part = match block.part {
        Part::User => "prompt",
        Part::Reasoning => "reasoning",
        Part::Remark => "remark",
        Part::Arguments => "arguments",
        Part::Result => "result",
        Part::Reply => "reply",
    };
    format!("turn {} {part}", block.turns.first().map_or(0, |turn| turn + 1))
}

/// Returns each marked text as the scenario says it.
pub fn generated(script: &Script) -> HashMap<Marker, &str> {
    let texts = script.turns.iter().flat_map(|turn| turn.steps()).flatten();
    texts.filter_map(|said| Some((said.marker?, said.text.as_str()))).collect()
}
