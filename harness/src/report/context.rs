//! What the model got in one scenario, written so that it reads alike on every run.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::{inert, words};
use crate::config::Config;
use crate::contract::{Edge, Marker, Message, js, tokens};
use crate::engine::IN_MEMORY;
use crate::scenario::script::{Part, Script};
use crate::trace::{Event, Request, Trace};

const LINE_CHARACTERS: usize = 600;

/// What differs between runs, and what is written in its place.
pub(super) static VOLATILE: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let temporary = std::env::temp_dir();
    let temporary = regex::escape(temporary.to_string_lossy().trim_end_matches('/'));
    let patterns = [
        (&*format!(r"(?:/private)?(?:{temporary}|{IN_MEMORY})/[\w.-]+"), "<scratch>"),
        (r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", "<id>"),
        (
            r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?)?",
            "<time>",
        ),
        (r"\b\d\d:\d\d:\d\d\b|\b[12]\d{9}(?:\d{3})?\b", "<time>"),
        (r"(?:127\.0\.0\.1|localhost):\d+", "<address>"),
        (r"(?:\b|(_))[0-9a-f]{8,}\b", "${1}<id>"),
    ];
    patterns
        .iter()
        .map(|(pattern, name)| (Regex::new(pattern).expect("the pattern is valid"), *name))
        .collect()
});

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
        let text = self.config.redact(&Marker::normalise(&self.fold(text, can_fold)));
        replace_volatile(text).replace(&format!("{:06}", self.script.nonce), "000000")
    }

    /// Replaces each generated text with its name, if it has both of its markers and no other
    /// inside.
    fn fold(&self, mut text: &str, can_fold: impl Fn(Marker, &str) -> bool) -> String {
        let sightings: Vec<_> = Marker::find_all(text).collect();
        let mut folded = String::new();
        for pair in sightings.windows(2) {
            let marker = pair[0].marker;
            if (pair[0].edge, pair[1].edge, pair[1].marker) != (Edge::Start, Edge::End, marker) {
                continue;
            }
            let Some((until, after)) = text.split_once(&marker.word(Edge::End)) else { continue };
            let Some((before, inside)) = until.rsplit_once(&marker.word(Edge::Start)) else {
                continue;
            };
            if !can_fold(marker, &text[before.len()..text.len() - after.len()]) {
                continue;
            }
            folded +=
                &format!("{before}<{}: {} tokens>", self.name(marker), tokens::of_text(inside));
            text = after;
        }
        folded + text
    }

    fn name(&self, marker: Marker) -> String {
        let block = self
            .script
            .blocks
            .get(marker.index as usize)
            .filter(|_| marker.nonce == self.script.nonce);
        let Some(block) = block else { return "another scenario's text".into() };
        let part = match block.part {
            Part::User => "prompt",
            Part::Reasoning => "reasoning",
            Part::Remark => "remark",
            Part::Arguments => "arguments",
            Part::Result => "result",
            Part::Reply => "reply",
        };
        format!("turn {} {part}", block.turns.first().map_or(0, |turn| turn + 1))
    }
}
