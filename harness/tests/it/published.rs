//! What is generated from the code: the rules' pages, the schemas and the completions.

use ctxcheck::{rules, scenario};
use serde_json::{Value, json};

use crate::user::{Folder, Ran, repository};

fn validator(of: &str) -> jsonschema::Validator {
    jsonschema::validator_for(&Folder::empty().ctxcheck(&format!("schema {of}")).json()).unwrap()
}

#[test]
fn the_generated_files_are_current() {
    for (file, arguments) in [
        ("docs/rules.md", "rules --format markdown"),
        ("schemas/config.json", "schema config"),
        ("schemas/scenario.json", "schema scenario"),
        ("schemas/report.json", "schema report"),
        ("schemas/diff.json", "schema diff"),
    ] {
        let published = std::fs::read_to_string(repository(file)).unwrap();
        let is_current = published == Folder::empty().ctxcheck(arguments).exits(0).out;
        assert!(is_current, "{file} is out of date: run `cargo xtask generate`");
    }
}

#[test]
fn an_editor_takes_the_scenarios_that_the_reader_takes() {
    let schema = validator("scenario");
    let built_in = scenario::builtin().into_iter().map(|it| it.source.unwrap().text.to_string());
    let saved = "finding: { rule: a/b, cause: c, hosts: [2026.9, contract] }\n\
        steps:\n- turn: {}\n- restart";
    for text in built_in.chain([saved.into()]) {
        scenario::Scenario::parse(&text, "case.yaml", "case").unwrap();
        let value: Value = serde_saphyr::from_str(&text).unwrap();
        schema.validate(&value).unwrap_or_else(|error| panic!("{error} in\n{text}"));
    }
    for step in [json!("sweep"), json!("teleport"), json!({ "turn": { "usr": "small" } })] {
        assert!(!schema.is_valid(&json!({ "steps": [step] })), "{step}");
    }
}

#[test]
fn every_setting_that_init_suggests_is_one() {
    let template = std::fs::read_to_string(repository("harness/templates/ctxcheck.toml")).unwrap();
    let all_on = template.replace("\n# ", "\n");
    assert!(ctxcheck::config::Config::parse(&all_on).unwrap().intent.lossless);
    let schema = validator("config");
    schema.validate(&toml::from_str(&all_on).unwrap()).unwrap();
    assert!(!schema.is_valid(&json!({ "rules": { "commit/retry": "off" } })));
}

#[test]
fn every_rule_is_listed_and_explained() {
    let folder = Folder::empty();
    let (list, json) =
        (folder.ctxcheck("rules").out, folder.ctxcheck("rules --format json").json());
    for (index, rule) in rules::all().enumerate() {
        assert!(list.contains(rule.id) && json[index]["id"] == rule.id, "{}", rule.id);
        folder
            .ctxcheck(&format!("explain {}", rule.id))
            .exits(0)
            .says(rule.title)
            .says("What to change");
    }
    folder.ctxcheck("explain Commit").exits(0).says("commit/bad-status");
}

#[test]
fn a_misspelt_rule_or_key_gets_a_guess() {
    let folder = Folder::with_plugin("forgetful");
    let guess = "did you mean `commit/retry-not-duplicate`?";
    for arguments in ["explain retry-not-duplicate", "run . --rule commit/retry_not_duplicate"] {
        folder.ctxcheck(arguments).exits(2).says(guess);
    }
    for (step, meant) in [("turn: { usr: small }", "user"), ("restrat", "restart")] {
        folder.write("typo.yaml", format!("steps:\n  - {step}\n"));
        let guess = format!("did you mean `{meant}`?");
        folder.ctxcheck("run . --suite typo.yaml").exits(2).says("typo.yaml:2:").says(&guess);
    }
}

#[test]
fn bash_completes_commands_and_options() {
    let folder = Folder::empty();
    folder.write("script", folder.ctxcheck("completions bash").exits(0).out);
    let ask = r#"source ./script; COMP_WORDS=(ctxcheck run --fail); COMP_CWORD=2
        _ctxcheck ctxcheck --fail run; echo "${COMPREPLY[@]}""#;
    assert_eq!(Ran::of(folder.program("bash").args(["-c", ask])).out, "--fail-on\n");
}
