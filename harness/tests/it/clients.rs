//! The scripted model, as the providers' own clients and the Vercel AI SDK see it.

use ctxcheck::backend::{Backend, Clock, SUMMARY_WORD};
use ctxcheck::check::on_local_runtime;
use ctxcheck::config::Config;

use crate::user::repository;

#[test]
#[ignore = "needs `npm ci`, and is run by .ci/run"]
fn every_client_gets_its_answer() {
    let scratch = tempfile::tempdir().unwrap();
    let output = on_local_runtime(async {
        let backend =
            Backend::start(&Config::default(), scratch.path(), Clock::real()).await.unwrap();
        let mut node = tokio::process::Command::new("node");
        node.arg(repository("harness/tests/fixtures/clients.mjs"));
        node.arg(format!("http://{}", backend.addresses()[0])).output().await.unwrap()
    });
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "the clients come from `npm ci`:\n{errors}");
    let answers = String::from_utf8(output.stdout).unwrap();
    let is_answer = |line: &&str| match line.split_once(" tokens: ") {
        Some((_, count)) => count.parse::<u32>().is_ok_and(|count| count > 0),
        None => line.contains(SUMMARY_WORD) && !line.contains("failed: "),
    };
    assert_eq!(answers.lines().filter(is_answer).count(), 25, "{answers}");
}
