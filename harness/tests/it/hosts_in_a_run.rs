//! Which hosts a run uses, what their defaults refuse, and how a finding's host sets its label.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::user::Folder;

pub const FIRST_TURN: &str = "--scenario activation/first-turn";

pub fn with_range(range: &str, code: &[(&str, &str)]) -> Folder {
    let folder = Folder::with_engine(code);
    let openclaw = json!({ "extensions": ["./index.js"], "compat": { "pluginApi": range } });
    folder.write("package.json", json!({ "type": "module", "openclaw": openclaw }).to_string());
    folder
}

pub fn finding<'a>(report: &'a Value, rule: &str) -> &'a Value {
    let mut findings = report["findings"].as_array().unwrap().iter();
    findings
        .find(|it| it["rule"] == rule)
        .unwrap_or_else(|| panic!("no {rule}: {}", report["findings"]))
}

#[test]
fn a_declared_range_chooses_the_hosts() {
    for (range, hosts) in [
        (">=2026.8.1 <2026.9.0", json!(["2026.8"])),
        (">=2026.4.1 <2026.6.0", json!(["2026.5"])),
        (">=2026.4.1 <2026.7.0", json!(["2026.6", "2026.5"])),
        (">=2026.7.1", json!(["2026.9", "2026.8", "2026.7", "contract"])),
    ] {
        let ran = with_range(range, &[]).ctxcheck(&format!("run . --format json {FIRST_TURN}"));
        assert_eq!(ran.exits(0).json()["hosts"], hosts, "{range}");
    }
}

#[test]
fn a_default_run_plays_a_sample_on_the_other_hosts_and_the_contract_only_advises() {
    let folder =
        Folder::with_engine(&[("methods", "async afterTurn() { throw new Error('no'); },")]);
    let report = folder.ctxcheck("run . --format json").exits(0).json();
    let mut played = BTreeMap::<&str, usize>::new();
    for scenario in report["scenarios"].as_array().unwrap() {
        *played.entry(scenario["host"].as_str().unwrap()).or_default() += 1;
    }
    assert!((10..played["2026.9"] / 2).contains(&played["contract"]), "{played:?}");
    let thrown = finding(&report, "lifecycle/throws");
    assert_eq!((&thrown["level"], &thrown["hosts"]), (&json!("advice"), &json!(["contract"])));

    folder.ctxcheck(&format!("run . {FIRST_TURN}")).exits(0).says("advice[lifecycle/throws]");
    let asked = folder.ctxcheck(&format!("run . --host contract {FIRST_TURN}"));
    asked.exits(1).says("warning[lifecycle/throws]");
}

#[test]
fn a_plugin_that_does_not_load_cannot_pass_on_the_contract() {
    let folder = Folder::with_engine(&[("top", "throw new Error('no');")]);
    folder.ctxcheck(&format!("run . --host contract {FIRST_TURN}")).exits(1);
    folder.ctxcheck(&format!("run . --host contract {FIRST_TURN} --fail-on error")).exits(3);
}

#[test]
fn only_a_fault_that_users_do_not_meet_today_is_behind_the_bypass() {
    let folder = Folder::with_engine(&[
        ("compact", "return { ok: true, compacted: false, reason: 'later' };"),
        ("assemble", "return { messages: params.messages };"),
    ]);
    folder.edit("index.js", "transcriptSemantics", "undeclared");
    let report = folder.run("--scenario compaction/budget-trigger").exits(1).json();
    assert_eq!(finding(&report, "budget/estimate-missing")["behind_bypass"], true);
    assert_eq!(finding(&report, "compaction/blocking-skip")["behind_bypass"], false);
}

#[test]
fn a_model_override_needs_a_permission_that_the_author_can_declare() {
    let ask =
        "await params.runtimeContext.llm.complete({ messages: [], model: 'a/b' }).catch(() => {});";
    let folder = Folder::with_engine(&[("compact", ask)]);
    let run = || folder.run("--scenario compaction/manual");
    run().exits(1).says("plugins.entries.template.llm.allowModelOverride");
    folder.write("ctxcheck.toml", "permissions.model-override = true");
    run().exits(0);
}

#[test]
fn the_delegate_needs_the_runtime_context() {
    let folder = Folder::with_engine(&[("info", "acceptedHostParams: [],")]);
    folder.run("--scenario compaction/manual").exits(1).says("delegate-without-context");
}

#[test]
fn a_turn_hook_needs_a_permission_and_the_discovery_registration() {
    let folder = Folder::with_engine(&[]);
    let hook = "if (api.registrationMode === 'full') api.on('agent_end', () => {});";
    folder.edit("index.js", "  const keys", &format!("{hook} const keys"));
    folder.run(FIRST_TURN).says("hooks.allowConversationAccess");
    folder.write("ctxcheck.toml", "permissions.conversation-hooks = true");
    folder.run(FIRST_TURN).says("hook-not-in-discovery");
}

#[test]
fn an_unquoted_host_id_is_read_as_it_is_written() {
    let folder = Folder::with_engine(&[]);
    let replay = |host: &str| {
        let finding = format!("finding: {{ rule: commit/bad-status, cause: x, hosts: [{host}] }}");
        folder.write("s.yaml", format!("{finding}\nsteps: [turn: {{}}]"));
        folder.ctxcheck("replay s.yaml .")
    };
    replay("2026.9").exits(0).says("ran on 2026.9");
    folder.ctxcheck("replay s.yaml . --host newest").exits(0);
    replay("2026.90").exits(2).says("`2026.90`");
}
