//! One [`Report`], written out for people and for programs.

mod annotations;
pub mod comparison;
mod context;
pub mod diff;
mod html;
mod json;
mod junit;
pub mod manual;
mod markdown;
mod place;
mod sarif;
pub mod snapshots;
mod stored;
mod tables;
mod text;
mod traces;
mod words;

use std::io::{self, Write};

pub use self::json::schema;
pub use self::stored::StoredReport;
pub use self::text::{coverage_table, render_briefly};
use crate::check::Report;
pub use crate::inert::{inert, inert_line};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Junit,
    Sarif,
    Html,
    Markdown,
    /// The text, and annotations for GitHub Actions.
    #[value(skip)]
    Github,
}

impl std::fmt::Display for Format {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// Writes the report in one format. Text has colours, which `anstream` strips where they are not
/// supported.
pub fn write(report: &Report, format: Format, sink: &mut dyn Write) -> io::Result<()> {
    let text = match format {
        Format::Json => return json::write(report, sink),
        Format::Text => text::render(report),
        Format::Junit => junit::render(report),
        Format::Sarif => sarif::render(report),
        Format::Html => html::render(report),
        Format::Markdown => markdown::render(report),
        Format::Github => text::render(report) + &annotations::render(report),
    };
    sink.write_all(text.as_bytes())
}

/// Returns what [`write()`] writes.
pub fn render(report: &Report, format: Format) -> String {
    let mut text = Vec::new();
    write(report, format, &mut text).expect("only kept traces can fail to be read");
    String::from_utf8(text).expect("a report is text")
}

/// As [`render`], without colours.
pub fn render_for_file(report: &Report, format: Format) -> String {
    anstream::adapter::strip_str(&render(report, format)).to_string()
}
