//! The steps and options of a scenario that no recording or promise covers.

use ctxcheck::config::Config;
use ctxcheck::contract::{HostId, Message, Method};
use ctxcheck::trace::{Answer, CallbackName, End, Kind, Notice};
use serde_json::{Value, json};

use super::{Played, play, play_all, play_with, probe, probe_with, roles, scenario, with_host};

fn shipped(options: Value, steps: &str) -> Played {
    play(HostId::V2026_9, options, steps)
}

#[test]
fn a_bypassed_engine_is_fed_every_message_once() {
    let steps = "[turn: { tools: [{}] }, turn: { fail: overflow }]";
    for (id, owning) in
        [(HostId::V2026_9, true), (HostId::V2026_9, false), (HostId::Contract, true)]
    {
        let played = play(
            id,
            json!({ "durable": false, "owning": owning, "omit": ["afterTurn", "commitTurn"] }),
            steps,
        );
        assert!(played.0.behind_bypass && played.notices().is_empty());
        assert_eq!(played.given(Method::IngestBatch).concat(), "uataua");
    }
}

#[test]
fn a_progress_message_is_in_the_commit_and_not_in_the_history() {
    let played = shipped(json!({}), "[turn: { tools: [{ progress: true }] }, turn: {}]");
    assert_eq!(played.given(Method::CommitTurn), ["uaata", "ua"]);
    assert_eq!(played.given(Method::Assemble).last().unwrap(), "uata");
}

#[test]
fn the_transcript_masks_a_key_that_the_turn_under_way_still_has() {
    let steps = "[turn: { user: sk-EXAMPLEexampleEXAMPLE0000 }, turn: {}]";
    let keeps_key = |host, method, call: usize| {
        let played = play(host, json!({}), steps);
        let text = played.calls(method)[call].params.messages()[0].text();
        assert!(text.contains("sk-EXA"), "{text}");
        text.contains("example")
    };
    assert!(!keeps_key(HostId::V2026_9, Method::CommitTurn, 0));
    assert!(keeps_key(HostId::V2026_7, Method::AfterTurn, 0));
    assert!(!keeps_key(HostId::V2026_7, Method::AfterTurn, 2));
    assert!(keeps_key(HostId::V2026_3, Method::AfterTurn, 1));
}

#[test]
fn a_commit_comes_twice_to_one_instance_or_at_once_to_two() {
    let played = shipped(json!({}), "[turn: { commit: twice }, turn: { commit: overlap }]");
    let commits = played.calls(Method::CommitTurn);
    assert_eq!(
        (&commits[0].params, commits[0].instance),
        (&commits[1].params, commits[1].instance)
    );
    assert!(commits[2].params == commits[3].params && commits[2].instance != commits[3].instance);
    assert!(played.step(1).ends_with("factory commitTurn commitTurn dispose maintain dispose ok"));
}

#[test]
fn a_queued_commit_waits_for_a_session_of_its_own_agent() {
    let played = shipped(
        json!({}),
        "[turn: { commit: lose-ack }, turn: { session: other/main }, crash, turn: { session: b }]",
    );
    let commits = played.0.calls().filter(|(_, call)| call.method == Method::CommitTurn);
    let commits: Vec<_> =
        commits.map(|(event, _)| (event.step, event.session.as_deref().unwrap())).collect();
    assert_eq!(commits, [(0, "main"), (1, "other/main"), (3, "main"), (3, "b")]);
}

#[test]
fn commit_anchors_name_the_entries_that_the_readers_give() {
    let played =
        shipped(json!({ "read": ["commitTurn"] }), "[turn: {}, reset: {}, turn: { tools: [{}] }]");
    let entries = played.callbacks(CallbackName::Read)[1].answer.clone().unwrap();
    let commit = &played.calls(Method::CommitTurn)[1].params;
    assert_eq!(commit.value["admission"]["entryId"], entries[2]["entryId"]);
    assert_eq!(commit.value["terminal"]["entryId"], entries[5]["entryId"]);
    assert_eq!(*commit.messages()[3].value(), entries[5]["message"]);
}

