//! Writes the files that are generated from the code. A test checks that they are current.

use anyhow::Result;
use xshell::{Shell, cmd};

const SCHEMAS: [&str; 5] = ["config", "scenario", "report", "comparison", "diff"];

pub fn run(shell: &Shell) -> Result<()> {
    let write = |file: &str, arguments: &[&str]| -> Result<()> {
        let text = cmd!(shell, "cargo run --quiet --locked -- {arguments...}").read()?;
        Ok(shell.write_file(file, text + "\n")?)
    };
    write("docs/rules.md", &["rules", "--format", "markdown"])?;
    SCHEMAS.iter().try_for_each(|name| write(&format!("schemas/{name}.json"), &["schema", name]))
}
