//! Sessions that no built-in scenario has. The reference engines must not be blamed in them, and a
//! fault must still show.

use crate::user::{Folder, Ran};

fn reference(engine: &str) -> Folder {
    let folder = Folder::empty();
    folder.copy(&format!("harness/engines/{engine}"), ".");
    folder
}

fn play(folder: &Folder, host: &str, rule: &str, scenario: &str) -> Ran {
    folder.write("case.yaml", scenario);
    let only = format!("--host {host} --suite case.yaml --format json");
    let ran = folder.ctxcheck(&format!("run . {only}"));
    assert!(ran.json()["rules"][rule].is_string(), "{rule} is not in the report");
    ran
}

#[track_caller]
fn assert_not_blamed(engine: &str, host: &str, rule: &str, scenario: &str) {
    let report = play(&reference(engine), host, rule, scenario).json();
    assert_eq!(report["scenarios"][0]["outcome"], "passed");
    assert_ne!(report["rules"][rule], "failed");
}

#[test]
fn the_oldest_host_cuts_a_huge_tool_result_itself() {
    let scenario = "steps: [turn: {tools: [{result: {tokens: 65535}}]}]";
    assert_not_blamed("owning", "2026.3", "lifecycle/turn-lost", scenario);
}

#[test]
fn a_summary_that_the_host_discarded_is_not_expected_in_the_prompt() {
    let scenario = "{window: 16000, seed: 1890407329, steps: [
        turn: {user: {tokens: 65}, reply: {tokens: 65}, times: 72},
        compact: {times-out: true}, turn: {}]}";
    assert_not_blamed("owning", "2026.9", "history/forgotten", scenario);
}

#[test]
fn a_later_compaction_does_not_store_a_summary_that_the_host_discarded() {
    let scenario = "{window: 16000, seed: 1890407329, steps: [
        turn: {times: 36}, turn: {user: {tokens: 133}, reply: {tokens: 533}, times: 6},
        compact: {}, compact: {times-out: true},
        turn: {user: {tokens: 533}, reply: {tokens: 533}, times: 4}, compact: {}]}";
    assert_not_blamed("owning", "2026.9", "history/forgotten", scenario);
}

#[test]
fn a_context_that_was_cut_within_a_turn_does_not_disprove_a_compaction() {
    let scenario = "{window: 16000, seed: 1890407329, steps: [
        turn: {tools: [{}, {arguments: large, result: large, parallel: 3}]},
        compact: {}, turn: {}]}";
    assert_not_blamed("retrieval", "2026.9", "compaction/false-claim", scenario);
}

#[test]
fn a_compaction_removes_a_turn_that_failed() {
    let scenario = "steps: [turn: {user: medium, fail: bad-request},
        turn: {tools: [{result: medium, parallel: 2}]}, turn: {}, compact: {}, turn: {}]";
    assert_not_blamed("retrieval", "2026.8", "compaction/false-claim", scenario);
}

#[test]
fn a_compaction_does_not_cut_a_message_that_the_host_merged() {
    let questions = "steps: [turn: {}, turn: {user: large, fail: overflow, times: 5}]";
    assert_not_blamed("retrieval", "2026.9", "compaction/false-claim", questions);
    let unanswered = "steps: [turn: {user: {tokens: 1222}, reply: {words: NO_REPLY, bare: true}},
        turn: {times: 2}, compact: {}, turn: {}]";
    assert_not_blamed("retrieval", "2026.9", "compaction/false-claim", unanswered);
    let replies = "steps: [turn: {spawn: {reply: medium}}, turn: {tools: [{says: {tokens: 1296}}]},
        compact: {}, turn: {}, compact: {}, turn: {}]";
    assert_not_blamed("owning", "2026.5", "compaction/false-claim", replies);
}

#[test]
fn a_text_in_place_of_a_larger_image_is_no_growth() {
    let scenario = "steps: [turn: {tools: [{ends: image}]},
        turn: {user: large, fail: overflow, times: 5}]";
    assert_not_blamed("retrieval", "2026.9", "compaction/grows", scenario);
}

