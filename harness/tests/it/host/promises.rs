//! What the context-engine page of OpenClaw 2026.9.6 promises, on the `contract` profile. Promises
//! that the shipped host breaks are in `differences.rs`, and those about the slot in `slot.rs`.

use ctxcheck::contract::{HostId, Method, Runtime};
use ctxcheck::host::Setup;
use ctxcheck::trace::{CallbackName, Notice};
use serde_json::{Value, json};

use super::{Played, play, play_with, probe, roles};

fn page(options: Value, steps: &str) -> Played {
    play(HostId::Contract, options, steps)
}

fn requiring(operation: &str, capability: &str) -> Value {
    json!({ "info": { "hostRequirements": { operation: { "requiredCapabilities": [capability] } } } })
}

#[test]
fn each_new_message_is_ingested() {
    let played = page(json!({}), "[turn: { tools: [{}] }]");
    assert_eq!(
        played.params(Method::Ingest, "/message/role"),
        ["user", "assistant", "toolResult", "assistant"]
    );
}

#[test]
fn assemble_precedes_each_request_and_leaves_room_for_the_pending_messages() {
    let played =
        page(json!({ "assemble": "empty" }), "[turn: {}, turn: { tools: [{ result: large }] }]");
    assert_eq!(played.step(1).matches("assemble model").count(), 2);
    let budgets = played.params(Method::Assemble, "/tokenBudget");
    assert!(budgets[3].as_u64().unwrap() - budgets[4].as_u64().unwrap() > 2_800);
    assert_eq!(roles(&played.last_request().messages), "uatu");
}

#[test]
fn a_finished_turn_goes_to_ingest_batch_where_there_is_no_after_turn() {
    let played = page(json!({ "omit": ["afterTurn"] }), "[turn: {}, turn: { tools: [{}] }]");
    assert_eq!(played.given(Method::IngestBatch), ["ua", "uata"]);
}

#[test]
fn compact_serves_the_command_and_overflow_whoever_owns_compaction() {
    for owning in [true, false] {
        let played =
            page(json!({ "owning": owning }), "[turn: {}, compact: {}, turn: { fail: overflow }]");
        assert_eq!(
            played.params(Method::Compact, "/runtimeContext/trigger"),
            ["manual", "overflow"]
        );
    }
}

#[test]
fn a_no_op_does_not_fall_back_to_the_built_in_compaction() {
    let played = page(
        json!({ "owning": false, "compact": "noop" }),
        "[turn: {}, compact: {}, turn: { fail: overflow }]",
    );
    assert!(played.notices().is_empty() && played.step(2).ends_with("compact dispose failed"));
}

#[test]
fn delegation_puts_one_summary_before_the_recent_messages() {
    let steps = "[turn: { user: large, times: 12 }, compact: {}, turn: {}]";
    let played = page(json!({ "owning": false, "compact": "delegate" }), steps);
    assert_eq!(played.given(Method::Assemble).pop().unwrap(), format!("c{}", "ua".repeat(7)));
}

#[test]
fn owning_turns_off_auto_compaction_and_the_precheck() {
    let steps = "[turn: { user: huge, times: 2, usage: 60000 }]";
    assert!(page(json!({ "owning": false }), steps).notices().contains(&Notice::Compacted));
    assert!(page(json!({}), steps).notices().is_empty());
    assert!(
        page(json!({ "assemble": "hugeEstimate" }), "[turn: {}]").calls(Method::Compact).is_empty()
    );
}

#[test]
fn maintain_follows_bootstrap_a_turn_and_a_compaction() {
    let played = page(json!({}), "[turn: {}, compact: {}]");
    assert!(played.step(0).starts_with("factory bootstrap maintain"));
    assert!(played.step(0).ends_with("commitTurn maintain dispose ok"));
    assert_eq!(played.step(1), "factory compact maintain dispose ok");
}

#[test]
fn only_background_maintenance_lets_the_reply_go_first_and_may_compact() {
    let played = page(json!({ "info": { "turnMaintenanceMode": "background" } }), "[turn: {}]");
    assert!(played.step(0).ends_with("commitTurn maintain ok dispose"));
    let allowed = "/runtimeContext/allowDeferredCompactionExecution";
    assert_eq!(played.params(Method::Maintain, allowed), [Value::Null, true.into()]);
    assert_eq!(
        page(json!({}), "[turn: {}]").params(Method::Maintain, allowed),
        [Value::Null, Value::Null]
    );
}

#[test]
fn maintain_can_ask_the_model_and_rewrite_the_transcript() {
    let options = json!({ "llm": true, "rewrite": true });
    let played = page(options, "[turn: { unseen: true }, turn: {}]");
    assert!(
        played.callbacks(CallbackName::Complete)[1].answer.as_ref().unwrap()["text"].is_string()
    );
    assert_eq!(played.last_request().messages[0].text(), "probe rewrite");
}

