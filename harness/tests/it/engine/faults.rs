//! Engines that hang, die or run away. Each ends in an answer, and leaves no process behind.

use ctxcheck::contract::js;
use ctxcheck::engine::Stop;

use super::*;

const SPIN: &str = "process.on('SIGTERM', () => {}); for (;;);";
const EAT: &str =
    "for (const kept = []; ; ) kept.push(Buffer.alloc(1 << 20, 1), new Array(1 << 16).fill(0.5));";
const LIMITS: &str = "limits = { deadline-seconds = 5, memory-mib = 200 }";
const SPAWN: &str = "import { spawn } from 'node:child_process';";

/// Each fault, and what is said of it.
const ENDINGS: [(&str, &str); 4] = [
    ("process.exit(7);", "exited with code 7"),
    ("process.kill(process.pid, 'SIGKILL');", "was killed by SIGKILL"),
    (EAT, "used more than the limit of 200 MiB of memory"),
    ("for (const kept = []; ; ) kept.push(new Array(1 << 20).fill(0.5));", "limit of 200 MiB"),
];

/// Waits for a process to be gone, or to be a zombie that its new parent has yet to reap.
pub async fn assert_ends(pid: &str) {
    for _ in 0..500 {
        let is_gone =
            nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid.trim().parse().unwrap()), None)
                .is_err();
        let state =
            std::fs::read_to_string(format!("/proc/{}/stat", pid.trim())).unwrap_or_default();
        if is_gone || state.contains(") Z ") {
            return;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("process {pid} is still running");
}

fn in_factory(fault: &str) -> Files {
    let source =
        format!("export default (api) => api.registerContextEngine('p', () => {{ {fault} }});");
    Files::new(&[("index.mjs", &source)])
}

#[test]
fn an_ending_is_named_at_import_in_the_factory_and_in_a_method() {
    block_on(async {
        for (fault, said) in ENDINGS {
            let files = Files::engine(fault, "");
            let rig = Rig::on(files.target(), Release::V2026_9, LIMITS).await;
            let refusal = rig.start().await.unwrap().refusal.unwrap();
            assert_eq!((&*refusal.cause, rig.incidents().await), ("load-lost", vec![]));
            assert_says(refusal.message, said);

            let files = in_factory(fault);
            let rig = Rig::on(files.target(), Release::V2026_9, LIMITS).await;
            rig.start().await.unwrap();
            assert_says(rig.call(Method::Factory, json!({})).await, said);

            let files = Files::engine("", &format!("maintain() {{ {fault} }}"));
            let rig = Rig::ready(files.target(), LIMITS).await;
            assert_says(rig.call(Method::Maintain, json!({})).await, said);
            assert!(!rig.driver.is_running());
            rig.boot().await;
            assert_eq!(returned(rig.assemble(&[user("one")]).await).messages(), [user("one")]);
        }
    });
}

#[test]
fn a_call_that_spins_or_never_settles_is_killed_at_its_deadline() {
    block_on(async {
        for fault in
            [SPIN, "return new Promise(() => {});", "for (;;) console.log('x'.repeat(100));"]
        {
            let files = in_factory(&format!("console.log(process.pid); {fault}"));
            let rig =
                Rig::on(files.target(), Release::V2026_9, "limits.deadline-seconds = 1").await;
            rig.start().await.unwrap();
            assert_says(rig.call(Method::Factory, json!({})).await, "Stalled(1s)");
            assert!(!rig.driver.is_running());
            assert_says(rig.call(Method::Factory, json!({})).await, "Lost(");
            assert_ends(&rig.ear.logs.take()[0]).await;
        }
    });
}

#[test]
fn a_spin_at_import_is_refused_and_not_waited_for_twice() {
    let files = Files::engine(&format!("console.log(process.pid); {SPIN}"), "");
    block_on(async {
        let rig = Rig::on(files.target(), Release::V2026_9, LIMITS).await;
        for _ in 0..2 {
            assert_eq!(rig.start().await.unwrap().refusal.unwrap().cause, "load-stalled");
        }
        let [pid] = rig.ear.logs.take().try_into().unwrap();
        assert_ends(&pid).await;
    });
}

#[test]
fn a_call_that_is_still_loading_files_is_not_killed() {
    let members = "async maintain() {
        for (const file of ['a', 'b', 'c', 'd', 'e']) {
            await import(`./${file}.mjs`);
            await new Promise((go) => setTimeout(go, 700));
        }
        return 'done';
    }";
    let files = Files::engine("", members);
    "abcde".chars().for_each(|name| files.write(&format!("{name}.mjs"), ""));
    block_on(async {
        let rig = Rig::ready(files.target(), "limits.deadline-seconds = 3").await;
        assert_eq!(rig.value(Method::Maintain, json!({})).await, "done");
    });
}

