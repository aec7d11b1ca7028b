//! What the model got in one scenario, written so that it reads alike on every run.

use std::collections::HashMap;

use super::{inert, words};
use crate::config::Config;
use crate::contract::{Marker, Message, js, zero_nonces};
use crate::scenario::script::Script;
use crate::stable::labels;
use crate::stable::volatile::VOLATILE;
use crate::trace::{Event, Request, Trace};

const LINE_CHARACTERS: usize = 600;

/// A way to write the parts of a request.
pub(super) trait Layout {
    fn message(&self, message: &Message) -> String;
    fn entry(&self, label: &str, text: &str) -> String;
}

/// Renders each request in order. Messages that repeat the start of the session's previous request
/// are shown only as a count.
pub(super) fn requests(trace: &Trace, writer: &impl Layout) -> String {
    let mut requests: Vec<(&Event, &Request)> = trace.requests().collect();
    // Turns that run together reach the model in any order.
    requests.sort_by_key(|(event, _)| (event.step, event.turn));
    let mut earlier = HashMap::new();
    let mut blocks = Vec::new();
    for (event, request) in requests {
        let session = event.session.as_deref().unwrap_or_default();
        let addition = writer.entry("system addition", &request.addition);
        let messages: Vec<String> = request.messages.iter().map(|it| writer.message(it)).collect();
        let (old_addition, old_messages): (String, Vec<String>) =
            earlier.remove(session).unwrap_or_default();
        let same = old_messages.iter().zip(&messages).take_while(|(old, new)| old == new).count();

        let mut lines = vec![format!(
            "# step {}, session {session}, window {}",
            event.step + 1,
            request.window
        )];
        match (request.addition.is_empty(), addition == old_addition) {
            (true, _) => {}
            (_, true) => lines.push("(the same system addition)".into()),
            _ => lines.push(addition.clone()),
        }
        lines.extend(
            (same > 0).then(|| format!("(the same first {})", words::count(same, "message"))),
        );
        lines.extend_from_slice(&messages[same..]);
        blocks.push(lines.join("\n"));
        earlier.insert(session, (addition, messages));
    }
    if blocks.is_empty() {
        "(the model got no request)".into()
    } else {
        inert(&blocks.join("\n\n"))
    }
}

/// Renders a message in brief, with its generated texts replaced by their names.
pub(super) struct Writer<'a> {
    pub script: &'a Script,
    pub config: &'a Config,
}

impl Layout for Writer<'_> {
    fn message(&self, message: &Message) -> String {
        let role = js::text(&message.value()["role"]).unwrap_or("no role");
        let images = message.blocks_of("image").map(|_| "\n<image>");
        self.entry(role, &(message.text() + &images.collect::<String>()))
    }

    fn entry(&self, label: &str, text: &str) -> String {
        let replace_volatile = |text| {
            VOLATILE
                .iter()
                .fold(text, |text: String, (it, name)| it.replace_all(&text, *name).into_owned())
        };
        let text = self.normalise(text, |_, _| true, replace_volatile);
        let line = |line: &str| match line.chars().count().checked_sub(LINE_CHARACTERS) {
            Some(more @ 1..) => {
                format!("{} <{more} more characters>", words::shorten(line, LINE_CHARACTERS))
            }
            _ => line.trim_end().into(),
        };
        format!("{label}: {}", text.lines().map(line).collect::<Vec<_>>().join("\n  | "))
            .trim_end()
            .into()
    }
}

impl Writer<'_> {
    /// Returns a text as it reads on every run. `can_fold` is asked about each generated text, which
    /// it gets with its markers.
    pub fn normalise(
        &self,
        text: &str,
        can_fold: impl Fn(Marker, &str) -> bool,
        replace_volatile: impl Fn(String) -> String,
    ) -> String {
        let text = self.config.redact(&zero_nonces(&labels::fold(self.script, text, can_fold)));
        replace_volatile(text).replace(&format!("{:06}", self.script.nonce), "000000")
    }
}
