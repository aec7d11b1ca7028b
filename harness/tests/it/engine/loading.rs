//! What each release loads, and what a loaded plugin is given.

use std::collections::HashMap;

use ctxcheck::engine::Stop;
use ctxcheck::trace::Place;

use super::*;
use crate::user::repository;

/// Returns the cases on which the model's verdict is not the one recorded for the release.
fn differences_from(release: Release) -> Vec<String> {
    let cases = include_str!("../../fixtures/loading.txt").split("\n=== ").skip(1);
    let recorded = repository(&format!("releases/{}/loading.txt", release.host()));
    let recorded = fs::read_to_string(recorded).unwrap();
    let recorded: HashMap<_, _> = recorded.lines().filter_map(|it| it.split_once(": ")).collect();
    let mut differences = Vec::new();
    for case in cases {
        let mut parts = case.split("\n--- ");
        let heading = parts.next().unwrap();
        let (name, causes) = heading.split_once(": ").unwrap_or((heading, ""));
        let expected = if recorded[name] == "loads" { "loads" } else { causes };
        let files = Files::new(&[("plugin/openclaw.plugin.json", MANIFEST)]);
        fs::remove_file(files.path("openclaw.plugin.json")).unwrap();
        for file in parts {
            let (path, text) = file.split_once('\n').unwrap_or((file, ""));
            let text = text.replace("ENGINE", "api.registerContextEngine('p', () => ({}));");
            match format!("plugin/{path}").split_once(" -> ") {
                Some((link, target)) => {
                    fs::create_dir_all(files.path(link).parent().unwrap()).unwrap();
                    std::os::unix::fs::symlink(target, files.path(link)).unwrap();
                }
                None => files.write(
                    &format!("plugin/{path}"),
                    &text.replace("BOM", "\u{feff}").replace('\n', "\r\n"),
                ),
            }
        }
        let loaded = block_on(async {
            Rig::on(find(&files.path("plugin"))?, release, "").await.start().await
        });
        let verdict = match &loaded {
            Ok(loaded) if let Some(fault) = loaded.refusal.iter().chain(&loaded.mended).next() => {
                &fault.cause
            }
            Ok(Loaded { engines, .. }) if engines == &["p"] => "loads",
            Ok(_) => "no-engine",
            // On an older Node than the host's, ctxcheck says that it cannot tell.
            Err(error) if error.to_string().contains("put Node 24") => continue,
            Err(_) => "error",
        };
        if !expected.split(' ').any(|expected| expected == verdict) {
            differences.push(format!("{release:?} {name}: {verdict}: {loaded:?}"));
        }
    }
    differences
}

