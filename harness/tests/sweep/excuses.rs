//! No failed backend and no baseline entry hides a mutant's fault.

use std::collections::BTreeMap;
use std::fs;

use ctxcheck::check::{Baseline, Played, Tally};
use ctxcheck::rules::Status;
use tokio::net::TcpSocket;

use crate::mutant::Mutant;
use crate::seen::{Seen, assert_caught, play_until};
use crate::subject::Subject;

const UNRELATED_BASELINE: &str = "version = 2\n[[finding]]\nrule = 'lifecycle/throws'\n\
    cause = 'assemble: Error: other'\nscenario = 'elsewhere'\nhost = '2026.9'\nseen-in = ['elsewhere']";

/// Returns one mutant for each rule, which is enough for [`check_missing_program`]. A failure at
/// load belongs to no call, so only a rule's list of excuses could let it hide a fault, whatever the
/// engine is. A scripted scenario is preferred, since it is shorter than a generated session.
pub fn one_for_each_rule<'a>(mutants: &[&'a Mutant]) -> impl Iterator<Item = &'a Mutant> + use<'a> {
    let mut mutants = mutants.to_vec();
    mutants.sort_by_key(|it| it.scenario.is_some());
    BTreeMap::from_iter(mutants.into_iter().map(|it| (&it.rule, it))).into_values()
}

/// A whole run, with a program that is missing at load and an unrelated baseline entry. The finding
/// must show again in a fresh process, and the baseline must not cover it.
pub fn check_missing_program(mutant: &Mutant) {
    let mut subject = wrapped(mutant, "spawnSync('no-such-tool');", "");
    subject.plan.finds_lines = false;
    let mut report = subject.run();
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, UNRELATED_BASELINE).unwrap();
    Baseline::read(file.path()).unwrap().apply(&mut report);

    let standing = report.findings.iter().filter(|it| it.confirmed && !it.baselined);
    assert_caught(mutant, &Vec::from_iter(standing.map(Seen::from)));
}

/// With a request that is blocked in every call, the rule must still see the fault. If it puts the
/// fault down to the blocked request, the report must say that the rule was not exercised.
pub fn check_blocked_requests(mutant: &Mutant) {
    // The socket does not listen. It keeps other tests from getting the port.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let port = socket.local_addr().unwrap().port();
    let request = format!("net.connect({port}, '127.0.0.1').on('error', () => {{}});");
    let subject = wrapped(mutant, "", &request);
    let (plan, rule) = (&subject.plan, mutant.rule.as_deref().unwrap());

    let is_caught = |it: &Played| it.sightings.iter().any(|it| Seen::from(it).is_named_by(mutant));
    let is_excused =
        |it: &Played| it.excused.iter().any(|it| it.rule.id == rule && it.is_inconclusive());
    let played = play_until(plan, |it| is_caught(it) || is_excused(it));
    let played = played.expect("its fault is neither seen nor excused");
    if !is_caught(&played) {
        let mut tally = Tally::new();
        tally.add(&played);
        let report = tally.report(plan, Vec::new());
        let status = report.rules.iter().find(|it| it.rule.id == rule).map(|it| it.status);
        assert_eq!(status, Some(Status::NotExercised));
        assert!(report.shortfalls().iter().any(|it| it.reason.contains(&port.to_string())));
    }
}

fn wrapped(mutant: &Mutant, at_load: &str, in_calls: &str) -> Subject {
    let folder = mutant.build();
    let file = |name| folder.path().join(name);
    fs::rename(file("index.js"), file("wrapped.js")).unwrap();
    fs::write(file("index.js"), wrapper(at_load, in_calls)).unwrap();
    Subject::built(mutant, folder)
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
