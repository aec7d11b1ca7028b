//! What the host stores for each provider, and for turns that do not run their usual course.

use ctxcheck::contract::{Api, HostId, Method};
use serde_json::{Value, json};

use super::{Played, play, roles};

fn play_newest(scenario: &str) -> Played {
    play(HostId::V2026_9, json!({ "owning": false }), scenario)
}

fn last_history(played: &Played) -> Vec<Value> {
    let last = played.calls(Method::Assemble).pop().unwrap();
    last.params.messages().iter().map(|message| message.value().clone()).collect()
}

#[test]
fn each_api_has_its_own_ids_and_signatures() {
    for (api, id, signed) in [
        (Api::OpenaiChat, "call1", "/content/0/thinkingSignature"),
        (Api::OpenaiResponses, "call_1|fc_1", "/content/0/openclawReasoningReplay"),
        (Api::Anthropic, "toolu_1", "/content/0/thinkingSignature"),
        (Api::Gemini, "read1", "/content/1/thoughtSignature"),
    ] {
        let steps = "[turn: {reasoning: true, tools: [reuse-ids: true]}, turn: {}]";
        let played = play_newest(&format!("{{api: {}, steps: {steps}}}", json!(api)));
        let history = last_history(&played);
        let (call, result) = (&history[history.len() - 3], &history[history.len() - 2]);
        assert_eq!([&call["content"][1]["id"], &result["toolCallId"]], [id; 2]);
        assert!(call.pointer(signed).is_some(), "{call}");
        assert_eq!([&call["api"], &call["model"]], [api.host_name(), api.usual_model().1]);
    }
}

#[test]
fn the_context_message_stays_in_the_history_of_some_models_and_out_of_commits() {
    for (model, history) in [
        ("api: anthropic", "ua"),
        ("api: anthropic, model: claude-fable-5-1", "u?a"),
        ("api: openai-responses", "u?a"),
        ("api: openai-responses, provider: proxy", "ua"),
    ] {
        let played = play_newest(&format!("{{{model}, steps: [turn: {{times: 2}}]}}"));
        assert_eq!(played.given(Method::Assemble), ["", history], "{model}");
        assert_eq!(played.given(Method::CommitTurn), ["ua"; 2]);
    }
}

#[test]
fn a_compaction_takes_anthropics_reasoning_out_of_the_history() {
    let steps = "[turn: {reasoning: true, reply: huge}, turn: {reasoning: true},
        compact: {unseen: true}, turn: {reasoning: true}, turn: {}]";
    let history = last_history(&play_newest(&format!("{{api: anthropic, steps: {steps}}}")));
    let replies = history.iter().filter(|message| message["role"] == "assistant");
    let first_blocks = Vec::from_iter(replies.map(|reply| &reply["content"][0]["type"]));
    assert_eq!(first_blocks, ["text", "text", "thinking"]);
}

#[test]
fn a_steered_turn_is_in_the_history_and_never_committed() {
    let played = play_newest("[turn: {tools: [steer: small]}, turn: {}]");
    assert_eq!(played.given(Method::Assemble), ["", "uatua"]);
    assert_eq!(played.given(Method::CommitTurn), ["ua"]);
}

#[test]
fn an_aborted_call_gets_a_result_that_the_host_makes_up() {
    let played = play_newest("[turn: {tools: [{parallel: 2, interrupted: abort}]}, turn: {}]");
    assert_eq!(played.step(0), "factory assemble model dispose failed");
    assert_eq!(played.given(Method::Assemble), ["", "uatt"]);
    assert_eq!(last_history(&played)[3]["isError"], true);
}

#[test]
fn only_recent_hosts_recover_a_killed_turn() {
    let scenario = "[turn: {tools: [interrupted: kill]}, turn: {}]";
    let played = play_newest(scenario);
    let recovery = "factory bootstrap maintain assemble model commitTurn maintain dispose ok";
    assert_eq!(played.step(0), format!("factory assemble model failed {recovery}"));
    assert_eq!(last_history(&played)[3]["provenance"]["kind"], "internal_system");
    let older = play(HostId::V2026_7, json!({ "owning": false }), scenario);
    assert_eq!(older.given(Method::Assemble), ["", "uat"]);
}

#[test]
fn a_result_without_blocks_is_committed_as_it_is_and_filled_in_the_history() {
    let played = play_newest("[turn: {tools: [ends: empty]}, turn: {}]");
    assert!(played.calls(Method::CommitTurn)[0].params.messages()[2].blocks().is_empty());
    assert_eq!(last_history(&played)[2]["content"][0]["type"], "text");
}

#[test]
fn a_reply_without_visible_text_is_asked_for_again_where_a_user_waits() {
    for (turn, assembled, committed) in [
        ("ends: empty", &["", "u", "ua"][..], "uaa"),
        ("ends: silent", &["", "u", "ua"], "uaa"),
        ("ends: reasoning-only", &["", "ua", "ua"], "uaa"),
        ("ends: cut-off", &["", "ua"], "ua"),
        ("ends: silent, sender: Kit", &["", "u"], "ua"),
        // The answer after tools comes too late for the commit.
        ("ends: empty, tools: [{}]", &["", "uata"], "uata"),
    ] {
        let played = play_newest(&format!("[turn: {{{turn}}}, turn: {{}}]"));
        assert_eq!(played.given(Method::Assemble), assembled, "{turn}");
        assert_eq!(played.given(Method::CommitTurn)[0], committed, "{turn}");
    }
    let oldest = play(HostId::V2026_3, json!({}), "[turn: {ends: empty}]");
    assert_eq!(Vec::from_iter(oldest.requests().iter().map(|it| roles(&it.messages))), ["u"]);
}
