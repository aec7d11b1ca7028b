//! The facts in each state, turn by turn, as stacked bars.

use serde::Serialize;

use crate::ledger::FactCounts;

/// The drawing area, in the units of the template's `viewBox`.
const WIDTH: f64 = 640.0;
const HEIGHT: f64 = 180.0;
const MAX_LABELS: usize = 16;

#[derive(Serialize)]
pub struct Plot {
    width: f64,
    height: f64,
    /// The width that each turn has.
    slot: f64,
    /// The number of facts at the top of the axis.
    top: usize,
    label_every: usize,
    turns: Vec<FactCounts>,
}

/// Returns `None` if the conversation has no facts.
pub fn of(turns: Vec<FactCounts>) -> Option<Plot> {
    let totals = turns.iter().map(|it| it.as_said + it.summarised + it.reachable + it.gone);
    let top = totals.max().filter(|top| *top > 0)?;
    let (slot, label_every) = (WIDTH / turns.len() as f64, turns.len().div_ceil(MAX_LABELS));
    Some(Plot { width: WIDTH, height: HEIGHT, slot, top, label_every, turns })
}
