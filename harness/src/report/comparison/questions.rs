//! The tables that split the answerable questions: by their kind, and by the summaries' detail.

use super::{abbreviated, percent};
use crate::compare::{Comparison, Engine, Figures, Status};
use crate::scenario::QuestionKind;

type Rows = Vec<Vec<String>>;

/// Returns each table that has figures, with its title.
pub fn tables(comparison: &Comparison) -> Vec<(&'static str, Rows)> {
    let tables = [
        ("Answerable questions, by kind", by_kind(comparison)),
        ("Answerable questions and the bill, by the summaries' detail", by_detail(comparison)),
    ];
    tables.into_iter().filter_map(|(title, rows)| Some((title, rows?))).collect()
}

fn by_kind(comparison: &Comparison) -> Option<Rows> {
    let engines = comparison.engines.iter().filter(|it| !it.figures.questions_by_kind.is_empty());
    let kinds = &engines.clone().next()?.figures.questions_by_kind;
    let headings = kinds.iter().map(|(kind, it)| format!("{} ({})", name(*kind), it.asked));
    let row = |engine: &Engine| {
        let shares = engine.figures.questions_by_kind.values().map(|it| percent(it.answerable));
        line(&engine.name, shares.chain(engine.figures.recall_calls.map(|it| it.to_string())))
    };
    let headings = line("questions", headings.chain(["recall calls".into()]));
    Some([headings].into_iter().chain(engines.map(row)).collect())
}

fn by_detail(comparison: &Comparison) -> Option<Rows> {
    let usual = comparison.summary_detail.filter(|_| !comparison.sensitivity.is_empty())?;
    let varied = comparison.sensitivity.iter();
    let mut columns: Vec<(f64, Vec<&Figures>)> =
        varied.map(|it| (it.summary_detail, it.figures.iter().collect())).collect();
    columns.push((usual, comparison.engines.iter().map(|it| &it.figures).collect()));
    columns.sort_by(|one, other| one.0.total_cmp(&other.0));
    let cell = |figures: &Figures| {
        let memory = figures.questions_answerable.map_or("-".into(), percent);
        figures.billed_tokens.map_or("-".into(), |it| format!("{memory} for {}", abbreviated(it)))
    };
    let headings = line("summary detail", columns.iter().map(|(detail, _)| detail.to_string()));
    let engines = comparison.engines.iter().enumerate();
    let rows =
        engines.filter(|(_, engine)| engine.status == Status::Measured).map(|(index, engine)| {
            line(&engine.name, columns.iter().map(|(_, figures)| cell(figures[index])))
        });
    Some([headings].into_iter().chain(rows).collect())
}

fn line(first: &str, others: impl Iterator<Item = String>) -> Vec<String> {
    [first.into()].into_iter().chain(others).collect()
}

fn name(kind: QuestionKind) -> &'static str {
    match kind {
        QuestionKind::Recent => "recent",
        QuestionKind::LongAgo => "long ago",
        QuestionKind::OtherSession => "other session",
        QuestionKind::Corrected => "corrected",
    }
}
