//! The traces that `--trace` shows. They wait in a file, since those of a long run would not fit in
//! memory.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use crate::contract::{HostId, sharing_messages};
use crate::trace::Trace;

#[derive(Debug, Clone, Default)]
pub struct KeptTraces {
    /// It has no name, since it holds the engine's words with their secrets.
    file: Option<Arc<File>>,
    places: BTreeMap<(HostId, String), Range<u64>>,
}

impl KeptTraces {
    pub(super) fn add(&mut self, scenario: &str, trace: &Trace) -> io::Result<()> {
        let file = self.file.take().map_or_else(|| tempfile::tempfile().map(Arc::new), Ok)?;
        let mut file: &File = self.file.insert(file);
        let (start, bytes) =
            (file.stream_position()?, sharing_messages(|| serde_json::to_vec(trace))?);
        file.write_all(&bytes)?;
        self.places.insert((trace.host, scenario.into()), start..start + bytes.len() as u64);
        Ok(())
    }

    /// Reads each trace in turn, with its scenario's name.
    pub fn read(&self) -> impl Iterator<Item = (&str, io::Result<Trace>)> {
        self.file.iter().flat_map(|file| {
            self.places.iter().map(|((_, name), place)| (name.as_str(), read_at(file, place)))
        })
    }
}

fn read_at(file: &File, place: &Range<u64>) -> io::Result<Trace> {
    let mut bytes = vec![0; (place.end - place.start) as usize];
    file.read_exact_at(&mut bytes, place.start)?;
    let mut reader = serde_json::Deserializer::from_slice(&bytes);
    reader.disable_recursion_limit();
    Ok(sharing_messages(|| serde::Deserialize::deserialize(&mut reader))?)
}
