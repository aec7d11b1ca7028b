//! Holds the model's `api`, SDK and hooks to what a probe recorded on the real host.

use std::path::Path;

use ctxcheck::check::on_local_runtime;
use ctxcheck::config::Config;
use ctxcheck::contract::HostId;
use ctxcheck::engine::Target;
use ctxcheck::host::{self, Setup};
use ctxcheck::scenario::Scenario;
use ctxcheck::trace::{End, Kind};

use crate::cases::ROOT;

const SCENARIO: &str = "steps:
  - turn: { via: chat }
  - turn: { tools: [{}] }
  - tool: { name: api_probe, arguments: {} }
  - turn: { via: chat, times: 2 }
  - compact: { instructions: helpers }
  - summariser: error
  - compact: { instructions: model }
  - summariser: good
  - reset: {}
  - turn: { via: chat }
  - restart
  - turn: {}
";

fn record(real_host: Option<&Path>) -> String {
    let target = Target::find(&format!("{ROOT}/harness/tests/plugins/api-probe")).unwrap();
    let config =
        Config::parse("options.given = {}\npermissions.conversation-hooks = true").unwrap();
    let setup = Setup { real_host: real_host.map(Into::into), ..Setup::new(target, config) };
    let trace = on_local_runtime(async {
        let mut host = host::open(&setup, HostId::V2026_9).await.unwrap();
        let trace = host.play(&Scenario::parse(SCENARIO, "api", "api").unwrap()).await.unwrap();
        host.close().await;
        trace
    });
    assert_eq!(trace.end, End::Complete);
    let lines = trace.events.iter().filter_map(|event| match &event.kind {
        Kind::Log(line) => Some(line.split_once("record| ")?.1),
        _ => None,
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// With `PARITY_HOST`, the real host is held to the same recording.
#[test]
fn the_api_behaves_as_recorded() {
    let real_host = std::env::var_os("PARITY_HOST");
    let recorded = record(real_host.as_ref().map(Path::new));
    assert!(crate::holds(crate::folder(HostId::V2026_9), "api", &recorded));
}