#[test]
fn what_goes_wrong_between_calls_is_an_incident() {
    block_on(async {
        for (fault, said) in [
            ("process.exit(3);", r#"[Exited { how: "exited with code 3" }]"#),
            (SPIN, "had not responded for 2s"),
            ("throw new TypeError('late');", r#"[Unhandled { error: Thrown { name: "TypeError""#),
            ("Promise.reject({ get message() { throw 1; } });", "cannot be read"),
        ] {
            let files = Files::engine(
                "",
                &format!("maintain() {{ setTimeout(() => {{ {fault} }}, 90); }}"),
            );
            let rig = Rig::ready(files.target(), "limits.deadline-seconds = 2").await;
            rig.value(Method::Maintain, json!({})).await;
            assert_says(rig.incidents().await, said);
        }
    });
}

#[test]
fn a_blocked_event_loop_is_noticed() {
    let busy = "maintain() { const start = process.cpuUsage(); while (process.cpuUsage(start).user < 400_000); }";
    let files = Files::engine("", busy);
    block_on(async {
        let rig = Rig::ready(files.target(), "").await;
        rig.value(Method::Maintain, json!({})).await;
        assert!(matches!(rig.incidents().await[..], [Incident::LoopBlocked { millis: 300.., .. }]));
    });
}

#[test]
fn output_past_the_cap_is_dropped_until_the_next_scenario() {
    let members = "maintain() { for (let n = 0; n < 500; n++) console.log('x'.repeat(10_000)); },
        bootstrap() { execSync('head -c 5000000 /dev/zero', { stdio: 'inherit' }); }";
    let files = Files::engine("import { execSync } from 'node:child_process';", members);
    block_on(async {
        let rig = Rig::ready(files.target(), "").await;
        for method in [Method::Maintain, Method::Bootstrap] {
            rig.value(method, json!({})).await;
            assert_eq!(
                rig.incidents().await.iter().filter(|it| **it == Incident::Flooded).count(),
                1
            );
            assert!((1..=1 << 20).contains(&rig.ear.logs.take().concat().len()));
            rig.driver.attach(rig.ear.clone());
            rig.value(Method::Factory, json!({})).await;
        }
    });
}

#[test]
fn leftover_timers_and_children_are_counted_and_ended() {
    let members = "maintain() {
        setInterval(() => {}, 1000); setInterval(() => {}, 1000).unref();
        return [false, true].map((detached) => `${spawn('sleep', ['600'], { detached }).pid}`);
    }";
    let files = Files::engine(SPAWN, members);
    block_on(async {
        let rig = Rig::ready(files.target(), "").await;
        rig.driver.stop(Stop::Clean).await;
        assert_eq!(rig.incidents().await, []);

        rig.boot().await;
        let children = rig.value(Method::Maintain, json!({})).await;
        rig.driver.stop(Stop::Clean).await;
        assert_eq!(rig.incidents().await, [Incident::Leftovers { timers: 1, children: 2 }]);
        for child in children.as_array().unwrap() {
            assert_ends(child.as_str().unwrap()).await;
        }
    });
}

#[test]
fn dropping_the_driver_leaves_no_process_and_no_folder() {
    let members = "maintain() { fs.mkdirSync('locked/in', { recursive: true }); fs.chmodSync('locked', 0); return `${process.pid}`; }";
    let files = Files::engine("import fs from 'node:fs';", members);
    block_on(async {
        let rig = Rig::ready(files.target(), "").await;
        let (pid, folder) =
            (rig.value(Method::Maintain, json!({})).await, rig.scratch.path().to_owned());
        drop(rig);
        assert_ends(pid.as_str().unwrap()).await;
        assert!(!folder.exists());
    });
}

#[test]
fn a_result_that_json_cannot_hold_is_described() {
    let members = "maintain({ code }) { return eval(code); }";
    let files = Files::engine("", members);
    block_on(async {
        let rig = Rig::ready(files.target(), "").await;
        for (code, tag, said) in [
            ("const m = {}; m.self = m; ({ messages: [m] })", "unreadable", "a cycle"),
            ("({ messages: [], estimatedTokens: 1n })", "bigint", "a BigInt"),
            ("({ get messages() { throw 1; } })", "unreadable", "a getter that throws"),
            ("({ messages: [{ get role() { throw 1; } }] })", "unreadable", "a getter that throws"),
            (
                "({ a: new Proxy({}, { ownKeys() { throw 1; } }) })",
                "unreadable",
                "a getter that throws",
            ),
            (
                "let a = []; for (let n = 0; n < 1e5; n++) a = new Set([{ $js: a }]); a",
                "unreadable",
                "nesting past 100 levels",
            ),
        ] {
            let result = rig.value(Method::Maintain, json!({"code": code})).await;
            assert_eq!(js::find(&result, tag).map(js::describe).as_deref(), Some(said), "{code}");
        }
        for code in [
            "({ messages: [{ content: 'x'.repeat(100e6) }] })",
            "let a = 'x'.repeat(1000); for (let n = 0; n < 60; n++) a = [a, a]; a",
            "'한'.repeat(30e6)",
        ] {
            rig.boot().await;
            let reply = rig.call(Method::Maintain, json!({"code": code})).await;
            assert_says(reply.answer, r#"Lost("answered with more than the limit of 64 MiB")"#);
        }
    });
}
