//! The quotes in a text that the engine wrote, such as a request for a summary.

use super::Rows;
use super::change::has_label;
use crate::contract::{Edge, Marker};

/// One row in a text, from its first marker on.
pub struct Quote<'t> {
    pub row: Marker,
    /// The text from the first marker to the last, or to the next row if the last is missing.
    text: &'t str,
    original: &'t str,
    pub(super) is_closed: bool,
    /// The text between the quote before and this one, if that quote has its last marker.
    pub lead: Option<&'t str>,
    /// The line in which the quote starts, or else the line before, up to the quote.
    pub label: &'t str,
}

impl<'a> Rows<'a> {
    pub fn quotes<'t>(&self, text: &'t str) -> Vec<Quote<'t>>
    where
        'a: 't,
    {
        let found: Vec<_> = Marker::locate_all(text).collect();
        let quote = |at: usize| {
            let ((start, range), next) = (&found[at], found.get(at + 1));
            let words =
                &self.script.block(start.marker).filter(|_| start.edge == Edge::Start)?.words;
            let end = next.filter(|(it, _)| it.marker == start.marker && it.edge == Edge::End);
            let open_end = next.map_or(text.len(), |(_, it)| it.start);
            let previous = found[..at].last().filter(|(it, _)| it.edge == Edge::End);
            let before = text[..range.start].trim_end();
            let before = before.strip_suffix(words).unwrap_or(before).trim_end();
            Some(Quote {
                row: start.marker,
                text: &text[range.start..end.map_or(open_end, |(_, it)| it.end)],
                original: self.text(start.marker)[words.len()..].trim_start(),
                is_closed: end.is_some(),
                lead: previous.map(|(_, it)| before.get(it.end..).unwrap_or_default()),
                label: before.rsplit('\n').next().unwrap_or_default(),
            })
        };
        (0..found.len()).filter_map(quote).collect()
    }
}

impl Quote<'_> {
    /// Says whether characters within the quote are lost or replaced, with no label. White space and
    /// escapes may differ.
    pub fn is_garbled(&self) -> bool {
        let mut rest = self.text.chars();
        let mut wanted = self.original.chars().filter(|it| !it.is_whitespace());
        self.is_closed
            && self.text != self.original
            && !wanted.all(|wanted| rest.any(|it| it == wanted))
            && !has_label(self.text, self.original)
    }

    /// Says whether the quote stops early, with nothing there to say so.
    pub(super) fn breaks_off(&self) -> bool {
        let same = self.text.chars().zip(self.original.chars()).take_while(|(a, b)| a == b);
        let rest = || self.text[same.map(|(it, _)| it.len_utf8()).sum()..].trim_start();
        !self.is_closed && !rest().starts_with(['…', '.', '[', '(', '<', '【'])
    }
}
