//! `ctxcheck import`

use ctxcheck::scenario::Scenario;
use serde_json::{Value, json};

use crate::user::{Folder, Ran};

const SECRET: &str = "the-door-code-is-4711";

/// A session as the host stores it. Entry 6 is on a branch that the host left.
fn entries() -> Vec<Value> {
    let user = |text: &str| json!({ "role": "user", "content": text });
    let text = |text: &str| json!([{ "type": "text", "text": text }]);
    let reply = |words: &str, stop| json!({ "role": "assistant", "content": text(words), "stopReason": stop });
    let call = |id, name| json!({ "type": "toolCall", "id": id, "name": name, "arguments": { "path": SECRET } });
    let result = |id, words: &str, failed| json!({ "role": "toolResult", "toolCallId": id, "content": text(words), "isError": failed });
    let messages = [
        user(&format!("{SECRET} {}", "word ".repeat(400))),
        json!({ "role": "assistant", "content": [call("a", "read"), call("b", "exec")], "stopReason": "toolUse" }),
        result("a", &"漢".repeat(300), false),
        result("b", SECRET, true),
        reply(SECRET, "stop"),
        user("continue"),
        reply("left behind", "stop"),
        reply("", "aborted"),
        json!("compaction"),
        user("continue"),
        reply("", "error"),
        reply("done", "stop"),
        json!("reset"),
        user("again"),
        reply("done again", "stop"),
    ];
    let entry = |(index, message): (usize, Value)| {
        let (kind, parent) =
            (message.as_str().unwrap_or("message"), if index == 7 { 5 } else { index as i64 - 1 });
        let timestamp =
            format!("2026-10-01T{}:00:{index:02}Z", if index < 13 { "09" } else { "11" });
        json!({ "type": kind, "id": format!("e{index}"), "parentId": format!("e{parent}"), "timestamp": timestamp, "message": message })
    };
    messages.into_iter().enumerate().map(entry).collect()
}

fn jsonl(entries: impl IntoIterator<Item = Value>) -> String {
    entries.into_iter().map(|entry| format!("{entry}\n")).collect()
}

fn imported(folder: &Folder, arguments: &str) -> String {
    folder.ctxcheck(&format!("import {arguments} --output out.yaml")).exits(0);
    folder.read("out.yaml")
}

fn with_transcript() -> Folder {
    let folder = Folder::with_engine(&[]);
    folder.write("session.jsonl", jsonl(entries()));
    folder
}

#[test]
fn a_message_that_the_gateway_wrote_for_the_user_is_no_reply() {
    let folder = with_transcript();
    let mut all = entries();
    let mirror = json!({ "role": "assistant", "content": "Sent.", "provider": "openclaw", "model": "delivery-mirror" });
    all[2]["parentId"] = "mirror".into();
    all.insert(
        2,
        json!({ "type": "message", "id": "mirror", "parentId": "e1", "message": mirror }),
    );
    let plain = imported(&folder, "session.jsonl");
    folder.write("session.jsonl", jsonl(all));
    assert_eq!(imported(&folder, "session.jsonl"), plain);
}

#[test]
fn the_shape_is_kept_and_the_text_is_not() {
    let folder = with_transcript();
    let text = imported(&folder, "session.jsonl");
    let expected = "steps:
      - turn:
          user: { tokens: 494 }
          tools: [{ name: read, arguments: { label: t1 }, result: { tokens: 288, of: cjk },
                    more-calls: [{ name: exec, arguments: { label: t1 }, result: {}, ends: error }] }]
          reply: {}
      - turn: { user: { label: t2 }, fail: abort }
      - compact: {}
      - turn: { user: { label: t2 }, fail: server-error, reply: {} }
      - reset: {}
      - wait: { hours: 2, seconds: 1 }
      - turn: { user: {}, reply: {} }";
    let steps = |text: &str| Scenario::parse(text, "", "").unwrap().steps;
    assert_eq!(steps(&text), steps(expected), "{text}");
    assert!(
        !text.contains(SECRET) && imported(&folder, "session.jsonl --keep-text").contains(SECRET)
    );
    folder.run("--suite out.yaml").exits(0);
}

