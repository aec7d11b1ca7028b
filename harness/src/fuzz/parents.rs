//! Asking libFuzzer which case to mutate next. `bin/libfuzzer.rs` is the other end.

use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use super::Case;
use super::features::Feature;

pub const PROGRAM: &str = "ctxcheck-libfuzzer";
const MAX_CASE_BYTES: usize = 1 << 20;
const FLAGS: [&str; 6] = [
    "-mutate_depth=2",
    "-timeout=0",
    "-rss_limit_mb=0",
    "-detect_leaks=0",
    "-verbosity=0",
    "-exact_artifact_path=/dev/null",
];

pub struct Parents {
    process: Child,
    /// `None` until a case has shown any feature.
    chosen: Option<Case>,
}

/// The libFuzzer program that was installed with this one.
pub fn installed() -> Option<PathBuf> {
    let program = std::env::current_exe().and_then(|own| own.canonicalize()).ok()?;
    Some(program.with_file_name(PROGRAM)).filter(|program| program.is_file())
}

impl Parents {
    pub fn start(program: &Path, seed: u32) -> io::Result<Self> {
        let process = Command::new(program)
            .args(FLAGS)
            // With a seed of 0, libFuzzer would take one from the clock.
            .args([format!("-seed={}", seed.max(1)), format!("-max_len={MAX_CASE_BYTES}")])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            // Ctrl-C is for the campaign to handle.
            .process_group(0)
            .spawn()?;
        let mut parents = Self { process, chosen: None };
        parents.read_choice()?;
        Ok(parents)
    }

    pub fn chosen(&self) -> Option<&Case> {
        self.chosen.as_ref()
    }

    /// Gives libFuzzer a played case as the mutant of the chosen one, and has it choose again.
    pub fn offer(&mut self, case: &Case, features: &[Feature]) -> io::Result<()> {
        let case = case.to_bytes();
        if case.len() > MAX_CASE_BYTES {
            return Ok(());
        }
        let features: Vec<u8> = features.iter().flat_map(|it| it.to_le_bytes()).collect();
        let length = |frame: &[u8]| (frame.len() as u32).to_le_bytes();
        let frames = [&length(&case)[..], &case, &length(&features), &features].concat();
        self.process.stdin.as_mut().expect("it is piped").write_all(&frames)?;
        self.read_choice()
    }

    fn read_choice(&mut self) -> io::Result<()> {
        let output = self.process.stdout.as_mut().expect("it is piped");
        let mut length = [0; 4];
        output.read_exact(&mut length)?;
        let mut case = vec![0; (u32::from_le_bytes(length) as usize).min(MAX_CASE_BYTES)];
        output.read_exact(&mut case)?;
        self.chosen = Case::from_bytes(&case);
        Ok(())
    }
}

impl Drop for Parents {
    fn drop(&mut self) {
        // Both fail only if the process has already gone.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
