//! Reads a JSONL transcript, or the `events.jsonl` of an exported trajectory.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use super::entry::Entries;

pub fn read(path: &Path, entries: &mut Entries) -> io::Result<()> {
    for (line, number) in BufReader::new(File::open(path)?).split(b'\n').zip(1..) {
        let line = line?;
        let line = String::from_utf8_lossy(&line);
        let line = line.trim_start_matches('\u{feff}').trim();
        if !line.is_empty() {
            entries.add(&format!("line {number}"), Ok(line));
        }
    }
    Ok(())
}
