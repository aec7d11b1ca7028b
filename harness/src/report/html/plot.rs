//! A plot of the context's size against the budget, turn by turn.

use serde::Serialize;

use crate::check::Finding;
use crate::contract::{CompactResult, Method, tokens};
use crate::trace::{Call, Kind, Notice, Response};

/// The drawing area, in the units of the template's `viewBox`.
const WIDTH: f64 = 640.0;
const HEIGHT: f64 = 180.0;
const MOST_LABELS: usize = 16;

#[derive(Serialize)]
pub struct Plot {
    width: f64,
    height: f64,
    /// The width that each turn has.
    slot: f64,
    /// Token counts on the axis, with their heights.
    ticks: Vec<(u64, f64)>,
    columns: Vec<Column>,
}

#[derive(Serialize)]
struct Column {
    number: usize,
    is_labelled: bool,
    x: f64,
    context_y: f64,
    budget_y: f64,
    #[serde(flatten)]
    turn: Turn,
}

#[derive(Default, Serialize)]
struct Turn {
    /// The largest context of the turn: an assembly or, with none, a request.
    context: u64,
    budget: u64,
    /// Whether a compaction came during the turn, or after it and before the next.
    compacted: bool,
    is_finding: bool,
    /// Whether this is a request that the provider refused as too long. Its size then includes the
    /// host's system prompt, and its budget is the window.
    is_refused: bool,
    #[serde(skip)]
    is_assembled: bool,
}

pub fn of(finding: &Finding) -> Option<Plot> {
    let turns = turns(finding);
    let most = turns.iter().map(|turn| turn.context.max(turn.budget)).max()?;
    let step = tick_step(most);
    let top = (most / step + 1) * step;
    let y = |tokens: u64| round(HEIGHT * (1.0 - tokens as f64 / top as f64));
    let (slot, label_every) = (WIDTH / turns.len() as f64, turns.len().div_ceil(MOST_LABELS));
    let columns = turns.into_iter().enumerate().map(|(index, turn)| Column {
        number: index + 1,
        is_labelled: index % label_every == 0,
        x: round(slot * (index as f64 + 0.5)),
        context_y: y(turn.context),
        budget_y: y(turn.budget),
        turn,
    });
    let ticks = (0..=top / step).map(|tick| (tick * step, y(tick * step))).collect();
    Some(Plot {
        width: WIDTH,
        height: HEIGHT,
        slot: round(slot),
        ticks,
        columns: columns.collect(),
    })
}

fn turns(finding: &Finding) -> Vec<Turn> {
    let (mut ids, mut turns) = (Vec::new(), Vec::<Turn>::new());
    for (index, event) in finding.trace.events.iter().enumerate() {
        let size = size(&event.kind);
        let id = (event.step, event.turn);
        if size.is_some() && !ids.contains(&id) {
            ids.push(id);
            turns.push(Turn::default());
        }
        let place = ids.iter().rposition(|known| *known == id).or(ids.len().checked_sub(1));
        let Some(turn) = place.map(|place| &mut turns[place]) else { continue };
        turn.compacted |= is_compaction(&event.kind);
        turn.is_finding |= finding.event == Some(index);
        if let Kind::Request(request) = &event.kind
            && let (Response::Overflow { .. }, Some((context, window))) = (request.response, size)
        {
            (turn.context, turn.budget) = (context + request.system_tokens, window);
            turn.is_refused = true;
        }
        if turn.is_refused {
            continue;
        }
        let is_assembly = matches!(event.kind, Kind::Call(_));
        let Some((context, budget)) = size.filter(|_| is_assembly || !turn.is_assembled) else {
            continue;
        };
        turn.is_assembled = is_assembly;
        let excess = |context: u64, budget: u64| i128::from(context) - i128::from(budget);
        if turn.budget == 0 || excess(context, budget) > excess(turn.context, turn.budget) {
            (turn.context, turn.budget) = (context, budget);
        }
    }
    // An event before a turn's first assembly, such as a retried commit, still belongs to that
    // turn.
    let event = finding.event.map(|index| &finding.trace.events[index]);
    if let Some(own) = event.and_then(|it| ids.iter().position(|id| *id == (it.step, it.turn))) {
        turns.iter_mut().enumerate().for_each(|(place, turn)| turn.is_finding = place == own);
    }
    turns
}

/// Returns the size of a context, and the limit that it had.
fn size(event: &Kind) -> Option<(u64, u64)> {
    match event {
        Kind::Call(call) if call.method == Method::Assemble => {
            let result = call.returned()?;
            let addition = result.value["systemPromptAddition"].as_str().unwrap_or_default();
            let budget = u32::try_from(call.params.value["tokenBudget"].as_u64()?).ok()?;
            Some((tokens::low(result.messages(), addition), budget.into()))
        }
        Kind::Request(request) => {
            Some((tokens::low(&request.messages, &request.addition), request.window.into()))
        }
        _ => None,
    }
}

fn is_compaction(event: &Kind) -> bool {
    let succeeded = |call: &Call| Some(CompactResult::read(&call.returned()?.value)?.succeeded());
    match event {
        Kind::Call(call) => call.method == Method::Compact && succeeded(call) == Some(true),
        other => matches!(other, Kind::Notice(Notice::Compacted)),
    }
}

/// Returns a round step that gives an axis at most five ticks.
pub fn tick_step(most: u64) -> u64 {
    let power = 10_u64.pow((most / 4).max(1).ilog10());
    [1, 2, 5]
        .map(|factor| factor * power)
        .into_iter()
        .find(|step| most / step < 5)
        .unwrap_or(10 * power)
}

fn round(length: f64) -> f64 {
    (length * 10.0).round() / 10.0
}
