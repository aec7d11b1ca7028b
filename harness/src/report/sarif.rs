//! The report as SARIF 2.1.0, for code scanning.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::place::{Place, Sources};
use super::{inert_line, words};
use crate::check::{Finding, Report, Verdict};
use crate::config::Level;
use crate::inert::inert_json;
use crate::rules::Rule;

pub fn render(report: &Report) -> String {
    let sources = Sources::of(report);
    let results = words::in_order(report).into_iter().filter(|it| !it.baselined).map(|finding| {
        let target = || Place { path: report.subject.target.clone(), line: 1, column: 1 };
        result(finding, &sources.place(finding).unwrap_or_else(target))
    });
    inert_json(&json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "ctxcheck",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": report.rules.iter().map(|it| rule(it.rule)).collect::<Vec<_>>(),
            } },
            "invocations": [{
                "executionSuccessful": report.verdict() != Verdict::Incomplete,
                "toolExecutionNotifications": notifications(report),
            }],
            "columnKind": "utf16CodeUnits",
            "results": results.collect::<Vec<_>>(),
            "properties": { "verdict": report.verdict() },
        }],
    }))
}

fn rule(rule: &Rule) -> Value {
    json!({
        "id": rule.id,
        "shortDescription": { "text": rule.title },
        "fullDescription": { "text": rule.harm },
        "help": { "text": format!("{}\n\n{}", rule.help, rule.reason) },
        "defaultConfiguration": { "level": level(rule.level) },
        "properties": { "tags": [rule.family()] },
    })
}

fn result(finding: &Finding, place: &Place) -> Value {
    let parts = [
        format!("{}: {}", words::title(finding), finding.message),
        format!("Hosts: {}", words::list(&finding.hosts)),
        format!("Help: {}", finding.help),
        format!("Replay: {}", finding.replay),
    ];
    let identity = format!("{}:{}", finding.rule.id, finding.cause);
    json!({
        "ruleId": finding.rule.id,
        "level": level(if finding.is_established() { finding.level } else { Level::Advice }),
        "message": { "text": parts.map(|part| literal(&part)).join("\n") },
        "locations": [{ "physicalLocation": {
            "artifactLocation": { "uri": uri(&place.path) },
            "region": { "startLine": place.line, "startColumn": place.column },
        } }],
        "partialFingerprints": {
            "ruleAndCause/v1": identity,
            // GitHub matches alerts by this key alone. Its own value, a hash of the source line,
            // would open a new alert at each edit of that line.
            "primaryLocationLineHash": format!("{}:1", hex::encode(&Sha256::digest(&identity)[..8])),
        },
    })
}

fn notifications(report: &Report) -> Vec<Value> {
    let notify =
        |level: &str, text: &str| json!({ "level": level, "message": { "text": literal(text) } });
    let gaps = words::gaps(report).into_iter().map(|gap| {
        notify(
            if gap.is_incomplete { "error" } else { "note" },
            &format!("{}: {}", gap.what, gap.reason),
        )
    });
    let stale = report.stale.iter().map(|excuse| notify("error", &words::stale(excuse)));
    stale.chain(gaps).chain(report.notes.iter().map(|note| notify("note", note))).collect()
}

fn level(level: Level) -> &'static str {
    match level {
        Level::Error => "error",
        Level::Warning => "warning",
        Level::Advice => "note",
    }
}

/// Escapes a text for a SARIF message, in which brackets make a link and braces a placeholder.
fn literal(text: &str) -> String {
    let text = inert_line(text).replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
    text.replace('{', "{{").replace('}', "}}")
}

fn uri(path: &str) -> String {
    let encode = |byte: u8| match byte {
        b'/' | b'-' | b'.' | b'_' | b'~' | b'@' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    path.bytes().map(encode).collect()
}
