//! Turns a real session into a scenario.

mod convert;
mod database;
mod entry;
mod fit;
mod jsonl;
mod store;
mod text;
mod tree;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use self::entry::Entries;
use crate::scenario::Scenario;

const MAX_FILE_BYTES: u64 = 1 << 30;
const SQLITE_HEADER: &[u8] = b"SQLite format 3\0";
/// The files that are looked for in a folder: an export's, and an agent's.
const FILES: [&str; 3] = ["events.jsonl", "openclaw-agent.sqlite", "agent/openclaw-agent.sqlite"];

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The key or the id of a session in a store.
    pub session: Option<String>,
    pub keep_text: bool,
    pub window: Option<u32>,
}

pub struct Imported {
    pub scenario: Scenario,
    /// Each line or row that could not be read, with the reason.
    pub damage: Vec<String>,
    /// How many messages have a role that a scenario cannot express.
    pub skipped: usize,
    /// How many turns the scenario has.
    pub turns: usize,
    /// How many older turns were left out, because the session is too long.
    pub cut: usize,
}

/// An `Err` says why nothing could be read.
pub fn read(path: &Path, options: &Options) -> Result<Imported, String> {
    let file = find_file(path)?;
    let unreadable = |cause: std::io::Error| format!("cannot read {}: {cause}", file.display());
    // A pipe can be opened and read only once.
    let (mut opened, mut start) = (File::open(&file).map_err(unreadable)?, Vec::new());
    let size = opened.metadata().map_err(unreadable)?.len();
    (&mut opened).take(SQLITE_HEADER.len() as u64).read_to_end(&mut start).map_err(unreadable)?;
    let content = start.as_slice().chain(opened);

    let mut entries = Entries::new(&file, options.keep_text);
    if start == SQLITE_HEADER {
        store::read(&file, content, options.session.as_deref(), &mut entries)?;
    } else if options.session.is_some() {
        return Err(format!("`--session` is for a SQLite store, and {} is none", file.display()));
    } else if start.starts_with(&[0xff, 0xfe]) || start.starts_with(&[0xfe, 0xff]) {
        return Err(format!("{} is UTF-16: save it as UTF-8", file.display()));
    } else {
        let mut limited = content.take(if size > MAX_FILE_BYTES { 0 } else { MAX_FILE_BYTES + 1 });
        jsonl::read(&mut limited, &mut entries).map_err(unreadable)?;
        if limited.limit() == 0 {
            let limit = MAX_FILE_BYTES >> 30;
            return Err(format!("{} is over the limit of {limit} GiB", file.display()));
        }
    }

    let (branch, damage) = entries.into_active_branch();
    let (mut scenario, skipped) = convert::to_scenario(&branch, options.window);
    if fit::count_turns(&scenario) == 0 {
        let first = damage.first().map(|problem| format!("; {problem}")).unwrap_or_default();
        return Err(format!("{} holds no turn of an OpenClaw session{first}", file.display()));
    }
    let cut = fit::cut_to_limits(&mut scenario)
        .map_err(|problem| format!("the session gives no valid scenario: {problem}"))?;
    Ok(Imported { turns: fit::count_turns(&scenario), scenario, damage, skipped, cut })
}

fn find_file(path: &Path) -> Result<PathBuf, String> {
    if !path.is_dir() {
        return Ok(path.into());
    }
    FILES.iter().map(|name| path.join(name)).find(|file| file.is_file()).ok_or_else(|| {
        format!("the folder {} holds neither {} nor {}", path.display(), FILES[0], FILES[1])
    })
}