#[test]
fn an_engine_may_trim_a_summary_of_the_hosts_that_repeats_its_input() {
    let scenario = "{window: 16000, seed: 1890407329, steps: [
        turn: {user: &text {tokens: 533}, reply: *text, times: 6},
        summariser: echo, compact: {}, summariser: good,
        turn: {user: *text, reply: *text, times: 4}, turn: {user: *text, reply: {tokens: 266}},
        turn: {user: *text, reply: *text, times: 3}]}";
    assert_not_blamed("summary-graph", "2026.9", "history/forgotten", scenario);
}

#[test]
fn trimming_keeps_the_hosts_summary_beside_the_engines_own() {
    let scenario = "{window: 16000, steps: [turn: {reply: {tokens: 266}}, compact: {},
        turn: {user: {tokens: 533}, reply: {tokens: 533}, times: 3},
        turn: {tools: [{result: large, parallel: 3}]}]}";
    assert_not_blamed("summary-graph", "2026.9", "history/forgotten", scenario);
}

#[test]
fn no_engine_can_serve_a_message_that_is_larger_than_the_window() {
    let scenario = "{window: 8192, steps: [turn: {user: {tokens: 8341}}]}";
    assert_not_blamed("owning", "2026.7", "lifecycle/turn-lost", scenario);
}

#[test]
fn the_oldest_host_plays_no_scenario_with_a_window_that_it_refuses() {
    let scenario = "steps: [turn: {}, window: 15999, turn: {fail: overflow}]";
    let ran = play(&reference("owning"), "2026.3", "lifecycle/turn-lost", scenario);
    assert_eq!(ran.json()["scenarios"][0]["outcome"], "incomplete");
    ran.says("refuses a window of under 16000 tokens");
}

#[test]
fn a_compaction_that_removes_only_images_frees_room() {
    let scenario = "{window: 16000, steps: [
        turn: {user: &old {words: old, bare: true}, reply: *old, image: true, tools: [
            {arguments: {bare: true}, result: {bare: true}, ends: image, parallel: 2}]},
        turn: {reply: {tokens: 1100}}, turn: {}, compact: {}, turn: {}]}";
    assert_not_blamed("retrieval", "2026.9", "compaction/false-claim", scenario);
}

#[test]
fn waiting_for_the_model_after_a_malformed_call_is_no_stall() {
    let scenario = "{seed: 3194483723, steps: [
        turn: {times: 3}, call: {method: assemble, set: {/tokenBudget: 1}}, turn: {}]}";
    assert_not_blamed("summary-graph", "contract", "lifecycle/stall", scenario);
}

#[test]
fn a_restart_that_undoes_a_compaction_shows_in_a_fuller_session() {
    let scenario =
        "steps: [turn: {times: 8, reply: large}, compact: {}, turn: {}, restart, turn: {}]";
    let (folder, rule) = (reference("owning"), "lifecycle/restart-loss");
    let status = || play(&folder, "2026.9", rule, scenario).json()["rules"][rule].clone();
    assert_ne!(status(), "failed");
    folder.edit("lib/session.js", "this.#write({ summary });", "this.#summaries = [summary];");
    assert_eq!(status(), "failed");
}

#[test]
fn a_probe_that_runs_before_the_engine_has_a_text_does_not_show_that_it_is_gone() {
    let scenario = "steps: [turn: {tools: [steer: small]}, recall: {}, turn: {times: 2}, compact: {}, turn: {}]";
    assert_not_blamed("retrieval", "2026.9", "history/sliding-window", scenario);
}

#[test]
fn each_of_many_parallel_calls_reaches_the_summariser() {
    let scenario =
        "steps: [turn: {tools: [parallel: 64]}, turn: {times: 2}, compact: {}, turn: {}]";
    assert_not_blamed("owning", "2026.9", "history/forgotten", scenario);
}

#[test]
fn a_forks_summary_is_not_expected_in_its_parents_prompt() {
    let scenario = "{seed: 1890407329, steps: [
        turn: {user: {tokens: 1003}, reply: {tokens: 1003}, times: 22},
        sweep: {from: 14000, to: 4500, turns: 3},
        turn: {user: {tokens: 1000}, spawn: {context: fork}, reply: {tokens: 1000}},
        sweep: {from: 14000, to: 9000, turns: 3}]}";
    assert_not_blamed("summary-graph", "2026.9", "history/forgotten", scenario);
}

