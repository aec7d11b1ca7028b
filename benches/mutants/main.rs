//! How many random one-line mutants of a plugin fail `run`, and how many `diff` shows.
//!
//! `cargo bench --bench mutants -- [PLUGIN]...` takes the plugins' folders, or else the reference
//! engines. `MUTANTS` (20) is the number for each plugin, and `SEED` (1) chooses them. `RUN_ARGS`
//! is added to every command, and `DIFF_ARGS` to `diff`. To save time, a command is tried with
//! `--quick` first, and in full only if that shows nothing. If `RUN_ARGS` names suites or scenarios,
//! `--quick` is skipped.

mod sites;

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;

use ctxcheck::check::build::code_files;
use ctxcheck::check::{self, Plan};
use ctxcheck::config::Config;
use ctxcheck::diff::EditedCopy;
use ctxcheck::engine::Target;
use ctxcheck::host::Setup;
use ctxcheck::scenario::SeededRandom;
use serde_json::Value;

const ENGINES: [&str; 5] = ["delegating", "owning", "retrieval", "shared-memory", "summary-graph"];

struct Mutant {
    file: PathBuf,
    text: String,
    /// The line's place, and its new text.
    label: String,
}

/// What a diff makes of a mutant.
#[derive(PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Seen {
    Shown,
    Unreached,
    Survives,
}

impl Seen {
    fn in_report(json: &[u8]) -> Self {
        let diff: Value = serde_json::from_slice(json).expect("`diff` gives a report");
        let has = |list: &str| diff[list].as_array().is_some_and(|it| !it.is_empty());
        if diff["verdict"] == "fail" || ["changes", "findings", "fixed"].into_iter().any(has) {
            Self::Shown
        } else if has("unreached") {
            Self::Unreached
        } else {
            Self::Survives
        }
    }
}

#[derive(Default)]
struct Tally {
    mutants: usize,
    fail_run: usize,
    shown: usize,
    unreached: usize,
}

fn main() {
    let mut plugins = Vec::from_iter(std::env::args().skip(1).filter(|it| !it.starts_with('-')));
    if plugins.is_empty() {
        plugins = ENGINES.map(|name| format!("builtin:{name}")).into();
    }
    let mut tally = Tally::default();
    plugins.iter().for_each(|plugin| measure(plugin, &mut tally));
    let Tally { mutants, fail_run, shown, unreached } = tally;
    let share = |count: usize| format!("{count} of {mutants} ({}%)", count * 100 / mutants.max(1));
    println!("\nfail `run`: {}\nshown by `diff`: {}", share(fail_run), share(shown));
    println!("only named as unreached: {}", share(unreached));
}

fn measure(plugin: &str, tally: &mut Tally) {
    let target = Target::find(plugin).expect("the folder holds a plugin");
    let original = target.root().expect("it is a Node plugin").to_string_lossy();
    let work = tempfile::tempdir().expect("a folder can be made");
    let ctxcheck = |words: &[&str], variables: &[&str]| {
        let more = variables.iter().filter_map(|name| shlex::split(&std::env::var(name).ok()?));
        let mut command = Command::new(env!("CARGO_BIN_EXE_ctxcheck"));
        command.args(words).args(more.flatten()).current_dir(&work).stdin(Stdio::null());
        let ended = command.output().expect("ctxcheck starts");
        let said = String::from_utf8_lossy(&ended.stderr);
        assert_ne!(ended.status.code(), Some(2), "{words:?}: {said}");
        ended
    };
    std::fs::write(work.path().join("known.toml"), "version = 3\n").expect("it can be written");
    ctxcheck(&["baseline", &original, "--baseline", "known.toml"], &["RUN_ARGS"]);

    let run_args = std::env::var("RUN_ARGS").unwrap_or_default();
    let may_be_quick = !["--suite", "--scenario"].iter().any(|it| run_args.contains(it));

    println!("{}\n  run     diff", target.name());
    for Mutant { file, text, label } in mutants(&target) {
        let copy = EditedCopy::new(&target, &file, &text).expect("the plugin can be copied");
        let mutant = copy.target.root().expect("it is a Node plugin").to_string_lossy();
        let fails = |more: &[&str]| {
            let run = [&["run", &mutant, "--baseline", "known.toml"], more].concat();
            !ctxcheck(&run, &["RUN_ARGS"]).status.success()
        };
        let diff = |more: &[&str]| {
            let diff = [&["diff", &original, &mutant, "--format", "json"], more].concat();
            Seen::in_report(&ctxcheck(&diff, &["RUN_ARGS", "DIFF_ARGS"]).stdout)
        };
        let quick = may_be_quick.then(|| diff(&["--quick", "--search-time=0", "--upgrade-time=0"]));
        let seen = quick.filter(|it| *it == Seen::Shown).unwrap_or_else(|| diff(&[]));
        // A diff plays the sessions of a run, and shows each finding that would fail it.
        let fails_run = seen == Seen::Shown && (may_be_quick && fails(&["--quick"]) || fails(&[]));

        tally.mutants += 1;
        tally.fail_run += usize::from(fails_run);
        tally.shown += usize::from(seen == Seen::Shown);
        tally.unreached += usize::from(seen == Seen::Unreached);
        println!("  {:7} {seen:10} {label}", if fails_run { "fails" } else { "passes" });
    }
}

/// Returns the plugin's own files that a run loads, relative to its folder.
fn loaded_files(target: &Target) -> Vec<PathBuf> {
    let root = target.root().expect("it is a Node plugin");
    let file = Some(root.join("ctxcheck.toml")).filter(|it| it.exists());
    let config = Config::read(file.as_slice()).expect("its configuration is valid");
    let plan = Plan::new(Setup::new(target.clone(), Arc::new(config))).quick();
    check::run(&plan, &()).expect("the plugin can be played");
    let loaded = target.loaded_modules();
    let files = code_files(root).filter(|file| loaded.iter().any(|it| it == file.path()));
    files.map(|file| file.path().strip_prefix(root).expect("it is the plugin's").into()).collect()
}

fn mutants(target: &Target) -> Vec<Mutant> {
    let root = target.root().expect("it is a Node plugin");
    let files = loaded_files(target).into_iter();
    let read = |file: PathBuf| Some((std::fs::read_to_string(root.join(&file)).ok()?, file));
    let files = Vec::from_iter(files.filter_map(read));
    let mut edits = Vec::from_iter(files.iter().flat_map(|(text, file)| {
        sites::of(file, text).into_iter().map(move |site| (file, text, site))
    }));

    let random = SeededRandom::new(setting("SEED", 1), target.name());
    let count = edits.len().min(setting("MUTANTS", 20) as usize);
    let draw = |_| {
        let (file, text, site) = edits.swap_remove(random.number() as usize % edits.len());
        let (before, after) = (&text[..site.span.start as usize], &text[site.span.end as usize..]);
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|it| *it != '\n').count() + 1;
        let (old, new) = (site.span.source_text(text).trim(), site.replacement.trim());
        let label = format!("{}:{line}:{column}: `{old}` to `{new}`", file.display());
        Mutant { file: file.clone(), text: [before, &site.replacement, after].concat(), label }
    };
    (0..count).map(draw).collect()
}

fn setting(name: &str, default: u32) -> u32 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a number"))
}
