//! The README and the pages under `docs/`: their commands run, their files parse, their links lead somewhere.
//!
//! A page's commands run in order in a folder that holds a sound engine, with a faulty one in
//! `my-engine`. A block that opens with a comment such as `# retry.yaml` is saved under that name.

use std::path::{Path, PathBuf};

use clap::CommandFactory;
use clap::error::ErrorKind;
use ctxcheck::cli::Cli;
use ctxcheck::config::Config;
use ctxcheck::scenario::Scenario;
use regex::Regex;

use crate::user::{Folder, RETRY, Ran, repository};

/// These never end by themselves or need more than Node, so their commands are only parsed.
const NEEDS_MORE: [&str; 4] = ["--inspect", "--real-host", "--watch", "python3"];
const SHELLS: [&str; 4] = ["sh", "bash", "shell", "console"];

fn pages() -> Vec<(PathBuf, String)> {
    let docs = std::fs::read_dir(repository("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths = docs.chain([repository("README.md")]);
    let pages = paths.filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    pages.filter_map(|path| Some((path.clone(), std::fs::read_to_string(path).ok()?))).collect()
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).unwrap()
}

/// Each fenced block's language and text.
fn blocks(page: &str) -> Vec<(String, String)> {
    let fence = pattern(r"(?ms)^ *```(\w*)\n(.*?)^ *```$");
    fence.captures_iter(page).map(|block| (block[1].into(), block[2].into())).collect()
}

fn commands(language: &str, text: &str) -> Vec<String> {
    let command = pattern(r"(?m)^ *(?:\$ )?((?:\w+=\S* )*ctxcheck .*)$");
    let text = if SHELLS.contains(&language) { text.replace("\\\n", " ") } else { String::new() };
    command.captures_iter(&text).map(|found| found[1].into()).collect()
}

fn shortened(command: &str) -> String {
    let command = pattern(r"--time[ =]\S+").replace(command, "--time 1s");
    let command =
        command.replace("ctxcheck diff", "ctxcheck diff --upgrade-time 0 --search-time 0");
    if pattern(r"--(suite|scenario|shard|rule|from|quick)\b").is_match(&command) {
        return command;
    }
    let all_scenarios = pattern(r"ctxcheck (run|diff|baseline|snapshots)\b");
    let command = command.replace("ctxcheck compare", "ctxcheck compare --suite retry.yaml");
    all_scenarios.replace(&command, "$0 --scenario history/three-turns").into()
}

fn readers_folder() -> Folder {
    let folder = Folder::empty();
    folder.ctxcheck("init").exits(0);
    folder.copy("harness/tests/plugins/forgetful", "my-engine");
    for shared in ["harness/engines", "suites", "fuzz/seeds"] {
        folder.copy(shared, shared);
    }
    folder.write("retry.yaml", RETRY);
    folder.ctxcheck("run my-engine --host 2026.9 --suite retry.yaml").exits(1);
    folder.write("finding.yaml", folder.read(&folder.saved_retry()));
    folder.commit_all();
    folder
}

/// Copies the reader's folder, and puts the program in its `.bin`.
fn folder_for_page(original: &Folder) -> Folder {
    let folder = Folder::empty();
    folder.copy(original.path("").to_str().unwrap(), ".");
    std::fs::create_dir(folder.path(".bin")).unwrap();
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_ctxcheck"), folder.path(".bin/ctxcheck"))
        .unwrap();
    folder
}

/// What is wrong with the command, if anything.
fn check_writable(folder: &Folder, command: &str) -> Option<String> {
    if NEEDS_MORE.iter().any(|option| command.contains(option)) {
        let words = shlex::split(command).unwrap().into_iter().skip_while(|it| it != "ctxcheck");
        return Cli::command().try_get_matches_from(words).err().map(|error| error.to_string());
    }
    if let Some(saved) = pattern(r"\.ctxcheck/findings/\S+\.yaml").find(command) {
        folder.write(saved.as_str(), folder.read("finding.yaml"));
    }
    // 1 is a finding. A failed redirection gives 1 too, so the shell's own complaints count.
    let script = format!("PATH=$PWD/.bin:$PATH; {}", shortened(command));
    let mut shell = folder.program("bash");
    let ran = Ran::of(shell.args(["-o", "pipefail", "-c", &script]).env("HOME", folder.path("")));
    let is_good = matches!(ran.code, Some(0 | 1)) && !ran.err.starts_with("bash:");
    (!is_good).then(|| format!("exit {:?}\n{}{}", ran.code, ran.out, ran.err))
}

#[test]
fn every_command_runs() {
    let file_name = pattern(r"\A(?:#|//) ([\w./-]+\.\w+)\n");
    let (original, mut count, mut faults) = (readers_folder(), 0, Vec::new());
    for (path, page) in pages() {
        let folder = std::cell::LazyCell::new(|| folder_for_page(&original));
        for (language, text) in blocks(&page) {
            if let Some(name) = file_name.captures(&text) {
                folder.write(&name[1], &text);
            }
            for command in commands(&language, &text) {
                let fault = check_writable(&folder, &command);
                faults.extend(fault.map(|fault| format!("{}: {command}\n{fault}", path.display())));
                count += 1;
            }
        }
    }
    assert!(faults.is_empty() && count >= 10, "{count} commands\n{}", faults.join("\n"));
}

#[test]
fn commands_in_running_text_name_real_options() {
    let (span, mut faults) = (pattern(r"`(ctxcheck [a-z][^`]*)`"), Vec::new());
    for (path, page) in pages() {
        for found in span.captures_iter(&page) {
            let parsed = Cli::command().try_get_matches_from(shlex::split(&found[1]).unwrap());
            let unknown = [ErrorKind::UnknownArgument, ErrorKind::InvalidSubcommand];
            if parsed.is_err_and(|error| unknown.contains(&error.kind())) {
                faults.push(format!("{}: {}", path.display(), &found[1]));
            }
        }
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn scenarios_and_settings_parse() {
    let is_scenario = pattern(r"(?m)\A(?:[^ ].*\n)*?steps:");
    let is_settings =
        pattern(r"(?m)^\[(options|env|intent|services|network|limits|rules|\[?model)\b");
    for (path, page) in pages() {
        for (language, text) in blocks(&page) {
            let fault = match language.as_str() {
                "yaml" if is_scenario.is_match(&text) && !text.contains("uses:") => {
                    Scenario::parse(&text, "block", "block").err().map(|error| error.to_string())
                }
                "toml" if is_settings.is_match(&text) => Config::parse(&text).err(),
                _ => None,
            };
            assert_eq!(fault, None, "{}:\n{text}", path.display());
        }
    }
}

#[test]
fn links_lead_to_files_and_headings() {
    let (link, mut faults) = (pattern(r"\]\(([^):#]*)(?:#([^)]+))?\)"), Vec::new());
    let has_heading = |file: &Path, anchor: &str| {
        let text = std::fs::read_to_string(file).unwrap_or_default().to_lowercase();
        let headings = text.lines().filter_map(|line| line.strip_prefix('#')?.split_once(' '));
        let dropped = |it: char| !it.is_alphanumeric() && !" -_".contains(it);
        headings.map(|(_, it)| it.replace(dropped, "").replace(' ', "-")).any(|it| it == anchor)
    };
    for (path, page) in pages() {
        let prose = pattern(r"(?ms)^ *```.*?^ *```$").replace_all(&page, "");
        for found in link.captures_iter(&prose) {
            let file = if found[1].is_empty() {
                path.clone()
            } else {
                path.parent().unwrap().join(&found[1])
            };
            if !file.exists() || found.get(2).is_some_and(|it| !has_heading(&file, it.as_str())) {
                faults.push(format!("{}: {}", path.display(), &found[0]));
            }
        }
    }
    assert_eq!(faults, [""; 0]);
}
