//! Standard output and standard error, where a reader may have gone or a disk may be full.

use std::io::{self, BufWriter, Write};

use super::CliError;
use crate::report::inert;

pub const BUFFER_BYTES: usize = 64 << 10;

/// Colours reach only a terminal that wants them. A reader that has had enough is no failure.
pub fn out(text: &str) -> Result<(), CliError> {
    out_with(|stream| stream.write_all(text.as_bytes()))
}

/// As [`out`], with the text that `fill` writes.
pub fn out_with(fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), CliError> {
    let mut stream = BufWriter::with_capacity(BUFFER_BYTES, anstream::stdout().lock());
    match fill(&mut stream).and_then(|()| stream.flush()) {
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
