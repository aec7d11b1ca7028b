use std::collections::BTreeSet;

use crate::ledger::Quote;
use crate::rules::prelude::*;
use crate::scenario::script::Part;

pub static RULE: Rule = Rule {
    id: "history/speaker-lost",
    level: Level::Warning,
    title: "the model cannot tell who said a text",
    harm: "The agent mistakes a web page or a file for the user's words, or its own reply for an \
        instruction, and a summary makes that mistake permanent.",
    help: "Keep each message's role, and name the speaker of each text that you quote.",
    reason: "A model knows who spoke only from a message's role, or from the words around a quote. \
        The rule looks for a message or a quote with the wrong role, and for quotes that label a \
        tool's output and a user's message alike.",
    wrong: r#"const transcript = older.map(textOf).join("\n");"#,
    right: r#"const transcript = older.map((message) => `${message.role}: ${textOf(message)}`).join("\n");"#,
    not_flagged: &[
        "Quotes without any tool output, and labels of any form that tell the speakers apart.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check: |view, ruling| check(&view.ledger, ruling),
};

type Words<'t> = BTreeSet<&'t str>;

fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    ruling.exercised_by_requests(ledger);
    for written in
        ledger.written().iter().filter(|it| it.changes.iter().any(|it| it.field == "role"))
    {
        let (text, role) =
            (ledger.describe(written), js::describe(&written.message.value()["role"]));
        ruling.flag(
            written.event,
            "role",
            format!("{text} is shown with the role {role}, and no label"),
        );
    }
    for summary in &ledger.summaries {
        if let Some(how) = describe_wrong_speaker(ledger, &summary.quotes) {
            ruling.flag(
                summary.index,
                "summariser",
                format!("the request for a summary quotes {how}"),
            );
        }
    }
    for prompt in ledger.prompts() {
        if let Some(how) = prompt
            .notes()
            .iter()
            .find_map(|it| describe_wrong_speaker(ledger, &ledger.rows.quotes(it)))
        {
            ruling.flag(prompt.opening.index, "quote", format!("the request quotes {how}"));
        }
    }
    for recall in &ledger.recalls {
        if let Some(how) = describe_wrong_speaker(ledger, &ledger.rows.quotes(&recall.answer)) {
            ruling.flag(recall.index, "quote", format!("the recall probe's answer quotes {how}"));
        }
    }
}

/// Says how some quotes give a wrong speaker, or none where that matters.
fn describe_wrong_speaker(ledger: &Ledger<'_>, quotes: &[Quote<'_>]) -> Option<String> {
    // A text that was said twice may have had two speakers, and a model's quotes are its own.
    let is_clear = |row| ledger.rows.is_said_once(row) && !ledger.echoed.contains(&row);
    let part = |it: &Quote<'_>| ledger.rows.part(it.row).filter(|_| is_clear(it.row));
    if let Some(quote) =
        quotes.iter().find(|it| part(it).is_some_and(|part| is_mislabelled(it.label, part)))
    {
        return Some(format!(
            "{} under the name of another speaker",
            ledger.rows.describe(quote.row)
        ));
    }
    // A label may stand before or after its text, so both sides are compared.
    let labels = |wanted| -> Vec<(Words<'_>, Words<'_>)> {
        let pairs = quotes.windows(2).filter(|pair| part(&pair[0]) == Some(wanted));
        pairs.filter_map(|pair| Some((words(pair[0].lead?), words(pair[1].lead?)))).collect()
    };
    let pairs = [
        (
            Part::Result,
            Part::User,
            "a tool's output with the same words around it as a user's message",
        ),
        (
            Part::Reasoning,
            Part::Reply,
            "the model's reasoning with the same words around it as a reply",
        ),
    ];
    pairs.into_iter().find_map(|(part, other, how)| {
        let own = Some(labels(part)).filter(|it| !it.is_empty())?;
        let others = labels(other);
        let looks_alike = |(before, after): &(Words<'_>, Words<'_>)| {
            others.iter().any(|(same, next)| {
                before == same && after.iter().all(|it| next.contains(it) || same.contains(it))
            })
        };
        own.iter().all(looks_alike).then(|| how.into())
    })
}

/// Says whether the label right before a quote is only another speaker's name.
fn is_mislabelled(label: &str, part: Part) -> bool {
    let label = label.trim_matches(|it: char| !it.is_alphabetic()).to_lowercase();
    matches!(
        (part, label.trim_start_matches("from ")),
        (Part::User | Part::Result, "assistant") | (Part::Reply | Part::Result, "user")
    )
}

/// Returns the words and symbols of a text, without numbers and the punctuation of dates and JSON.
fn words(text: &str) -> Words<'_> {
    let separates =
        |it: char| it.is_whitespace() || it.is_ascii_digit() || "\"{}[](),.:-".contains(it);
    text.split(separates).filter(|word| !word.is_empty()).collect()
}
