//! A source text, and what is to be inserted into it.

use oxc::span::Span;

pub struct Patch<'a> {
    source: &'a str,
    line_starts: Vec<u32>,
    /// Insertions at one offset keep their order: open before a node's children, close after them.
    insertions: Vec<(u32, String)>,
}

impl<'a> Patch<'a> {
    pub fn new(source: &'a str) -> Self {
        let breaks = source.match_indices('\n').map(|(at, _)| at as u32 + 1);
        Self {
            source,
            line_starts: std::iter::once(0).chain(breaks).collect(),
            insertions: Vec::new(),
        }
    }

    pub fn text(&self, span: Span) -> &'a str {
        span.source_text(self.source)
    }

    pub fn line(&self, offset: u32) -> u32 {
        self.line_starts.partition_point(|start| *start <= offset) as u32
    }

    pub fn insert(&mut self, offset: u32, text: impl Into<String>) {
        self.insertions.push((offset, text.into()));
    }

    pub fn apply(mut self) -> String {
        self.insertions.sort_by_key(|(offset, _)| *offset);
        let mut output = String::new();
        let mut copied = 0;
        for (offset, text) in &self.insertions {
            output.extend([&self.source[copied..*offset as usize], text]);
            copied = *offset as usize;
        }
        output + &self.source[copied..]
    }
}
