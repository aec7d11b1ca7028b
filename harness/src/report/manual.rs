//! The rules' own pages: for `ctxcheck rules`, `ctxcheck explain` and `docs/rules.md`.

use anstyle::Style;
use serde_json::json;

use super::inert::inert_json;
use super::{text, words};
use crate::rules::Rule;

const BOLD: Style = Style::new().bold();
const INTRODUCTION: &str = "\
# Rules

<!-- Generated: cargo run -q -- rules --format markdown > docs/rules.md -->

`ctxcheck explain RULE` prints one of these pages. A rule's level is the worst that it reports,
and [`ctxcheck.toml`](configuration.md#rules) can change it.

| Level | Meaning |
|---|---|
| error | A shipped host or a provider fails, the engine is bypassed, data is lost, or the contract is broken. |
| warning | Harm that the host tolerates. It fails the run only with `--fail-on warning`. |
| advice | The rest. It never fails the run. |
";

/// One line a rule, with colours.
pub fn list(rules: &[&Rule]) -> String {
    let width = rules.iter().map(|rule| rule.id.len()).max().unwrap_or(0);
    let line = |rule: &&Rule| {
        let (style, level) = (text::style(rule.level), words::level(rule.level));
        format!("{:width$}  {style}{level:7}{style:#}  {}\n", rule.id, rule.title)
    };
    rules.iter().map(line).collect()
}

pub fn json(rules: &[&Rule]) -> String {
    let entry = |rule: &&Rule| json!({ "id": rule.id, "level": rule.level, "title": rule.title, "harm": rule.harm, "help": rule.help });
    inert_json(&rules.iter().map(entry).collect::<Vec<_>>())
}

/// One rule's page, with colours.
pub fn explain(rule: &Rule) -> String {
    let (style, level) = (text::style(rule.level), words::level(rule.level));
    let indented = |text: &str| text.lines().map(|line| format!("  {line}\n")).collect::<String>();
    let sections = sections(rule).into_iter();
    let sections = sections
        .map(|(heading, body, _)| format!("\n{BOLD}{heading}{BOLD:#}\n{}", indented(&body)));
    format!(
        "{style}{level}[{}]{style:#}: {}\n{}",
        rule.id,
        rule.title,
        sections.collect::<String>()
    )
}

/// Every rule's page, under an index.
pub fn markdown(rules: &[&Rule]) -> String {
    let row = |rule: &&Rule| {
        let (anchor, title) = (rule.id.replace('/', ""), rule.title.replace('|', r"\|"));
        format!("| [`{}`](#{anchor}) | {} | {title} |\n", rule.id, words::level(rule.level))
    };
    let index: String = rules.iter().map(row).collect();
    let pages: String = rules.iter().map(|rule| page(rule)).collect();
    format!("{INTRODUCTION}\n| Rule | Level | What is wrong |\n|---|---|---|\n{index}{pages}")
}

fn page(rule: &Rule) -> String {
    let sections = sections(rule).into_iter().map(|(heading, body, kind)| match kind {
        Body::Prose => format!("\n**{heading}:** {body}\n"),
        Body::Code => format!("\n**{heading}:**\n\n```js\n{body}\n```\n"),
        Body::List => format!("\n**{heading}:**\n\n{body}\n"),
    });
    let level = words::level(rule.level);
    format!("\n## {}\n\n*{level}:* {}\n{}", rule.id, rule.title, sections.collect::<String>())
}

enum Body {
    Prose,
    Code,
    List,
}

fn sections(rule: &Rule) -> Vec<(&'static str, String, Body)> {
    let not_flagged: String = rule.not_flagged.iter().map(|case| format!("- {case}\n")).collect();
    let sections = [
        ("What users suffer", rule.harm, Body::Prose),
        ("Why", rule.reason, Body::Prose),
        ("What to change", rule.help, Body::Prose),
        ("Wrong", rule.wrong, Body::Code),
        ("Right", rule.right, Body::Code),
        ("Not flagged", &not_flagged, Body::List),
    ];
    let sections = sections.into_iter().filter(|(_, body, _)| !body.is_empty());
    sections.map(|(heading, body, kind)| (heading, body.trim().into(), kind)).collect()
}
