//! Virtual time, seeded randomness, and faults at each write.

use crate::user::{Folder, Ran, repository};

const TWO_TURNS: &str = "steps:\n  - turn: {}\n  - wait: { days: 3 }\n  - turn: {}\n";

/// Returns the lines that the plugin logs with the prefix `seen `.
fn seen(folder: &Folder, scenario: &str) -> Vec<String> {
    folder.write("s.yaml", scenario);
    let ran = folder.run("--suite s.yaml --show-output");
    ran.err.lines().filter_map(|line| Some(line.split_once("seen ")?.1.to_owned())).collect()
}

#[test]
fn a_wait_moves_every_clock_and_fires_the_timers() {
    let top = "const started = [Date.now(), performance.now()];
        const signal = AbortSignal.timeout(86_400_000);
        let ticks = 0;
        setInterval(() => ticks++, 1000).unref();";
    let commit = "const days = [Date.now() - started[0], performance.now() - started[1]].map((ms) => Math.floor(ms / 864e5));
        api.logger.info(`seen ${days} ${signal.aborted} ${ticks > 10}`);";
    let folder = Folder::with_engine(&[("top", top), ("commit", commit)]);
    assert_eq!(seen(&folder, TWO_TURNS), ["0,0 false false", "3,3 true true"]);
}

#[test]
fn formatters_and_temporal_show_the_virtual_time() {
    // Only Node 26 has `Temporal` without a flag.
    let script = format!(
        "import {{ installClock }} from {:?};
        installClock(Date.UTC(2001, 1, 3));
        const years = new Intl.DateTimeFormat('en', {{ year: 'numeric', timeZone: 'UTC' }});
        console.log(years.format(), years.formatToParts()[0].value, years.format(0),
            `${{Temporal.Now.instant()}} ${{Temporal.Now.plainDateISO('UTC')}}`);",
        repository("harness/bridge/simulation/clock.mjs")
    );
    let mut node = std::process::Command::new("node");
    node.args(["--harmony-temporal", "--input-type=module", "-e", &script]);
    Ran::of(&mut node).says("2001 2001 1970 2001-02-03T00:00:00Z 2001-02-03");
}

#[test]
fn a_seed_decides_the_ids_the_times_and_the_random_numbers() {
    let commit = "api.logger.info(`seen ${params.advancementKey} ${Date.now()} ${Math.random()} ${crypto.randomUUID()}`);";
    let folder = Folder::with_engine(&[("commit", commit)]);
    let [first, again, other] =
        [1, 1, 2].map(|seed| seen(&folder, &format!("seed: {seed}\n{TWO_TURNS}")));
    assert_eq!((first.len(), &first), (2, &again));
    assert_ne!(first, other);
}

#[test]
fn a_plugin_that_may_reach_a_real_store_gets_new_ids_in_each_run() {
    let folder =
        Folder::with_engine(&[("commit", "api.logger.info(`seen ${params.advancementKey}`);")]);
    folder.write("ctxcheck.toml", "[network]\nallow = [\"localhost:9\"]\n");
    assert_ne!(seen(&folder, TWO_TURNS), seen(&folder, TWO_TURNS));
}

#[test]
fn a_timeout_does_not_fire_while_a_child_or_a_thread_does_real_work() {
    let top = r#"import { execFile } from "node:child_process";
        import { pbkdf2 } from "node:crypto";
        import { promisify } from "node:util";"#;
    let commit = r#"const late = new Promise((resolve) => setTimeout(resolve, 15_000, "late").unref());
        for (const work of [() => promisify(execFile)("sleep", ["0.1"]), () => promisify(pbkdf2)("a", "b", 2e5, 32, "sha256")]) {
          api.logger.info(`seen ${await Promise.race([late, work().then(() => "done")])}`);
        }"#;
    let folder = Folder::with_engine(&[("top", top), ("commit", commit)]);
    assert_eq!(seen(&folder, "steps:\n  - turn: {}\n"), ["done", "done"]);
}

#[test]
fn a_store_that_is_rewritten_in_place_is_found_with_its_line_and_replays() {
    let commit = r#"const whole = path.join(api.runtime.state.resolveStateDir(), "turns.json");
        const turns = fs.existsSync(whole) ? JSON.parse(fs.readFileSync(whole, "utf8")) : {};
        fs.writeFileSync(whole, JSON.stringify({ ...turns, [params.advancementKey]: params.messages }));"#;
    let folder = Folder::with_engine(&[("commit", commit)]);
    let report = folder.run("--scenario faults/commit").exits(1).json();
    let finding = &report["findings"][0];
    let message = finding["message"].as_str().unwrap();
    assert!(message.starts_with("after a full disk at writeFile (index.js:"), "{message}");
    let replay = finding["replay"].as_str().unwrap().strip_prefix("ctxcheck ").unwrap();
    folder.ctxcheck(replay).exits(1).says("after a full disk");
}

#[test]
fn the_time_that_other_sessions_take_is_not_blamed_on_a_call() {
    let folder = Folder::with_engine(&[]);
    let turns = (0..12).map(|number| format!("{{ session: chat{number} }}"));
    folder
        .write("s.yaml", format!("steps:\n  - together: [{}]\n", Vec::from_iter(turns).join(", ")));
    let report = folder.run("--suite s.yaml --rule lifecycle").exits(0).json();
    assert!(!report["findings"].to_string().contains(" took "), "{}", report["findings"]);
}

