//! Reads a JSONL transcript, or the `events.jsonl` of an exported trajectory.

use std::io::{self, BufRead, BufReader, Read};

use super::entry::Entries;

pub fn read(input: impl Read, entries: &mut Entries) -> io::Result<()> {
    for (line, number) in BufReader::new(input).split(b'\n').zip(1..) {
        let line = line?;
        let line = String::from_utf8_lossy(&line);
        let line = line.trim_start_matches('\u{feff}').trim();
        if !line.is_empty() {
            entries.add(&format!("line {number}"), Ok(line));
        }
    }
    Ok(())
}
