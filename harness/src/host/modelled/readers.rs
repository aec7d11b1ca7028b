//! The SDK's two ways to read a transcript: whole, and page by page from a cursor.

use serde_json::{Value, json};

use super::entry::Entry;
use super::session_file::created_at;
use super::transcript::Transcript;
use crate::contract::js;

const DEFAULT_PAGE_MESSAGES: u64 = 1_000;
const MAX_PAGE_MESSAGES: u64 = 10_000;
const DEFAULT_PAGE_BYTES: u64 = 1_000_000;
const MAX_PAGE_BYTES: u64 = 64 << 20;

pub fn whole(transcript: &Transcript, fence: Option<usize>) -> Value {
    visible(transcript, fence).iter().map(project).collect()
}

pub fn page(
    transcript: &Transcript,
    fence: Option<usize>,
    params: &Value,
) -> Result<Value, String> {
    let max_messages = limit(params, "maxMessages", DEFAULT_PAGE_MESSAGES, MAX_PAGE_MESSAGES)?;
    let max_bytes = limit(params, "maxBytes", DEFAULT_PAGE_BYTES, MAX_PAGE_BYTES)?;
    if params.get("cursor").is_some_and(Value::is_null) {
        return Err("the cursor is null; leave it out to read from the start".into());
    }
    let start = match position_of(transcript, &params["cursor"]) {
        Ok(start) => start,
        Err(reason) => {
            return Ok(
                json!({ "kind": "reset", "cursor": cursor_at(transcript, 0), "reason": reason }),
            );
        }
    };
    let Some(rest) = visible(transcript, fence).get(start..) else {
        return Err("the cursor is past the fence of the current turn".into());
    };
    let (mut entries, mut bytes, mut required) = (Vec::new(), 0, None);
    for entry in rest.iter().map(project).take(max_messages as usize) {
        let size = entry.to_string().len() as u64;
        if bytes + size > max_bytes {
            required = entries.is_empty().then_some(size);
            break;
        }
        bytes += size;
        entries.push(entry);
    }
    let mut page = json!({
        "kind": "page",
        "cursor": cursor_at(transcript, start + entries.len()),
        "hasMore": entries.len() < rest.len(),
        "serializedBytes": bytes,
    });
    page["entries"] = entries.into();
    if let Some(required) = required {
        page["requiredBytes"] = required.into();
    }
    Ok(page)
}

fn visible(transcript: &Transcript, fence: Option<usize>) -> &[Entry] {
    let entries = transcript.entries();
    fence.and_then(|fence| entries.get(..fence)).unwrap_or(entries)
}

fn project(entry: &Entry) -> Value {
    let message = entry.message.value();
    let mut projected = json!({
        "entryId": entry.id,
        "parentId": entry.parent,
        "seq": entry.seq,
        "message": message,
        "role": message["role"],
        "createdAt": created_at(&entry.message),
    });
    if let Some(key) = message.get("idempotencyKey") {
        projected["idempotencyKey"] = key.clone();
    }
    projected
}

fn limit(params: &Value, name: &str, default: u64, max: u64) -> Result<u64, String> {
    match &params[name] {
        given if js::is_nullish(given) => Ok(default),
        given => given
            .as_u64()
            .filter(|limit| (1..=max).contains(limit))
            .ok_or(format!("{name} must be an integer from 1 to {max}")),
    }
}

/// Returns a cursor, which is opaque to the engine. It identifies the last entry read, so that a
/// rewrite of that entry is detected.
fn cursor_at(transcript: &Transcript, read: usize) -> String {
    hex::encode(json!([transcript.session_id, read, seq_before(transcript, read)]).to_string())
}

fn seq_before(transcript: &Transcript, index: usize) -> Option<u64> {
    index.checked_sub(1).map_or(Some(0), |last| Some(transcript.entries().get(last)?.seq))
}

/// Returns how many entries a cursor has read, or the reason why the engine must start again.
fn position_of(transcript: &Transcript, cursor: &Value) -> Result<usize, &'static str> {
    if js::is_nullish(cursor) {
        return Ok(0);
    }
    let bytes = cursor.as_str().and_then(|text| hex::decode(text).ok()).unwrap_or_default();
    match serde_json::from_slice::<(String, usize, u64)>(&bytes) {
        Err(_) => Err("invalid_cursor"),
        Ok((session_id, ..)) if session_id != transcript.session_id => Err("scope_mismatch"),
        Ok((_, read, seq)) if seq_before(transcript, read) != Some(seq) => Err("anchor_missing"),
        Ok((_, read, _)) => Ok(read),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contract::Message;

    fn transcript_of(count: usize) -> Transcript {
        let mut transcript = Transcript::new("s".into(), Default::default());
        for index in 0..count {
            transcript.append(Message::new(json!({ "role": "user", "content": index })));
        }
        transcript
    }

    #[test]
    fn pages_go_on_from_their_cursor() {
        let transcript = transcript_of(3);
        let first = page(&transcript, None, &json!({ "maxMessages": 2 })).unwrap();
        let second = page(&transcript, None, &json!({ "cursor": first["cursor"] })).unwrap();
        assert_eq!((&first["hasMore"], &second["hasMore"]), (&json!(true), &json!(false)));
        assert_eq!(second["entries"][0]["message"]["content"], 2);
        let small = page(&transcript, None, &json!({ "maxBytes": 1 })).unwrap();
        assert!(small["entries"] == json!([]) && small["requiredBytes"].as_u64() > Some(1));
    }

    #[test]
    fn a_cursor_is_refused_past_the_fence_and_reset_by_a_rewrite() {
        let mut transcript = transcript_of(3);
        let read = json!({ "cursor": page(&transcript, None, &json!({})).unwrap()["cursor"] });
        assert!(page(&transcript, Some(2), &read).is_err());
        let id = transcript.entries()[1].id.clone();
        transcript.rewrite(&[(id.as_str(), &json!({ "role": "user", "content": "x" }))].into());
        assert_eq!(page(&transcript, None, &read).unwrap()["reason"], "anchor_missing");
        let garbled = page(&transcript, None, &json!({ "cursor": 7 })).unwrap();
        assert_eq!(garbled["reason"], "invalid_cursor");
    }
}
