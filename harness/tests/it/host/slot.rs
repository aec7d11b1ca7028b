//! Which engine the slot selects, and what a change of it does.

use ctxcheck::config::{Config, OpenClaw};
use ctxcheck::contract::{HostId, Method};
use ctxcheck::engine::Target;
use ctxcheck::host::Setup;
use ctxcheck::trace::Notice;
use serde_json::json;

use super::{Played, play, play_with, probe_with};

fn configured(plugins: &str) -> Played {
    let openclaw = Some(
        OpenClaw::new(
            &json5::from_str(&format!("{{ plugins: {plugins} }}")).unwrap(),
            &mut Default::default(),
        )
        .unwrap(),
    );
    let setup = probe_with(
        json!({ "hooks": { "before_tool_call": null } }),
        Config { openclaw, ..Config::default() },
    );
    play_with(HostId::Contract, &setup, "[turn: { tools: [{}] }]")
}

#[test]
fn a_plugin_that_is_not_selected_still_registers_and_gets_its_hooks() {
    let played = configured("{}");
    assert_eq!(
        (played.0.slot.as_str(), &played.0.loaded.engines[..]),
        ("legacy", &["probe".to_owned()][..])
    );
    assert_eq!(played.step(0), "model before_tool_call model ok");
    assert!(configured("{ slots: { contextEngine: 'probe' } }").step(0).contains("commitTurn"));
}

#[test]
fn a_disabled_plugin_means_legacy_and_a_wrong_id_a_missing_engine() {
    let disabled = configured("{ slots: { contextEngine: 'probe' }, deny: ['probe'] }");
    assert_eq!((disabled.step(0).as_str(), disabled.notices()), ("model model ok", vec![]));
    let misnamed = configured("{ slots: { contextEngine: 'other' } }");
    assert_eq!(misnamed.notices(), [Notice::Quarantined { operation: Method::Factory }]);
}

#[test]
fn a_new_engine_takes_over_a_history_that_it_never_saw() {
    let played =
        play(HostId::Contract, json!({}), "[turn: { unseen: true, tools: [{}] }, turn: {}]");
    assert_eq!(played.step(0), "ok");
    assert_eq!(
        (played.given(Method::Assemble)[0].as_str(), played.given(Method::CommitTurn)),
        ("uata", vec!["ua".into()])
    );
}

#[test]
fn uninstalling_resets_both_slots_and_keeps_the_sessions() {
    let played = play(
        HostId::Contract,
        json!({ "memory": true }),
        "{ memory: true, steps: [turn: {}, uninstall, turn: {}] }",
    );
    assert_eq!(played.step(2), "model ok");
    assert_eq!(
        (played.last_request().addition.as_str(), played.last_request().messages.len()),
        ("", 4)
    );
}

#[test]
fn legacy_passes_through_and_recovers_from_overflow_on_every_host() {
    let setup = Setup::new(Target::find("builtin:legacy").unwrap(), Config::default());
    for id in HostId::ALL {
        let played =
            play_with(id, &setup, "[turn: { user: large, times: 30, unseen: true }, turn: {}]");
        let mut notices = played.notices();
        notices.retain(|notice| *notice != Notice::TooLargeToSend);
        assert_eq!((notices, played.0.behind_bypass), (vec![Notice::Compacted], false), "{id}");
        assert!(
            played.step(1).ends_with("ok") && played.last_request().addition.is_empty(),
            "{id}"
        );
    }
}

#[test]
fn the_plugin_sees_who_holds_the_memory_slot() {
    let throw = "if (api.config.plugins.slots.memory !== 'template') throw new Error('no slot');";
    let folder = crate::user::Folder::with_engine(&[("register", throw)]);
    let exit_code = |more: &str| folder.run(&format!("--suite retry.yaml {more}")).code;
    assert_eq!(exit_code(""), Some(1));
    folder.write(
        "openclaw.json",
        "{plugins: {slots: {memory: 'template', contextEngine: 'template'}}}",
    );
    assert_eq!(exit_code("--config openclaw.json"), Some(0));
    folder.edit("openclaw.plugin.json", "\"context-engine\"", "[\"memory\", \"context-engine\"]");
    assert_eq!(exit_code(""), Some(0));
}
