//! The generated sessions: that they cross every pair of values, and what they find.

use ctxcheck::catalogue;
use ctxcheck::dimensions::{DIMENSIONS, covering_array};
use ctxcheck::scenario::{Scenario, limits};
use serde_json::{Value, json};

use crate::user::{Folder, Ran};

#[test]
fn every_two_values_of_different_dimensions_are_played_together() {
    let sessions = catalogue::fixed(true);
    let played: Vec<Vec<&str>> = (sessions.iter().filter(|it| it.suite() == Some("generated")))
        .map(|it| it.about.trim_end_matches('.').split(", ").collect())
        .collect();
    let crossed: Vec<_> = DIMENSIONS.iter().filter(|it| it.per_session > 0).collect();
    for (position, dimension) in crossed.iter().enumerate() {
        for other in crossed[..position].iter().flat_map(|it| it.values) {
            for value in dimension.values {
                let meet =
                    |names: &Vec<_>| names.contains(&value.name) && names.contains(&other.name);
                assert!(played.iter().any(meet), "{} never meets {}", value.name, other.name);
            }
        }
    }
    assert!(played.len() <= 40, "there are {} sessions", played.len());
}

#[test]
fn each_value_of_a_session_shows_in_its_steps() {
    for row in covering_array(&DIMENSIONS) {
        let whole = Scenario { about: String::new(), ..row.scenario(String::new()) };
        limits::check(&whole).unwrap();
        let saved = Scenario::parse(&whole.to_yaml(), "saved.yaml", "").unwrap();
        assert_eq!(Scenario { source: None, ..saved }, whole);
        for value in row.0.iter().filter(|it| it.name != "good summary") {
            let without = row.keeping(|it| it.name != value.name).scenario(String::new());
            assert_ne!(Scenario { about: String::new(), ..without }, whole, "{}", value.name);
        }
    }
}

fn with_options(properties: &Value, code: &[(&str, &str)]) -> Folder {
    let folder = Folder::with_engine(code);
    let mut manifest: Value = serde_json::from_str(&folder.read("openclaw.plugin.json")).unwrap();
    manifest["configSchema"] = json!({ "type": "object", "properties": properties });
    folder.write("openclaw.plugin.json", manifest.to_string());
    folder
}

fn messages(ran: &Ran) -> String {
    let findings = ran.json()["findings"].as_array().unwrap().clone();
    findings.iter().map(|it| format!("{}: {}\n", it["rule"], it["message"])).collect()
}

#[test]
fn a_fault_at_a_bound_names_its_option() {
    let properties = json!({ "keep": { "type": "integer", "minimum": 1, "default": 2 } });
    let drops = "if (api.pluginConfig.keep === 1) params.messages = params.messages.filter((it) => it.role !== 'toolResult');";
    let ran = with_options(&properties, &[("assemble", drops)]).run("--suite options").exits(1);
    assert!(
        messages(&ran).contains("messages/pairing\": \"with `keep` = 1, "),
        "{}",
        messages(&ran)
    );
}

#[test]
fn an_option_that_is_refused_or_turns_the_engine_off_is_no_fault() {
    let flag = json!({ "type": "boolean", "default": false });
    let properties = json!({ "disabled": flag, "strict": flag, "cloud": flag, "idle": flag });
    let register = "if (api.pluginConfig.disabled) return; if (api.pluginConfig.strict) throw new Error('no');";
    let assemble = "if (api.pluginConfig.cloud) await fetch('http://127.0.0.1:4711');";
    let compact = "if (api.pluginConfig.idle) return { ok: true, compacted: false };";
    let folder = with_options(
        &properties,
        &[("register", register), ("assemble", assemble), ("compact", compact)],
    );
    let report = folder.run("--suite options --suite retry.yaml").exits(0).json();
    let scenarios = report["scenarios"].as_array().unwrap();
    assert_eq!(scenarios.iter().filter(|it| it["outcome"] == "not-exercised").count(), 2);
}

