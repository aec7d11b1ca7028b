//! A diff as one page, with the two sides of each change beside each other.

use serde_json::{Value, json};

use super::words;
use crate::diff::{Change, Diff, Regression};
use crate::report::html::{fill, finding};
use crate::report::place::Sources;

pub fn render(diff: &Diff, sources: &Sources) -> String {
    let regression = |it: &Regression| {
        let mut shown = finding(&diff.report, &it.finding, sources);
        let labels = shown["labels"].as_array_mut().expect("a finding has a list of labels");
        labels.insert(0, words::standing(it).into());
        shown
    };
    let change =
        |it: &Change| json!({ "title": it.title, "details": words::details(it), "rows": it.rows });
    let page = json!({
        "name": diff.report.subject.name,
        "version": env!("CARGO_PKG_VERSION"),
        "verdict": diff.verdict(),
        "headline": words::headline(diff),
        "facts": words::facts(diff),
        "failures": [
            ["Incomplete", Value::from_iter(words::shortfalls(diff))],
            ["The upgrade fails", Value::from_iter(words::upgrade_problems(diff))],
            ["Limits exceeded", diff.exceeded],
        ],
        "findings": Value::from_iter(words::regressions(diff).into_iter().map(regression)),
        "changes": Value::from_iter(diff.changes.iter().map(change)),
        "figures": words::figures(diff),
        "lists": [
            ["Fixed", Value::from_iter(words::fixed(diff))],
            ["Changed lines that never ran", words::unreached(diff, usize::MAX)],
            ["Notes", Value::from_iter(words::notes(diff))],
        ],
    });
    fill("diff.html", &page)
}
