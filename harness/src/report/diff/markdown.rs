//! A diff as the summary of a pull request: the verdict first, and the details folded.

use super::{text, words};
use crate::diff::{Change, Diff};
use crate::report::markdown::{code, escaped, fenced, finding, section, table};
use crate::report::place::Sources;
use crate::report::{self, inert_line};

const MAX_OPEN_CHANGES: usize = 3;
const MAX_UNREACHED: usize = 10;

pub fn render(diff: &Diff, sources: &Sources) -> String {
    let verdict = report::words::verdict(diff.verdict());
    let facts = words::facts(diff).into_iter().map(|(name, it)| format!("- {name}: {}", code(&it)));
    let mut blocks = vec![
        format!("## ctxcheck diff {verdict}: {}", code(&diff.report.subject.name)),
        format!("**{}**", words::headline(diff)),
        Vec::from_iter(facts).join("\n"),
        section("Incomplete", words::shortfalls(diff)),
        section("The upgrade fails", words::upgrade_problems(diff)),
        section("Limits exceeded", diff.exceeded.iter().cloned()),
    ];
    blocks.extend((!diff.findings.regressions.is_empty()).then(|| "### Findings".into()));
    for regression in words::regressions(diff) {
        blocks.push(code(&words::standing(regression)));
        blocks.push(finding(&diff.report, &regression.finding, sources));
    }
    blocks.extend((!diff.changes.is_empty()).then(|| "### Changes of behaviour".into()));
    blocks
        .extend(diff.changes.iter().enumerate().map(|(at, it)| change(it, at < MAX_OPEN_CHANGES)));
    blocks.push(section("Fixed", words::fixed(diff)));
    let unreached = words::unreached(diff, MAX_UNREACHED);
    blocks.push(section("Changed lines that never ran", unreached.into_iter()));
    let figures = table(&words::figures(diff));
    blocks.extend((!figures.is_empty()).then(|| format!("### Memory and cost\n\n{figures}")));
    blocks.push(section("Notes", words::notes(diff)));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

fn change(change: &Change, is_open: bool) -> String {
    let details = words::details(change).into_iter();
    let details = details.map(|(name, text)| inert_line(&format!("{name}: {text}")));
    let lines = text::rows(change).into_iter().chain([String::new()]).chain(details);
    format!(
        "<details{}><summary><code>{}</code></summary>\n\n{}\n\n</details>",
        if is_open { " open" } else { "" },
        escaped(&inert_line(&change.title)),
        fenced("diff", &Vec::from_iter(lines).join("\n")),
    )
}
