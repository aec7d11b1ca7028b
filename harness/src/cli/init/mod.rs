//! `ctxcheck init`

mod starter;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::{CliError, print};
use crate::config;

const CONFIG: &str = include_str!("../../../templates/ctxcheck.toml");
const WORKFLOW: &str = include_str!("../../../templates/workflow.yml");
const WORKFLOW_PATH: &str = ".github/workflows/ctxcheck.yml";
const IGNORED: &str = ".ctxcheck/";

#[derive(clap::Args)]
pub struct Args {
    /// The plugin's folder. One that holds no code yet gets a small engine in TypeScript too
    #[arg(default_value = ".")]
    folder: PathBuf,
}

/// What `init` did to a file.
#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Wrote,
    Edited,
    Kept,
}

pub fn run(Args { folder }: Args) -> Result<ExitCode, CliError> {
    let cannot = |path: &Path, cause: io::Error| {
        CliError::Usage(format!("cannot write {}: {cause}", path.display()))
    };
    let real = fs::create_dir_all(&folder).and_then(|()| folder.canonicalize());
    let real = real.map_err(|cause| cannot(&folder, cause))?;
    let in_repository = place_in_repository(&real);
    let existing = config::find_file(&folder.join(config::FILE_NAME))?;
    let config_name = existing.as_deref().and_then(Path::file_name);

    let mut lines = Vec::new();
    let mut write = |file: &Path, change: &dyn Fn(&Path) -> io::Result<Effect>| {
        let path: PathBuf = folder.join(file).components().collect();
        let verb = match change(&path).map_err(|cause| cannot(&path, cause))? {
            Effect::Wrote => "wrote ",
            Effect::Edited => "edited",
            Effect::Kept => "kept  ",
        };
        lines.push(format!("{verb} {}", path.strip_prefix(".").unwrap_or(&path).display()));
        Ok::<_, CliError>(())
    };
    let mut ignored = vec![IGNORED];
    if starter::is_wanted(&real).map_err(|cause| cannot(&folder, cause))? {
        let id = starter::plugin_id(&real);
        write("package.json".as_ref(), &|path| add_to_package(path, &id))?;
        for (file, text) in starter::files(&id) {
            write(file.as_ref(), &|path| create(path, &text))?;
        }
        ignored.push("node_modules/");
    }
    write(config_name.unwrap_or(config::FILE_NAME.as_ref()).as_ref(), &|path| {
        create(path, &settings(&real))
    })?;
    let workflow = workflow(in_repository.as_deref().unwrap_or("."));
    write(WORKFLOW_PATH.as_ref(), &|path| create(path, &workflow))?;
    write(".gitignore".as_ref(), &|path| ignore(path, &ignored))?;

    let target = folder.to_string_lossy();
    lines.push(format!("\nNext: ctxcheck run {}", shlex::try_quote(&target).unwrap_or_default()));
    lines.push("The workflow runs the ctxcheck among the project's dev dependencies.".into());
    if in_repository.is_some() {
        lines.push("GitHub reads .github only at the top of the repository: move it there.".into());
    }
    print::lines(&lines)?;
    Ok(ExitCode::SUCCESS)
}

/// Returns `None` at the top of a repository, and outside any.
fn place_in_repository(folder: &Path) -> Option<String> {
    let top = folder.ancestors().find(|top| top.join(".git").exists())?;
    Some(folder.strip_prefix(top).ok()?.display().to_string()).filter(|path| !path.is_empty())
}

/// Returns the template of `ctxcheck.toml`, with the build command set if the package has one.
fn settings(folder: &Path) -> String {
    let package = fs::read_to_string(folder.join("package.json")).unwrap_or_default();
    let package = config::parse_json5(&package).unwrap_or_default();
    match package["scripts"]["build"].is_string() {
        true => CONFIG.replace("# build = ", "build = "),
        false => CONFIG.into(),
    }
}

fn workflow(plugin: &str) -> String {
    // A JSON string is a YAML string too.
    WORKFLOW.replace(r#"PLUGIN: ".""#, &format!("PLUGIN: {}", serde_json::json!(plugin)))
}

fn add_to_package(path: &Path, id: &str) -> io::Result<Effect> {
    match create(path, &starter::package("{}", id)?)? {
        Effect::Kept if !path.is_symlink() => {
            crate::atomic::write(path, &starter::package(&fs::read_to_string(path)?, id)?)?;
            Ok(Effect::Edited)
        }
        effect => Ok(effect),
    }
}

/// Adds the folders that a `.gitignore` does not name yet.
fn ignore(path: &Path, folders: &[&str]) -> io::Result<Effect> {
    if path.is_symlink() || !path.exists() {
        return create(path, &(folders.join("\n") + "\n"));
    }
    let bytes = fs::read(path)?;
    let text = String::from_utf8_lossy(&bytes);
    let bare = |line: &str| {
        line.trim_matches(|it: char| it.is_whitespace() || "/\u{feff}".contains(it)).to_owned()
    };
    let is_missing = |folder: &&&str| text.lines().all(|line| bare(line) != bare(folder));
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let added: String =
        folders.iter().filter(is_missing).map(|it| format!("{it}{line_end}")).collect();
    if added.is_empty() {
        return Ok(Effect::Kept);
    }
    let gap = if text.is_empty() || text.ends_with('\n') { "" } else { line_end };
    write!(fs::File::options().append(true).open(path)?, "{gap}{added}")?;
    Ok(Effect::Edited)
}

/// Keeps anything that has the file's name, even a link that leads nowhere.
fn create(path: &Path, text: &str) -> io::Result<Effect> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    match fs::File::create_new(path) {
        Ok(mut file) => {
            // Half a file would be kept by the next `init`.
            file.write_all(text.as_bytes()).inspect_err(|_| drop(fs::remove_file(path)))?;
            Ok(Effect::Wrote)
        }
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => Ok(Effect::Kept),
        Err(cause) => Err(cause),
    }
}
