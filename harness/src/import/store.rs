//! Reads one session from an agent's SQLite store, without writing to it.

use std::io::Read;
use std::path::Path;

use rusqlite::{Connection, Row};

use super::database::Database;
use super::entry::Entries;

/// The host compresses no event that is larger.
const MAX_EVENT_BYTES: u64 = 4 << 20;
const MAX_LISTED_SESSIONS: usize = 20;

struct Session {
    id: String,
    /// `None` for a session that is no longer its key's current one.
    key: Option<String>,
}

pub fn read(
    path: &Path,
    content: impl Read,
    wanted: Option<&str>,
    entries: &mut Entries,
) -> Result<(), String> {
    let database = Database::open(path, content)
        .map_err(|cause| format!("cannot open {}: {cause}", path.display()))?;
    let store = &database.connection;
    let unreadable = |cause| format!("cannot read {} as an agent's store: {cause}", path.display());
    let sessions = sessions(store).map_err(unreadable)?;
    let id =
        choose(&sessions, wanted).map_err(|problem| format!("{} {problem}", path.display()))?;

    let query = "select * from transcript_events where session_id = ? order by seq";
    let mut statement = store.prepare(query).map_err(unreadable)?;
    let mut rows = statement.query([id]).map_err(unreadable)?;
    for number in 1.. {
        let place = format!("event {number}");
        match rows.next() {
            Ok(Some(row)) => entries.add(&place, event_json(row).as_deref().map_err(String::clone)),
            Ok(None) => break,
            Err(cause) => {
                entries.add(&place, Err(format!("the store is damaged from here on: {cause}")));
                break;
            }
        }
    }
    Ok(())
}

/// Returns the sessions that have events, the newest first.
fn sessions(store: &Connection) -> rusqlite::Result<Vec<Session>> {
    let query = "select session_id, session_key from transcript_events
        left join session_nodes on current_session_id = session_id
        group by session_id, session_key order by max(transcript_events.created_at) desc";
    let session = |row: &Row<'_>| Ok(Session { id: row.get(0)?, key: row.get(1)? });
    store.prepare(query)?.query_map([], session)?.collect()
}

fn choose<'a>(sessions: &'a [Session], wanted: Option<&str>) -> Result<&'a str, String> {
    let is_wanted = |session: &&Session| {
        let mut names = session.key.iter().chain([&session.id]);
        wanted.map_or(sessions.len() == 1, |it| names.any(|name| name.eq_ignore_ascii_case(it)))
    };
    sessions.iter().find(is_wanted).map(|it| it.id.as_str()).ok_or_else(|| {
        let newest = sessions.iter().take(MAX_LISTED_SESSIONS);
        let names: String =
            newest.map(|it| format!("\n  {}", it.key.as_ref().unwrap_or(&it.id))).collect();
        match wanted {
            _ if sessions.is_empty() => "holds no session".into(),
            Some(name) => format!("holds no session `{name}`. The newest are:{names}"),
            None => {
                format!("holds several sessions: name one with `--session`. The newest are:{names}")
            }
        }
    })
}

/// Returns a row's JSON, which is stored as text or compressed.
fn event_json(row: &Row<'_>) -> Result<String, String> {
    if let Ok(text) = row.get("event_json") {
        return Ok(text);
    }
    let compressed: Vec<u8> = row.get("event_zstd").map_err(|cause| cause.to_string())?;
    let decoder = ruzstd::decoding::StreamingDecoder::new(compressed.as_slice());
    let mut decoder = decoder.map_err(|cause| cause.to_string())?.take(MAX_EVENT_BYTES);
    let mut text = String::new();
    decoder.read_to_string(&mut text).map_err(|cause| cause.to_string())?;
    Ok(text)
}