#[test]
fn a_commit_holds_one_accepted_turn_and_failed_turns_have_none() {
    let steps =
        "[turn: {}, turn: { fail: abort }, turn: { fail: bad-request }, turn: { tools: [{}] }]";
    let played = page(json!({}), steps);
    assert_eq!(played.given(Method::CommitTurn), ["ua", "uata"]);
    assert_eq!(played.params(Method::CommitTurn, "/admission/activeMessagePosition"), [0, 3]);
    assert_eq!(played.params(Method::CommitTurn, "/terminal/activeMessagePosition"), [1, 6]);
}

#[test]
fn a_failed_commit_stays_queued_without_maintenance_and_comes_before_the_next_bootstrap() {
    let played = page(json!({}), "[turn: { commit: lose-ack }, restart, turn: {}]");
    assert!(played.step(0).ends_with("commitTurn dispose ok"));
    assert!(played.step(2).starts_with("factory commitTurn bootstrap"));
    let commits = played.calls(Method::CommitTurn);
    assert_eq!(commits[0].params, commits[1].params);
}

#[test]
fn legacy_serves_each_whole_turn_of_an_engine_that_is_not_durable() {
    let setup = Setup { feed_bypassed: false, ..probe(json!({ "durable": false })) };
    let played = play_with(HostId::Contract, &setup, "[turn: { fail: server-error }, turn: {}]");
    assert_eq!(
        [played.step(0), played.step(1)],
        ["factory model model dispose ok", "factory model dispose ok"]
    );
}

#[test]
fn accepted_params_withhold_all_but_the_signal_of_compact() {
    let played =
        page(json!({ "info": { "acceptedHostParams": ["unknown"] } }), "[turn: {}, compact: {}]");
    assert_eq!(
        played.calls(Method::Assemble)[0].params.keys(),
        ["availableTools", "messages", "model", "sessionId", "tokenBudget"]
    );
    assert!(played.calls(Method::Compact)[0].params.keys().contains(&"abortSignal"));
    assert_eq!(
        played.calls(Method::Maintain).pop().unwrap().params.keys(),
        ["sessionFile", "sessionId"]
    );
}

#[test]
fn the_factory_gets_its_folders_and_methods_get_the_runtime_settings() {
    let played = page(json!({}), "[turn: {}]");
    assert_eq!(
        played.calls(Method::Factory)[0].params.keys(),
        ["agentDir", "config", "workspaceDir"]
    );
    let settings = played.params(Method::Bootstrap, "/runtimeSettings").remove(0);
    assert_eq!(
        (&settings["schemaVersion"], &settings["contextEngineSelection"]["selectedId"]),
        (&json!(1), &json!("probe"))
    );
    assert_eq!(settings["limits"], json!({ "promptTokenBudget": null, "maxOutputTokens": null }));
}

#[test]
fn a_successor_session_is_used_by_the_retry_and_by_later_turns() {
    let played = page(json!({ "compact": "rotate" }), "[turn: { fail: overflow }, turn: {}]");
    let successor =
        &played.calls(Method::Compact)[0].returned().unwrap().value["result"]["sessionId"];
    assert_ne!(played.params(Method::Assemble, "/sessionId")[0], *successor);
    assert_eq!(
        played.params(Method::CommitTurn, "/sessionId"),
        [successor.clone(), successor.clone()]
    );
}

#[test]
fn a_subagent_is_prepared_and_ended_on_instances_that_are_disposed() {
    let played = page(json!({}), "[turn: { spawn: { context: fork, ttl-ms: 5000, ends: swept } }]");
    assert!(played.step(0).contains("factory prepareSubagentSpawn dispose"));
    assert!(played.step(0).ends_with("factory onSubagentEnded dispose"));
    let prepared = &played.calls(Method::PrepareSubagentSpawn)[0].params.value;
    assert_eq!((&prepared["contextMode"], &prepared["ttlMs"]), (&json!("fork"), &json!(5_000)));
    assert_eq!(
        played.params(Method::OnSubagentEnded, "/childSessionKey"),
        [prepared["childSessionKey"].clone()]
    );
    assert_eq!(played.params(Method::OnSubagentEnded, "/reason"), ["swept"]);
}

#[test]
fn a_spawn_that_fails_is_rolled_back() {
    let played = page(json!({}), "[turn: { spawn: { fails: true } }]");
    assert!(played.step(0).contains("prepareSubagentSpawn rollback dispose"));
    assert!(
        played.calls(Method::Rollback)[0].returned().is_some()
            && played.calls(Method::OnSubagentEnded).is_empty()
    );
}

#[test]
fn a_timed_out_compaction_is_aborted_and_not_quarantined() {
    let played = page(
        json!({ "fault": { "compact": { "awaitAbort": true, "throw": true } } }),
        "[compact: { times-out: true }]",
    );
    assert!(played.calls(Method::Compact)[0].after_abort.is_some() && played.notices().is_empty());
    assert_eq!(played.step(0), "factory compact dispose failed");
}