#[test]
fn an_export_and_a_store_give_what_the_transcript_gives() {
    let folder = with_transcript();
    let expected = imported(&folder, "session.jsonl");

    let exported = entries().into_iter().filter(|it| it["id"] != "e6").flat_map(|it| {
        let event = |source| {
            let kind = format!("session.{}", it["type"].as_str().unwrap());
            json!({ "traceSchema": "openclaw-trajectory", "source": source, "type": kind, "ts": it["timestamp"], "data": it })
        };
        [event("transcript"), event("runtime")]
    });
    folder.write("export/events.jsonl", jsonl(exported));
    assert_eq!(imported(&folder, "export"), expected);

    let store = rusqlite::Connection::open(folder.path("a?gent.sqlite")).unwrap();
    let tables =
        "pragma journal_mode = wal; create table session_nodes (session_key, current_session_id);
        create table transcript_events (session_id, seq, event_json, created_at, event_zstd);
        insert into session_nodes values ('agent:main:main', 's1'), ('agent:main:other', 's2');
        insert into transcript_events values ('s2', 0, '{}', 0, null);";
    store.execute_batch(tables).unwrap();
    for (entry, seq) in entries().iter().zip(0..) {
        let (text, level) = (entry.to_string(), ruzstd::encoding::CompressionLevel::Fastest);
        let packed =
            (seq % 2 == 0).then(|| ruzstd::encoding::compress_to_vec(text.as_bytes(), level));
        let row = (seq, packed.is_none().then_some(text), packed);
        store.execute("insert into transcript_events values ('s1', ?, ?, 0, ?)", row).unwrap();
    }
    assert_eq!(imported(&folder, "a?gent.sqlite --session agent:main:main"), expected);
    drop(store);
    let (files, bytes) = (folder.files(), std::fs::read(folder.path("a?gent.sqlite")).unwrap());
    assert_eq!(imported(&folder, "a?gent.sqlite --session s1"), expected);
    folder.ctxcheck("import a?gent.sqlite -o out.yaml").exits(2).says("agent:main:other");
    assert_eq!(
        (folder.files(), std::fs::read(folder.path("a?gent.sqlite")).unwrap()),
        (files, bytes)
    );
}

#[test]
fn a_file_as_an_editor_saves_it_gives_the_same() {
    let folder = with_transcript();
    let expected = imported(&folder, "session.jsonl");
    folder.write("saved.jsonl", format!("\u{feff}{}", jsonl(entries()).replace('\n', "\r\n\r\n")));
    assert_eq!(imported(&folder, "saved.jsonl"), expected);
    folder.write("half.jsonl", jsonl(entries()).replace("done again", r"done \ud83d \\ud83d"));
    assert_eq!(imported(&folder, "half.jsonl"), expected);
    folder.write("wide.jsonl", b"\xff\xfe{\0");
    folder.ctxcheck("import wide.jsonl -o out.yaml").exits(2).says("UTF-16");
}

#[test]
fn a_cut_off_file_names_its_line_and_gives_what_could_be_read() {
    let folder = with_transcript();
    let text = jsonl(entries());
    folder.write("session.jsonl", &text[..text.len() - 30]);
    let ran = folder.ctxcheck("import session.jsonl -o out.yaml").exits(3);
    ran.says("session.jsonl, line 15: the JSON is cut off").says("4 turns");
    assert!(Scenario::read(&folder.path("out.yaml")).is_ok());
}

#[test]
fn bad_input_loses_nothing() {
    let folder = with_transcript();
    folder.ctxcheck("import session.jsonl -o session.jsonl").exits(2).says("is no scenario");
    assert_eq!(folder.read("session.jsonl"), jsonl(entries()));
    folder.ctxcheck("import index.js -o out.yaml").exits(2).says("holds no turn");
    folder.ctxcheck("import . -o out.yaml").exits(2).says("events.jsonl");
    folder
        .ctxcheck("import session.jsonl --window 5 -o out.yaml")
        .exits(2)
        .says("a window must be");
    assert!(!folder.path("out.yaml").exists());
}

