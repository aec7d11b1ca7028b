//! What a failed backend excuses, and what it does not.

use std::net::TcpListener;

use crate::user::Folder;

const PROGRAMS: &str = "import * as programs from 'node:child_process';";
const TURNS: &str = "--scenario history/three-turns";
const THROW: &str = "throw new Error('planted');";

/// A service that answers its health check, and gives every other request this status.
fn with_service(folder: &Folder, status: u16) {
    let script = format!(
        "require('http').createServer((q, r) => {{ r.statusCode = q.url == '/health' ? 200 : {status}; \
         r.end(); }}).listen(+process.argv[2], '127.0.0.1');"
    );
    folder.write("service.cjs", script);
    folder.write(
        "ctxcheck.toml",
        "options.url = '{store.url}'\n[services.store]\ncommand = ['node', 'service.cjs', '{port}']\nready = '/health'",
    );
}

fn closed_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

#[test]
fn a_backend_that_never_works_makes_the_run_incomplete_until_it_is_optional() {
    let blocked = format!("await fetch('http://127.0.0.1:{}/')", closed_port());
    for (attempt, name, reason) in [
        ("programs.spawnSync('no-such-tool')", "no-such-tool", "is not installed"),
        ("programs.execSync('no-such-tool --help')", "no-such-tool", "is not installed"),
        (
            "await new Promise((done) => programs.exec('A=1 no-such-tool', done))",
            "no-such-tool",
            "is not installed",
        ),
        ("programs.execFileSync('false')", "false", "exit code 1"),
        (&blocked, "127.0.0.1", "is blocked"),
        ("await fetch(api.config.models.providers.mock.baseUrl + '/none')", "model", "status 404"),
    ] {
        let folder = Folder::with_engine(&[
            ("top", PROGRAMS),
            ("assemble", &format!("try {{ {attempt} }} catch {{}}")),
        ]);
        let report = folder.run(TURNS).exits(3).says(reason).says("backends.optional").json();
        assert_eq!(report["rules"]["history/recent-loss"], "not-exercised", "{attempt}");
        assert!(report["rule_notes"]["history/recent-loss"].to_string().contains(reason));

        folder.write("ctxcheck.toml", format!("backends.optional = ['{name}']"));
        assert_eq!(folder.run(TURNS).exits(0).json()["rules"]["history/recent-loss"], "passed");
    }
}

#[test]
fn a_service_that_answers_only_its_health_check_has_never_worked() {
    let search = "await fetch(api.pluginConfig.url + '/health');
        await fetch(api.pluginConfig.url + '/search', { method: 'POST', body: params.prompt });";
    let folder = Folder::with_engine(&[("assemble", search)]);
    with_service(&folder, 401);
    folder.run(TURNS).exits(3).says("status 401");
    with_service(&folder, 200);
    folder.run(TURNS).exits(0);
}

#[test]
fn an_allowed_address_that_answers_only_with_errors_has_never_worked() {
    let server = "import http from 'node:http';
        const server = http.createServer((_, r) => r.writeHead(503).end()).listen(0, '127.0.0.1').unref();";
    for request in [
        "await fetch(`http://127.0.0.1:${server.address().port}/`);",
        "await new Promise((done) => http.get({ host: '127.0.0.1', port: server.address().port }, done));",
    ] {
        let folder = Folder::with_engine(&[("top", server), ("assemble", request)]);
        folder.run(TURNS).exits(3).says("status 503");
    }
}

#[test]
fn an_excuse_covers_only_the_call_that_suffered_the_failure() {
    let missing = "programs.spawnSync('no-such-tool');";
    let throws_after = |marker, settings: &str| {
        let folder =
            Folder::with_engine(&[("top", PROGRAMS), (marker, missing), ("assemble", THROW)]);
        folder.write("ctxcheck.toml", settings);
        folder.run(TURNS)
    };
    let excused = throws_after("assemble", "").exits(3).json();
    assert_eq!(excused["rules"]["lifecycle/throws"], "not-exercised");
    assert!(excused["excused"].to_string().contains("lifecycle/throws"));
    throws_after("assemble", "backends.optional = ['no-such-tool']").exits(1).says("planted");
    throws_after("top", "").exits(1).says("planted");
    throws_after("factory", "").exits(1).says("planted");
}

#[test]
fn a_failed_look_up_does_not_excuse_the_budget_or_the_compaction() {
    let folder = Folder::with_engine(&[
        ("top", PROGRAMS),
        ("info", "ownsCompaction: true,"),
        ("assemble", "programs.spawnSync('no-such-embedder');"),
        ("compact", "return { ok: true, compacted: false, reason: 'below threshold' };"),
    ]);
    let mut alarms =
        folder.run("--scenario compaction/overflow-on-smaller-model").exits(1).alarms();
    alarms.sort();
    assert_eq!(alarms, ["budget/over-budget", "compaction/no-op", "lifecycle/turn-lost"]);
}

#[test]
fn an_unhandled_rejection_belongs_to_the_call_that_started_it() {
    let request = format!("void fetch('http://127.0.0.1:{}/');", closed_port());
    let in_call = Folder::with_engine(&[("assemble", &request)]).run(TURNS).exits(3);
    assert_eq!(in_call.alarms(), [""; 0]);
    assert_eq!(
        Folder::with_engine(&[("top", &request)]).run(TURNS).alarms(),
        ["lifecycle/unhandled"]
    );
}

#[test]
fn an_outage_excuses_the_call_that_met_it_even_when_calls_overlap() {
    let folder = Folder::with_engine(&[("commit", "await fetch(api.pluginConfig.url);")]);
    with_service(&folder, 200);
    let overlap = "steps:\n  - turn: {}\n  - service: { is: down }\n  - together: [{ session: a }, { session: b }]\n";
    folder.write("overlap.yaml", overlap);
    folder.run("--suite overlap.yaml --fail-on warning").exits(0);

    folder.insert("assemble", &format!("if (globalThis.seen) {THROW} globalThis.seen = true;"));
    assert_eq!(folder.run("--suite overlap.yaml").exits(1).alarms(), ["lifecycle/throws"]);
}

#[test]
fn a_compaction_is_not_blamed_for_the_delegation_of_the_next() {
    let skip = "if ((globalThis.calls = (globalThis.calls ?? 0) + 1) === 1)
        return { ok: true, compacted: false, reason: 'below threshold' };";
    let folder = Folder::with_engine(&[("compact", skip)]);
    let overflow = "window: 16000\nsteps:\n  - turn: { times: 30, user: { tokens: 400 }, reply: { tokens: 400 } }\n";
    folder.write("overflow.yaml", overflow);
    folder.insert("info", "ownsCompaction: true,");
    let report = folder.run("--suite overflow.yaml").json();
    assert_eq!(report["rules"]["compaction/bad-result"], "passed");
}

#[test]
fn the_note_on_an_unused_model_is_given_only_if_none_was_asked() {
    let note = |code: &str| {
        let selection = "--scenario history/three-turns --scenario activation/uninstall";
        let report = Folder::with_engine(&[("assemble", code)]).run(selection).json();
        report["rule_notes"]["compaction/silent-loss"].to_string()
    };
    assert!(note("").contains("asked no model"));
    let asks =
        "if (params.messages.length === 4) await api.runtime.llm.complete({ messages: [] });";
    assert!(note(asks).contains("asked a model"));
}