#[test]
fn every_kind_of_failure_quarantines_until_a_restart_and_the_user_gets_a_reply() {
    let failures = [
        (json!({ "noRegister": true }), Method::Factory),
        (json!({ "factory": "throw" }), Method::Factory),
        (json!({ "omit": ["ingest"] }), Method::Factory),
        (json!({ "fault": { "maintain": { "throw": true } } }), Method::Maintain),
    ];
    for (options, operation) in failures {
        let played = page(options, "[turn: {}, turn: {}, restart, turn: {}]");
        let quarantined = Notice::Quarantined { operation };
        assert_eq!(
            played.notices(),
            [quarantined.clone(), Notice::Restarted { killed: false }, quarantined]
        );
        assert!(played.step(0).ends_with("ok") && played.step(1) == "model ok");
    }
}

#[test]
fn requirements_are_checked_before_each_operation() {
    let on_cli = page(
        requiring("agent-run", "assemble-before-prompt"),
        "{ runtime: cli, steps: [turn: {}] }",
    );
    assert_eq!(on_cli.step(0), "factory dispose failed");
    let compacted =
        page(requiring("manual-compact", "thread-bootstrap-projection"), "[compact: {}]");
    assert_eq!(compacted.step(0), "factory dispose failed");
    let spawned =
        page(requiring("subagent-spawn", "thread-bootstrap-projection"), "[turn: { spawn: {} }]");
    assert!(
        spawned.calls(Method::PrepareSubagentSpawn).is_empty()
            && spawned.calls(Method::CommitTurn).len() == 1
    );
}

#[test]
fn a_persistent_thread_gets_the_context_once_an_epoch() {
    let with_epoch = |epoch: &str| json!({ "contextProjection": { "mode": "thread_bootstrap", "epoch": epoch } });
    let mut options = requiring("agent-run", "thread-bootstrap-projection");
    options["assemble"] = "empty".into();
    options["assembleExtra"] = with_epoch("1");
    options["phases"] = json!([{ "from": 3, "assembleExtra": with_epoch("2") }, { "from": 4, "assembleExtra": {} }]);
    let played = page(options, "[turn: { times: 5 }]");
    assert_eq!(played.0.runtime, Runtime::Codex);
    let epochs = [Some("1"), Some("2"), None, None];
    assert_eq!(
        played.notices(),
        epochs.map(|epoch| Notice::Projected { epoch: epoch.map(String::from) })
    );
    assert_eq!(
        played.requests().iter().map(|request| roles(&request.messages)).collect::<Vec<_>>(),
        ["u", "uau", "u", "u", "u"]
    );
}

#[test]
fn codex_gives_the_whole_window_as_the_budget_and_the_newest_text_to_its_thread() {
    let steps = "[turn: {reply: {tokens: 7000}, times: 2, usage: 1}, turn: {reasoning: true, tools: [{}]}, turn: {}]";
    let played = page(json!({}), &format!("{{runtime: codex, window: 24000, steps: {steps}}}"));
    assert_eq!(played.params(Method::Assemble, "/tokenBudget"), [24_000; 4]);
    assert!(played.params(Method::Assemble, "/runtimeContext/llm")[0].is_object());
    let sent = &played.last_request().messages;
    assert!(!sent.iter().any(|message| message.has_reasoning()));
    assert!(
        sent.iter().flat_map(|it| it.tool_calls()).all(|call| call.block["arguments"].is_null())
    );
    assert!(sent[1].text().len() <= 8_000 && !played.notices().contains(&Notice::ProjectionCut));

    let steps = "[turn: {reply: {tokens: 1900}, times: 6}]";
    let played = page(json!({}), &format!("{{runtime: codex, window: 24000, steps: {steps}}}"));
    assert!(played.notices().contains(&Notice::ProjectionCut));
    assert_eq!(roles(&played.last_request().messages), "uauauauau");
}

#[test]
fn the_memory_plugins_section_reaches_the_model_through_the_engine() {
    let addition = |steps| page(json!({ "memory": true }), steps).last_request().addition.clone();
    assert!(addition("{ memory: true, steps: [turn: {}] }").contains("memory_search"));
    assert_eq!(addition("[turn: {}]"), "");
}

#[test]
fn pruning_shrinks_the_request_and_not_what_the_engine_is_given() {
    let played = page(
        json!({}),
        "{ pruning: true, steps: [turn: { tools: [{ result: large, times: 9 }] }, turn: {}] }",
    );
    assert!(played.notices().contains(&Notice::Pruned));
    let given = played.calls(Method::Assemble).pop().unwrap().params.messages()[2].text();
    assert!(given.len() > 11_000 && played.last_request().messages[2].text().len() <= 3_000);
}
