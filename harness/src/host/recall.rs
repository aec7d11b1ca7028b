//! What the configured recall probe asks the plugin's tool for.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::config::RecallProbe;
use crate::contract::{Edge, Marker};
use crate::scenario::script::{Script, TurnId};
use crate::trace::End;

/// The probe asks for at most about this many turns, spread evenly over the conversation.
const RECALLED_TURNS: usize = 8;

/// It also asks for about this many turns of other conversations, which the tool should not find.
const FOREIGN_TURNS: usize = 4;

/// Returns the marker of each text to look for, with the tool arguments that search for it. `told`
/// lists the turns of the current conversation that the engine was given. The first question is a
/// control, which asks for a word that nobody said.
pub fn questions(
    probe: &RecallProbe,
    is_lossless: bool,
    script: &Script,
    told: &[TurnId],
) -> Vec<(Marker, Value)> {
    let newest = told.last().map(|id| &script.turns[*id]);
    let foreign = script.turns.iter().filter(|turn| {
        newest.is_some_and(|own| turn.step <= own.step && turn.conversation() != own.conversation())
    });
    let foreign: Vec<_> =
        foreign.filter_map(|turn| Some((turn.user.marker?, Edge::Start))).collect();
    let foreign = foreign.iter().copied().step_by(foreign.len().div_ceil(FOREIGN_TURNS).max(1));
    let sample = |turns: Vec<TurnId>| {
        turns.clone().into_iter().step_by(turns.len().div_ceil(RECALLED_TURNS).max(1))
    };
    // An engine may skip a turn for what it says, so those with literal words get a sample of their own.
    let has_words = |id: &TurnId| !script.turns[*id].spec.user.spec().words.is_empty();
    let (worded, others) = told.iter().copied().partition(has_words);
    let turns = BTreeSet::from_iter(sample(worded).chain(sample(others)));
    let texts = turns.iter().flat_map(|id| script.turns[*id].probes(is_lossless));
    let ask = |(wanted, edge): (Marker, Edge)| (wanted, arguments(probe, &wanted.word(edge)));
    let control = (script.unused_marker(), Edge::Start);
    [control].into_iter().chain(texts).chain(foreign).map(ask).collect()
}

/// Returns the tool arguments that search for some words.
pub fn arguments(probe: &RecallProbe, query: &str) -> Value {
    let mut arguments = Value::Object(probe.arguments.clone());
    fill_in(&mut arguments, query);
    arguments
}

/// Ends the scenario as incomplete if the plugin lacks the probe's tool, since a misspelt name
/// must not turn the checks of recall off.
pub fn require_tool(probe: &RecallProbe, tools: &[String]) -> Result<(), End> {
    if tools.contains(&probe.tool) {
        return Ok(());
    }
    let offered = if tools.is_empty() { "none".into() } else { tools.join(", ") };
    Err(End::Incomplete(format!(
        "`intent.recall` names the tool {:?}, which the host did not get from the plugin (it got {offered})",
        probe.tool
    )))
}

fn fill_in(value: &mut Value, query: &str) {
    match value {
        Value::String(text) => *text = text.replace("{query}", query),
        Value::Array(items) => items.iter_mut().for_each(|item| fill_in(item, query)),
        Value::Object(fields) => fields.values_mut().for_each(|field| fill_in(field, query)),
        _ => {}
    }
}
