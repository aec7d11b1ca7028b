//! `ctxcheck init`

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use include_dir::Dir;

use super::{Failure, print};
use crate::{config, engine};

const CONFIG: &str = include_str!("../../templates/ctxcheck.toml");
const WORKFLOW: &str = include_str!("../../templates/workflow.yml");
const WORKFLOW_PATH: &str = ".github/workflows/ctxcheck.yml";
/// The reference engine that a new one starts as.
const STARTER: &str = "delegating";
const STARTER_NAME: &str = "\"Pass-through\"";
/// A new repository comes with these, and is still empty.
const BOILERPLATE: [&str; 3] = [".", "readme", "licen"];

#[derive(clap::Args)]
pub struct Args {
    /// The plugin's folder. An empty or missing one gets a small sound engine too
    #[arg(default_value = ".")]
    folder: PathBuf,
}

pub fn run(Args { folder }: Args) -> Result<ExitCode, Failure> {
    let cannot = |path: &Path, cause: io::Error| {
        Failure::Usage(format!("cannot write {}: {cause}", path.display()))
    };
    let real = fs::create_dir_all(&folder).and_then(|()| folder.canonicalize());
    let real = real.map_err(|cause| cannot(&folder, cause))?;
    let in_repository = place_in_repository(&real);

    let mut files = Vec::new();
    if is_empty(&real).map_err(|cause| cannot(&folder, cause))? {
        let starter = engine::template(STARTER).expect("the starter engine is embedded");
        files.extend(renamed(starter, &plugin_id(&real)));
    }
    let existing = config::find_file(&folder.join(config::FILE_NAME))?;
    let name = existing.as_deref().and_then(Path::file_name).unwrap_or(config::FILE_NAME.as_ref());
    files.push((name.into(), CONFIG.into()));
    files.push((WORKFLOW_PATH.into(), workflow(in_repository.as_deref().unwrap_or("."))));

    let mut lines = Vec::new();
    for (file, text) in files {
        let path: PathBuf = folder.join(file).components().collect();
        let is_new = create(&path, &text).map_err(|cause| cannot(&path, cause))?;
        let shown = path.strip_prefix(".").unwrap_or(&path).display();
        lines.push(if is_new { format!("wrote {shown}") } else { format!("kept  {shown}") });
    }
    let target = folder.to_string_lossy();
    lines.push(format!("\nNext: ctxcheck run {}", shlex::try_quote(&target).unwrap_or_default()));
    lines.push("For CI: set the repository variable that the workflow names at its top.".into());
    if in_repository.is_some() {
        lines.push("GitHub reads .github only at the top of the repository: move it there.".into());
    }
    print::lines(&lines)?;
    Ok(ExitCode::SUCCESS)
}

fn is_empty(folder: &Path) -> io::Result<bool> {
    let mut names = fs::read_dir(folder)?.flatten().map(|entry| entry.file_name());
    Ok(names.all(|name| {
        let name = name.to_string_lossy().to_lowercase();
        name == config::FILE_NAME || BOILERPLATE.iter().any(|start| name.starts_with(start))
    }))
}

/// `None` at the top of a repository, and outside any.
fn place_in_repository(folder: &Path) -> Option<String> {
    let top = folder.ancestors().find(|top| top.join(".git").exists())?;
    Some(folder.strip_prefix(top).ok()?.display().to_string()).filter(|path| !path.is_empty())
}

fn workflow(plugin: &str) -> String {
    // A JSON string is a YAML string too.
    WORKFLOW.replace(r#"PLUGIN: ".""#, &format!("PLUGIN: {}", serde_json::json!(plugin)))
}

/// The folder's name, where that makes an id that the host takes.
fn plugin_id(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words = name.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    match words.collect::<Vec<_>>().join("-") {
        id if ["", "legacy", "none"].contains(&id.as_str()) => "my-engine".into(),
        id => id,
    }
}

/// The starter's files but for its configuration, under another id.
fn renamed(folder: &Dir<'_>, id: &str) -> Vec<(PathBuf, String)> {
    let files = folder.files().filter(|file| !file.path().ends_with(config::FILE_NAME));
    let files = files.map(|file| {
        let text = file.contents_utf8().expect("the starter engine is text");
        let text = text.replace(&format!("\"{STARTER}"), &format!("\"{id}"));
        let path = file.path().strip_prefix(STARTER).unwrap_or(file.path());
        (path.into(), text.replace(STARTER_NAME, &format!("\"{id}\"")))
    });
    files.chain(folder.dirs().flat_map(|inner| renamed(inner, id))).collect()
}

/// Whether the file is new. Anything that has its name stays, even a link that leads nowhere.
fn create(path: &Path, text: &str) -> io::Result<bool> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    match fs::File::create_new(path) {
        Ok(mut file) => {
            // Half a file would be kept by the next `init`.
            file.write_all(text.as_bytes()).inspect_err(|_| drop(fs::remove_file(path)))?;
            Ok(true)
        }
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        Err(cause) => Err(cause),
    }
}
