//! Changes of behaviour.

use serde_json::{Value, json};

use super::{QUICK, adding, builds, diff, each, line_of};

const SUMMARISE: &str =
    "await params.runtimeContext.llm.complete({ systemPrompt: 'Summarise.', messages: [] });";

#[test]
fn a_refactoring_changes_nothing_although_ids_times_and_paths_differ() {
    let varying = "`${crypto.randomUUID()} ${new Date().toISOString()} ${import.meta.url}`";
    let refactored = format!(
        "Math.random(); api.logger.info('new'); await new Promise((it) => setTimeout(it, 5));\n{}",
        adding(varying)
    );
    let folder = builds(&[("assemble", &adding(varying))], &[("assemble", &refactored)]);
    let signed = "api: gemini\nsteps: [turn: {reasoning: true, times: 3}]";
    folder.write("retry.yaml", signed);
    let report = diff(&folder, &format!("{QUICK} --fail-on change")).exits(0).json();
    assert_eq!((&report["changes"], &report["unsteady"]), (&json!([]), &json!([])));
}

#[test]
fn a_change_names_its_line_and_its_saved_scenario_shows_it_again() {
    let new = [("commit", "const unrelated = 1;"), ("assemble", &*adding("'Be kind.'"))];
    let folder = builds(&[("assemble", &adding("'Be brief.'"))], &new);
    let report = diff(&folder, QUICK).exits(0).json();
    let change = &report["changes"][0];
    assert_eq!(each(&report["changes"], "traced"), [true]);
    assert_eq!(each(&change["lines"], "line"), [line_of(&folder, "Be kind")]);
    assert_eq!(change["rows"][0]["new"], "Be kind.");
    assert_eq!(folder.read(change["saved"].as_str().unwrap()).matches("- turn").count(), 1);

    let replay = change["replay"].as_str().unwrap().strip_prefix("ctxcheck ").unwrap();
    folder.ctxcheck(&format!("{replay} --fail-on change")).exits(1).says("+ Be kind.");
}

#[test]
fn a_request_is_compared_by_the_texts_that_it_holds() {
    let folder = builds(&[], &[("assemble", "params.messages = params.messages.slice(2);")]);
    let changes = &diff(&folder, QUICK).json()["changes"];
    assert_eq!(each(changes, "title"), ["a request to the provider differs"]);
    assert_eq!(changes[0]["lost"], json!(["turn 1 prompt", "turn 1 reply"]));
}

#[test]
fn a_difference_in_every_turn_hides_no_other_change() {
    let estimate = "return { messages: params.messages, estimatedTokens: 7 };";
    let folder = builds(
        &[("compact", SUMMARISE), ("info", "version: '1',")],
        &[
            ("compact", &SUMMARISE.replace("Summarise.", "Shorten.")),
            ("info", "version: '2',"),
            ("assemble", estimate),
        ],
    );
    folder.write("retry.yaml", "steps: [turn: {times: 2}, compact: {}, turn: {}]");
    let report = diff(&folder, QUICK).json();
    let expected = [
        "a request to the summariser differs in prompt",
        "a result of `assemble` differs in estimatedTokens",
        "what the engine declares differs in info.version",
    ];
    assert_eq!(each(&report["changes"], "title"), expected);
}

#[test]
fn what_the_model_is_told_of_a_tool_is_compared() {
    let tool = |description: &str, required: &str| {
        let tool = format!("name: 'find', description: '{description}', parameters: {required}");
        format!("api.registerTool(() => ({{ {tool} }}), {{ name: 'find' }});")
    };
    let (old, new) = (tool("Finds", "{ required: ['a'] }"), tool("Seeks", "{ required: ['b'] }"));
    let folder = builds(&[("register", &old)], &[("register", &new)]);
    for build in ["old", "new"] {
        let declared = r#""contracts": { "tools": ["find"] }, "kind""#;
        folder.edit(&format!("{build}/openclaw.plugin.json"), r#""kind""#, declared);
    }
    assert_eq!(
        each(&diff(&folder, QUICK).json()["changes"], "title"),
        ["what the plugin registers differs in definitions.find.description, \
             definitions.find.parameters.required[0]"]
    );
}

#[test]
fn a_failure_that_is_handled_differently_is_a_change() {
    let handled =
        format!("try {{ {SUMMARISE} }} catch {{ return {{ ok: false, compacted: false }}; }}");
    let folder = builds(&[("compact", &handled)], &[("compact", SUMMARISE)]);
    folder.write("retry.yaml", "steps: [turn: {}, summariser: unavailable, compact: {}]");
    let report = diff(&folder, QUICK).json();
    assert_eq!(
        each(&report["changes"], "title"),
        ["only the new build leads to a failure of `compact`"]
    );
}

#[test]
fn in_turns_that_run_together_only_the_answer_to_a_commit_is_left_out() {
    let titles = |code: &str, steps: &str| {
        let folder = builds(&[], &[("commit", code)]);
        folder.write("retry.yaml", format!("steps: [{steps}]"));
        Value::from_iter(
            each(&diff(&folder, QUICK).json()["changes"], "title").into_iter().cloned(),
        )
    };
    let (answer, together) = ("return { status: 'duplicate' };", "together: [{}, {session: b}]");
    assert_eq!(titles(answer, "turn: {}"), json!(["a result of `commitTurn` differs in status"]));
    assert_eq!(titles(answer, together), json!([]));
    let wait = "await new Promise((done) => setTimeout(done, 6000));";
    assert_eq!(
        titles(wait, together),
        json!(["only the new build leads to a wait in `commitTurn`"])
    );
}

#[test]
fn a_hang_is_a_change_too() {
    let folder = builds(&[], &[("commit", "for (;;);")]);
    folder.write("ctxcheck.toml", "limits.deadline-seconds = 2");
    let report = diff(&folder, QUICK).exits(1).json();
    assert_eq!(
        each(&report["changes"], "title"),
        ["only the new build leads to a failure of `commitTurn`"]
    );
}

#[test]
fn what_differs_between_two_plays_of_one_build_is_left_out_and_hides_nothing() {
    let unsteady = adding("`process ${process.pid}`");
    let folder = builds(
        &[("assemble", &unsteady)],
        &[("assemble", &unsteady.replace("estimatedTokens: 0", "estimatedTokens: 9"))],
    );
    let report = diff(&folder, QUICK).exits(0).json();
    assert_eq!(each(&report["unsteady"], "title"), ["an addition to the system prompt differs"]);
    assert_eq!(
        each(&report["changes"], "title"),
        ["a result of `assemble` differs in estimatedTokens"]
    );
}

#[test]
fn a_change_that_needs_an_earlier_session_is_saved_with_it() {
    let counting = |limit: u32| {
        format!("seen.add(params.sessionId);\n{}", adding(&format!("`${{seen.size > {limit}}}`")))
    };
    let top = ("top", "const seen = new Set();");
    let folder = builds(&[top, ("assemble", &counting(1))], &[top, ("assemble", &counting(2))]);
    folder.write("second.yaml", "steps: [turn: {}]");
    let report = diff(&folder, &format!("{QUICK} --suite second.yaml")).exits(0).json();
    assert_eq!(each(&report["changes"], "sessions"), [&json!(["second on 2026.9"])]);
    let replay =
        report["changes"][0]["replay"].as_str().unwrap().strip_prefix("ctxcheck ").unwrap();
    folder.ctxcheck(replay).exits(0).says("1 change of behaviour");
}
