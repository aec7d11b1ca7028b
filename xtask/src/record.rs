//! Records real OpenClaw releases into their folders under `releases/`. `.ci/with-openclaw`
//! installs each one, and runs the recording with loopback only.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use xshell::{Cmd, Shell, cmd};

use crate::generate;

/// The task as which [`release`] starts this program again, inside `.ci/with-openclaw`.
pub const INSTALLED_TASK: &str = "record-installed";

const PARITY_TEST: [&str; 5] = ["test", "--offline", "--test", "parity", "hosts_play_as_recorded"];
const PRINT_NEAREST: &str =
    "import('./xtask/node/releases.mjs').then((it) => console.log(it.nearestRelease()))";

pub fn hosts(shell: &Shell, versions: &[&str]) -> Result<()> {
    let versions = match versions {
        [] => recorded_versions(shell)?,
        _ => versions.iter().map(|version| version_or_folder(version)).collect(),
    };
    shell.set_var("INSTA_UPDATE", shell.var("INSTA_UPDATE").unwrap_or_else(|_| "always".into()));
    cmd!(shell, "cargo test --locked --test parity --no-run").run()?;
    for version in versions {
        cmd!(shell, ".ci/with-openclaw {version} cargo {PARITY_TEST...}").run()?;
    }
    Ok(())
}

pub fn release(shell: &Shell, version: &str) -> Result<()> {
    let (version, xtask) = (version_or_folder(version), env::current_exe()?);
    cmd!(shell, "cargo fetch --locked --quiet").quiet().run()?;
    Ok(cmd!(shell, ".ci/with-openclaw {version} {xtask} {INSTALLED_TASK}").quiet().run()?)
}

/// Records the installation in `PARITY_HOST`, and prints how it differs from the nearest profile.
pub fn installed(shell: &Shell) -> Result<()> {
    shell.var("PARITY_HOST").context("use `cargo xtask record-release`")?;
    shell.set_var("INSTA_UPDATE", "always");
    shell.set_var("CARGO_NET_OFFLINE", "true");
    let nearest_folder =
        || cmd!(shell, "node -e {PRINT_NEAREST}").read().map(|name| format!("releases/{name}"));

    let (scratch, nearest) = (shell.create_temp_dir()?, nearest_folder()?);
    let earlier = scratch.path().join("recordings");
    cmd!(shell, "cp -R {nearest}/recordings {earlier}").quiet().run()?;
    cmd!(shell, "node xtask/node/record-surface.mjs").quiet().run()?;
    cmd!(shell, "node --no-warnings .ci/check-loading.mjs --record").quiet().run()?;
    let folder = nearest_folder()?;

    // Only a recording that no longer holds is rewritten.
    run_quietly(cmd!(shell, "cargo {PARITY_TEST...}"))?;
    print_differences(shell, &earlier, &folder)?;

    generate::run(shell)?;
    // This writes the model's differences, and fails until the profile or the manual states them.
    cmd!(shell, "cargo {PARITY_TEST...}").env_remove("PARITY_HOST").ignore_status().output()?;
    let differences = shell.read_file(format!("{folder}/differences.snap"))?;
    let agreement = differences.lines().find(|line| line.contains("cases agree"));
    println!("Recorded in {folder}. On the model, {}", agreement.context("no case was compared")?);
    Ok(())
}

fn recorded_versions(shell: &Shell) -> Result<Vec<String>> {
    let mut versions = Vec::new();
    for folder in shell.read_dir("releases")?.into_iter().filter(|path| path.is_dir()) {
        let profile = shell.read_file(folder.join("profile.toml"))?;
        let version =
            profile.lines().find_map(|line| line.strip_prefix("version = \"")?.split('"').next());
        versions.extend(version.map(String::from));
    }
    Ok(versions)
}

/// Makes a folder's path absolute, because the commands run at the top of the repository.
fn version_or_folder(argument: &str) -> String {
    let folder = fs::canonicalize(argument).ok().filter(|path| path.is_dir());
    folder.map_or_else(|| argument.into(), |path| path.display().to_string())
}

/// Shows a command's output only if it fails.
fn run_quietly(command: Cmd<'_>) -> Result<()> {
    let output = command.ignore_status().output()?;
    if !output.status.success() {
        bail!("{}", String::from_utf8_lossy(&[output.stderr, output.stdout].concat()));
    }
    Ok(())
}

fn print_differences(shell: &Shell, earlier: &Path, folder: &str) -> Result<()> {
    let compare = |options: &[&str]| -> Result<String> {
        let git = cmd!(shell, "git diff --no-index {options...} {earlier} {folder}/recordings");
        let output = git.ignore_status().output()?;
        ensure!(
            matches!(output.status.code(), Some(0 | 1)),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(String::from_utf8(output.stdout)?)
    };
    let files = compare(&["--name-only"])?;
    let names = files.lines().filter_map(|file| Path::new(file).file_stem()?.to_str());
    println!("recordings that differ: {}", Vec::from_iter(names).join(" "));

    let words = compare(&["--word-diff=porcelain", "--word-diff-regex=[^ {}]+"])?;
    let is_heading = |line: &str| line.starts_with("+++ ") || line.starts_with("--- ");
    let mut counts = BTreeMap::<_, usize>::new();
    for line in words.lines().filter(|line| line.starts_with(['+', '-']) && !is_heading(line)) {
        *counts.entry(line).or_default() += 1;
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| Reverse(*count));
    println!("what they lose and gain, and how often:");
    counts.iter().for_each(|(words, count)| println!("{count:7} {words}"));
    Ok(())
}