#[test]
fn a_false_claim_gets_three_compactions_and_no_identical_request() {
    let played = shipped(json!({}), "[turn: { user: huge, times: 3, unseen: true }, turn: {}]");
    assert_eq!((played.calls(Method::Compact).len(), played.requests().len()), (3, 2));
    assert_eq!(played.params(Method::Compact, "/currentTokenCount")[2], 64_001);
    assert!(played.step(1).ends_with("assemble dispose failed"));
}

#[test]
fn malformed_assemblies_are_repaired_as_the_host_repairs_them() {
    let expected = [
        ("undefined", ""),
        ("orphanResult", "ua"),
        ("orphanCall", "uatua"),
        ("dupResult", "uata"),
        ("displaced", "uatua"),
        ("badRoles", "ua"),
        ("assistantFirst", "aauu"),
    ];
    let phases: Vec<_> = (1..)
        .zip(expected)
        .map(|(from, (name, _))| json!({ "from": from, "assemble": name }))
        .collect();
    let played = shipped(json!({ "phases": phases }), "[turn: { times: 7 }]");
    let sent: Vec<_> = played.requests().iter().map(|request| roles(&request.messages)).collect();
    assert_eq!(sent, expected.map(|(_, roles)| format!("{roles}uu")));
    assert_eq!(played.requests()[3].messages[2].text(), "first");
    assert_eq!(
        shipped(json!({ "assemble": "noContent" }), "[turn: {}]").step(0),
        "factory assemble dispose failed"
    );
}

#[test]
fn an_edit_in_place_reaches_the_model_and_not_the_transcript() {
    let played = shipped(
        json!({ "phases": [{ "from": 2, "assemble": "mutateThrow" }, { "from": 3 }] }),
        "[turn: { times: 3 }]",
    );
    let is_edited: Vec<_> = played
        .requests()
        .iter()
        .map(|request| request.messages[0].text() == "probe edit")
        .collect();
    assert_eq!(is_edited, [false, true, false]);
}

#[test]
fn history_has_tidied_ids_and_no_acknowledged_heartbeat() {
    let heartbeat = "turn: { via: heartbeat, reply: { words: HEARTBEAT_OK, bare: true } }";
    let played = shipped(
        json!({}),
        &format!("[turn: {{ tools: [{{ reuse-ids: true, times: 2 }}] }}, {heartbeat}, turn: {{}}]"),
    );
    let ids = |method, at: usize| {
        let messages = played.calls(method)[at].params.messages();
        messages.iter().filter_map(|message| message.answers()).collect::<Vec<_>>()
    };
    assert_eq!(
        (ids(Method::CommitTurn, 0), ids(Method::Assemble, 6)),
        (vec!["call_1"; 2], vec!["call1", "call1r2"])
    );
    assert_eq!(played.given(Method::Assemble)[6], "uatata");
    assert_eq!(played.params(Method::CommitTurn, "/isHeartbeat"), [false, true, false]);
}

#[test]
fn an_aborted_message_is_quoted_in_the_next_prompt_unless_that_is_a_chat_message() {
    let quoted = shipped(json!({}), "[turn: { fail: abort }, turn: {}]");
    assert_eq!(quoted.given(Method::Assemble)[2], "");
    assert_eq!(quoted.last_request().messages[0].sightings().len(), 4);
    assert_eq!(quoted.calls(Method::CommitTurn)[0].params.messages()[0].sightings().len(), 2);
    let kept = shipped(json!({}), "[turn: { fail: abort }, turn: { via: chat }]");
    assert_eq!(kept.given(Method::Assemble)[2], "u");
}

#[test]
fn a_users_image_is_stored_as_a_note_and_restored_after_the_first_assembly() {
    let played = shipped(json!({}), "[turn: { image: true }, turn: {}]");
    let has_image = |messages: &[Message]| messages[0].blocks_of("image").count() == 1;
    let given = |method, at: usize| has_image(played.calls(method)[at].params.messages());
    assert!(
        !given(Method::CommitTurn, 0) && !given(Method::Assemble, 2) && given(Method::Assemble, 3)
    );
    assert!(played.requests().iter().all(|request| has_image(&request.messages)));
}