#[test]
fn a_fault_without_a_next_step_is_refused() {
    let folder = Folder::with_engine(&[]);
    folder.write("s.yaml", "steps:\n  - turn: {}\n  - fault: { is: kill }\n");
    folder.run("--suite s.yaml").exits(2).says("a fault strikes during the next step");
}

#[test]
#[ignore = "needs Node 24, and is run by .ci/real-host"]
fn sqlite_commits_need_a_transaction_and_follow_the_virtual_clock() {
    let commit = |begin: &str, end: &str| {
        format!(
            r#"const db = new Database(path.join(api.runtime.state.resolveStateDir(), "turns.db"));
            try {{
              db.exec("create table if not exists keys(key primary key); create table if not exists said(json)");
              {begin}
              const isNew = !db.prepare("select 1 from keys where key = ?").get(params.advancementKey);
              for (const it of isNew ? params.messages : []) db.prepare("insert into said values (?)").run(JSON.stringify(it));
              db.prepare("insert or ignore into keys values (?)").run(params.advancementKey);
              {end}
              api.logger.info(`seen ${{db.prepare("select date('now') as day").get().day}}`);
              return {{ status: isNew ? "committed" : "duplicate" }};
            }} finally {{ db.close(); }}"#
        )
    };
    for top in &sqlite_imports() {
        let faulty = Folder::with_engine(&[("top", top), ("commit", &commit("", ""))]);
        assert_eq!(faulty.run("--scenario faults/commit").alarms(), ["commit/not-atomic"], "{top}");
        let atomic = commit(r#"db.exec("begin");"#, r#"db.exec("commit");"#);
        let sound = Folder::with_engine(&[("top", top), ("commit", &atomic)]);
        sound.run("--scenario faults/commit --fail-on warning").exits(0);
        assert_eq!(seen(&sound, TWO_TURNS), ["2026-10-01", "2026-10-04"], "{top}");
    }
}

#[test]
#[ignore = "needs Node 24, and is run by .ci/real-host"]
fn a_fault_strikes_the_statements_of_a_tag_store() {
    let commit = r#"const db = new Database(path.join(api.runtime.state.resolveStateDir(), "turns.db"));
        try {
          db.exec("create table if not exists keys(key primary key); create table if not exists messages(json)");
          const sql = db.createTagStore();
          if (sql.get`select 1 from keys where key = ${params.advancementKey}`) return { status: "duplicate" };
          sql.run`insert into keys values (${params.advancementKey})`;
          for (const it of params.messages) sql.run`insert into messages values (${JSON.stringify(it)})`;
          return { status: "committed" };
        } finally { db.close(); }"#;
    let folder = Folder::with_engine(&[("top", &sqlite_imports()[0]), ("commit", commit)]);
    assert_eq!(folder.run("--scenario faults/commit").alarms(), ["commit/not-atomic"]);
}

#[test]
#[ignore = "needs Node 24, and is run by .ci/real-host"]
fn sqlite_may_wait_for_a_held_lock_only_briefly() {
    for top in &sqlite_imports() {
        let alarms = |millis: u32| {
            let commit = format!(
                r#"const db = new Database(path.join(api.runtime.state.resolveStateDir(), "turns.db"));
                try {{
                  db.exec("pragma busy_timeout = {millis}");
                  db.prepare("create table if not exists keys(key primary key)").run();
                }} finally {{ db.close(); }}"#
            );
            let folder = Folder::with_engine(&[("top", top), ("commit", &commit)]);
            folder.run("--scenario faults/held-lock").alarms()
        };
        assert_eq!(alarms(30_000), ["lifecycle/slow"], "{top}");
        assert_eq!(alarms(5_000), [""; 0], "{top}");
    }
}

#[test]
#[ignore = "needs Node 24, and is run by .ci/real-host"]
fn a_hardened_sqlite_connection_follows_the_virtual_clock() {
    let commit = r#"const db = new Database(":memory:");
        db.exec(`pragma foreign_keys = on; -- Hardening
          PRAGMA trusted_schema = OFF;
          create table said(text, day default (date('now')));
          create view days as select day, datetime('now') from said;
          insert into said(text) values ('pragma trusted_schema')`);
        const { trusted_schema } = db.prepare("pragma trusted_schema").get();
        const { text } = db.prepare("select text from said").get();
        if (trusted_schema !== 0 || text !== "pragma trusted_schema") throw new Error("changed");
        api.logger.info(`seen ${db.prepare("select day from days").get().day}`);"#;
    for top in &sqlite_imports() {
        let folder = Folder::with_engine(&[("top", top), ("commit", commit)]);
        assert_eq!(seen(&folder, TWO_TURNS), ["2026-10-01", "2026-10-04"], "{top}");
    }
}

/// Node 24 opens a pipe of its own, which must not count as something that the plugin waits for.
#[test]
#[ignore = "needs Node 24, and is run by .ci/real-host"]
fn a_sleep_within_a_call_takes_no_real_time() {
    let sleep = "await new Promise((resolve) => setTimeout(resolve, 3_000_000)); api.logger.info('seen the end');";
    let folder = Folder::with_engine(&[("commit", sleep)]);
    assert_eq!(seen(&folder, "steps:\n  - turn: {}\n"), ["the end"]);
}

/// Returns code that imports each SQLite library as `Database`.
fn sqlite_imports() -> [String; 2] {
    let addon = repository("node_modules/better-sqlite3");
    [
        r#"import { DatabaseSync as Database } from "node:sqlite";"#.to_owned(),
        format!(
            r#"import {{ createRequire }} from "node:module"; const Database = createRequire(import.meta.url)({addon:?});"#
        ),
    ]
}
