//! Writes the npm archives for this machine: the launcher, and this platform's program.

use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use xshell::{Shell, cmd};

const OUTPUT: &str = "target/npm";
const PRINT_PLATFORMS: &str =
    "import('./npm/binary.js').then((it) => console.log(...it.PLATFORMS))";

pub fn run(shell: &Shell, binary: Option<&Path>) -> Result<()> {
    let binary = binary.map_or_else(|| build_release(shell), |it| Ok(path::absolute(it)?))?;
    let banner = cmd!(shell, "{binary} --version").read()?;
    let version = banner.split(' ').nth(1).context("the program names no version")?;
    if !shell.path_exists("node_modules/json-schema-to-typescript") {
        cmd!(shell, "npm ci --ignore-scripts --no-audit --no-fund").run()?;
    }
    cmd!(shell, "node xtask/node/generate-types.mjs").run()?;
    shell.remove_path(OUTPUT)?;
    shell.create_dir(OUTPUT)?;

    let mut launcher: Value = serde_json::from_str(&shell.read_file("npm/package.json")?)?;
    let program = program_manifest(shell, &launcher["license"])?;
    let platforms = cmd!(shell, "node -e {PRINT_PLATFORMS}").read()?;
    launcher["optionalDependencies"] =
        platforms.split(' ').map(|platform| (format!("@ctxcheck/{platform}"), version)).collect();
    let files = [("npm/.", "."), ("schemas", "."), ("README.md", ".")];
    pack(shell, launcher, version, &files.map(|(source, name)| (Path::new(source), name)))?;
    pack(shell, program, version, &[(&binary, "ctxcheck")])
}

fn build_release(shell: &Shell) -> Result<PathBuf> {
    cmd!(shell, "cargo build --locked --release --bin ctxcheck").run()?;
    let target = shell.var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into());
    Ok(shell.current_dir().join(target).join("release/ctxcheck"))
}

fn program_manifest(shell: &Shell, license: &Value) -> Result<Value> {
    let os = cmd!(shell, "node -p process.platform").read()?;
    let cpu = cmd!(shell, "node -p process.arch").read()?;
    let mut manifest = json!({
        "name": format!("@ctxcheck/{os}-{cpu}"),
        "description": format!("The ctxcheck program for {os} on {cpu}. Install the package ctxcheck."),
        "license": license,
        "os": [os],
        "cpu": [cpu],
        "preferUnplugged": true,
    });
    if os == "linux" {
        manifest["libc"] = json!(["glibc"]);
    }
    Ok(manifest)
}

/// `files` holds each file or folder, with the place in the package to which it is copied.
fn pack(shell: &Shell, mut manifest: Value, version: &str, files: &[(&Path, &str)]) -> Result<()> {
    let scratch = shell.create_temp_dir()?;
    let (folder, output) = (scratch.path(), shell.current_dir().join(OUTPUT));
    for (source, place) in files {
        let place = folder.join(place);
        cmd!(shell, "cp -RL {source} {place}").quiet().run()?;
    }
    for licence in ["LICENSE-MIT", "LICENSE-APACHE"] {
        shell.copy_file(licence, folder)?;
    }
    manifest["version"] = version.into();
    // npm accepts a provenance statement only from the repository that the package names.
    if let (Ok(server), Ok(name)) = (shell.var("GITHUB_SERVER_URL"), shell.var("GITHUB_REPOSITORY"))
    {
        manifest["repository"] =
            json!({ "type": "git", "url": format!("git+{server}/{name}.git") });
    }
    let _inside = shell.push_dir(folder);
    shell.write_file("package.json", format!("{manifest:#}"))?;
    Ok(cmd!(shell, "npm pack --loglevel=warn --pack-destination {output}").quiet().run()?)
}
