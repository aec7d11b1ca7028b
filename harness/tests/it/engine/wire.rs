//! Values, messages and callbacks on their way to the bridge and back.

use ctxcheck::contract::{Instance, js};
use ctxcheck::engine::{Probes, Stop};

use super::*;

#[test]
fn values_that_json_loses_cross_in_both_directions() {
    let files = Files::engine(
        "",
        "maintain: (p) => ({ ...p, kinds: Object.values(p).map((v) => typeof v) })",
    );
    let mut values = json!({
        "nothing": js::undefined(),
        "nan": {"$js": "number", "text": "NaN"},
        "zero": {"$js": "number", "text": "-0"},
        "big": {"$js": "bigint", "text": "12345678901234567890"},
        "set": js::set(["read"]),
        "half": {"$js": "broken-string", "text": "a\u{fffd}", "json": "\"a\\ud83d\""},
        "own": {"$js": "object", "entries": {"$js": "mine"}},
        "signal": js::abort_signal(),
        "config": js::config(),
        "odd": {"__proto__": {"a": 1}, "line": "a\nb\u{2028}😀"},
    });
    block_on(async {
        let rig = Rig::ready(files.target(), "").await;
        let echoed = rig.value(Method::Maintain, values.clone()).await;
        values["kinds"] =
            "undefined number number bigint object string object object object object"
                .split(' ')
                .collect();
        assert_eq!(echoed, values);
    });
}

#[test]
fn the_factory_shows_info_and_methods_of_a_class() {
    let source = "class Base { assemble() {} get info() { return { id: 'p', name: 'P' }; } }
        export default (api) => api.registerContextEngine('p', async () => new (class extends Base { dispose() {} })());";
    let files = Files::new(&[("index.js", source)]);
    block_on(async {
        let rig = Rig::ready(files.target(), "").await;
        let instance = Instance::read(&rig.value(Method::Factory, json!({})).await).unwrap();
        assert_eq!(instance.methods, ["assemble", "dispose"]);
        assert_eq!(instance.info, json!({"id": "p", "name": "P"}));
    });
}

#[test]
fn a_message_stays_one_object_and_comes_back_as_itself() {
    let assemble = "assemble({ messages }) {
        const known = messages.map((m) => seen.has(m));
        const all = [...messages, { role: 'user', content: 'added' }];
        all.forEach((m) => seen.add(m));
        return { messages: all, known };
    }";
    let files = Files::engine("const seen = new Set();", assemble);
    block_on(async {
        let rig = Rig::ready(files.target(), "").await;
        let given = user("one");
        let first = returned(rig.assemble(std::slice::from_ref(&given)).await);
        assert_eq!(first.messages()[0].id(), given.id());
        let second = returned(rig.assemble(first.messages()).await);
        assert_eq!(second.value["known"], json!([true, true]));
        assert_eq!(second.messages(), [given.clone(), user("added"), user("added")]);

        rig.value(Method::Factory, json!({})).await;
        let third = returned(rig.assemble(&[given]).await);
        assert_eq!(third.value["known"], json!([false]), "a new instance gets new objects");
        assert_eq!(
            third.messages()[1].id(),
            second.messages()[2].id(),
            "an equal copy crosses once"
        );
    });
}

#[test]
fn edits_in_place_are_seen_even_when_the_call_throws() {
    let members =
        "assemble({ messages }) { messages[1].content += '!'; throw new RangeError('no'); },
        ingest({ message }) { delete message.content; }";
    let files = Files::engine("", members);
    block_on(async {
        let rig = Rig::ready(files.target(), "").await;
        let given = [user("one"), user("two")];
        for _ in 0..2 {
            let reply = rig.assemble(&given).await;
            assert_says(
                &reply.answer,
                r#"name: "RangeError", message: "no", frames: ["index.mjs:4:"#,
            );
            let edits: Vec<_> =
                reply.edits.into_iter().map(|it| (it.before.id(), it.after)).collect();
            assert_eq!(edits, [(given[1].id(), user("two!"))]);
        }
        let reply = rig.call(Method::Ingest, json!({"message": user("one").value()})).await;
        assert_eq!(reply.edits[0].after.value(), &json!({"role": "user"}));
    });
}

#[test]
fn a_message_with_a_date_or_a_set_is_not_taken_for_edited() {
    let assemble = "assemble: ({ messages }) => ({ messages: [...messages, { at: new Date(0), tags: new Set([1]) }] })";
    let files = Files::engine("", assemble);
    block_on(async {
        let rig = Rig::ready(files.target(), "").await;
        let first = returned(rig.assemble(&[]).await);
        assert_eq!(first.messages()[0].value()["at"], "1970-01-01T00:00:00.000Z");
        assert!(rig.assemble(first.messages()).await.edits.is_empty());
    });
}

#[test]
fn a_long_history_crosses_and_a_new_scenario_starts_afresh() {
    let files = Files::engine("", "");
    let history: Vec<_> = (0..20_000).map(|n| user(&format!("message {n}"))).collect();
    block_on(async {
        let rig = Rig::ready(files.target(), "").await;
        for _ in 0..2 {
            let ids = |messages: &[Message]| messages.iter().map(Message::id).collect::<Vec<_>>();
            assert_eq!(ids(returned(rig.assemble(&history).await).messages()), ids(&history));
            rig.driver.attach(rig.ear.clone());
            rig.value(Method::Factory, json!({})).await;
        }
    });
}

