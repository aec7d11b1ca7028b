//! `ctxcheck compare`. Each engine here is built to move one figure away from a plain engine's.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc;

use serde_json::{Value, json};

use crate::user::{Folder, Ran};

/// A chat that fills its window twice.
const CHAT: &str = "window: 16000\nsteps: [turn: { times: 30, user: medium, reply: medium }]";
/// The same with user messages that are short enough to become questions.
const SHORT_MESSAGES: &str = "window: 16000\nsteps: [turn: { times: 45, reply: { tokens: 500 } }]";
const WINDOW: &str = "params = { ...params, messages: params.messages.slice(-6) };";

fn engine(code: &[(&str, &str)]) -> Folder {
    let folder = Folder::with_engine(code);
    folder.copy("harness/tests/plugins/template", "plain");
    folder.write("chat.yaml", CHAT);
    folder
}

fn compare(folder: &Folder, more: &str) -> Ran {
    folder.ctxcheck(&format!("compare plain . --suite chat.yaml --format json {more}"))
}

/// Returns a figure of the plain engine, and that of the changed one.
fn figures(report: &Value, name: &str) -> (f64, f64) {
    let of =
        |index: usize| report["engines"][index][name].as_f64().unwrap_or_else(|| panic!("{name}"));
    (of(0), of(1))
}

fn breaks(report: &Value, engine: usize, cause: &str) -> usize {
    let requests = report["engines"][engine]["workloads"][0]["requests"].as_array().unwrap();
    requests.iter().filter(|it| it["cache_break"] == cause).count()
}

#[test]
fn a_sliding_window_sends_less_remembers_less_and_misses_the_cache() {
    let report = compare(&engine(&[("assemble", WINDOW)]), "").exits(0).json();
    for name in ["facts_in_prompt", "facts_reachable", "tokens_sent", "cached_share", "model_calls"]
    {
        let (plain, window) = figures(&report, name);
        assert!(window < plain / 2.0, "{name}: {window} beside {plain}");
    }
    let ages = &report["engines"][1]["facts_by_age"];
    assert_eq!((&ages[2], &ages[3]), (&json!(1.0), &json!(0.0)));
    assert_eq!((breaks(&report, 1, "dropped"), breaks(&report, 0, "dropped")), (26, 0));
    assert!(breaks(&report, 0, "compaction") > 0);
}

#[test]
fn a_changing_system_prompt_costs_more_by_the_prices_that_are_set() {
    let counter = "return { messages: params.messages, estimatedTokens: 0, systemPromptAddition: `${Date.now()}` };";
    let folder = engine(&[("assemble", counter)]);
    let report = compare(&folder, "").exits(0).json();
    let (plain, counting) = figures(&report, "billed_tokens");
    assert!(counting > plain * 2.0, "{counting} beside {plain}");
    assert_eq!(
        (figures(&report, "cached_share").1, breaks(&report, 1, "system-prompt")),
        (0.0, 29)
    );

    let flat = "--price-cache-read 1 --price-cache-write 1 --price-summary-input 0 --price-summary-output 0";
    let report = compare(&folder, flat).exits(0).json();
    assert_eq!(figures(&report, "billed_tokens"), figures(&report, "tokens_sent"));
}

#[test]
fn a_note_before_the_prompt_defeats_anthropics_cache_and_not_the_others() {
    let note = "{ role: 'user', content: `Note ${params.messages.length}` }";
    let assemble = format!("params = {{ ...params, messages: [...params.messages, {note}] }};");
    let folder = engine(&[("assemble", &assemble)]);
    let excess = |more| {
        let (plain, noting) = figures(&compare(&folder, more).exits(0).json(), "billed_tokens");
        noting / plain
    };
    assert!(excess("") > 1.8);
    assert!(excess("--provider OpenAI") < 1.2 && excess("--provider gemini") < 1.2);
}

#[test]
fn a_summary_loses_answers_that_a_billed_search_finds() {
    let folder = engine(&[]);
    folder.write("chat.yaml", SHORT_MESSAGES);
    folder.copy("harness/engines/summary-graph", "graph");
    folder.write("no-probe.toml", "version = 1");
    let arguments = "compare graph graph --config 1=no-probe.toml --suite chat.yaml --format json";
    let report = folder.ctxcheck(arguments).exits(0).says("declare `intent.recall`").json();
    assert!(matches!(figures(&report, "questions_answerable"), (..0.9, 1.0)), "{report}");
    assert!(matches!(figures(&report, "recall_calls"), (0.0, 1.0..)));
    let billed_requests = report["engines"][1]["workloads"][0]["requests"].as_array().unwrap();
    assert_eq!(billed_requests.len() as f64, 45.0 + figures(&report, "recall_calls").1);
    let long_ago = |engine: usize| &report["engines"][engine]["questions_by_kind"]["long-ago"];
    assert_eq!((&long_ago(0)["answerable"], &long_ago(1)["by_tool"]), (&json!(0.0), &json!(1.0)));
}

