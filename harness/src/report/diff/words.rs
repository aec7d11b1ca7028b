//! The sentences and tables that the formats of a diff share.

use crate::diff::{Change, Diff, Line, Regression, Row, RowKind, UpgradeStatus};
use crate::report::comparison;
use crate::report::words::{count, list, some_of};

const MAX_NAMES: usize = 3;
/// Unreached lines that are at most this far apart are listed together.
const MAX_GAP: u32 = 2;

/// Returns the text that follows the verdict.
pub fn headline(diff: &Diff) -> String {
    let regressions = &diff.findings.regressions;
    let worse = regressions.iter().filter(|it| it.worse.is_some()).count();
    let counts = [
        (regressions.len() - worse, "new finding"),
        (worse, "worse finding"),
        (diff.findings.fixed.len(), "fixed finding"),
        (diff.exceeded.len(), "exceeded limit"),
        (diff.unreached.len(), "unreached line"),
    ];
    let counts = counts.into_iter().filter(|(number, _)| *number > 0);
    let mut parts = Vec::from_iter(counts.map(|(number, noun)| count(number, noun)));
    parts
        .extend((diff.upgrade.status == UpgradeStatus::Failed).then(|| "the upgrade fails".into()));
    parts.push(match diff.changes.len() {
        0 => "no change of behaviour seen".into(),
        changes => count(changes, "change") + " of behaviour",
    });
    list(parts) + crate::report::words::scope(&diff.report)
}

/// Returns what was compared, as labelled lines.
pub fn facts(diff: &Diff) -> Vec<(&'static str, String)> {
    let cached = if diff.was_cached { " (cached)" } else { "" };
    let (ran, changed) = (diff.changed_lines - diff.unreached.len(), diff.changed_lines);
    let upgrade = &diff.upgrade;
    let upgrade = match upgrade.status {
        UpgradeStatus::Passed => format!("passed, with {}", count(upgrade.kills, "kill")),
        UpgradeStatus::Failed => "failed".into(),
        _ => format!("not checked: {}", list(&upgrade.problems)),
    };
    vec![
        ("builds", format!("{}{cached} and {}", diff.old_target, diff.report.subject.target)),
        ("sessions", format!("{} on {}", diff.compared, list(&diff.report.hosts))),
        ("changed lines", format!("{ran} of {changed} ran")),
        ("findings in both", diff.findings.shared.len().to_string()),
        ("upgrade", upgrade),
    ]
}

/// Returns the new and worse findings, with those that fail the diff first.
pub fn regressions(diff: &Diff) -> Vec<&Regression> {
    let mut regressions = Vec::from_iter(&diff.findings.regressions);
    regressions.sort_by_key(|it| (!diff.report.fails(&it.finding), it.finding.level));
    regressions
}

pub fn standing(regression: &Regression) -> String {
    regression.worse.as_ref().map_or("new".into(), |how| format!("worse: {how}"))
}

pub fn fixed(diff: &Diff) -> impl Iterator<Item = String> {
    diff.findings.fixed.iter().map(|it| format!("{}: {}", it.rule, it.message))
}

pub fn upgrade_problems(diff: &Diff) -> impl Iterator<Item = String> {
    let has_failed = diff.upgrade.status == UpgradeStatus::Failed;
    diff.upgrade.problems.iter().filter(move |_| has_failed).cloned()
}

/// Returns what there is to say of a change beside its rows, as labelled lines.
pub fn details(change: &Change) -> Vec<(&'static str, String)> {
    let label = if change.traced { "caused by" } else { "may be caused by" };
    let lines =
        change.lines.iter().map(|it| (label, format!("{}:{}: {}", it.file, it.line, it.code)));
    let place = [("step", change.step), ("turn", change.turn)];
    let place = place.into_iter().filter_map(|(name, number)| Some(format!("{name} {}", number?)));
    let sessions = count(change.sessions.len(), "session");
    let others = [
        ("lost", some_of(&change.lost, MAX_NAMES)),
        ("gained", some_of(&change.gained, MAX_NAMES)),
        ("seen in", format!("{sessions}: {}", some_of(&change.sessions, MAX_NAMES))),
        ("replay", change.replay.clone()),
        ("shows at", list(place)),
    ];
    lines.chain(others).filter(|(_, text)| !text.is_empty()).collect()
}

/// Returns a row as the lines of a unified diff.
pub fn unified(row: &Row) -> Vec<(char, String)> {
    let sign = match row.kind {
        RowKind::Kept => ' ',
        RowKind::Changed => '~',
        RowKind::Dropped => '-',
        RowKind::Added => '+',
    };
    match (&row.old, &row.new) {
        (None, None) => vec![(sign, format!("({} more)", row.folded))],
        (Some(old), Some(new)) if row.kind == RowKind::Changed => {
            vec![('-', old.clone()), ('+', new.clone())]
        }
        (Some(text), _) | (_, Some(text)) => vec![(sign, text.clone())],
    }
}

pub fn unreached_runs(diff: &Diff) -> impl Iterator<Item = &[Line]> {
    diff.unreached.chunk_by(|one, next| one.file == next.file && next.line <= one.line + MAX_GAP)
}

/// Names a run of lines, as in `index.ts:4-7`.
pub fn range(run: &[Line]) -> String {
    match run {
        [first, .., last] => format!("{}:{}-{}", first.file, first.line, last.line),
        _ => format!("{}:{}", run[0].file, run[0].line),
    }
}

/// Returns at most `most` runs of unreached lines, each with its first line's code.
pub fn unreached(diff: &Diff, most: usize) -> Vec<String> {
    let runs = unreached_runs(diff).map(|run| format!("{}: {}", range(run), run[0].code));
    let mut runs = Vec::from_iter(runs);
    let more = runs.split_off(most.min(runs.len())).len();
    runs.extend((more > 0).then(|| format!("and {more} more, which the JSON report lists")));
    runs
}

/// Returns the table of memory and cost. It is empty if nothing was measured.
pub fn figures(diff: &Diff) -> Vec<Vec<String>> {
    if diff.new_figures.tokens_sent.is_none() {
        return Vec::new();
    }
    let rows = [("old", &diff.old_figures), ("new", &diff.new_figures)];
    let mut table =
        comparison::with_headings(rows.into_iter().map(|(name, it)| comparison::row(name, it)));
    table[0][0] = "build".into();
    for column in (0..table[0].len()).rev() {
        if table[1..].iter().all(|row| row[column] == "-") {
            table.iter_mut().for_each(|row| drop(row.remove(column)));
        }
    }
    table
}

pub fn notes(diff: &Diff) -> impl Iterator<Item = String> {
    let unsteady = diff.unsteady.iter().map(|it| {
        let sessions = some_of(&it.sessions, MAX_NAMES);
        format!("the engine differs from itself between two plays, so this is left out: {} ({sessions})", it.title)
    });
    let upgrade = diff.upgrade.notes.iter().map(|note| format!("the upgrade: {note}"));
    unsteady.chain(upgrade).chain(diff.notes.clone())
}

pub fn shortfalls(diff: &Diff) -> impl Iterator<Item = String> {
    diff.shortfalls.iter().map(ToString::to_string)
}
