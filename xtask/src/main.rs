//! The repository's generators, recorders and packers: `cargo xtask`. What must run in Node is in
//! `xtask/node/`.

mod generate;
mod pack_npm;
mod record;

use std::env;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use xshell::Shell;

const USAGE: &str = "\
Usage: cargo xtask TASK

  generate                       Write docs/rules.md and schemas/ from the code
  pack-npm [BINARY]              Write this machine's npm archives to target/npm/.
                                 Without BINARY, it makes a release build
  record-hosts [VERSION...]      Record OpenClaw releases again; by default, all under releases/.
                                 With INSTA_UPDATE=no it writes nothing, and fails on a difference
  record-release VERSION|FOLDER  Record a new release, and print how it differs from the nearest";

fn main() -> Result<ExitCode> {
    forget_own_package();
    let shell = Shell::new()?;
    shell.change_dir(Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in a folder"));

    let arguments = Vec::from_iter(env::args().skip(1));
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["generate"] => generate::run(&shell)?,
        ["pack-npm"] => pack_npm::run(&shell, None)?,
        ["pack-npm", binary] => pack_npm::run(&shell, Some(Path::new(binary)))?,
        ["record-hosts", ref versions @ ..] => record::hosts(&shell, versions)?,
        ["record-release", version] => record::release(&shell, version)?,
        [record::INSTALLED_TASK] => record::installed(&shell)?,
        ["help" | "--help" | "-h"] => println!("{USAGE}"),
        _ => {
            eprintln!("{USAGE}");
            return Ok(ExitCode::from(2));
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Removes the variables in which `cargo run` describes this package. The build script of `ring`
/// watches them, so a nested `cargo` would build it again, with all that depends on it.
fn forget_own_package() {
    for (name, _) in env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|it| name.to_string_lossy().starts_with(it))
        {
            // SAFETY: no other thread has been started.
            unsafe { env::remove_var(name) };
        }
    }
}
