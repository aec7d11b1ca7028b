//! The cache figure of `ctxcheck run`, and the rule `cache/prefix`.

use serde_json::Value;

use crate::user::Folder;

const QUIET: &str = "steps: [turn: { times: 10, user: medium, reply: medium }]";
const NOTE: &str = "params = { ...params, messages: [...params.messages, { role: 'user', content: 'Be brief.' }] };";

fn run(code: &[(&str, &str)], scenario: &str) -> Value {
    run_on("2026.9", code, scenario)
}

fn run_on(host: &str, code: &[(&str, &str)], scenario: &str) -> Value {
    let folder = Folder::with_engine(code);
    folder.write("chat.yaml", scenario);
    folder.ctxcheck(&format!("run . --host {host} --suite chat.yaml --format json")).json()
}

fn share(report: &Value) -> f64 {
    report["figures"]["cacheable_share"].as_f64().unwrap()
}

fn causes(report: &Value) -> Vec<&str> {
    let findings = report["findings"].as_array().unwrap().iter();
    let of_cache = findings.filter(|it| it["rule"] == "cache/prefix");
    of_cache.map(|it| it["cause"].as_str().unwrap()).collect()
}

#[test]
fn a_note_before_the_prompt_misses_anthropics_cache() {
    let (plain, noting) = (run(&[], QUIET), run(&[("assemble", NOTE)], QUIET));
    assert!(share(&plain) > 0.7 && causes(&plain).is_empty());
    assert_eq!((share(&noting), causes(&noting)), (0.0, vec!["late-change"]));
}

#[test]
fn a_scenario_that_names_an_api_gets_that_providers_rule() {
    let count = "return { messages: params.messages, estimatedTokens: 0, systemPromptAddition: `${params.messages.length} so far` };";
    for (api, code, expected) in [
        ("openai-responses", NOTE, vec![]),
        ("openai-chat", count, vec!["churn"]),
        ("gemini", count, vec![]),
    ] {
        let report = run(&[("assemble", code)], &format!("api: {api}\n{QUIET}"));
        assert_eq!((share(&report) > 0.5, causes(&report)), (expected.is_empty(), expected));
    }
}

#[test]
fn a_hidden_message_that_the_host_keeps_does_not_break_the_cache() {
    let report = run(&[], &format!("api: anthropic\nmodel: claude-fable-5-1\n{QUIET}"));
    assert!(share(&report) > 0.7, "{}", share(&report));
}

#[test]
fn a_miss_that_another_plugin_causes_is_counted_and_not_blamed() {
    let report = run(&[], "steps: [turn: { times: 10, user: medium, injected: true }]");
    assert_eq!((share(&report), causes(&report)), (0.0, vec![]));
}

#[test]
fn a_cache_that_has_expired_is_not_missed() {
    let steps = ["turn: { user: medium }, wait: { minutes: 6 }"; 10].join(", ");
    assert_eq!(causes(&run(&[("assemble", NOTE)], &format!("steps: [{steps}]"))), [""; 0]);
}

#[test]
fn a_summary_is_too_early_only_by_the_window_that_it_was_made_in() {
    let maintain = "async maintain({ runtimeContext: { llm, promptCache } }) {
        if (promptCache && ++turns === 4) summary = await llm.complete({ messages: [{ role: 'user', content: 'Sum up.' }] });
        return { changed: false, bytesFreed: 0, rewrittenEntries: 0 };
    },";
    let assemble = "if (summary) params = { ...params, messages: [{ role: 'user', content: summary.text }, ...params.messages.slice(6)] };";
    let code = [("top", "let summary, turns = 0;"), ("methods", maintain), ("assemble", assemble)];
    let steps = "steps: [turn: { times: 4, user: { tokens: 1500 } }, window: 200000, turn: {}]";
    // Only the older hosts tell `maintain` about the cache.
    let starting_in = |window| run_on("2026.7", &code, &format!("window: {window}\n{steps}"));
    assert_eq!(causes(&starting_in(200_000)), ["warm-rewrite"]);
    assert_eq!(causes(&starting_in(20_000)), [""; 0]);
}
