//! Scenario files as people write and save them.

use ctxcheck::scenario::{self, Scenario};

fn parse(text: &str) -> Result<Scenario, String> {
    let scenario = Scenario::parse(text, "case.yaml", "case").map_err(|error| error.to_string())?;
    Ok(Scenario { source: None, ..scenario })
}

#[test]
fn every_built_in_scenario_survives_being_saved() {
    for scenario in scenario::builtin() {
        assert_eq!(parse(&scenario.to_yaml()), Ok(Scenario { source: None, ..scenario }));
    }
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    let clean = "steps:\n  - turn: { user: large }\n  - restart\n";
    let saved = format!("\u{feff}\r\n{}\r\n", clean.replace('\n', "\r\n"));
    assert_eq!(parse(&saved).unwrap(), parse(clean).unwrap());
}

#[test]
fn a_step_without_its_map_is_told_what_to_write() {
    for bare in ["steps:\n  - compact\n", "steps:\n  - compact:\n"] {
        let error = parse(bare).unwrap_err();
        assert!(error.starts_with("case.yaml:2:") && error.contains("{}`"), "{error}");
    }
}

#[test]
fn a_mistake_is_shown_at_its_line() {
    let error = parse("steps:\n  - turn: {}\n  - turn: { usr: small }\n").unwrap_err();
    assert!(error.starts_with("case.yaml:3:") && error.contains("usr"), "{error}");
    let error = parse("steps:\n  - turn: {}\n  - window: 12\n").unwrap_err();
    assert!(error.starts_with("case.yaml:3:") && error.contains("4000"), "{error}");
}

#[test]
fn a_newer_format_is_named_as_such() {
    let error = parse("version: 2\nsteps:\n  - teleport: {}\n").unwrap_err();
    assert!(error.contains("version 2 of the scenario format"), "{error}");
}

#[test]
fn a_model_that_marks_the_gateways_own_messages_is_refused() {
    let with_model =
        |model| parse(&format!("provider: openclaw\nmodel: {model}\nsteps:\n  - turn: {{}}\n"));
    for model in ["gateway-injected", "delivery-mirror"] {
        let error = with_model(model).unwrap_err();
        assert!(error.contains("mark the gateway's own messages"), "{error}");
    }
    assert!(with_model("another-model").is_ok());
}
