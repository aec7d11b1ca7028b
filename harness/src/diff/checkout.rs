//! Takes the old build from git, into a temporary folder. The work tree and the index stay as they are.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::{env, fs, io};

use tokio::process::Command;

use crate::engine::Scratch;

const PACKAGES: &str = "node_modules";
const MAX_OUTPUT_LINES: usize = 30;

/// Dropping it removes the files.
pub struct Checkout {
    /// The checkout's counterpart of the folder that was asked for.
    pub folder: PathBuf,
    /// The work tree's folders of installed packages, the nearest first.
    packages: Vec<PathBuf>,
    _scratch: Scratch,
}

impl Checkout {
    /// Checks out the repository that holds `folder`. An error says what to do.
    pub async fn new(folder: &Path, revision: &str) -> Result<Self, String> {
        let git = |arguments: &[&str]| {
            let mut command = Command::new("git");
            command.current_dir(folder).args(["-c", "core.sparseCheckout=false"]);
            command.args(["-c", "core.splitIndex=false"]).args(arguments);
            command
        };
        let inside =
            output(&mut git(&["rev-parse", "--show-prefix"])).await.map_err(|problem| {
                format!("`--base` needs git, and a plugin in a repository: {problem}")
            })?;
        let wanted = format!("{revision}^{{commit}}");
        let commit =
            output(&mut git(&["rev-parse", "--verify", "--end-of-options", &wanted])).await;
        let commit = commit.map_err(|_| {
            format!("git knows no commit `{revision}`; in a shallow clone, fetch it first")
        })?;

        let cannot = |cause: io::Error| format!("cannot check out `{revision}`: {cause}");
        let scratch = Scratch::new(false).map_err(cannot)?;
        let packages = folder.ancestors().map(|it| it.join(PACKAGES)).filter(|it| it.is_dir());
        let packages = Vec::from_iter(packages);
        let top = folder_below_package_links(scratch.temporary(), &packages).map_err(cannot)?;
        let prefix = format!("--prefix={}/", top.display());
        let work_tree = folder.ancestors().nth(Path::new(&inside).iter().count()).unwrap_or(folder);
        for arguments in [&["read-tree", &commit][..], &["checkout-index", "--all", &prefix]] {
            let mut command = git(arguments);
            command.current_dir(work_tree).env("GIT_INDEX_FILE", scratch.path().join("index"));
            output(&mut command).await.map_err(|problem| cannot(io::Error::other(problem)))?;
        }
        let folder = top.join(&inside);
        if !folder.is_dir() {
            return Err(format!("`{revision}` has no folder {inside}"));
        }
        Ok(Self { folder, packages, _scratch: scratch })
    }

    /// Runs a shell command in the folder. An error holds the end of its output.
    pub async fn build(&self, line: &str) -> Result<(), String> {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let tools = self.packages.iter().map(|folder| folder.join(".bin"));
        let own = self.folder.join(PACKAGES).join(".bin");
        let path =
            env::join_paths([own].into_iter().chain(tools).chain(env::split_paths(&inherited)));
        let mut command = Command::new("/bin/sh");
        command.arg("-c").arg(format!("exec >&2\n{line}")).current_dir(&self.folder);
        output(command.env("PATH", path.unwrap_or(inherited))).await.map(drop)
    }
}

/// Returns a new folder from which Node finds the work tree's packages. They are linked above it
/// and not in it, since `npm ci` would empty the folder that such a link leads to.
fn folder_below_package_links(mut folder: PathBuf, packages: &[PathBuf]) -> io::Result<PathBuf> {
    for installed in packages.iter().rev() {
        symlink(installed, folder.join(PACKAGES))?;
        folder.push("base");
        fs::create_dir(&folder)?;
    }
    Ok(folder)
}

async fn output(command: &mut Command) -> Result<String, String> {
    let ended = command.stdin(Stdio::null()).kill_on_drop(true).output().await;
    let Output { status, stdout, stderr } = ended.map_err(|cause| cause.to_string())?;
    if status.success() {
        return Ok(String::from_utf8_lossy(&stdout).trim_end_matches('\n').into());
    }
    let said = String::from_utf8_lossy(&stderr);
    let skipped = said.lines().count().saturating_sub(MAX_OUTPUT_LINES);
    let quoted: String = said.lines().skip(skipped).flat_map(|line| ["\n  | ", line]).collect();
    Err(format!("it ended with {status}{quoted}"))
}