#[test]
fn each_release_loads_what_the_real_one_does() {
    let differences = std::thread::scope(|threads| {
        let running = Release::ALL.map(|release| threads.spawn(move || differences_from(release)));
        running.map(|thread| thread.join().unwrap()).concat()
    });
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn a_stack_names_the_authors_lines() {
    let source = "interface Gone {\n  a: 1;\n}\n\nenum Kept { A }\nexport function fail(\n  _: Gone,\n) {\n  throw new Error('here');\n}";
    let built =
        r#"{"version": 3, "sources": ["../src/built.ts"], "names": [], "mappings": "AAEA"}"#;
    let members = "maintain() { fail(); }, bootstrap() { built(); }";
    let files = Files::new(&[
        (
            "index.ts",
            &module(
                "import { fail } from './src/fail.js'; import built from './out/built.js';",
                members,
            ),
        ),
        ("src/fail.ts", source),
        ("out/built.js", "export default () => { throw new Error('there'); };"),
        ("out/built.js.map", built),
        ("src/built.ts", ""),
    ]);
    block_on(async {
        let rig = Rig::ready(files.target(), "").await;
        assert_says(
            rig.call(Method::Maintain, json!({})).await,
            r#"["src/fail.ts:9:9", "index.ts:4:"#,
        );
        assert_says(rig.call(Method::Bootstrap, json!({})).await, r#"["src/built.ts:3:1", "#);
    });
}

#[test]
fn an_error_names_an_import_as_its_author_wrote_it() {
    let members = "maintain() { size(); }, bootstrap() { table.rows(); }";
    let files = Files::engine("import { size, table } from './lib.mjs';", members);
    files.write("lib.mjs", "export const size = 1, table = {};");
    block_on(async {
        let rig = Rig::ready(files.target(), "").await;
        assert_says(rig.call(Method::Maintain, json!({})).await, "\"size is not a function");
        assert_says(rig.call(Method::Bootstrap, json!({})).await, "\"table.rows is not a function");
    });
}

#[test]
fn late_imports_reach_the_sdk_and_files_that_await() {
    let members = "async maintain() {
        const { isCronSessionKey } = await import('openclaw/plugin-sdk/routing');
        const { value } = await import('./slow.mjs');
        const hidden = await new Function('name', 'return import(name)')('node:path');
        const absent = await import('no-such-package').catch((error) => error.code);
        return [isCronSessionKey('agent:main:cron:1'), value, hidden.sep, absent];
    }";
    let files = Files::engine("", members);
    files.write("slow.mjs", "import { one } from './slower.mjs'; export const value = one + 1;");
    files.write("slower.mjs", "export const one = await Promise.resolve(1);");
    block_on(async {
        let rig = Rig::ready(files.target(), "").await;
        assert_eq!(
            rig.value(Method::Maintain, json!({})).await,
            json!([true, 2, "/", "ERR_MODULE_NOT_FOUND"])
        );
    });
}

#[test]
fn a_real_function_that_we_lack_is_not_the_engines_fault() {
    let members = "maintain() { try { createDedupeCache(); } catch {} try { api.runtime.subagent.run(); } catch {} }";
    let top = "import { createDedupeCache } from 'openclaw/plugin-sdk/core';";
    let (later, at_once) =
        (Files::engine(top, members), Files::engine(&format!("{top} createDedupeCache();"), ""));
    block_on(async {
        let rig = Rig::ready(later.target(), "").await;
        assert_eq!(rig.incidents().await, []);
        rig.value(Method::Maintain, json!({})).await;
        let names = ["createDedupeCache from openclaw/plugin-sdk/core", "api.runtime.subagent.run"];
        assert_eq!(
            rig.incidents().await,
            names.map(|name| Incident::Unsupplied { name: name.into() })
        );

        let rig = Rig::on(at_once.target(), Release::V2026_9, "").await;
        assert_says(rig.start().await.unwrap_err(), "does not supply createDedupeCache");
    });
}

#[test]
fn a_worker_can_be_given_the_flags_of_its_process() {
    let top = "import { once } from 'node:events'; import { Worker } from 'node:worker_threads';";
    let members =
        "maintain: () => once(new Worker('', { eval: true, execArgv: process.execArgv }), 'exit')";
    let files = Files::engine(top, members);
    block_on(async {
        let rig = Rig::ready(files.target(), "").await;
        assert_eq!(rig.value(Method::Maintain, json!({})).await, json!([0]));
    });
}

/// The expected values are what 2026.9.6 answers.
#[test]
fn a_program_is_run_as_the_host_runs_it() {
    let members = "async maintain() {
        const run = async (script, options) => {
            const ran = await api.runtime.system.runCommandWithTimeout(['sh', '-c', script], options);
            return [ran.code, ran.termination, ran.stdout, ran.stderr];
        };
        const absent = { argv: ['no-such-program'], timeoutMs: 9000 };
        return Promise.all([
            run('cat; echo $WHO >&2; exit 3', { input: 'é', env: { WHO: 'me' } }),
            run('kill -9 $$', 9000),
            run('trap : TERM; while :; do sleep 1; done', 200),
            run('exec sleep 9', { noOutputTimeoutMs: 200 }),
            run('exec sleep 9', { signal: AbortSignal.abort() }),
            api.runtime.system.runCommandWithTimeout(absent.argv, 9000).catch(({ code }) => code),
            runPluginCommandWithTimeout(absent).then(({ code }) => code),
        ]);
    }";
    let top = "import { runPluginCommandWithTimeout } from 'openclaw/plugin-sdk/run-command';";
    let files = Files::engine(top, members);
    let expected = json!([
        [3, "exit", "é", "me\n"],
        [null, "signal", "", ""],
        [124, "timeout", "", ""],
        [124, "no-output-timeout", "", ""],
        [null, "signal", "", ""],
        "ENOENT",
        1
    ]);
    block_on(async {
        let rig = Rig::ready(files.target(), "").await;
        assert_eq!(rig.value(Method::Maintain, json!({})).await, expected);
    });
}

