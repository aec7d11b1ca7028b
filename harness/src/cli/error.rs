//! The ways in which a command ends without a verdict.

use std::io::Write;
use std::process::ExitCode;
use std::sync::OnceLock;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::config::{ConfigError, guess_from};
use crate::engine::DriverError;
use crate::report::{inert, inert_line};
use crate::scenario::ReadError;

pub const USAGE: u8 = 2;
pub const INCOMPLETE: u8 = 3;

static FIRST_PANIC: OnceLock<String> = OnceLock::new();

#[derive(Debug)]
pub enum CliError {
    /// Something for the user to put right. The message says what to do.
    Usage(String),
    Scenario(ReadError),
    /// Our own fault.
    Internal(String),
}

/// Runs a command, and turns a panic on any thread into a short message.
pub fn catch(command: fn() -> Result<ExitCode, CliError>) -> Result<ExitCode, CliError> {
    std::panic::set_hook(Box::new(|panic| {
        _ = FIRST_PANIC.set(panic.to_string().replace('\n', " "))
    }));
    let ended = std::panic::catch_unwind(command).ok();
    match (FIRST_PANIC.get(), ended) {
        (None, Some(ended)) => ended,
        (panic, _) => Err(CliError::Internal(panic.cloned().unwrap_or_default())),
    }
}

impl CliError {
    pub fn report(self) -> ExitCode {
        let plain = |message: &str| {
            let style = anstyle::AnsiColor::BrightRed.on_default().bold();
            format!("{style}error{style:#}: {}", inert(message))
        };
        let (code, text) = match self {
            Self::Usage(message) => (USAGE, plain(&message)),
            Self::Scenario(ReadError::Invalid { path, text, at, problem }) => {
                let line =
                    inert_line(text.lines().nth(at.line.saturating_sub(1)).unwrap_or_default());
                let start = line
                    .char_indices()
                    .nth(at.column.saturating_sub(1))
                    .map_or(0, |(start, _)| start);
                let mark = AnnotationKind::Primary.span(start..start);
                let snippet =
                    Snippet::source(&*line).line_start(at.line).path(inert_line(&path).to_string());
                let guess = guess_from(&problem);
                let title = Level::ERROR.primary_title(inert_line(&(problem + &guess)));
                (USAGE, Renderer::styled().render(&[title.element(snippet.annotation(mark))]))
            }
            Self::Scenario(error) => (USAGE, plain(&error.to_string())),
            Self::Internal(message) => (
                INCOMPLETE,
                plain(&format!("ctxcheck failed, through no fault of the engine: {message}")),
            ),
        };
        _ = writeln!(anstream::stderr(), "{text}");
        code.into()
    }
}

impl From<DriverError> for CliError {
    fn from(error: DriverError) -> Self {
        match error {
            DriverError::Setup(message) => Self::Usage(message),
            DriverError::Internal(message) => Self::Internal(message),
        }
    }
}

impl From<ConfigError> for CliError {
    fn from(error: ConfigError) -> Self {
        Self::Usage(error.to_string())
    }
}

impl From<ReadError> for CliError {
    fn from(error: ReadError) -> Self {
        Self::Scenario(error)
    }
}
