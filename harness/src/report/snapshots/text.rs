//! The text of a snapshot: everything that the models got, with generated texts given by name.

use std::collections::HashMap;

use serde_json::Value;

use crate::contract::{Marker, Message, js};
use crate::report::context::{Layout, Writer, requests};
use crate::report::inert;
use crate::stable::labels::generated;
use crate::stable::volatile::Volatile;
use crate::trace::{Completion, Kind, Trace};

/// A longer line is wrapped, so that a diff shows where it changed.
const LINE_CHARACTERS: usize = 200;
/// The fields of a tool's result that a provider gets beside its content.
const RESULT_FIELDS: [&str; 3] = ["toolName", "toolCallId", "isError"];

struct FullTextWriter<'a> {
    writer: &'a Writer<'a>,
    volatile: &'a Volatile,
    generated: HashMap<Marker, &'a str>,
}

pub fn text(trace: &Trace, writer: &Writer<'_>, volatile: &Volatile) -> String {
    let layout = FullTextWriter { writer, volatile, generated: generated(&trace.script) };
    let completions = trace.events.iter().filter_map(|event| match &event.kind {
        Kind::Completion(completion) => Some((event.step + 1, completion)),
        _ => None,
    });
    let block = |(step, completion): (usize, &Completion)| {
        let sender = if completion.by_host { "the host" } else { "the engine" };
        let limit = completion.max_tokens.map(|it| format!(", for at most {it} tokens"));
        let (limit, prompt) =
            (limit.unwrap_or_default(), layout.entry("prompt", &completion.prompt));
        (step, inert(&format!("\n\n# step {step}, {sender} asks the summariser{limit}\n{prompt}")))
    };
    // Requests that an engine sends together arrive in any order.
    let mut blocks: Vec<_> = completions.map(block).collect();
    blocks.sort();
    blocks.into_iter().fold(requests(trace, &layout), |text, (_, block)| text + &block)
}

impl Layout for FullTextWriter<'_> {
    fn message(&self, message: &Message) -> String {
        let fields = message.value();
        let role = js::text(&fields["role"]).unwrap_or("no role");
        let details =
            RESULT_FIELDS.iter().filter_map(|it| Some(format!("{it}={} ", fields.get(it)?)));
        let content = match message.blocks() {
            [] => message.text(),
            blocks => blocks.iter().map(block).collect::<Vec<_>>().join("\n<next block>\n"),
        };
        self.entry(role, &(details.collect::<String>() + &content))
    }

    fn entry(&self, label: &str, text: &str) -> String {
        let is_intact =
            |marker, text: &str| self.generated.get(&marker).is_some_and(|it| it.ends_with(text));
        let text = self.writer.normalise(text, is_intact, |text| self.volatile.replace(text));
        let starts = std::iter::once(format!("{label}:")).chain(std::iter::repeat("  |".into()));
        let line = |(start, line): (String, &str)| {
            format!("{start} {}", wrap(line.strip_suffix('\r').unwrap_or(line)))
                .trim_end()
                .to_owned()
        };
        starts.zip(text.split('\n')).map(line).collect::<Vec<_>>().join("\n")
    }
}

/// Returns a text block's text, and any other block as JSON.
fn block(block: &Value) -> String {
    let text = js::text(&block["text"]).filter(|_| block["type"] == "text");
    text.map(String::from).unwrap_or_else(|| {
        let mut sorted = block.clone();
        sorted.sort_all_objects();
        sorted.to_string()
    })
}

/// Wraps a line before a blank. Blanks at its end are marked, since editors remove them.
fn wrap(line: &str) -> String {
    let (mut wrapped, mut width, mut last) = (String::new(), 0, ' ');
    for character in line.chars() {
        if width >= LINE_CHARACTERS && character == ' ' && !last.is_whitespace() {
            wrapped += "\n  \\";
            width = 0;
        }
        wrapped.push(character);
        (width, last) = (width + 1, character);
    }
    wrapped + if line.ends_with(char::is_whitespace) { "¶" } else { "" }
}
