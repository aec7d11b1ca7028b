//! Where a finding points, what it quotes, and which findings are shown as one.

use serde_json::Value;

use crate::user::Folder;

const TOOLS: &str = "steps: [turn: { times: 4, tools: [{}] }]";
const TRIM: &str = "
function trim(messages) {
  if (messages.length > 8) {
    messages = messages.filter((it) => it.role !== 'toolResult');
  }
  return messages;
}
function unchanged(messages) {
  return messages;
}";
const CALL_TRIM: &str = "params = { messages: unchanged(trim(params.messages)) };";

fn engine(code: &[(&str, &str)], scenario: &str) -> Folder {
    let folder = Folder::with_engine(code);
    folder.write("case.yaml", scenario);
    folder
}

fn findings(folder: &Folder, rule: &str) -> Vec<Value> {
    let report = folder.run("--suite case.yaml").json();
    let findings = report["findings"].as_array().unwrap().iter();
    findings.filter(|it| it["rule"] == rule).cloned().collect()
}

/// Returns the reason and the code of each candidate of a rule's first finding.
fn candidates(folder: &Folder, rule: &str) -> Vec<String> {
    let finding = &findings(folder, rule)[0];
    assert_eq!(finding["place"]["line"], finding["candidates"][0]["line"]);
    let describe = |it: &Value| {
        let text = folder.read(it["path"].as_str().unwrap());
        let line = text.lines().nth(it["line"].as_u64().unwrap() as usize - 1).unwrap();
        format!("{}: {}", it["reason"].as_str().unwrap(), line.trim())
    };
    finding["candidates"].as_array().unwrap().iter().map(describe).collect()
}

#[test]
fn a_lost_message_points_at_the_branch_that_lost_it_and_then_at_its_return() {
    let folder = engine(&[("top", TRIM), ("assemble", CALL_TRIM)], TOOLS);
    assert_eq!(
        candidates(&folder, "messages/pairing"),
        [
            "branch: messages = messages.filter((it) => it.role !== 'toolResult');",
            "returned: return messages;",
            "returned: return { messages, estimatedTokens: 0 };"
        ]
    );
}

#[test]
fn a_faulty_message_points_at_the_return_that_made_it_and_is_quoted() {
    let top = "function digest() {\n  return { role: 'user', content: [{ type: 'digest' }] };\n}";
    let assemble = "params = { messages: [digest(), ...params.messages] };";
    let folder = engine(&[("top", top), ("assemble", assemble)], TOOLS);
    assert!(
        candidates(&folder, "messages/shape")[0].starts_with("returned: return { role: 'user'")
    );
    folder.ctxcheck("run . --host 2026.9 --suite case.yaml").says(r#": { type: "digest" }"#);
}

#[test]
fn a_list_that_its_caller_changes_is_not_blamed_on_the_function_that_made_it() {
    let top = "const copy = (list) => [...list];";
    let assemble = "params = { messages: copy(params.messages) }; params.messages.pop();";
    let folder = engine(&[("top", top), ("assemble", assemble)], "steps: [turn: { times: 3 }]");
    assert!(candidates(&folder, "history/recent-loss")[0].contains("return { messages,"));
}

#[test]
fn a_signature_gets_no_excerpt() {
    let folder = engine(&[("commit", "return;")], "steps: [turn: {}]");
    let ran = folder.ctxcheck("run . --host 2026.9 --suite case.yaml").says("= in: index.js:");
    assert!(!ran.out.contains("async commitTurn"), "{}", ran.out);
}

#[test]
fn one_exception_in_two_methods_is_one_finding_and_two_exceptions_are_two() {
    let causes = |second: &str| {
        let top = "function open(why) { throw new Error(why); }";
        let hook = format!("api.on('agent_end', () => open('{second}'));");
        let code = [("top", top), ("commit", "open('locked');"), ("register", &hook)];
        let folder = engine(&code, "steps: [turn: {}]");
        folder.write("ctxcheck.toml", "[permissions]\nconversation-hooks = true");
        let thrown = findings(&folder, "lifecycle/throws");
        (thrown.len(), thrown.iter().filter(|it| it["follows_from"].is_null()).count())
    };
    assert_eq!((causes("locked"), causes("missing")), ((2, 1), (2, 2)));
}

#[test]
fn two_faults_of_one_method_stay_apart() {
    let assemble = format!("{CALL_TRIM} return {{ messages: params.messages }};");
    let folder = engine(&[("top", TRIM), ("assemble", &assemble)], TOOLS);
    for rule in ["messages/pairing", "budget/estimate-missing"] {
        assert_eq!(findings(&folder, rule)[0]["follows_from"], Value::Null, "{rule}");
    }
}

#[test]
fn the_page_opens_with_an_index_and_shows_labels_and_the_refused_request() {
    let scenario = "window: 16000\nsteps: [turn: { times: 8, user: large }]";
    let folder = engine(&[("compact", "return { ok: true, compacted: true };")], scenario);
    folder.run("--suite case.yaml --report html=out.html").exits(1);
    let page = folder.read("out.html");
    assert!(page.find(r##"href="#finding-1""##).unwrap() < page.find("<caption>").unwrap());
    assert!(page.contains("&lt;turn 1 prompt: ") && page.contains("refused by the provider"));
}

#[test]
fn a_replay_prints_the_finding_and_the_verdict() {
    let folder = Folder::with_engine(&[("commit", "return { status: 'committed' };")]);
    folder.run("--suite retry.yaml").exits(1);
    let out = folder.ctxcheck(&format!("replay {}", folder.saved_retry())).exits(1).out;
    let paragraphs: Vec<_> = out.trim_end().split("\n\n").collect();
    assert!(paragraphs[0].starts_with("error[commit/retry-not-duplicate]"), "{out}");
    assert_eq!((paragraphs.len(), paragraphs[1].lines().count()), (2, 2), "{out}");
    assert!(out.ends_with("fail: template: 1 error\n"), "{out}");
}
