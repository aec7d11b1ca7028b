//! Secrets are kept out of all output, and never change what is found.

use crate::user::{Folder, Ran};

const KEY: &str = "sk-Dummy7Qm2Xv9Lr4Tb8Zc1Wn5";
const GIVEN: &str = ". --host 2026.9 --suite retry.yaml";
const REPORTS: &str = "--report junit=out/junit --report sarif=out/sarif --report html=out/html \
    --report markdown=out/markdown --report json=out/json";
const SWALLOWED: &str =
    "try { params.history.length; } catch (error) { api.logger.warn(error.message); }";

/// Asserts that the output holds no piece of a secret, and no file does but those that were given it.
#[track_caller]
fn assert_no_leak(folder: &Folder, ran: &Ran, given: &[&str]) {
    let leaks = |text: &str| text.contains("Dummy") || text.contains("Zc1Wn5");
    assert!(!leaks(&ran.out) && !leaks(&ran.err), "{ran:?}");
    let mut holders = folder.files();
    holders.retain(|file| leaks(&folder.read(file)));
    assert_eq!(holders, given);
}

#[test]
fn a_key_in_an_exec_command_is_redacted_and_the_rest_of_the_command_stays() {
    let folder = Folder::with_engine(&[]);
    let hello = r#"{"id":1,"result":{"protocol":1,"engines":["p"]}}"#;
    let script = format!("read _; echo '{hello}'; read _; echo \"$API_KEY $2\" >&2; exit 1");
    folder.write("long-name-of-engine.sh", script);
    let exec = format!("--exec 'API_KEY={KEY} sh long-name-of-engine.sh --password Dummypw'");
    let given = format!("{exec} --host 2026.9 --suite retry.yaml");
    let ran = folder.ctxcheck(&format!("run {given} --show-output --trace {REPORTS}")).exits(1);
    let ran = ran.says("API_KEY=[redacted] sh long-name-of-engine.sh --password [redacted]");
    assert_no_leak(&folder, &ran, &[]);
    assert_no_leak(&folder, &folder.ctxcheck(&format!("baseline {given}")).exits(3), &[]);
}

#[test]
fn a_service_that_does_not_start_shows_no_secret_of_its_command_or_its_environment() {
    let folder = Folder::with_engine(&[]);
    folder.write(
        "service.mjs",
        "console.log('no:', process.argv[3], process.env.URL); process.exit(1);",
    );
    folder.write(
        "ctxcheck.toml",
        format!(
            "[services.store]\ncommand = ['node', 'service.mjs', '--token', '{KEY}']\n\
             env.URL = 'postgres://me:Dummypw@127.0.0.1/x'"
        ),
    );
    for command in [format!("run {GIVEN}"), "fuzz . --cases 1".into()] {
        let ran = folder.ctxcheck(&command).exits(2).says("no: [redacted] [redacted]");
        assert_no_leak(&folder, &ran, &["ctxcheck.toml"]);
    }
}

#[test]
fn a_mistake_in_the_configuration_is_placed_and_its_value_is_not_shown() {
    let folder = Folder::with_engine(&[]);
    for (toml, words) in [
        (format!("env = 'API_KEY={KEY}'"), "invalid type: string, expected a map"),
        ("services.s.command = 'node s.js -p \"Dummy\"'".into(), "expected a sequence"),
        (format!("{KEY} = true"), "unknown field"),
        (format!("rules.a = '{KEY}'"), "unknown variant"),
    ] {
        folder.write("ctxcheck.toml", toml);
        assert_no_leak(
            &folder,
            &folder.run("").exits(2).says("line 1").says(words),
            &["ctxcheck.toml"],
        );
    }
}

#[test]
fn a_key_that_was_cut_short_or_stands_in_the_code_reaches_no_report() {
    let log = "const key = api.pluginConfig.apiKey;
        console.log(key.slice(0, 9), key.slice(-12), 'x'.repeat(4060) + key);";
    let parse = format!("JSON.parse(api.pluginConfig.apiKey ?? '{KEY}');");
    let needs =
        "hostRequirements: { 'agent-run': { requiredCapabilities: [api.pluginConfig.apiKey] } },";
    for code in [[("assemble", log), ("commit", &parse)], [("factory", ""), ("info", needs)]] {
        let folder = Folder::with_engine(&code);
        folder.insert("top", &format!("// {KEY}"));
        folder.write("ctxcheck.toml", format!("options.apiKey = '{KEY}'"));
        let ran = folder.ctxcheck(&format!("run {GIVEN} --show-output --trace {REPORTS}"));
        let ran = ran.exits(1).says("[redacted]");
        let given = ["ctxcheck.toml", "index.js"];
        assert_no_leak(&folder, &ran, &given);
        assert_no_leak(&folder, &folder.ctxcheck(&format!("baseline {GIVEN}")), &given);
    }
}

#[test]
fn a_setting_that_is_an_ordinary_word_changes_no_finding_and_no_match_with_a_baseline() {
    let settings = ["", "options.metadataKey = 'properties'", "options.tokenCounter = 'length'"];
    for code in [SWALLOWED, "params.history.length;"] {
        for written_with in [settings[0], settings[2]] {
            let folder = Folder::with_engine(&[("assemble", code)]);
            folder.write("ctxcheck.toml", written_with);
            folder.ctxcheck(&format!("baseline {GIVEN}")).exits(0).says("entries: 1");
            for setting in settings {
                folder.write("ctxcheck.toml", setting);
                folder.ctxcheck(&format!("run {GIVEN}")).exits(0).says("1 baselined");
            }
        }
    }
}

#[test]
fn a_redacted_word_in_a_baseline_does_not_excuse_a_second_fault() {
    let folder = Folder::with_engine(&[("assemble", SWALLOWED)]);
    folder.write("ctxcheck.toml", "options.tokenCounter = 'length'");
    folder.ctxcheck(&format!("baseline {GIVEN}")).exits(0).says("[redacted]");
    folder.insert("assemble", &SWALLOWED.replace("length", "size"));
    folder.ctxcheck(&format!("run {GIVEN}")).exits(1).says("1 baselined");
}

#[test]
fn a_remedy_names_the_program_that_a_setting_names() {
    let start = "(await import('node:child_process')).spawnSync(api.pluginConfig.search);";
    let folder = Folder::with_engine(&[("assemble", start)]);
    for (setting, program) in [
        ("vector-search-cli", "vector-search-cli"),
        ("/opt/none/vector-search-2", "vector-search-2"),
    ] {
        folder.write("ctxcheck.toml", format!("options.search = '{setting}'"));
        let ran = folder.ctxcheck(&format!("run {GIVEN}")).exits(3).says(&format!("{program}\"]"));
        assert!(!ran.out.contains("[redacted]"), "{ran:?}");
    }
}
