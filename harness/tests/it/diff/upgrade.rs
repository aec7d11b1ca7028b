//! The new build takes over the old one's state.

use super::{QUICK, builds, diff};
use crate::user::{Folder, Ran};

/// The old build keeps its keys in `keys`, and the new one in `keys-2`.
fn with_new_store(migration: &str) -> Folder {
    let code = format!("const old = keys.slice(0, -2);\nif (fs.existsSync(old)) {{ {migration} }}");
    let folder = builds(&[], &[("register", &code)]);
    folder.edit("new/index.js", r#""keys");"#, r#""keys-2");"#);
    folder
}

fn upgrade(folder: &Folder) -> Ran {
    diff(folder, &QUICK.replace("--upgrade-time 0", "--upgrade-time 10m"))
}

#[test]
fn a_store_that_is_orphaned_fails_the_upgrade() {
    let ran = upgrade(&with_new_store("")).exits(1).says("does not answer `duplicate`");
    assert_eq!(ran.json()["upgrade"]["status"], "failed");
}

#[test]
fn a_build_that_cannot_start_on_the_old_state_fails_it() {
    let folder = builds(
        &[("register", "fs.writeFileSync(`${keys}.v1`, '');")],
        &[("register", "if (fs.existsSync(`${keys}.v1`)) throw new Error('unknown format');")],
    );
    upgrade(&folder).exits(1).says("does not start").says("unknown format");
}

#[test]
fn texts_that_the_recall_probe_no_longer_finds_fail_it() {
    let store = |name: &str| {
        format!(
            "const notes = `${{keys}}.{name}`;
            fs.appendFileSync(notes, '');
            const find = (query) => fs.readFileSync(notes, 'utf8').split('\\n').filter((it) => it.includes(query));
            const execute = async (_, {{ query }}) => ({{ content: [{{ type: 'text', text: find(query).join() }}] }});
            api.registerTool({{ name: 'find', description: 'Finds.', parameters: {{}}, execute }});"
        )
    };
    let keep = ("commit", "fs.appendFileSync(notes, JSON.stringify(params.messages) + '\\n');");
    let folder = builds(&[("register", &store("a")), keep], &[("register", &store("b")), keep]);
    folder.write(
        "ctxcheck.toml",
        "intent.recall = { tool = 'find', arguments = { query = '{query}' } }",
    );
    for manifest in ["old/openclaw.plugin.json", "new/openclaw.plugin.json"] {
        let declared =
            folder.read(manifest).replacen('{', r#"{"contracts": {"tools": ["find"]},"#, 1);
        folder.write(manifest, declared);
    }
    upgrade(&folder).exits(1).says("the recall probe misses what the old build stored");
}

#[test]
fn a_migration_must_survive_a_kill_at_each_write() {
    let report = upgrade(&with_new_store("fs.renameSync(old, keys);")).exits(0).json();
    assert!(report["upgrade"]["kills"].as_u64() >= Some(2), "{report:#}");
    let in_two_steps = "fs.renameSync(old, `${old}.tmp`); fs.renameSync(`${old}.tmp`, keys);";
    upgrade(&with_new_store(in_two_steps))
        .exits(1)
        .says("after a kill at")
        .says("of the first start");
}
