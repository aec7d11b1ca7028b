//! Where the reports go, and what happens when they cannot.

use std::fs::File;
use std::io::Read;
use std::os::fd::FromRawFd;
use std::ptr::null_mut;

use crate::user::{Folder, Ran};

const FAILING: &str = "run . --host 2026.9 --suite retry.yaml";
const PASSING: &str = "run builtin:legacy --host 2026.9 --suite retry.yaml";
const FINDING: &str = "commit/retry-not-duplicate";

#[test]
fn a_closed_pipe_changes_neither_the_exit_code_nor_the_reports() {
    let folder = Folder::with_plugin("forgetful");
    let closed = || std::io::pipe().unwrap().1;
    for (arguments, code) in [(FAILING, 1), (PASSING, 0)] {
        let mut command = folder.command(&format!("{arguments} --report json={code}.json"));
        Ran::of(command.stdout(closed()).stderr(closed())).exits(code);
    }
    assert!(folder.read("1.json").contains("committed-again"));
    assert!(folder.read("0.json").contains(r#""verdict": "pass""#));
    for arguments in ["rules", "explain commit", "completions bash", "schema config"] {
        assert_eq!(Ran::of(folder.command(arguments).stdout(closed())).exits(0).err, "");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_loses_no_finding_and_is_never_a_pass() {
    let folder = Folder::with_plugin("forgetful");
    let reports = "--report junit=/dev/full --report json=kept.json";
    let ran = folder.ctxcheck(&format!("{FAILING} {reports}")).exits(1).says("No space left");
    assert!(ran.out.contains(FINDING) && folder.read("kept.json").contains("committed-again"));
    folder.ctxcheck(&format!("{PASSING} {reports}")).exits(2).says("/dev/full");

    let full = || File::options().write(true).open("/dev/full").unwrap();
    Ran::of(folder.command(FAILING).stdout(full())).exits(1).says(FINDING).says("No space left");
    Ran::of(folder.command(PASSING).stdout(full())).exits(2);
}

#[test]
fn an_unwritable_report_path_is_refused_before_the_run() {
    let folder = Folder::with_plugin("forgetful");
    folder.write("old.json", "an earlier report");
    for path in ["index.js/report.xml", "."] {
        let reports = format!("--report json=old.json --report junit={path}");
        let ran = folder.ctxcheck(&format!("{FAILING} {reports}")).exits(2).says(path);
        assert_eq!((ran.out.as_str(), folder.read("old.json").as_str()), ("", "an earlier report"));
    }
}

#[test]
fn a_report_path_that_goes_bad_during_the_run_keeps_the_findings() {
    let folder = Folder::with_plugin("forgetful");
    folder.edit("index.js", "const engine", "import { mkdirSync } from 'node:fs';\nconst engine");
    let blocked = folder.path("report.json").display().to_string();
    folder.write("ctxcheck.toml", "files.allow-write = ['.']");
    let block = format!("mkdirSync({blocked:?}, {{ recursive: true }}); logger.info");
    folder.edit("index.js", "logger.info", &block);
    let ran = folder.ctxcheck(&format!("{FAILING} --report json={blocked}")).exits(1);
    assert!(ran.out.contains(FINDING) && ran.err.contains(&blocked), "{ran:?}");
}

#[test]
fn a_mistaken_report_option_says_what_is_wanted() {
    let folder = Folder::with_plugin("forgetful");
    for (reports, words) in [
        ("--report junit", "junit=FILE"),
        ("--report sarrif=a", "did you mean `sarif`?"),
        ("--report json=-", "--format"),
        ("--report json=a --report html=./a", "two reports"),
    ] {
        folder.ctxcheck(&format!("{FAILING} {reports}")).exits(2).says(words);
    }
}

/// A pseudo-terminal's screen side and its program side.
fn terminal() -> (File, File) {
    let (mut screen, mut program) = (0, 0);
    // SAFETY: the name and the settings may be null, and success gives two descriptors of our own.
    let opened = unsafe {
        assert_eq!(
            nix::libc::openpty(&mut screen, &mut program, null_mut(), null_mut(), null_mut()),
            0
        );
        [screen, program].map(|descriptor| File::from_raw_fd(descriptor))
    };
    // Unlike these, their copies are not inherited by other tests' processes.
    opened.map(|side| side.try_clone().unwrap()).into()
}

/// Everything that the command writes to a terminal.
fn on_a_terminal(folder: &Folder, variables: &[(&str, &str)]) -> String {
    let (mut screen, program) = terminal();
    let mut command = folder.command(FAILING);
    command.env("TERM", "xterm").envs(variables.iter().copied());
    command.stdout(program.try_clone().unwrap()).stderr(program);
    let mut child = command.spawn().unwrap();
    drop(command);
    let mut shown = Vec::new();
    // On Linux the end of a terminal's output is an error.
    let _ = screen.read_to_end(&mut shown);
    assert_eq!(child.wait().unwrap().code(), Some(1));
    String::from_utf8(shown).unwrap()
}

#[test]
fn only_a_terminal_gets_progress_and_colours_and_no_color_is_obeyed() {
    let folder = Folder::with_plugin("forgetful");
    let colour = regex::Regex::new(r"\x1b\[[0-9;]*m").unwrap();
    let shown = on_a_terminal(&folder, &[]);
    assert!(shown.contains("0/1") && colour.is_match(&shown), "{shown}");
    let shown = on_a_terminal(&folder, &[("NO_COLOR", "1")]);
    assert!(shown.contains(FINDING) && !colour.is_match(&shown), "{shown}");
    let piped = folder.ctxcheck(FAILING);
    assert!(piped.err.lines().all(|line| line.starts_with("found ")), "{piped:?}");
    assert!(!piped.err.contains('\x1b') && !piped.out.contains('\x1b'), "{piped:?}");
}
