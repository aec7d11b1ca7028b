//! Adopting ctxcheck on an engine that has faults.

use crate::user::Folder;

const GIVEN: &str = ". --host 2026.9 --suite retry.yaml";
const FILE: &str = "ctxcheck-baseline.toml";
const NO_ESTIMATE: &str = "return { messages };";

fn baselined() -> Folder {
    let folder = Folder::with_plugin("forgetful");
    folder.write("quiet.yaml", "steps: [turn: {}]");
    folder.ctxcheck(&format!("baseline {GIVEN}")).exits(0).says("commit/retry-not-duplicate");
    folder
}

#[test]
fn known_findings_pass_and_stay_in_sight_and_a_new_one_fails() {
    let folder = baselined();
    folder.ctxcheck(&format!("run {GIVEN}")).exits(0).says("(baselined)");
    folder.ctxcheck(&format!("run {GIVEN} --no-baseline")).exits(1);
    folder.ctxcheck(&format!("replay {}", folder.saved_retry())).exits(1);

    folder.edit("index.js", NO_ESTIMATE, "throw new Error('planted');");
    folder.ctxcheck(&format!("run {GIVEN}")).exits(1).says("planted");
}

#[test]
fn an_entry_excuses_only_its_own_cause() {
    let folder = baselined();
    folder.edit(FILE, "committed-again", "another-cause");
    let report = folder.ctxcheck(&format!("run {GIVEN} --format json")).exits(1).json();
    assert_eq!(report["findings"][0]["rule"], "commit/retry-not-duplicate");
}

#[test]
fn a_stale_entry_fails_only_where_its_scenario_ran_and_passed() {
    let folder = baselined();
    folder.edit("index.js", NO_ESTIMATE, "return { messages, estimatedTokens: 9999 };");
    folder.ctxcheck("run . --host 2026.9 --suite quiet.yaml").exits(0);
    folder.ctxcheck(&format!("run {GIVEN}")).exits(1).says("stale: the baseline excuses budget/");

    folder.ctxcheck(&format!("baseline {GIVEN}")).exits(0).says("- budget/estimate-missing");
    folder.ctxcheck(&format!("run {GIVEN}")).exits(0);
}

#[test]
fn neither_a_second_nor_a_partial_run_changes_the_file() {
    let folder = baselined();
    let commented = format!("# We mean to fix these.\n{}", folder.read(FILE));
    folder.write(FILE, &commented);
    for given in
        [GIVEN, ". --host 2026.9 --suite quiet.yaml", ". --host contract --suite retry.yaml"]
    {
        folder.ctxcheck(&format!("baseline {given}")).exits(0).says("unchanged");
        assert_eq!(folder.read(FILE), commented);
    }
    folder.ctxcheck(&format!("baseline {GIVEN} --shard 2/2")).exits(3);
    assert_eq!(folder.read(FILE), commented);
}

#[test]
fn a_plugin_that_does_not_load_is_never_excused() {
    let folder = Folder::with_plugin("forgetful");
    folder.write("index.js", "throw new Error('planted');");
    folder
        .ctxcheck(&format!("baseline {GIVEN}"))
        .exits(1)
        .says("planted")
        .says("No baseline excuses");
    folder.ctxcheck(&format!("run {GIVEN}")).exits(1);
}

#[test]
fn a_baseline_that_cannot_be_read_stops_the_run_and_is_not_replaced() {
    let folder = Folder::with_plugin("forgetful");
    folder.ctxcheck(&format!("run {GIVEN} --baseline none.toml")).exits(2).says("none.toml");
    let misspelt = "version = 1\n[[finding]]\nrule = 'commit/retry-not-duplicat'\n\
        cause = 'a'\nscenario = 'b'\nhost = '2026.9'";
    for (text, words) in [
        ("version = 4", "version 4"),
        ("<<<<<<< HEAD", "line 1"),
        ("version = 1\n[[findings]]", "did you mean `finding`?"),
    ] {
        folder.write(FILE, text);
        for command in ["run", "baseline"] {
            folder.ctxcheck(&format!("{command} {GIVEN}")).exits(2).says(words);
        }
        assert_eq!(folder.read(FILE), text);
    }
    folder.write(FILE, misspelt);
    folder
        .ctxcheck(&format!("run {GIVEN}"))
        .exits(1)
        .says("did you mean `commit/retry-not-duplicate`?");
}