#[test]
fn the_session_store_and_the_configuration_file_are_supplied() {
    let members = "async maintain({ sessionKey }) {
        await api.runtime.config.mutateConfigFile({ mutate(draft) { draft.mine = 1; } });
        return api.runtime.agent.session.getSessionEntry({ sessionKey }).sessionId;
    }";
    let files = Files::engine("", members);
    block_on(async {
        let rig = Rig::ready(files.target(), "").await;
        assert_eq!(
            rig.value(Method::Maintain, json!({"sessionKey": "k", "sessionId": "s"})).await,
            "s"
        );
        assert_says(rig.incidents().await, "HostConfig");
        assert_says(fs::read_to_string(rig.scratch.state().join("openclaw.json")), "mine");
    });
}

#[test]
fn a_users_configuration_decides_which_hooks_are_permitted() {
    let files =
        Files::new(&[("index.js", "export default (api) => api.on('agent_end', () => {});")]);
    for (hooks, expected) in [(json!({}), 0), (json!({"allowConversationAccess": true}), 1)] {
        files.write(
            "openclaw.json",
            &json!({"plugins": {"entries": {"p": {"hooks": hooks}}}}).to_string(),
        );
        let config = Arc::new(Config::read(&[files.path("openclaw.json")]).unwrap());
        let loaded = block_on(async {
            Rig::launch(files.target(), "", |it| it.config = config).await.start().await
        });
        assert_eq!(loaded.unwrap().hooks.len(), expected);
    }
}

#[test]
fn a_module_that_this_node_lacks_is_a_matter_of_set_up() {
    let files = Files::engine("import 'node:sqlite';", "");
    let probe = std::process::Command::new("node").args(["-e", "require('node:sqlite')"]).output();
    let started =
        block_on(async { Rig::on(files.target(), Release::V2026_9, "").await.start().await });
    if probe.unwrap().status.success() {
        assert_eq!(started.unwrap().engines, ["p"]);
    } else {
        assert_says(started.unwrap_err(), "Setup(\"the plugin uses node:sqlite");
    }
}

