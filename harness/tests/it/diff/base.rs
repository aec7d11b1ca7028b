//! `--base`: the old build comes from git.

use super::{QUICK, adding, each};
use crate::user::{Folder, RETRY};

/// A repository whose plugin is in `engine`. Its entry is a build, which is not committed.
fn repository() -> Folder {
    let folder = Folder::empty();
    folder.copy("harness/tests/plugins/template", "engine");
    folder.write("retry.yaml", RETRY);
    folder.write("engine/source.js", folder.read("engine/index.js"));
    folder.write("engine/node_modules/tool/kept.txt", "installed");
    folder.write(".gitignore", "index.js\nnode_modules\n");
    folder.commit_all();
    folder
}

#[test]
fn the_base_is_built_apart_and_the_work_tree_stays_as_it_is() {
    let folder = repository();
    let build = "rm -rf node_modules/* && cp source.js index.js";
    folder.write("engine/ctxcheck.toml", format!("diff.build = '{build}'"));
    folder.edit("engine/index.js", "/*assemble*/", &adding("'New.'"));
    folder.write("staged.txt", "");
    folder.git("add staged.txt");
    let status = folder.git("status --porcelain");

    let diff = || folder.ctxcheck(&format!("diff --base HEAD engine --format json {QUICK}"));
    let report = diff().exits(0).json();
    assert_eq!(each(&report["changes"], "traced"), [true]);
    assert!(report["changes"][0]["replay"].as_str().unwrap().contains("diff --base HEAD engine "));
    assert_eq!(folder.git("status --porcelain"), status);
    assert_eq!(folder.read("engine/node_modules/tool/kept.txt"), "installed");
    assert_eq!(diff().exits(0).json()["old"]["cached"], true);
}

#[test]
fn what_keeps_the_base_from_being_built_is_explained() {
    let folder = repository();
    folder.ctxcheck("diff --base absent engine").exits(2).says("no commit `absent`");
    folder.ctxcheck("diff --base HEAD engine").exits(2).says("`[diff]`");
    folder.write("engine/ctxcheck.toml", "diff.build = 'echo no compiler; exit 4'");
    folder.ctxcheck("diff --base HEAD engine").exits(2).says("| no compiler");
    Folder::with_plugin("template").ctxcheck("diff --base HEAD").exits(2).says("in a repository");
}