fn throwing(marker: &str, code: &str) -> Folder {
    let folder = Folder::with_engine(&[(marker, code)]);
    folder.write("both.yaml", "steps: [turn: { times: 3 }, compact: {}, turn: {}]");
    folder.ctxcheck("baseline . --host 2026.9 --suite both.yaml").exits(0);
    folder
}

#[test]
fn an_error_in_another_method_at_another_place_or_in_other_words_is_a_new_finding() {
    let fail = "const fail = (why) => { throw new Error(why); };";
    for (known, marker, new) in [
        ("params.absent.length;", "assemble", "params.absent.length;"),
        ("params.absent.length;", "compact", "params.other.length;"),
        (
            &*format!("{fail}\nglobalThis.why ??= '数据库已关闭'; fail(why);"),
            "top",
            "globalThis.why = '会话不存在';",
        ),
    ] {
        let folder = Folder::with_engine(&[("compact", &format!("/*before*/\n{known}"))]);
        folder.write("both.yaml", "steps: [turn: { times: 3 }, compact: {}, turn: {}]");
        folder.ctxcheck("baseline . --host 2026.9 --suite both.yaml").exits(0);
        folder.run("--suite both.yaml").exits(0);
        let saved = || folder.files().into_iter().filter(|it| it.contains("findings/")).count();
        assert_eq!(saved(), 1);

        folder.insert(if marker == "compact" { "before" } else { marker }, new);
        folder.run("--suite both.yaml").exits(1);
        assert!(saved() > 1, "{new}");
    }
}

#[test]
fn moving_code_or_the_plugin_makes_no_finding_new() {
    let folder = throwing("compact", "fs.readFileSync(new URL('absent.txt', import.meta.url));");
    let moved = Folder::empty();
    for file in [FILE, "both.yaml", "package.json", "openclaw.plugin.json"] {
        moved.write(file, folder.read(file));
    }
    moved.write("index.js", "export { default } from './src/engine.js';");
    moved
        .write("src/engine.js", format!("\n\n{}", folder.read("index.js").replace('\n', "\r\n  ")));
    moved.run("--suite both.yaml").exits(0);
}

#[test]
fn a_finding_that_spreads_to_a_clean_scenario_fails_and_one_in_a_new_scenario_does_not() {
    let folder = Folder::with_engine(&[(
        "assemble",
        "if (params.messages.length > 6)\nthrow new Error('long');",
    )]);
    for (name, turns) in [("short", 3), ("long", 6), ("new", 7)] {
        folder.write(&format!("{name}.yaml"), format!("steps: [turn: {{ times: {turns} }}]"));
    }
    let known = "--suite short.yaml --suite long.yaml";
    folder.ctxcheck(&format!("baseline . --host 2026.9 {known}")).exits(0);
    folder.run(&format!("{known} --suite new.yaml")).exits(0);

    folder.edit("index.js", "> 6", "> 2");
    assert_eq!(folder.run(known).exits(1).json()["findings"][0]["spread_to"][0], "short");
    folder.ctxcheck(&format!("baseline . --host 2026.9 {known}")).exits(0);
    folder.run(known).exits(0);
}

#[test]
fn an_exit_that_makes_scenarios_be_skipped_is_never_excused() {
    let folder = Folder::with_engine(&[("assemble", "process.exit(1);")]);
    folder.ctxcheck("baseline . --host 2026.9 --suite retry.yaml").exits(3);
    folder.run("--suite retry.yaml").exits(3);
    folder
        .ctxcheck("baseline . --host 2026.9 --suite history")
        .exits(1)
        .says("No baseline excuses");
    folder.run("--suite history").exits(1);
}