#[test]
fn options_get_defaults_and_addresses_and_are_validated() {
    let files = Files::engine(
        "",
        "maintain: () => [api.pluginConfig, api.config.plugins.entries.p.config]",
    );
    let properties =
        json!({"depth": {"type": "integer", "default": 3}, "port": {"type": "integer"}});
    let schema =
        json!({"properties": properties, "required": ["port"], "additionalProperties": false});
    files.write("openclaw.plugin.json", &json!({"id": "p", "configSchema": schema}).to_string());
    block_on(async {
        let rig = Rig::ready(files.target(), "options.port = '{model.port}'").await;
        let port = rig.backend.expand(&json!("{model.port}"));
        let expected = json!([{"port": port, "depth": 3}, {"port": port}]);
        assert_eq!(rig.value(Method::Maintain, json!({})).await, expected);

        for (config, said) in [
            ("", r#"\"port\" is a required property"#),
            ("options = { port = 1, dept = 2 }", "did you mean `depth`?"),
            ("options.port = 'hunter2'", r#"`options.port` is not of type \"integer\""#),
        ] {
            let error =
                Rig::on(files.target(), Release::V2026_9, config).await.start().await.unwrap_err();
            assert_says(&error, said);
            assert!(matches!(error, DriverError::Setup(text) if !text.contains("hunter2")));
        }
    });
}

#[test]
fn the_plugin_sees_a_scratch_home_and_none_of_our_environment() {
    let members =
        "maintain: () => [os.homedir(), os.userInfo().homedir, api.runtime.state.resolveStateDir(),
        process.env.CARGO_MANIFEST_DIR ?? null, process.env.GIVEN]";
    let files = Files::engine("import os from 'node:os';", members);
    block_on(async {
        let rig = Rig::ready(files.target(), "env.GIVEN = '{scratch}'").await;
        let (home, state) = (rig.scratch.home(), rig.scratch.state());
        assert_eq!(
            rig.value(Method::Maintain, json!({})).await,
            json!([home, home, state, null, rig.scratch.path()])
        );
    });
}

#[test]
fn hooks_tools_and_services_run_and_refused_ones_are_named() {
    let source = "import fs from 'node:fs';
    let count = 0;
    export default (api) => {
        const say = (word) => () => api.logger.info(word);
        api.logger.info(`${api.registrationMode} ${++count}`);
        fs.writeFileSync('marker', '');
        api.registerContextEngine('p', () => ({}));
        api.registerContextEngine('legacy', () => ({}));
        api.on('before_prompt_build', (event) => event.messages.length);
        api.on('before_prompt_build', (_, context) => context.sessionKey, { priority: 1 });
        api.on('before_agent_start', () => {});
        api.on('gateway_stop', say('gateway stops'));
        api.registerTool((context) => ({ name: 'recall', execute: (_, { word }) => [word, context.sessionKey] }));
        api.registerTool({ name: 'secret' });
        api.registerService({ id: 'good', start: say('started'), stop: say('stopped') });
        api.registerService({ id: 'bad', start() { throw new Error('no'); } });
        api.lifecycle.onDispose(say('disposed'));
        queueMicrotask(() => api.registerContextEngine('late', () => ({})));
    };";
    let manifest = r#"{"id": "p", "configSchema": {}, "contracts": {"tools": ["recall"]}}"#;
    let files = Files::new(&[("index.mjs", source), ("openclaw.plugin.json", manifest)]);
    block_on(async {
        let rig =
            Rig::on(files.target(), Release::V2026_9, "permissions.conversation-hooks = true")
                .await;
        let loaded = rig.start().await.unwrap();
        assert_eq!([loaded.engines, loaded.tools], [["p"], ["recall"]]);
        assert_eq!(loaded.hooks, ["before_prompt_build", "gateway_stop"]);
        let causes: Vec<_> = loaded.dropped.iter().map(|dropped| &dropped.cause).collect();
        assert_eq!(
            causes,
            [
                "engine-id-reserved",
                "hook-unknown",
                "tool-undeclared",
                "late-registration",
                "service-failed"
            ]
        );
        assert_eq!(
            rig.incidents().await,
            [Incident::Wrote { path: "~/marker".into(), place: Place::Discovery }]
        );

        let context = json!({"sessionKey": "k"});
        let hook = json!({"name": "before_prompt_build", "event": {}, "context": context, "messages": [{}]});
        assert_eq!(rig.value(Method::Hook, hook).await, json!(["k", 1]));
        let tool = json!({"name": "recall", "arguments": {"word": "w"}, "context": context});
        assert_eq!(rig.value(Method::Tool, tool).await, json!(["w", "k"]));

        rig.driver.announce_stop().await;
        rig.driver.stop(Stop::Clean).await;
        let said = rig.ear.logs.take().join(", ").replace("info: ", "");
        assert_eq!(
            said,
            "full 1, started, discovery 1, gateway stops, stopped, disposed, disposed"
        );
    });
}
