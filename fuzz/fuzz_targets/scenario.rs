//! Any text is refused or read as a scenario, and one that is read survives being saved.

#![no_main]

use ctxcheck::fuzz::is_legal;
use ctxcheck::scenario::Scenario;
use ctxcheck::scenario::script::Script;
use libfuzzer_sys::fuzz_target;

fuzz_target!(|text: &str| {
    let read =
        |text: &str| Scenario::parse(text, "a.yaml", "a").map(|it| Scenario { source: None, ..it });
    let Ok(scenario) = read(text) else { return };
    let saved = scenario.to_yaml();
    assert_eq!(
        read(&saved).unwrap_or_else(|error| panic!("{error}\n{saved}")),
        scenario,
        "{saved}"
    );
    if is_legal(&scenario) {
        Script::new(&scenario);
    }
});
