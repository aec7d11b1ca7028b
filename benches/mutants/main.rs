//! How many random one-line mutants of a plugin fail `run`, and how many `diff` shows.
//!
//! `cargo bench --bench mutants -- [PLUGIN]...` takes the plugins' folders, or else the reference
//! engines. `MUTANTS` (20) is the number for each plugin, and `SEED` (1) chooses them. `RUN_ARGS`
//! is added to every command, and `DIFF_ARGS` to `diff`.

mod sites;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use ctxcheck::check::build::{code_files, is_built};
use ctxcheck::diff::EditedCopy;
use ctxcheck::engine::Target;
use ctxcheck::scenario::SeededRandom;
use serde_json::Value;

const ENGINES: [&str; 5] = ["delegating", "owning", "retrieval", "shared-memory", "summary-graph"];

struct Mutant {
    file: PathBuf,
    text: String,
    /// The line's place, and its new text.
    label: String,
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

    println!("{}\n  run     diff", target.name());
    for Mutant { file, text, label } in mutants(&target) {
        let copy = EditedCopy::new(&target, &file, &text).expect("the plugin can be copied");
        let mutant = copy.target.root().expect("it is a Node plugin").to_string_lossy();
        let run = ctxcheck(&["run", &mutant, "--baseline", "known.toml"], &["RUN_ARGS"]);
        let diff = ["diff", &original, &mutant, "--format", "json"];
        let diff = ctxcheck(&diff, &["RUN_ARGS", "DIFF_ARGS"]).stdout;
        let diff: Value = serde_json::from_slice(&diff).expect("`diff` gives a report");
        let has = |list: &str| diff[list].as_array().is_some_and(|it| !it.is_empty());
        let is_shown =
            diff["verdict"] == "fail" || ["changes", "findings", "fixed"].map(has).contains(&true);
        let is_unreached = !is_shown && has("unreached");

        tally.mutants += 1;
        tally.fail_run += usize::from(!run.status.success());
        tally.shown += usize::from(is_shown);
        tally.unreached += usize::from(is_unreached);
        let run = if run.status.success() { "passes" } else { "fails" };
        let diff = match (is_shown, is_unreached) {
            (true, _) => "shows",
            (_, true) => "unreached",
            _ => "survives",
        };
        println!("  {run:7} {diff:10} {label}");
    }
}

/// Draws edits from the files that the host loads: the build, if the plugin has one.
fn mutants(target: &Target) -> Vec<Mutant> {
    let root = target.root().expect("it is a Node plugin");
    let relative = |path: &Path| path.strip_prefix(root).expect("it is the plugin's").to_owned();
    let files = code_files(root).map(|file| relative(file.path()));
    let files = files.filter(|file| is_built(file) == target.entry().is_some_and(is_built));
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
        let (line, old) = (before.matches('\n').count() + 1, site.span.source_text(text).trim());
        let label = format!("{}:{line}: `{old}` to `{}`", file.display(), site.replacement.trim());
        Mutant { file: file.clone(), text: [before, &site.replacement, after].concat(), label }
    };
    (0..count).map(draw).collect()
}

fn setting(name: &str, default: u32) -> u32 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a number"))
}
