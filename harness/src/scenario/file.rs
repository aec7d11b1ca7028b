//! Reading and writing scenario files.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_saphyr::{Location, Spanned};

use super::{Scenario, VERSION, limits};

const MAX_FILE_BYTES: u64 = 4 << 20;

/// A scenario's text, and where each step stands in it.
#[derive(Debug, Clone, PartialEq)]
pub struct Source {
    pub path: String,
    pub text: Arc<str>,
    pub steps: Vec<Position>,
    /// Whether the file is embedded in ctxcheck.
    pub is_builtin: bool,
}

/// A line and a column, both from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("cannot read the scenario {path}: {cause}")]
    Unreadable { path: String, cause: std::io::Error },
    #[error("the scenario {path} is over the limit of {} MiB", MAX_FILE_BYTES >> 20)]
    TooLarge { path: String },
    #[error("{path}:{}:{}: {problem}", at.line, at.column)]
    Invalid { path: String, text: Arc<str>, at: Position, problem: String },
}

/// The fields that are parsed first, so that a newer format is reported as such, and not as a list
/// of unknown keys.
#[derive(Deserialize)]
struct Header {
    version: Option<Spanned<u32>>,
    window: Option<Spanned<IgnoredAny>>,
    steps: Option<Vec<Spanned<IgnoredAny>>>,
}

impl Scenario {
    pub fn read(path: &Path) -> Result<Self, ReadError> {
        let shown = path.display().to_string();
        let unreadable = |cause| ReadError::Unreadable { path: shown.clone(), cause };
        if path.metadata().map_err(unreadable)?.len() > MAX_FILE_BYTES {
            return Err(ReadError::TooLarge { path: shown });
        }
        let text = std::fs::read_to_string(path).map_err(unreadable)?;
        Self::parse(&text, &shown, &path.file_stem().unwrap_or_default().to_string_lossy())
    }

    pub fn parse(text: &str, path: &str, default_name: &str) -> Result<Self, ReadError> {
        if text.len() as u64 > MAX_FILE_BYTES {
            return Err(ReadError::TooLarge { path: path.into() });
        }
        let text: Arc<str> = text.trim_start_matches('\u{feff}').into();
        let invalid = |at: Option<Position>, problem: String| ReadError::Invalid {
            path: path.into(),
            text: text.clone(),
            at: at.unwrap_or(Position { line: 1, column: 1 }),
            problem,
        };
        let from_yaml = |error: serde_saphyr::Error| {
            invalid(error.location().map(Position::from), without_location(&error))
        };

        let outline: Header =
            serde_saphyr::from_str_with_options(&text, options()).map_err(from_yaml)?;
        if let Some(version) = outline.version.filter(|version| version.value != VERSION) {
            let problem = format!(
                "this is version {} of the scenario format, and this ctxcheck reads version {VERSION}",
                version.value
            );
            return Err(invalid(Some(version.referenced.into()), problem));
        }
        let mut scenario: Self =
            serde_saphyr::from_str_with_options(&text, options()).map_err(from_yaml)?;
        let steps: Vec<Position> =
            outline.steps.iter().flatten().map(|step| step.referenced.into()).collect();
        limits::check(&scenario).map_err(|breach| {
            let window = outline.window.map(|window| window.referenced.into());
            invalid(breach.step.map_or(window, |step| steps.get(step).copied()), breach.problem)
        })?;
        if scenario.name.is_empty() {
            scenario.name = default_name.into();
        }
        scenario.source = Some(Source { path: path.into(), text, steps, is_builtin: false });
        Ok(scenario)
    }

    pub fn to_yaml(&self) -> String {
        serde_saphyr::to_string(self).expect("a scenario holds nothing that YAML cannot")
    }
}

/// Returns parser options with strict booleans, so that `user: yes` is read as text.
fn options() -> serde_saphyr::Options {
    serde_saphyr::options! { strict_booleans: true, with_snippet: false }
}

fn without_location(error: &serde_saphyr::Error) -> String {
    let message = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
    match message.rsplit_once(" at line ").map_or(message.as_str(), |(problem, _)| problem) {
        "invalid type: unit variant, expected newtype variant" => {
            "this step needs a value, as in `compact: {}` or `window: 32000`".into()
        }
        "expected mapping start" => "a map is needed here; write `{}` for an empty one".into(),
        "invalid u32" | "invalid u64" | "invalid usize" => {
            "a whole number is needed here, with no sign or quotes".into()
        }
        problem => problem.into(),
    }
}

impl From<Location> for Position {
    fn from(location: Location) -> Self {
        Self { line: location.line() as usize, column: location.column() as usize }
    }
}
