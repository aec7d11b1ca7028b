//! A comparison as one page: memory against cost, memory by age, and each request's cache use.

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    abbreviated, answer, cache_breaks, describe, questions, row, setting, table, unmeasured,
    verdict, with_headings,
};
use crate::compare::{Comparison, Engine, Figures, Status, WorkloadFigures};
use crate::report::html::{fill, tick_step};

/// The drawing area, in the units of the template's `viewBox`.
const WIDTH: f64 = 640.0;
const HEIGHT: f64 = 200.0;

/// An axis from zero to a round number.
struct Axis {
    top: u64,
    step: u64,
    length: f64,
}

#[derive(Serialize)]
struct Tick {
    label: String,
    at: f64,
}

pub fn render(comparison: &Comparison) -> String {
    let engines: Vec<&Engine> =
        comparison.engines.iter().filter(|it| it.status == Status::Measured).collect();
    let workloads =
        (0..comparison.workloads.len()).map(|index| workload(comparison, &engines, index));
    let page = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "verdict": verdict(comparison),
        "answer": answer(comparison),
        "more_tables": questions::tables(comparison),
        "setting": setting(comparison),
        "table": table(comparison),
        "problems": comparison.exceeded.iter().cloned().chain(unmeasured(comparison)).collect::<Vec<_>>(),
        "notes": comparison.notes,
        "names": engines.iter().map(|it| &it.name).collect::<Vec<_>>(),
        "width": WIDTH,
        "height": HEIGHT,
        "cost": memory_against_cost(&engines),
        "ages": memory_by_age(&engines),
        "workloads": workloads.collect::<Vec<_>>(),
    });
    fill("comparison.html", &page)
}

fn memory_against_cost(engines: &[&Engine]) -> Value {
    let billed = |engine: &Engine| engine.figures.billed_tokens.unwrap_or(0);
    let x = Axis::up_to(engines.iter().map(|it| billed(it)).max().unwrap_or(0), WIDTH);
    let has_questions = engines.iter().all(|it| it.figures.questions_answerable.is_some());
    let points = engines.iter().map(|it| {
        let [prompt, reachable] = memory(&it.figures, has_questions)
            .map(|share| share.map(|share| Axis::PERCENT.at(share * 100.0)));
        json!({ "x": x.at(billed(it) as f64), "prompt": prompt, "reachable": reachable })
    });
    let what = if has_questions { "Answerable questions" } else { "Facts" };
    json!({ "what": what, "x": x.ticks(""), "y": Axis::PERCENT.ticks("%"), "points": points.collect::<Vec<_>>() })
}

/// Returns the share that the prompt holds, and that share with what a tool reaches.
fn memory(figures: &Figures, has_questions: bool) -> [Option<f64>; 2] {
    if !has_questions {
        return [figures.facts_in_prompt, figures.facts_reachable];
    }
    let kinds = || figures.questions_by_kind.values();
    let by_tool: f64 = kinds().map(|it| it.by_tool * it.asked as f64).sum();
    let by_tool = by_tool / kinds().map(|it| it.asked as f64).sum::<f64>();
    [figures.questions_answerable.map(|all| all - by_tool), figures.questions_answerable]
}

fn memory_by_age(engines: &[&Engine]) -> Value {
    let oldest = engines.iter().map(|it| it.facts_by_age.len()).max().unwrap_or(0);
    let x = Axis::up_to(oldest as u64, WIDTH);
    let line = |engine: &&Engine| {
        let shares = engine.facts_by_age.iter().zip(1..);
        path(shares.filter_map(|(share, age)| {
            Some((x.at(age.into()), Axis::PERCENT.at((*share)? * 100.0)))
        }))
    };
    json!({ "x": x.ticks(""), "y": Axis::PERCENT.ticks("%"), "lines": engines.iter().map(line).collect::<Vec<_>>() })
}

/// Returns the table and the plot of one workload. All engines share the same axes.
fn workload(comparison: &Comparison, engines: &[&Engine], index: usize) -> Value {
    let measured = || engines.iter().map(|engine| (&engine.name, &engine.workloads[index]));
    let requests = || measured().flat_map(|(_, workload)| &workload.requests);
    let x = Axis::up_to(requests().map(|it| it.turn as u64).max().unwrap_or(0), WIDTH);
    let y = Axis::up_to(requests().map(|it| it.tokens).max().unwrap_or(0), HEIGHT);
    json!({
        "name": comparison.workloads[index],
        "table": with_headings(measured().map(|(name, it)| row(name, &it.figures))),
        "x": x.ticks(""),
        "y": y.ticks(""),
        "engines": measured().map(|(_, it)| context_by_turn(it, &x, &y)).collect::<Vec<_>>(),
    })
}

fn context_by_turn(workload: &WorkloadFigures, x: &Axis, y: &Axis) -> Value {
    let (mut sizes, mut breaks) = (Vec::new(), Vec::new());
    for turn in workload.requests.chunk_by(|one, next| one.turn == next.turn) {
        let (number, largest) = (turn[0].turn, turn.iter().map(|it| it.tokens).max().unwrap_or(0));
        let point = (x.at(number as f64), y.at(largest as f64));
        sizes.push(point);
        breaks.extend(turn.iter().find_map(|it| it.cache_break).map(|cause| {
            json!({ "x": point.0, "y": point.1, "title": format!("Turn {number}: {}", describe(cause)) })
        }));
    }
    json!({ "line": path(sizes.into_iter()), "breaks": breaks, "causes": cache_breaks(&workload.requests) })
}

fn path(points: impl Iterator<Item = (f64, f64)>) -> String {
    points.map(|(x, y)| format!("{x},{:.1} ", HEIGHT - y)).collect()
}

impl Axis {
    const PERCENT: Self = Self { top: 100, step: 25, length: HEIGHT };

    fn up_to(most: u64, length: f64) -> Self {
        let step = tick_step(most);
        Self { top: (most / step + 1) * step, step, length }
    }

    /// Returns the distance of a value from the origin.
    fn at(&self, value: f64) -> f64 {
        (value / self.top as f64 * self.length * 10.0).round() / 10.0
    }

    fn ticks(&self, unit: &str) -> Vec<Tick> {
        let values = (0..=self.top).step_by(self.step as usize);
        values.map(|it| Tick { label: abbreviated(it) + unit, at: self.at(it as f64) }).collect()
    }
}
