//! Limits the files that a process may change, with Landlock.

use std::io;
use std::path::PathBuf;

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError,
    path_beneath_rules,
};

/// Writing to these changes no file.
const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts"];

/// The first version that covers every kind of write, including truncation.
const WRITES: ABI = ABI::V3;

fn has(version: ABI) -> bool {
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    strict.handle_access(AccessFs::from_write(version)).is_ok()
}

pub fn can_limit_writes() -> bool {
    has(WRITES)
}

/// Says whether the kernel's Landlock is the first, which cannot allow a move between two folders.
pub fn refuses_moves() -> bool {
    has(ABI::V1) && !has(ABI::V2)
}

/// Enforces as much as the kernel can.
pub fn restrict_this_thread(writable: &[PathBuf]) -> io::Result<()> {
    let restrict = || -> Result<(), RulesetError> {
        let writes = AccessFs::from_write(WRITES);
        Ruleset::default()
            .handle_access(writes)?
            .create()?
            .add_rules(path_beneath_rules(writable, writes))?
            .add_rules(path_beneath_rules(DEVICES, writes))?
            .restrict_self()
            .map(drop)
    };
    restrict().map_err(io::Error::other)
}
