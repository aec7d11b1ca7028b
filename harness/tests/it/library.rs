//! The public APIs. Everything up to the first test's end is the example in `docs/library.md`.

use ctxcheck::{Check, Engine, Host, Method};
use serde_json::{Value, json};

pub struct PassThrough;

impl Engine for PassThrough {
    fn info(&self) -> Value {
        json!({
            "id": "pass-through",
            "name": "Pass-through",
            "transcriptSemantics": {
                "currentTurnFence": "before-current-turn-entry-v1",
                "turnAdvancementIdempotency": "atomic-idempotent-v1",
            },
        })
    }

    fn methods(&self) -> &[Method] {
        &[Method::Ingest, Method::CommitTurn, Method::Assemble, Method::Compact]
    }

    async fn call(&self, method: Method, params: Value, host: &Host) -> Result<Value, String> {
        match method {
            Method::CommitTurn => {
                let key = params["advancementKey"].as_str().ok_or("no key")?.replace('/', "%2F");
                let is_new = std::fs::File::create_new(host.state_folder().join(key)).is_ok();
                Ok(json!({ "status": if is_new { "committed" } else { "duplicate" } }))
            }
            Method::Assemble => {
                let tokens = params["messages"].to_string().len() / 3;
                Ok(json!({ "messages": params["messages"], "estimatedTokens": tokens }))
            }
            Method::Compact => host.delegate_compaction(params).await,
            _ => Ok(json!({ "ingested": false })),
        }
    }
}

#[test]
fn the_engine_commits_soundly() {
    Check::new(|_| PassThrough).suite("commit").assert_passes();
}

#[test]
fn the_manual_shows_this_example() {
    let page = include_str!("../../../docs/library.md");
    let example = page.split("```").find_map(|block| block.strip_prefix("rust\n")).unwrap();
    assert!(include_str!("library.rs").contains(example));
}

/// Takes every commit for a new one.
struct Forgetful;

impl Engine for Forgetful {
    fn info(&self) -> Value {
        PassThrough.info()
    }

    fn methods(&self) -> &[Method] {
        PassThrough.methods()
    }

    async fn call(&self, method: Method, params: Value, host: &Host) -> Result<Value, String> {
        match method {
            Method::CommitTurn => Ok(json!({ "status": "committed" })),
            _ => PassThrough.call(method, params, host).await,
        }
    }
}

fn forgetful() -> Check {
    Check::new(|_| Forgetful).host(ctxcheck::HostId::V2026_9).scenario("retry", crate::user::RETRY)
}

#[test]
#[should_panic(expected = "error[commit/retry-not-duplicate]")]
fn a_fault_fails_the_test_with_its_report() {
    forgetful().assert_passes();
}

#[test]
fn levels_apply_as_on_the_command_line() {
    let lenient = || forgetful().config("[rules]\n'commit/retry-not-duplicate' = 'warning'");
    lenient().allow_warnings().assert_passes();
    let checked = lenient().run();
    assert_eq!(checked.failed_rules(), ["commit/retry-not-duplicate"]);
    assert!(checked.report(ctxcheck::Format::Junit).contains("<failure"));
}

/// Returns what `runScenario` rejects these arguments with. It needs no binary to refuse them.
fn rejection(arguments: &str) -> String {
    let script = format!(
        "const {{ runScenario }} = await import(process.argv[1]);
        await runScenario('.', {arguments}).catch((error) => console.log(String(error)));"
    );
    let mut node = std::process::Command::new("node");
    node.args(["--input-type=module", "-e", &script]).arg(crate::user::repository("npm/index.js"));
    crate::user::Ran::of(&mut node).exits(0).out
}

#[test]
fn the_typescript_api_refuses_what_it_would_ignore() {
    for (arguments, said) in [
        ("'commit', { failon: 'error' }", "TypeError: runScenario has no option `failon`"),
        ("'commit', '2026.3'", "TypeError: runScenario takes its options as an object"),
        ("{ steps: [{ expect: /words/ }] }", "`expect` is a RegExp"),
        ("{ steps: [], check() {} }", "`check` is a Function"),
    ] {
        let rejection = rejection(arguments);
        assert!(rejection.contains(said), "{rejection}");
    }
}