#[test]
fn rewriting_keeps_every_comment() {
    let folder = baselined();
    folder.edit(FILE, "[[finding]]", "# above\n[[finding]]");
    folder.edit(FILE, "\nrule =", "\n# inside\nrule =");
    folder.edit(FILE, "host = \"2026.9\"", "host = \"2026.9\" # beside");
    folder.write(FILE, folder.read(FILE) + "# last\n");
    folder.edit("index.js", NO_ESTIMATE, "return { messages, estimatedTokens: 9999 };");
    folder.edit("index.js", "logger.info(", "messages[0].seen = true; logger.info(");
    folder.ctxcheck(&format!("baseline {GIVEN}")).exits(0).says("- budget/").says("+ isolation/");
    let text = folder.read(FILE);
    let counts = ["# above", "# inside", "# beside", "# last"].map(|it| text.matches(it).count());
    assert_eq!(counts, [2, 2, 2, 1], "{text}");
    assert!(text.contains("# above\n[[finding]]\n# inside\nrule = \"commit/"), "{text}");
}

#[test]
fn two_writers_lose_no_entry() {
    let folder = Folder::with_plugin("forgetful");
    let writers = ["budget", "commit"].map(|family| {
        let mut command = folder.command(&format!("baseline {GIVEN} --rule {family}"));
        command.stdout(std::process::Stdio::null()).spawn().unwrap()
    });
    assert!(writers.into_iter().all(|mut writer| writer.wait().unwrap().success()));
    folder.ctxcheck(&format!("run {GIVEN}")).exits(0).says("2 baselined");
}

#[test]
fn the_configuration_changes_a_rules_level() {
    let folder = Folder::with_plugin("forgetful");
    let levels =
        "[rules]\n'commit/retry-not-duplicate' = 'warning'\n'budget/estimate-missing' = 'off'";
    folder.write("ctxcheck.toml", levels);
    let ran = folder
        .ctxcheck(&format!("run {GIVEN} --fail-on error"))
        .exits(0)
        .says("warning[commit/retry-not");
    assert!(!ran.out.contains("[budget/estimate-missing]"), "{}", ran.out);
    folder.ctxcheck(&format!("run {GIVEN}")).exits(1);

    folder.edit("ctxcheck.toml", "estimate-missing", "estimate-mising");
    folder
        .ctxcheck(&format!("run {GIVEN}"))
        .exits(2)
        .says("did you mean `budget/estimate-missing`?");
}

#[test]
fn a_finding_that_becomes_worse_fails_until_the_baseline_has_its_new_level() {
    let folder = Folder::with_plugin("forgetful");
    let rate = |level| {
        folder.write("ctxcheck.toml", format!("rules.'commit/retry-not-duplicate' = '{level}'"));
    };
    let command = |name| folder.ctxcheck(&format!("{name} {GIVEN} --rule commit"));
    for (milder, worse) in [("warning", "error"), ("advice", "warning")] {
        rate(milder);
        command("baseline").exits(0);
        assert!(folder.read(FILE).contains(&format!("level = \"{milder}\"")));
        rate(worse);
        command("run").exits(1).says("(worse than in the baseline)").says("found commit/");
        command("baseline").exits(0).says(&format!("now has the level {worse}"));
        command("run").exits(0);
        rate(milder);
        command("run").exits(0).says("(baselined)");
    }
}

#[test]
fn a_partial_run_does_not_lower_the_level_of_an_entry() {
    let folder = Folder::with_engine(&[("assemble", "throw new Error('planted');")]);
    let both = ". --suite retry.yaml --rule lifecycle/throws --host contract --host 2026.9";
    folder.ctxcheck(&format!("baseline {both}")).exits(0);
    let only_contract = both.replace(" --host 2026.9", "");
    folder.ctxcheck(&format!("baseline {only_contract}")).exits(0).says("unchanged");
    folder.ctxcheck(&format!("run {both}")).exits(0);
}