#[test]
fn overlapping_calls_keep_their_own_callbacks_and_memory() {
    let top = "import * as sdk from 'openclaw/plugin-sdk/core';";
    let members = "async compact({ wait, ...rest }) {
        await new Promise((go) => setTimeout(go, wait));
        await sdk.delegateCompactionToRuntime(rest);
        return sdk.buildMemorySystemPromptAddition({});
    }";
    let files = Files::engine(top, members);
    block_on(async {
        let rig = Rig::ready(files.target(), "").await;
        let [slow, quick] = [(300, "slow"), (0, "quick")].map(|(wait, memory)| Invocation {
            memory: Some(memory.into()),
            ..rig.invocation(Method::Compact, Payload::new(json!({"wait": wait})))
        });
        let (first, second) = tokio::join!(rig.driver.invoke(&slow), rig.driver.invoke(&quick));
        assert_eq!([returned(first).value, returned(second).value], ["slow", "quick"]);
        let asked = [quick.id, slow.id].map(|id| (Some(id), CallbackName::Delegate));
        assert_eq!(rig.ear.callbacks.take(), asked);
        assert_says(rig.call(Method::Compact, json!({"fail": "no model"})).await, "no model");
    });
}

#[test]
fn an_abort_reaches_the_signal_and_ends_a_completion() {
    let files =
        Files::engine("", "compact: (p) => p.complete({ hang: true, signal: p.abortSignal })");
    block_on(async {
        let rig = Rig::ready(files.target(), "").await;
        let params =
            json!({"complete": js::function("llm.complete"), "abortSignal": js::abort_signal()});
        let compact = rig.invocation(Method::Compact, Payload::new(params));
        let abort = async {
            while rig.ear.callbacks.borrow().is_empty() {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
            rig.driver.abort(compact.id);
        };
        assert_says(tokio::join!(rig.driver.invoke(&compact), abort).0, "AbortError");
    });
}

#[test]
fn what_is_printed_is_logged_and_disturbs_nothing() {
    let members = r#"maintain() {
        console.log('{"jsonrpc":"2.0","id":3,"result":1}'); api.logger.warn('%s', 'two');
        process.stderr.write('three'); fs.writeSync(1, 'four\n'); execSync('echo five', { stdio: 'inherit' });
        return 2;
    }"#;
    let files = Files::engine(
        "import fs from 'node:fs'; import { execSync } from 'node:child_process';",
        members,
    );
    block_on(async {
        let rig = Rig::ready(files.target(), "").await;
        assert_eq!(rig.value(Method::Maintain, json!({})).await, 2);
        rig.driver.stop(Stop::Clean).await;
        let mut logs = rig.ear.logs.take();
        logs.sort();
        assert_eq!(logs[..4], ["five", "four", "three", "warn: two"]);
    });
}

#[test]
fn settling_waits_for_writes_and_requests_that_nobody_awaits() {
    let members = "afterTurn() {
        setTimeout(async () => {
            const { baseUrl } = api.config.models.providers.mock;
            const body = JSON.stringify({ model: 'm', input: 'text' });
            const answer = await fetch(`${baseUrl}/embeddings`, { method: 'POST', body });
            await writeFile('saved', await answer.text());
            api.logger.info('saved');
        }, 30);
    }";
    let files = Files::engine("import { writeFile } from 'node:fs/promises';", members);
    block_on(async {
        let rig = Rig::ready(files.target(), "").await;
        rig.value(Method::AfterTurn, json!({})).await;
        rig.driver.settle().await;
        assert_says(fs::read_to_string(rig.scratch.home().join("saved")), "embedding");
        assert_eq!(rig.ear.logs.take(), ["info: saved"]);
    });
}

#[test]
fn probes_count_the_plugins_own_files_across_a_restart() {
    let files = Files::new(&[
        (
            "index.ts",
            &module(
                "import dep from 'dep';",
                "maintain(p: any) { if (p.word === 'open') return dep; }",
            ),
        ),
        ("node_modules/dep/index.ts", "export default Math.random() > 2 ? 1 : 2;"),
    ]);
    let probes = Arc::new(Probes::default());
    block_on(async {
        let rig =
            Rig::launch(files.target(), "", |launch| launch.probes = Some(probes.clone())).await;
        rig.boot().await;
        rig.value(Method::Maintain, json!({"word": "shut"})).await;
        rig.driver.stop(Stop::Kill).await;
        let coverage = rig.driver.coverage().await.unwrap();
        assert!(coverage.operands.iter().any(|it| it.seen == "shut" && it.wanted == "open"));
        assert!(rig.driver.coverage().await.unwrap().hits.is_empty());
    });
    assert_eq!(probes.files().len(), 1);
}

#[test]
fn legacy_passes_messages_through_and_delegates() {
    block_on(async {
        let rig = Rig::ready(Target::find("builtin:legacy").unwrap(), "").await;
        let given = user("one");
        assert_eq!(
            returned(rig.assemble(std::slice::from_ref(&given)).await).messages()[0].id(),
            given.id()
        );
        assert_eq!(
            rig.value(Method::Compact, json!({"force": true})).await,
            json!({"force": true})
        );
        assert_eq!(rig.ear.callbacks.take()[0].1, CallbackName::Delegate);
    });
}