#[test]
fn only_a_memory_across_sessions_answers_for_another_session() {
    let folder = engine(&[]);
    folder.write("chat.yaml", "steps: [turn: { times: 4 }, turn: { times: 8, session: other }]");
    let ran =
        folder.ctxcheck("compare plain builtin:shared-memory --suite chat.yaml --format json");
    let report = ran.exits(0).json();
    let share =
        |it: usize| &report["engines"][it]["questions_by_kind"]["other-session"]["answerable"];
    assert_eq!((share(0), share(1)), (&json!(0.0), &json!(1.0)));
}

#[test]
fn summaries_that_keep_more_answer_more() {
    let folder = engine(&[]);
    folder.write("chat.yaml", SHORT_MESSAGES);
    let report = compare(&folder, "--sensitivity").exits(0).json();
    let varied = |it: usize| report["sensitivity"][it]["figures"][0]["facts_in_prompt"].as_f64();
    let usual = report["engines"][0]["facts_in_prompt"].as_f64();
    assert!(varied(0) < usual && usual < varied(1), "{report}");
}

#[test]
fn a_report_ends_with_the_choice_and_passes_only_a_limit() {
    let folder = engine(&[]);
    folder.write("chat.yaml", "steps: [turn: { times: 3 }]");
    let run = |more| folder.ctxcheck(&format!("compare plain . --suite chat.yaml {more}")).exits(0);
    let text = run("--report markdown=out.md --report html=out.html").out;
    assert!(
        text.lines().last().unwrap().starts_with("No engine beats template (1) or template (2)")
    );
    assert!(!text.contains("pass") && !folder.read("out.md").contains("pass"));
    assert!(!folder.read("out.html").contains(">pass"));
    run("--max-cost-increase 5").says("pass: 2 engines");
}

#[test]
fn a_pause_expires_the_cache() {
    let folder = engine(&[]);
    folder.write("chat.yaml", "steps: [turn: {}, wait: { minutes: 6 }, turn: {}]");
    assert_eq!(breaks(&compare(&folder, "").json(), 0, "expired"), 1);
    assert_eq!(breaks(&compare(&folder, "--cache-minutes 60").json(), 0, "expired"), 0);
}

#[test]
fn asking_the_model_in_each_turn_adds_calls_cost_and_waiting() {
    let ask = "await api.runtime.llm.complete({ messages: [{ role: 'user', content: 'word '.repeat(900) }] });";
    let report = compare(&engine(&[("assemble", ask)]), "").exits(0).json();
    let added = |name| figures(&report, name).1 - figures(&report, name).0;
    assert!(added("model_calls") >= 30.0 && added("billed_tokens") >= 30_000.0, "{report}");
    assert!((48.0..100.0).contains(&added("wait_seconds")), "{}", added("wait_seconds"));
}

#[test]
fn an_engine_that_cannot_compact_loses_turns_and_passes_no_limit() {
    let folder = engine(&[("compact", "return { ok: false, compacted: false };")]);
    let report = compare(&folder, "--max-cost-increase 1000").exits(1).says("loses").json();
    assert!(matches!(figures(&report, "turns_lost"), (0.0, 10.0..)));
}

#[test]
fn a_recall_tool_reaches_what_left_the_prompt() {
    let folder = engine(&[]);
    let ran = folder.ctxcheck("compare plain builtin:retrieval --suite chat.yaml --format json");
    let report = ran.exits(0).json();
    assert!(figures(&report, "facts_in_prompt").1 < 0.9);
    assert!(figures(&report, "facts_reachable").1 > 0.99);
}

#[test]
fn two_runs_give_the_same_figures() {
    let folder = engine(&[]);
    let run = |jobs| {
        let targets = "builtin:legacy builtin:summary-graph";
        let suites = "--suite chat.yaml --suite coding";
        folder
            .ctxcheck(&format!("compare {targets} {suites} --jobs {jobs} --format json"))
            .exits(0)
            .out
    };
    assert_eq!(run(1), run(2));
}

#[test]
fn one_plugin_under_two_sets_of_options_is_held_to_the_limits() {
    let folder = engine(&[("assemble", &format!("if (api.pluginConfig?.short) {WINDOW}"))]);
    folder.write(
        "openclaw.plugin.json",
        r#"{"id":"template","kind":"context-engine","configSchema":{"type":"object"}}"#,
    );
    folder.write("short.toml", "[options]\nshort = true");
    let run = |more| folder.ctxcheck(&format!("compare . . --suite chat.yaml {more}"));
    run("--max-memory-loss 0 --max-cost-increase 0").exits(0).says("template (2)");
    run("--config 2=short.toml --max-memory-loss 5").exits(1).says("fewer facts in the prompt");
    run("--config 1=short.toml --max-memory-loss 5").exits(0);
    run("--config 3=short.toml").exits(2).says("target 3 of 2");
    run("--report sarif=out.sarif").exits(2).says("no sarif report");
    folder.ctxcheck("compare .").exits(2).says("at least two");
}

