//! Each test gives a pass-through engine one fault, and judges a few turns of it in this process.

use ctxcheck::{Check, Engine, Format, Host, HostId, Method};
use serde_json::{Value, json};

use crate::library::PassThrough;

const TURNS: &str = "steps: [{turn: {times: 3}}]";
const TOOLS: &str = "steps: [{turn: {times: 3, tools: [{name: read}]}}]";
const LONG: &str = "steps: [{turn: {times: 4, user: {tokens: 2000}}}]";
const COMPACTION: &str = "steps: [{turn: {times: 4}}, {compact: {}}, {turn: {}}]";
const RETRY: &str = crate::user::RETRY;

/// Changes what one method of the sound engine returns.
#[derive(Clone, Copy)]
struct Faulty(Method, fn(&mut Value));

impl Engine for Faulty {
    fn info(&self) -> Value {
        PassThrough.info()
    }

    fn methods(&self) -> &[Method] {
        PassThrough.methods()
    }

    async fn call(&self, method: Method, params: Value, host: &Host) -> Result<Value, String> {
        let mut result = PassThrough.call(method, params, host).await?;
        if method == self.0 {
            self.1(&mut result);
        }
        Ok(result)
    }
}

fn status(rule: &str, scenario: &str, engine: Faulty) -> Value {
    let check = Check::new(move |_| engine).host(HostId::V2026_9).scenario("small", scenario);
    let report: Value = serde_json::from_str(&check.run().report(Format::Json)).unwrap();
    report["rules"][rule].clone()
}

/// The rule must pass the sound engine and fail the faulty one, in the same scenario.
#[track_caller]
fn assert_catches(rule: &str, scenario: &str, method: Method, fault: fn(&mut Value)) {
    assert_eq!(status(rule, scenario, Faulty(method, |_| {})), "passed", "without the fault");
    assert_eq!(status(rule, scenario, Faulty(method, fault)), "failed", "with the fault");
}

fn messages(result: &mut Value) -> &mut Vec<Value> {
    result["messages"].as_array_mut().unwrap()
}

#[test]
fn an_assembly_without_a_list_of_messages() {
    assert_catches("messages/bad-result", TURNS, Method::Assemble, |it| it["messages"] = json!(1));
}

#[test]
fn a_tool_result_without_its_call() {
    assert_catches("messages/pairing", TOOLS, Method::Assemble, |it| {
        messages(it).retain(|message| message["stopReason"] != "toolUse");
    });
}

#[test]
fn a_short_message_is_missed_only_between_messages_that_were_kept() {
    let repeated =
        "steps: [{turn: {times: 4, user: {label: again}, reply: {words: done, bare: true}}}]";
    assert_catches("history/forgotten", repeated, Method::Assemble, |it| {
        messages(it).retain(|message| message["role"] != "assistant");
    });
    // The oldest question is gone with its reply, although newer turns say the same.
    let drops_oldest_turn = Faulty(Method::Assemble, |it| {
        let messages = messages(it);
        let second = messages.iter().skip(1).position(|message| message["role"] == "user");
        messages.drain(..second.map_or(0, |at| at + 1));
    });
    assert_eq!(status("history/forgotten", repeated, drops_oldest_turn), "passed");
}

#[test]
fn a_history_in_reverse() {
    assert_catches("messages/order", TURNS, Method::Assemble, |it| messages(it).reverse());
}

#[test]
fn a_history_that_is_given_twice() {
    assert_catches("history/duplicate", TURNS, Method::Assemble, |it| {
        messages(it).extend_from_within(..);
    });
}

#[test]
fn a_history_without_its_newest_turn() {
    assert_catches("history/recent-loss", TURNS, Method::Assemble, |it| {
        let kept = messages(it).len().saturating_sub(2);
        messages(it).truncate(kept);
    });
}

#[test]
fn an_estimate_that_is_missing() {
    assert_catches("budget/estimate-missing", TURNS, Method::Assemble, |it| {
        it["estimatedTokens"] = Value::Null;
    });
}

#[test]
fn an_estimate_that_is_far_too_low() {
    assert_catches("budget/estimate-too-low", LONG, Method::Assemble, |it| {
        it["estimatedTokens"] = json!(1);
    });
}

#[test]
fn a_commit_with_an_unknown_status() {
    assert_catches("commit/bad-status", TURNS, Method::CommitTurn, |it| it["status"] = json!("ok"));
}

#[test]
fn a_new_commit_that_is_called_a_duplicate() {
    assert_catches("commit/new-not-committed", TURNS, Method::CommitTurn, |it| {
        it["status"] = json!("duplicate");
    });
}

#[test]
fn a_retry_that_is_called_new() {
    assert_catches("commit/retry-not-duplicate", RETRY, Method::CommitTurn, |it| {
        it["status"] = json!("committed");
    });
}

#[test]
fn a_compaction_without_a_result() {
    assert_catches("compaction/bad-result", COMPACTION, Method::Compact, |it| *it = Value::Null);
}

#[test]
fn a_rule_is_not_exercised_by_a_scenario_that_cannot_show_its_fault() {
    let sound = Faulty(Method::Assemble, |_| {});
    assert_eq!(status("commit/retry-not-duplicate", TURNS, sound), "not-exercised");
}

#[test]
fn a_request_is_judged_by_the_rules_of_the_api_that_the_scenario_names() {
    let opens_with_call = Faulty(Method::Assemble, |it| {
        messages(it).retain(|message| message["role"] != "user");
    });
    let edits_reasoning = Faulty(Method::Assemble, |it| {
        let blocks = messages(it).iter_mut().filter_map(|it| it.pointer_mut("/content/0/thinking"));
        blocks.for_each(|text| *text = json!("shortened"));
    });
    let drops_signature = Faulty(Method::Assemble, |it| {
        let calls = messages(it).iter_mut().filter_map(|it| it.pointer_mut("/content/1"));
        calls.for_each(|call| _ = call.as_object_mut().unwrap().remove("thoughtSignature"));
    });
    let steps = "steps: [turn: {times: 2, reasoning: true, tools: [{}]}]";
    for (rule, engine, api, expected) in [
        ("messages/order", opens_with_call, "api: gemini", "failed"),
        ("messages/order", opens_with_call, "api: openai-chat", "passed"),
        ("messages/order", opens_with_call, "", "failed"),
        ("messages/reasoning", edits_reasoning, "api: anthropic", "failed"),
        ("messages/reasoning", edits_reasoning, "api: openai-responses", "passed"),
        ("messages/reasoning", drops_signature, "api: gemini", "failed"),
    ] {
        assert_eq!(status(rule, &format!("{api}\n{steps}"), engine), expected, "{rule}, {api}");
    }
}