#[test]
fn a_finding_in_a_long_session_is_shrunk_to_a_few_steps() {
    let folder = with_transcript();
    let mut long: Vec<Value> = (0..12).flat_map(|_| entries().into_iter().take(5)).collect();
    long.iter_mut().for_each(|entry| _ = entry.as_object_mut().unwrap().remove("parentId"));
    folder.write("session.jsonl", jsonl(long.iter().chain(&long).cloned()));
    imported(&folder, "session.jsonl");
    folder.insert(
        "assemble",
        "if (params.messages.some((it) => it.isError)) throw new Error('planted');",
    );
    let report = folder.run("--suite out.yaml --rule lifecycle/throws").exits(1).json();
    let saved = report["findings"][0]["replay"].as_str().unwrap().strip_prefix("ctxcheck replay ");
    let saved = Scenario::read(&folder.path(saved.unwrap())).unwrap();
    assert!(saved.steps.len() <= 2, "{}", saved.to_yaml());
}

#[test]
fn a_side_entry_or_a_rewind_past_a_reset_changes_nothing() {
    let folder = with_transcript();
    let expected = imported(&folder, "session.jsonl");
    let side = json!({ "type": "custom", "id": "s", "parentId": "e1", "appendMode": "side" });
    let rewind = json!({ "type": "leaf", "id": "l", "parentId": "s", "targetId": "e4" });
    folder.write("session.jsonl", jsonl(entries().into_iter().chain([side, rewind])));
    assert_eq!(imported(&folder, "session.jsonl"), expected);
}

/// Returns an open store that holds [`entries`], all of them still in its write-ahead log.
fn live_store(folder: &Folder) -> rusqlite::Connection {
    let store = rusqlite::Connection::open(folder.path("live.sqlite")).unwrap();
    let tables = "pragma journal_mode = wal;
        create table session_nodes (session_key, current_session_id);
        create table transcript_events (session_id, seq, event_json, created_at);";
    store.execute_batch(tables).unwrap();
    for row in (0..).zip(entries().iter().map(Value::to_string)) {
        store.execute("insert into transcript_events values ('s', ?, ?, 0)", row).unwrap();
    }
    store
}

#[test]
fn a_pipe_is_read_whole() {
    let folder = with_transcript();
    let expected = imported(&folder, "session.jsonl");
    drop(live_store(&folder));
    for file in ["session.jsonl", "live.sqlite"] {
        let script = format!("cat {file} | \"$0\" import /dev/stdin -o {file}.yaml");
        Ran::of(folder.program("sh").args(["-c", &script, env!("CARGO_BIN_EXE_ctxcheck")]))
            .exits(0);
        assert_eq!(folder.read(&format!("{file}.yaml")), expected);
    }
}

#[test]
fn a_backup_of_a_live_store_is_read_whole_and_left_as_it_is() {
    let folder = with_transcript();
    let (expected, _store) = (imported(&folder, "session.jsonl"), live_store(&folder));
    for endings in [&["", "-wal"][..], &["", "-wal", "-shm"]] {
        let backup = Folder::empty();
        for name in endings.iter().map(|ending| format!("live.sqlite{ending}")) {
            backup.write(&name, std::fs::read(folder.path(&name)).unwrap());
        }
        let bytes = || {
            Vec::from_iter(backup.files().iter().map(|it| std::fs::read(backup.path(it)).unwrap()))
        };
        let before = bytes();
        assert_eq!(imported(&folder, &backup.path("live.sqlite").to_string_lossy()), expected);
        assert!(bytes() == before, "{:?}", backup.files());
    }
}

#[test]
fn a_session_that_is_too_long_to_play_keeps_its_newest_turns() {
    let folder = Folder::empty();
    let session = |turns, words: usize| {
        let message = |role, text: String| json!({ "type": "message", "message": { "role": role, "content": text } });
        let turn = |it| {
            [
                message("user", format!("<{it}>{}", "x".repeat(words))),
                message("assistant", "Yes.".into()),
            ]
        };
        jsonl((1..=turns).flat_map(turn))
    };
    for (turns, words) in [(5_002, 0), (5, 1 << 20)] {
        folder.write("session.jsonl", session(turns, words));
        folder.ctxcheck("import session.jsonl --keep-text -o out.yaml").exits(3).says("to play: 2");
        let text = folder.read("out.yaml");
        assert!(
            !text.contains("<2>") && text.contains("<3>") && text.contains(&format!("<{turns}>"))
        );
    }
}
