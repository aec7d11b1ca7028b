//! Any bytes are refused or read as a plugin's manifest, an `openclaw.json` or a `ctxcheck.toml`.

#![no_main]

use ctxcheck::config::{Config, OpenClaw, Secrets};
use ctxcheck::engine::plugin::manifest::Manifest;
use libfuzzer_sys::fuzz_target;

fuzz_target!(|bytes: &[u8]| {
    match Manifest::parse(bytes) {
        Ok(manifest) => assert!(!manifest.id.is_empty()),
        Err(refusal) => assert!(!refusal.message.is_empty() && !refusal.help.is_empty()),
    }
    let Ok(text) = std::str::from_utf8(bytes) else { return };
    let mut secrets = Secrets::default();
    if let Ok(host) = OpenClaw::new(&serde_json::from_str(text).unwrap_or_default(), &mut secrets) {
        host.options("engine");
        secrets.redact(text);
    }
    if let Ok(config) = Config::parse(text) {
        assert!(!config.limits.deadline().is_zero());
    }
});