#[test]
fn an_engine_that_the_host_goes_around_gets_no_figures() {
    let cases = [
        (("info", "transcriptSemantics: undefined,"), "bypassed"),
        (("assemble", "throw new Error('planted');"), "bypassed"),
        (("top", "syntax error"), "bypassed"),
        (("assemble", "await fetch('http://127.0.0.1:9999/').catch(() => {});"), "no-backend"),
    ];
    for (code, status) in cases {
        let report = compare(&engine(&[code]), "").exits(3).json();
        let engine = &report["engines"][1];
        assert_eq!(
            (&engine["status"], &engine["tokens_sent"]),
            (&json!(status), &Value::Null),
            "{code:?}"
        );
        assert_eq!(report["engines"][0]["status"], "measured");
    }
}

/// Serves a chat endpoint that always gives this answer. Returns its address, and each request's headers.
fn endpoint(status: u16, answer: Value) -> (String, mpsc::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, (sender, received)) =
        (format!("http://{}/v1", listener.local_addr().unwrap()), mpsc::channel());
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            let mut stream = BufReader::new(stream.unwrap());
            let lines = stream.by_ref().lines().map(Result::unwrap).take_while(|it| !it.is_empty());
            let head = lines.collect::<Vec<_>>().join("\n").to_lowercase();
            let length = head.lines().find_map(|it| it.strip_prefix("content-length: ")).unwrap();
            stream.read_exact(&mut vec![0; length.parse().unwrap()]).unwrap();
            sender.send(head).unwrap();
            write!(stream.get_mut(), "HTTP/1.1 {status} X\r\nconnection: close\r\n\r\n{answer}")
                .unwrap();
        }
    });
    (url, received)
}

#[test]
fn an_endpoint_writes_the_summaries_once() {
    let folder = engine(&[]);
    let (url, received) =
        endpoint(200, json!({ "choices": [{ "message": { "content": "They talked." } }] }));
    let scripted = compare(&folder, "").exits(0).says("the summaries are scripted").json();
    let run = || {
        let arguments = format!(
            "compare plain . --suite chat.yaml --format json --endpoint {url} --endpoint-model tiny"
        );
        let mut command = folder.command(&arguments);
        Ran::of(command.env("CTXCHECK_API_KEY", "key-1").env("NO_PROXY", "*")).exits(0).json()
    };
    let first = run();
    assert!(figures(&first, "facts_in_prompt").0 < figures(&scripted, "facts_in_prompt").0);
    let heads: Vec<_> = received.try_iter().collect();
    assert!(!heads.is_empty() && heads.iter().all(|it| it.contains("bearer key-1")));
    assert_eq!((run(), received.try_iter().count()), (first, 0));
}

#[test]
fn an_endpoint_that_fails_gives_no_figures_and_no_key() {
    let (url, _received) = endpoint(401, json!({ "error": "key-1 is wrong" }));
    let folder = engine(&[]);
    let mut command = folder.command(&format!(
        "compare plain . --suite chat.yaml --endpoint {url} --endpoint-model tiny"
    ));
    let ran = Ran::of(command.env("CTXCHECK_API_KEY", "key-1").env("NO_PROXY", "*")).exits(2);
    assert_eq!(ran.says("401").says("[redacted] is wrong").out, "");
}

fn compare_at(folder: &Folder, url: &str) -> Ran {
    let arguments =
        format!("compare plain . --suite chat.yaml --endpoint {url} --endpoint-model tiny");
    Ran::of(folder.command(&arguments).env("NO_PROXY", "*"))
}

fn cached(folder: &Folder) -> Vec<String> {
    folder.files().into_iter().filter(|it| it.starts_with(".ctxcheck/summaries/")).collect()
}

#[test]
fn an_answer_without_a_summary_is_neither_counted_nor_cached() {
    let folder = engine(&[]);
    let answers = [
        ("", "length"),
        (" \n", "stop"),
        ("<think>Let me", "length"),
        ("Sorry.", "content_filter"),
    ];
    for (text, ending) in answers {
        let choice = json!({ "message": { "content": text }, "finish_reason": ending });
        let (url, _received) = endpoint(200, json!({ "choices": [choice] }));
        assert_eq!(compare_at(&folder, &url).exits(2).says("with no summary").out, "");
        assert_eq!(cached(&folder), [""; 0]);
    }
}

#[test]
fn an_empty_answer_in_the_cache_is_asked_for_again() {
    let folder = engine(&[]);
    let (url, _received) =
        endpoint(200, json!({ "choices": [{ "message": { "content": "They talked." } }] }));
    compare_at(&folder, &url).exits(0);
    let files = cached(&folder);
    files.iter().for_each(|file| folder.write(file, r#"{"text":"","is_cut_off":true}"#));
    compare_at(&folder, &url).exits(0);
    assert!(!files.is_empty() && files.iter().all(|it| folder.read(it).contains("They talked.")));
}