#[test]
fn the_running_turns_user_message_can_be_rewritten_only_later() {
    let played = shipped(json!({ "rewrite": true }), "[turn: {}, turn: {}]");
    let rewrites = played.callbacks(CallbackName::Rewrite);
    assert!(rewrites[0].answer.is_err() && rewrites[1].answer.as_ref().unwrap()["changed"] == true);
}

#[test]
fn turns_of_two_sessions_overlap() {
    let played = shipped(json!({}), "[together: [{}, { session: other }]]");
    assert!(
        played.step(0).starts_with("factory factory") && played.step(0).matches("ok").count() == 2
    );
}

#[test]
fn the_generic_cli_runtime_never_assembles_and_offers_no_model() {
    let played = shipped(json!({}), "{ runtime: cli, steps: [turn: {}, turn: {}] }");
    assert_eq!(played.step(1), "factory bootstrap maintain model commitTurn maintain dispose ok");
    assert!(played.params(Method::Maintain, "/runtimeContext/llm").iter().all(Value::is_null));
}

#[test]
fn prompt_hooks_add_to_the_request_and_not_to_the_commit() {
    let hooks = json!({ "before_prompt_build": { "prependContext": "recalled", "appendSystemContext": "policy" } });
    let played = shipped(json!({ "hooks": hooks }), "[turn: {}]");
    assert_eq!(played.last_request().addition, "policy");
    assert!(played.last_request().messages[0].text().starts_with("recalled\n\n"));
    assert!(!played.calls(Method::CommitTurn)[0].params.messages()[0].text().contains("recalled"));
}

#[test]
fn a_reset_and_a_compaction_run_their_hooks() {
    let hooks =
        ["before_reset", "session_end", "session_start", "before_compaction", "after_compaction"];
    let hooks: serde_json::Map<_, _> =
        hooks.map(|name| (name.into(), Value::Null)).into_iter().collect();
    let played = shipped(json!({ "hooks": hooks }), "[turn: {}, compact: {}, reset: {}]");
    assert_eq!(
        played.step(1),
        "factory before_compaction compact maintain after_compaction dispose ok"
    );
    assert_eq!(played.step(2), "before_reset session_end session_start");
}

#[test]
fn the_recall_probe_asks_for_an_unused_word_and_then_for_each_turn_that_the_engine_was_given() {
    let config = Config::parse(
        "[intent.recall]\ntool = 'probe_echo'\narguments = { query = 'find {query}' }",
    )
    .unwrap();
    let steps = "[turn: { unseen: true }, turn: {}, turn: { fail: abort }, recall: {}]";
    let played = play_with(HostId::V2026_9, &probe_with(json!({ "tool": true }), config), steps);
    let recalled = played.0.events.iter().filter_map(|event| match &event.kind {
        Kind::Recalled { wanted, answer } => {
            Some((wanted.index, answer.to_string().contains("find qz")))
        }
        _ => None,
    });
    assert_eq!(recalled.collect::<Vec<_>>(), [(6, true), (2, true), (3, true)]);
}

#[test]
fn steps_that_cannot_be_taken_are_unsupported() {
    let scenarios =
        ["[tool: { name: absent }]", "[service: { is: down }]", "[call: { method: commitTurn }]"]
            .map(scenario);
    let played = play_all(HostId::V2026_7, &probe(json!({})), &scenarios);
    assert!(played.iter().all(|played| matches!(played.0.end, End::Unsupported(_))));
}

#[test]
fn a_call_step_edits_the_hosts_parameters_and_passes_over_pointers_to_nowhere() {
    let set = "{ /tokenBudget: -1, /messages/0/role: 7, /messages/9/role: x, /model/a: 1, /availableTools/items: 1 }";
    let played = shipped(
        json!({}),
        &format!(
            "[turn: {{}}, call: {{ method: assemble, set: {set}, remove: [/prompt, /messages/1, /no/such] }}]"
        ),
    );
    let call = played.calls(Method::Assemble).pop().unwrap();
    assert!(call.raw && call.returned().is_some() && !call.params.keys().contains(&"prompt"));
    assert_eq!(
        (&call.params.value["tokenBudget"], roles(call.params.messages()).as_str()),
        (&json!(-1), "?")
    );
    assert_eq!(played.step(1), "factory assemble dispose");
}

