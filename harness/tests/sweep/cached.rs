//! Judges an engine by traces that an earlier sweep recorded, so that a change to a rule is tried
//! without playing anything.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use ctxcheck::check::{self, Plan, Watcher};
use ctxcheck::contract::sharing_messages;
use ctxcheck::scenario::Scenario;
use ctxcheck::trace::Trace;
use sha2::{Digest, Sha256};

use crate::mutant::files_in;
use crate::seen::Seen;

/// Collects a line of JSON for each scenario that is played.
#[derive(Default)]
struct Recorder(Mutex<Vec<String>>);

impl Watcher for Recorder {
    fn played(&self, scenario: &Scenario, trace: &Trace) {
        let line = sharing_messages(|| serde_json::to_string(&(&scenario.name, trace)).unwrap());
        self.0.lock().unwrap().push(line);
    }
}

pub fn is_on() -> bool {
    std::env::var_os("CACHED").is_some()
}

/// Returns every violation in the plan's traces. They are also listed in a file, which can be
/// compared with that from before a change.
pub fn judge(name: &str, plan: &Plan) -> Vec<Seen> {
    let file = folder("traces").join(format!("{name}-{}.jsonl", digest(plan)));
    if !file.exists() {
        let recorder = Recorder::default();
        check::run(&Plan { rules: Vec::new(), ..plan.clone() }, &recorder).unwrap();
        ctxcheck::atomic::write(&file, &recorder.0.into_inner().unwrap().join("\n")).unwrap();
    }
    let mut seen = Vec::new();
    for line in BufReader::new(fs::File::open(file).unwrap()).lines().map(Result::unwrap) {
        let (played, trace): (String, Trace) =
            sharing_messages(|| serde_json::from_str(&line).unwrap());
        let scenario = plan.groups.iter().flatten().find(|it| it.name == played).unwrap();
        seen.extend(check::judge(plan, scenario, trace).sightings.iter().map(Seen::from));
    }
    let mut lines: Vec<_> = seen.iter().map(|it| format!("{it}\n")).collect();
    lines.sort();
    fs::write(folder("violations").join(name), lines.concat()).unwrap();
    seen
}

fn folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// Returns a digest of the plugin's files, the scenarios and the hosts.
fn digest(plan: &Plan) -> String {
    let mut digest = Sha256::new();
    let files = plan.setup.target.root().into_iter().flat_map(files_in);
    files.for_each(|file| digest.update(fs::read(file).unwrap()));
    digest.update(serde_json::to_string(&(&plan.groups, &plan.hosts)).unwrap());
    hex::encode(&digest.finalize()[..8])
}
