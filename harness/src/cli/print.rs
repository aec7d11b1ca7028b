//! Standard output and standard error, where a reader may have gone or a disk may be full.

use std::io::{self, Write};

use super::CliError;
use crate::report::inert;

/// Colours reach only a terminal that wants them. A reader that has had enough is no failure.
pub fn out(text: &str) -> Result<(), CliError> {
    let mut stream = anstream::stdout().lock();
    match stream.write_all(text.as_bytes()).and_then(|()| stream.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(CliError::Usage(format!("cannot write to standard output: {cause}")))
        }
        _ => Ok(()),
    }
}

/// If this fails too, there is nowhere left to say so.
pub fn err(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// Lines that may hold a path or an engine's words.
pub fn lines(lines: &[String]) -> Result<(), CliError> {
    out(&(inert(&lines.join("\n")) + "\n"))
}
