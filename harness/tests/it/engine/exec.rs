//! Engines in other languages: a command that speaks the protocol, and a Rust type.

use ctxcheck::engine::{Engine, Host};

use super::*;

const HELLO: &str =
    r#"read _; echo '{"jsonrpc":"2.0","id":1,"result":{"protocol":1,"engines":["p"]}}'"#;

/// Runs a shell script as the engine, after a sound greeting.
async fn shell(script: &str) -> Rig {
    let target = Target::exec(&format!("{HELLO}; {script}")).unwrap();
    let rig = Rig::on(target, Release::V2026_9, "limits.deadline-seconds = 3").await;
    assert_eq!(rig.start().await.unwrap().engines, ["p"]);
    rig
}

#[test]
fn messages_cross_whole_and_the_host_answers_callbacks() {
    let script = r#"read -r call; printf '%s\n' "$call" >&2
        echo '{"id":"a","method":"llm.complete","params":{"during":2,"params":{"x":1}}}'
        read -r answer; printf '\r\n{"id":2,"result":{"messages":[%s]}}\r\n' "$answer"
        read _; echo '{"id":3,"error":{"code":1,"message":"no","data":{"name":"KeyError"}}}'; read _"#;
    block_on(async {
        let rig = shell(script).await;
        let result = returned(rig.assemble(&[user("one")]).await);
        assert_eq!(
            result.messages()[0].value(),
            &json!({"jsonrpc": "2.0", "id": "a", "result": {"x": 1}})
        );
        assert_eq!(rig.ear.callbacks.take(), [(Some(1), CallbackName::Complete)]);
        assert_says(
            rig.call(Method::Compact, json!({})).await,
            r#"name: "KeyError", message: "no""#,
        );
        let call: Value = serde_json::from_str(&rig.ear.logs.take()[0]).unwrap();
        assert_eq!(call["params"]["params"], json!({"messages": [user("one").value()]}));
    });
}

#[test]
fn a_broken_conversation_ends_the_process_and_says_how() {
    block_on(async {
        for (script, said) in [
            (
                "read _; echo 'Loading…'; sleep 600",
                r#"wrote a line that is no JSON object: \"Loading…\""#,
            ),
            (r"read _; printf '\377\n'; sleep 600", "not UTF-8"),
            (r#"read _; echo '{"id":2}'; sleep 600"#, "no JSON-RPC request or response"),
            (r#"read _; printf '{"id":2,"res'"#, "exited with code 0 after writing half a frame"),
            (r#"read _; printf '{"id":2,"res'; sleep 600"#, "Stalled(3s)"),
            (
                r#"read _; echo '{"id":9,"result":1}'; sleep 600"#,
                "the id 9, which no open request has",
            ),
            ("read _; exec >&-; sleep 600", "closed its output"),
            ("read _; sleep 600 & exit 4", "exited with code 4"),
            ("read _; cat /dev/zero", "limit of 64 MiB"),
        ] {
            let rig = shell(script).await;
            assert_says(rig.assemble(&[]).await.answer, said);
            assert!(!rig.driver.is_running());
        }
    });
}

#[test]
fn an_engine_that_stops_reading_stalls_and_holds_nothing_up() {
    block_on(async {
        let rig = shell("echo $$ >&2; exec sleep 600").await;
        assert_says(rig.assemble(&[user(&"x".repeat(4 << 20))]).await.answer, "Stalled(3s)");
        faults::assert_ends(&rig.ear.logs.take()[0]).await;
    });
}

#[test]
fn a_command_that_cannot_begin_is_told_why() {
    block_on(async {
        for (command, said) in [
            ("no-such-program-here", "Setup(\"the command given to --exec cannot be run"),
            (r#"read _; echo '{"id":1,"result":{"protocol":2}}'; read _"#, "speaks version 2"),
            (r#"read _; echo '{"id":1,"result":null}'; read _"#, "it should be like"),
            ("echo Hello; read _; read _", "load-lost"),
        ] {
            let rig = Rig::on(Target::exec(command).unwrap(), Release::V2026_9, "").await;
            assert_says(rig.start().await, said);
        }
    });
}

struct Native;

impl Engine for Native {
    fn info(&self) -> Value {
        json!({"id": "native", "name": "Native"})
    }

    fn methods(&self) -> &[Method] {
        &[Method::Ingest, Method::Assemble, Method::Compact]
    }

    async fn call(&self, method: Method, params: Value, host: &Host) -> Result<Value, String> {
        match method {
            Method::Assemble => Ok(params),
            Method::Compact => host.delegate_compaction(params).await,
            _ => panic!("no {method}"),
        }
    }
}

#[test]
fn a_rust_engine_returns_throws_panics_and_stalls() {
    block_on(async {
        let rig = Rig::ready(Target::native(|_| Native), "limits.deadline-seconds = 0.2").await;
        assert_eq!(returned(rig.assemble(&[user("one")]).await).messages(), [user("one")]);
        assert_says(rig.call(Method::Compact, json!({"fail": "no model"})).await, "no model");
        assert_says(
            rig.call(Method::Ingest, json!({})).await,
            r#"name: "panic", message: "no ingest""#,
        );
        assert_says(rig.call(Method::Compact, json!({"hang": true})).await, "Stalled(200ms)");
        assert!(!rig.driver.is_running());
    });
}