#[test]
fn a_call_step_reaches_every_method() {
    let methods = "factory bootstrap maintain ingest ingestBatch afterTurn commitTurn assemble compact prepareSubagentSpawn onSubagentEnded dispose";
    let steps: Vec<_> =
        methods.split(' ').map(|method| format!("call: {{ method: {method} }}")).collect();
    let played = shipped(json!({}), &format!("[{}]", steps.join(", ")));
    let answered = played.0.calls().filter(|(_, call)| call.raw && call.returned().is_some());
    assert_eq!(answered.map(|(_, call)| call.method.name()).collect::<Vec<_>>().join(" "), methods);
}

#[test]
fn no_answer_of_an_engine_stops_the_host() {
    let steps = "[turn: { spawn: { fails: true }, fail: overflow }, compact: {}, turn: { usage: 60000 }, turn: {}]";
    let odd_messages = json!([7, [], { "role": "assistant", "content": [null, { "type": "toolCall" }] }, { "role": "custom" }]);
    let answers = [
        json!("text"),
        json!([1]),
        json!({ "messages": odd_messages, "estimatedTokens": 1e300, "contextProjection": 1, "rollback": 1 }),
        json!({ "ok": 1, "compacted": "yes", "result": { "sessionId": "../next", "sessionFile": "/" } }),
    ];
    for (id, answer) in
        HostId::ALL.into_iter().flat_map(|id| answers.iter().map(move |answer| (id, answer)))
    {
        let methods =
            ["bootstrap", "maintain", "assemble", "afterTurn", "compact", "prepareSubagentSpawn"];
        let fault: serde_json::Map<_, _> =
            methods.map(|name| (name.into(), json!({ "result": answer }))).into_iter().collect();
        let last = play(id, json!({ "fault": fault }), steps).step(3);
        assert!(last.contains("ok") || last.contains("failed"), "{id}, {answer}: {last}");
    }
}

#[test]
fn a_lost_process_ends_its_scenario_and_is_started_for_the_next() {
    let setup = probe(json!({ "fault": { "compact": { "exit": true } } }));
    let played =
        play_all(HostId::V2026_9, &setup, &["[compact: {}, turn: {}]", "[turn: {}]"].map(scenario));
    assert!(matches!(played[0].calls(Method::Compact)[0].answer, Answer::Lost(_)));
    assert_eq!((&played[0].0.end, &played[1].0.end), (&End::EngineLost, &End::Complete));
    assert!(played[0].step(1).is_empty() && played[1].step(0).ends_with("ok"));
}

#[test]
fn a_timeout_stops_a_delegated_compaction_that_waits_for_the_model() {
    let steps = "[turn: { times: 2 }, summariser: never, compact: { times-out: true }, summariser: good, turn: {}]";
    let played = shipped(json!({ "compact": "delegate" }), steps);
    let call = played.calls(Method::Compact)[0];
    assert!(call.after_abort.is_some() && call.returned().unwrap().value["ok"] == false);
    assert_eq!(played.given(Method::Assemble).pop().unwrap(), "uaua");
}

#[test]
fn an_older_host_compacts_within_the_attempt_and_keeps_a_jsonl_file() {
    let (played, text) =
        with_host(HostId::V2026_7, &probe(json!({ "owning": false })), async |host| {
            let played =
                Played(host.play(&scenario("[turn: {}, turn: { fail: overflow }]")).await.unwrap());
            let path = played.params(Method::Bootstrap, "/sessionFile").remove(0);
            (played, std::fs::read_to_string(path.as_str().unwrap()).unwrap())
        });
    assert_eq!(
        played.step(1),
        "factory bootstrap maintain assemble model model afterTurn maintain dispose ok"
    );
    assert_eq!(played.notices(), [Notice::Compacted]);
    let lines: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let kinds: Vec<_> = lines.iter().map(|line| line["type"].as_str().unwrap()).collect();
    assert_eq!(kinds.join(" "), "session message message message message compaction message");
    assert!(lines[1..].windows(2).all(|pair| pair[1]["parentId"] == pair[0]["id"]));
}
