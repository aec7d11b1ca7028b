//! A source text, and what is to be inserted into it.

use oxc::span::Span;

pub struct Patch<'a> {
    source: &'a str,
    /// Insertions at one offset keep their order: open before a node's children, close after them.
    insertions: Vec<(u32, String)>,
}

impl<'a> Patch<'a> {
    pub fn new(source: &'a str) -> Self {
        Self { source, insertions: Vec::new() }
    }

    pub fn text(&self, span: Span) -> &'a str {
        span.source_text(self.source)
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
