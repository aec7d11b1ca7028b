//! No failed backend and no baseline entry hides a mutant's fault.

use std::fs;
use std::net::TcpListener;

use ctxcheck::check::{Baseline, Report, Verdict};

use crate::mutant::Mutant;
use crate::subject::Subject;

const UNRELATED_BASELINE: &str = "version = 2\n[[finding]]\nrule = 'lifecycle/throws'\n\
    cause = 'assemble: Error: other'\nscenario = 'elsewhere'\nhost = '2026.9'\nseen-in = ['elsewhere']";

/// The mutant's scenario, with a program that is missing at load and an unrelated baseline entry.
pub fn check_missing_program(mutant: &Mutant) {
    let mut report = run_wrapped(mutant, "spawnSync('no-such-tool');", "");
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, UNRELATED_BASELINE).unwrap();
    Baseline::read(file.path()).unwrap().apply(&mut report);
    assert!(is_reported(mutant, &report));
}

/// The mutant's scenario, with a request that is blocked in every call.
pub fn check_blocked_requests(mutant: &Mutant) {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let request = format!("net.connect({port}, '127.0.0.1').on('error', () => {{}});");
    let report = run_wrapped(mutant, "", &request);
    let is_incomplete = !report.failed_backends.is_empty() && report.verdict() != Verdict::Pass;
    assert!(is_reported(mutant, &report) || is_incomplete);
}

fn is_reported(mutant: &Mutant, report: &Report) -> bool {
    let found = |rule| report.findings.iter().any(|it| it.rule.id == rule && !it.baselined);
    mutant.rules().all(found)
}

fn run_wrapped(mutant: &Mutant, at_load: &str, in_calls: &str) -> Report {
    let folder = mutant.build();
    let file = |name| folder.path().join(name);
    fs::rename(file("index.js"), file("wrapped.js")).unwrap();
    fs::write(file("index.js"), wrapper(at_load, in_calls)).unwrap();
    Subject::built(mutant, folder).run()
}

/// Wraps the plugin, so that it runs `at_load` when it loads and `in_calls` before every call.
fn wrapper(at_load: &str, in_calls: &str) -> String {
    format!(
        "import net from 'node:net'; import {{ spawnSync }} from 'node:child_process';
        import plugin from './wrapped.js';
        const attempt = () => {{ {in_calls} }};
        {at_load}
        const suffering = (engine) => new Proxy(engine, {{ get: (target, key) =>
          typeof target[key] !== 'function' ? target[key] : (...args) => (attempt(), target[key](...args)) }});
        const wrap = (factory) => async (...args) => (attempt(), suffering(await factory(...args)));
        const registerOn = (api) => (id, factory) => api.registerContextEngine(id, wrap(factory));
        export default {{ ...plugin, register: (api) => plugin.register(new Proxy({{}}, {{ get: (_, key) =>
          key === 'registerContextEngine' ? registerOn(api) : api[key] }})) }};"
    )
}