#[test]
fn an_engine_cannot_catch_up_while_its_model_gives_no_summary() {
    let scenario = "{window: 8192, seed: 1890407329, steps: [
        turn: {user: {tokens: 8181}}, turn: {}, turn: {user: {tokens: 500}},
        summariser: reasoning, compact: {}, turn: {user: {tokens: 1007}, times: 8}]}";
    assert_not_blamed("owning", "2026.9", "history/forgotten", scenario);
}

#[test]
fn a_reply_may_wait_for_a_summary_that_is_due() {
    let scenario = "{window: 8192, seed: 1890407329, steps: [
        summariser: slow, turn: {user: {tokens: 533}, times: 4}]}";
    assert_not_blamed("owning", "2026.9", "lifecycle/slow", scenario);
}

#[test]
fn older_images_go_before_older_turns() {
    let scenario = "{window: 8192, seed: 1890407329, steps: [turn: {tools: [{}, {}]},
        turn: {user: {words: a, bare: true}, image: true, times: 3}, turn: {image: true}]}";
    assert_not_blamed("owning", "2026.9", "history/forgotten", scenario);
}

#[test]
fn each_compaction_after_an_overflow_frees_enough() {
    // With four rounds, the built-in engine needs the last compaction that the host allows.
    for rounds in ["3", "4"] {
        let scenario = "{window: 8192, seed: 1890407329, steps: [turn: {times: 5},
            turn: {tools: [{arguments: {tokens: 1447, of: cjk}, parallel: 3, times: ROUNDS}]}]}";
        let scenario = scenario.replace("ROUNDS", rounds);
        assert_not_blamed("owning", "2026.5", "lifecycle/turn-lost", &scenario);
    }
}

#[test]
fn a_question_that_the_host_repeated_is_no_duplicate_once_it_stands_alone() {
    let scenario = "{seed: 1890407329, steps: [turn: {reply: {tokens: 78, of: emoji}},
        compact: {instructions: user}, turn: {ends: empty}, turn: {}, compact: {}, turn: {}]}";
    assert_not_blamed("owning", "2026.7", "history/duplicate", scenario);
}

#[test]
fn a_summarised_question_leaves_the_merged_message_after_the_hosts_summary() {
    let scenario = "{seed: 1890407329, steps: [turn: {reply: {words: NO_REPLY, bare: true}},
        compact: {}, turn: {user: {tokens: 838}, reply: {words: NO_REPLY, bare: true}},
        turn: {user: {tokens: 150}, times: 2}, compact: {}, turn: {}]}";
    assert_not_blamed("owning", "2026.9", "compaction/false-claim", scenario);
}

#[test]
fn a_refused_request_that_is_only_the_question_cannot_be_compacted() {
    let scenario = "{window: 16384, steps: [turn: {user: large, fail: overflow}]}";
    assert_not_blamed("owning", "2026.3", "lifecycle/turn-lost", scenario);
}

#[test]
fn an_engine_has_caught_up_once_the_model_has_left_a_fact_out() {
    let scenario = "{window: 16000, memory: true, seed: 3047023401, steps: [summariser: error,
        turn: {user: {tokens: 80}, reply: {tokens: 80}, times: 113}, summariser: good,
        turn: {user: {tokens: 533}, reply: {tokens: 533}, times: 7}]}";
    assert_not_blamed("owning", "2026.9", "history/forgotten", scenario);
}

#[test]
fn a_question_without_a_marker_is_found_before_a_tool_round_that_repeats_itself() {
    let scenario = "steps: [turn: {reply: {tokens: 26402}, times: 2},
        turn: {user: {words: hello, bare: true},
            tools: [{arguments: {label: again}, result: {label: again}}]}, turn: {}]";
    assert_not_blamed("summary-graph", "2026.9", "history/partial-turn", scenario);
}

#[test]
fn a_late_image_takes_room_even_if_its_message_has_no_marker() {
    let scenario = "steps: [turn: {user: {words: look, bare: true}, image: true}, window: 8192,
        turn: {user: {}, tools: [{ends: image, parallel: 3}]}]";
    assert_not_blamed("retrieval", "2026.9", "history/recent-loss", scenario);
}
