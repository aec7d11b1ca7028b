//! From what the user types to a target.

use std::os::unix::fs::PermissionsExt;

use ctxcheck::contract::HostId;
use flate2::write::GzEncoder;

use super::*;

/// Each entry is a name, its declared size if that is to be a lie, and its text.
fn pack(files: &Files, entries: &[(&str, Option<u64>, &str)]) -> PathBuf {
    let path = files.path("packed.tgz");
    let mut archive =
        tar::Builder::new(GzEncoder::new(fs::File::create(&path).unwrap(), Default::default()));
    for (name, size, text) in entries {
        let mut header = tar::Header::new_old();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_size(size.unwrap_or(text.len() as u64));
        header.set_mode(0o666);
        header.set_cksum();
        archive.append(&header, text.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap();
    path
}

fn start(target: Target) -> Result<Loaded, DriverError> {
    block_on(async { Rig::on(target, Release::V2026_9, "").await.start().await })
}

/// Returns the first fault for which the host refuses the plugin.
fn fault(target: Target) -> ctxcheck::trace::Refusal {
    let loaded = start(target).unwrap();
    loaded.refusal.into_iter().chain(loaded.mended).next().unwrap()
}

#[test]
fn a_path_that_is_no_plugin_is_told_what_to_give() {
    let files = Files::new(&[
        ("repository/plugin/openclaw.plugin.json", MANIFEST),
        ("empty/notes.txt", ""),
        ("empty/broken.tgz", "not gzip"),
        ("unbuilt/openclaw.plugin.json", MANIFEST),
        (
            "unbuilt/package.json",
            r#"{"openclaw": {"extensions": ["./dist/index.js"]}, "scripts": {"build": "tsc"}}"#,
        ),
        ("cut/package.json", "{"),
    ]);
    for (path, said) in [
        ("absent", "cannot open"),
        ("empty", "has no openclaw.plugin.json; give the folder"),
        ("empty/notes.txt", "is no plugin"),
        ("empty/broken.tgz", "cannot be unpacked"),
        ("repository", "give its folder plugin"),
        ("repository/plugin", "has no entry"),
        (
            "unbuilt",
            "lacks dist/index.js, which its package.json names as the entry; build it first",
        ),
        ("cut", "package.json that is not JSON"),
    ] {
        assert_says(find(&files.path(path)).unwrap_err(), said);
    }
    assert_says(Target::find("builtin:legasy").unwrap_err(), "did you mean `legacy`?");
}

#[test]
fn an_entry_file_is_loaded_with_the_manifest_above_it() {
    let files = Files::new(&[("out/main.js", &module("", ""))]);
    let target = find(&files.path("out/main.js")).unwrap();
    assert_eq!((target.name(), target.entry()), ("p", Some(Path::new("out/main.js"))));
    assert_eq!(start(target).unwrap().kinds.unwrap(), ["context-engine"]);
}

#[test]
fn a_built_in_engine_is_unpacked_for_as_long_as_it_is_needed() {
    let target = Target::find("builtin:owning").unwrap();
    let root = target.root().unwrap().to_owned();
    assert_eq!(target.folder(), None);
    assert_eq!(start(target).unwrap().engines.len(), 1);
    assert!(!root.exists());
}

#[test]
fn a_package_runs_with_the_dependencies_beside_it() {
    let files = Files::new(&[]);
    let source = module("import 'dep';", "");
    let package = r#"{"dependencies": {"dep": "1"}, "openclaw": {"extensions": ["./index.ts"]}}"#;
    let entries = [
        ("package/openclaw.plugin.json", None, MANIFEST),
        ("package/package.json", None, package),
        ("package/index.ts", None, &source),
    ];
    let path = pack(&files, &entries);
    assert_says(start(find(&path).unwrap()).unwrap_err(), "npm install");

    files.write("node_modules/dep/index.js", "");
    files.write("node_modules/dep/package.json", "{}");
    let loaded = start(find(&path).unwrap()).unwrap();
    assert_eq!((loaded.engines.len(), &*loaded.dropped[0].cause), (1, "package-unbuilt"));
    assert!(files.path("node_modules/dep/index.js").exists());

    for (kept, cause) in [(&entries[..2], "entry-missing"), (&entries[1..], "manifest-missing")] {
        assert_eq!(fault(find(&pack(&files, kept)).unwrap()).cause, cause);
    }
}

#[test]
fn a_package_without_a_list_of_extensions_cannot_be_installed() {
    let (files, source) = (Files::new(&[]), module("", ""));
    let entries = [
        ("package/openclaw.plugin.json", None, MANIFEST),
        ("package/package.json", None, "{}"),
        ("package/index.mjs", None, &source),
    ];
    let loaded = start(find(&pack(&files, &entries)).unwrap()).unwrap();
    assert_eq!((loaded.engines.len(), &*loaded.dropped[0].cause), (1, "extensions-missing"));
}

#[test]
fn an_archive_stays_within_its_folder_and_its_limits() {
    let files = Files::new(&[]);
    let outside = files.path("x");
    for (name, size, said) in [
        ("package/../../x", None, "leads out"),
        (outside.to_str().unwrap(), None, "leads out"),
        ("package/huge", Some(1 << 32), "over the limit"),
    ] {
        assert_says(find(&pack(&files, &[(name, size, "")])).unwrap_err(), said);
    }
    assert!(!outside.exists());
}

#[test]
fn files_that_others_could_change_are_refused() {
    let files = Files::engine("", "");
    let cause = || fault(files.target()).cause;
    fs::hard_link(files.path("index.mjs"), files.path("twin")).unwrap();
    assert_eq!(cause(), "hard-link");
    fs::set_permissions(files.path("index.mjs"), fs::Permissions::from_mode(0o666)).unwrap();
    assert_eq!(cause(), "world-writable");
}

#[test]
fn a_manifest_past_the_limits_is_refused() {
    let files = Files::engine("", "");
    for (text, said) in [("[".repeat(200_000), "is not JSON"), (" ".repeat(300_000), "256 KiB")] {
        files.write("openclaw.plugin.json", &text);
        assert_says(fault(files.target()), said);
    }
}

#[test]
fn the_default_hosts_are_those_that_the_package_admits() {
    let files = Files::engine("", "");
    for (package, hosts) in [
        (json!({}), &[HostId::V2026_9, HostId::Contract][..]),
        (
            json!({"openclaw": {"compat": {"pluginApi": ">=2026.5.1 <2026.7.2"}}}),
            &[HostId::V2026_7, HostId::V2026_5],
        ),
        (
            json!({"peerDependencies": {"openclaw": "~2026.3.1"}}),
            &[HostId::V2026_5, HostId::V2026_3],
        ),
    ] {
        files.write("package.json", &package.to_string());
        assert_eq!(files.target().default_hosts(), hosts);
    }
}
