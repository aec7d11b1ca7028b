//! Each way in which OpenClaw 2026.9.6 differs from its context-engine page.

use ctxcheck::contract::{HostId, Method};
use ctxcheck::trace::Notice;
use serde_json::{Value, json};

use super::{Played, play, roles};

const TWO_TURNS: &str = "[turn: {}, turn: {}]";

/// The same scenario on the shipped host and on the page's.
fn both(options: Value, steps: &str) -> (Played, Played) {
    (play(HostId::V2026_9, options.clone(), steps), play(HostId::Contract, options, steps))
}

#[test]
fn only_the_page_calls_ingest_and_after_turn() {
    let (shipped, page) = both(json!({ "owning": false }), "[turn: {}]");
    assert_eq!(shipped.step(0), "factory assemble model commitTurn maintain dispose ok");
    assert!(
        page.step(0)
            .ends_with("ingest assemble model ingest afterTurn commitTurn maintain dispose ok")
    );
}

#[test]
fn bootstrap_runs_on_every_later_turn_or_only_on_the_first() {
    let (shipped, page) = both(json!({}), "[turn: {}, turn: {}, turn: {}]");
    let bootstraps =
        |played: &Played| [0, 1, 2].map(|step| played.step(step).contains("bootstrap"));
    assert_eq!(bootstraps(&shipped), [false, true, true]);
    assert_eq!(bootstraps(&page), [true, false, false]);
}

#[test]
fn only_the_page_quarantines_for_a_throw_in_a_turn() {
    let (shipped, page) = both(json!({ "fault": { "assemble": { "throw": true } } }), TWO_TURNS);
    assert!(shipped.notices().is_empty() && shipped.step(1).contains("commitTurn"));
    assert_eq!(page.notices(), [Notice::Quarantined { operation: Method::Assemble }]);
    assert_eq!(page.step(1), "model ok");
}

#[test]
fn an_unmet_requirement_gives_the_engine_only_its_factory_call_and_dispose() {
    let required =
        json!({ "agent-run": { "requiredCapabilities": ["thread-bootstrap-projection"] } });
    let options = json!({ "info": { "hostRequirements": required } });
    let (shipped, page) = both(options, "{ runtime: embedded, steps: [turn: { tools: [{}] }] }");
    assert_eq!(
        (shipped.step(0).as_str(), shipped.notices()),
        ("factory model model dispose ok", vec![Notice::Degraded])
    );
    assert_eq!((page.step(0).as_str(), page.notices()), ("factory dispose failed", vec![]));
}

#[test]
fn only_the_page_compacts_for_the_engines_estimate() {
    let (shipped, page) =
        both(json!({ "owning": false, "assemble": "hugeEstimate" }), "[turn: {}]");
    assert!(shipped.calls(Method::Compact).is_empty());
    assert!(
        page.step(0).contains("assemble compact maintain assemble") && page.step(0).ends_with("ok")
    );
}

#[test]
fn only_the_page_heeds_prompt_authority() {
    let options = json!({ "assemble": "empty", "assembleExtra": { "promptAuthority": "preassembly_may_overflow" } });
    let (shipped, page) = both(options, "[turn: { user: huge, times: 2, unseen: true }, turn: {}]");
    assert_eq!((shipped.calls(Method::Compact).len(), page.calls(Method::Compact).len()), (0, 1));
}

#[test]
fn only_the_page_puts_the_addition_first() {
    let (shipped, page) = both(json!({ "assemble": "marker" }), "[turn: {}]");
    assert_eq!(shipped.last_request().addition, page.last_request().addition);
    assert!(!shipped.last_request().addition_leads && page.last_request().addition_leads);
}

#[test]
fn the_tool_loop_gets_an_owners_own_output_or_anyones_history() {
    let (shipped, page) = both(json!({ "assemble": "marker" }), "[turn: {}]");
    assert_eq!(
        [shipped.given(Method::Assemble), page.given(Method::Assemble)],
        [["", "ua"], ["", ""]]
    );
    assert_eq!(
        [&shipped, &page].map(|played| roles(&played.last_request().messages)),
        ["uauauu", "uauu"]
    );
    let (shipped, page) = both(json!({ "owning": false }), "[turn: {}]");
    assert_eq!((shipped.calls(Method::Assemble).len(), page.calls(Method::Assemble).len()), (1, 2));
}

#[test]
fn only_the_page_keeps_the_current_turn_out_of_every_assembly() {
    let steps = "[turn: { unseen: true }, turn: { tools: [{}], fail: overflow }]";
    let (shipped, page) = both(json!({ "delta": ["assemble"] }), steps);
    assert_eq!((shipped.pages(), page.pages()), (vec![2, 3, 5, 2, 5], vec![2; 5]));
    assert_eq!(
        [&shipped, &page].map(|played| played.given(Method::Assemble).remove(3)),
        ["uauat", "ua"]
    );
    assert_eq!(roles(&page.last_request().messages), "uauatu");
}

#[test]
fn only_the_page_keeps_an_instance_until_its_timed_out_overflow_compaction_ends() {
    let options = json!({ "fault": { "compact": { "awaitAbort": true, "sleep": 500 } }, "logs": ["compact", "dispose"] });
    let (shipped, page) = both(options, "[turn: { fail: overflow, times-out: true }]");
    assert_eq!(shipped.finished(), ["dispose", "compact"]);
    assert_eq!(page.finished(), ["compact", "dispose"]);
    assert!(
        [shipped, page].iter().all(|played| played.step(0).ends_with("compact dispose failed"))
    );
}

#[test]
fn only_the_shipped_host_blocks_an_owner_for_a_skip() {
    let (shipped, page) = both(json!({ "compact": "noop" }), "[turn: { usage: 60000 }, turn: {}]");
    assert_eq!(shipped.step(1), "factory compact dispose failed");
    assert!(
        page.step(1).starts_with("factory compact dispose factory") && page.step(1).ends_with("ok")
    );
}

#[test]
fn only_the_page_commits_the_announcement_of_a_subagent() {
    let (shipped, page) = both(json!({}), "[turn: { spawn: {} }]");
    assert_eq!(shipped.given(Method::CommitTurn), ["uata", "ua"]);
    assert_eq!(page.given(Method::CommitTurn), ["uata", "ua", "ua"]);
}