#[test]
fn a_varied_option_gets_none_of_the_authors_permissions() {
    let properties = json!({ "purge": { "type": "boolean", "default": false } });
    let purge = "if (api.pluginConfig.purge) fs.rmSync(api.pluginConfig.file);";
    let folder = with_options(&properties, &[("assemble", purge)]);
    folder.write("data/kept", "kept");
    let file = folder.path("data/kept");
    folder.write("ctxcheck.toml", format!("options.file = {file:?}\nfiles.allow-write = ['data']"));
    folder.run("--suite options --suite retry.yaml").exits(0);
    assert_eq!(folder.read("data/kept"), "kept");
}

#[test]
fn a_scenario_sets_options_for_itself_alone() {
    let addition = "return { messages: params.messages, estimatedTokens: 9000, systemPromptAddition: `Be ${api.pluginConfig?.tone}.` };";
    let folder = with_options(&json!({ "tone": { "type": "string" } }), &[("assemble", addition)]);
    let scenario = |options, tone| {
        format!("{options}\nsteps: [turn: {{}}, expect: {{prompt-contains: Be {tone}}}]")
    };
    folder.write("own/a.yaml", scenario("options: {tone: terse}", "terse"));
    folder.write("own/b.yaml", scenario("", "undefined"));
    folder.run("--suite own").exits(0);
    folder.write("own/a.yaml", scenario("options: {tone: 3}", "terse"));
    assert!(folder.run("--suite own").exits(2).err.contains("with the options of a, "));
}

#[test]
fn a_key_among_a_scenarios_options_is_redacted() {
    let throws = "throw new Error(`refused ${api.pluginConfig.apiKey}`);";
    let folder = with_options(&json!({}), &[("assemble", throws)]);
    folder.write("key.yaml", "options: {apiKey: hunter2-hunter2}\nsteps:\n  - turn: {}");
    let ran = folder.run("--suite key.yaml").exits(1).says("refused");
    assert!(!ran.out.contains("hunter2"), "{}", ran.out);
}

#[test]
fn a_fault_behind_a_constant_of_the_plugin_is_found() {
    for condition in [
        "/^llama-\\d/.test(params.model)",
        "params.messages.some((it) => it.toolName === 'deploy')",
        "params.messages.some((it) => it.role === 'toolResult' && it.content[0].text.startsWith('#private'))",
    ] {
        let folder = Folder::with_engine(&[(
            "assemble",
            &format!("if ({condition}) params.messages = [];"),
        )]);
        folder.run("--suite constants --rule history/recent-loss").exits(1);
    }
}

#[test]
fn an_owner_that_never_acts_is_told_the_condition() {
    let assemble = "if (params.sessionId.length === 'never'.length) {\nparams.messages = params.messages.slice(-2);\n}";
    let folder = Folder::with_engine(&[("info", "ownsCompaction: true,"), ("assemble", assemble)]);
    let notes = folder.run("--scenario compaction/overflow").json()["notes"].to_string();
    assert!(
        notes.contains("only ever passed the history through") && notes.contains("'never'"),
        "{notes}"
    );
}

#[test]
fn an_engine_that_declares_a_store_must_write_to_it() {
    let folder = Folder::with_engine(&[]);
    folder.write("ctxcheck.toml", "intent.stores-turns = true");
    folder.write("long.yaml", "steps: [fault: {is: host-error}, turn: {times: 8, reply: medium}]");
    assert!(messages(&folder.run("--suite long.yaml").exits(1)).contains("no file or service"));
    folder.insert("commit", "fs.appendFileSync(`${keys}.jsonl`, JSON.stringify(params.messages));");
    assert!(!messages(&folder.run("--suite long.yaml")).contains("no file or service"));
}

#[test]
fn a_snapshot_of_a_scenario_that_is_gone_fails_nothing() {
    let folder = Folder::with_engine(&[]);
    folder.ctxcheck("snapshots . --host 2026.9 --accept").exits(0);
    folder.write("ctxcheck-snapshots/2026.9/time/gone.snap", "---\n---\nold\n");
    folder.ctxcheck("snapshots . --host 2026.9").exits(0).says("obsolete").says("time/gone.snap");
}
