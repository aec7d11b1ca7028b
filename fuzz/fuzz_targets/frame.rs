//! Any line from an engine is refused in a few words, or read as a frame that we could answer.

#![no_main]

use ctxcheck::contract::{CompactResult, Instance, Payload, js, tokens};
use ctxcheck::engine::child::frame::{self, Frame};
use libfuzzer_sys::fuzz_target;

fuzz_target!(|line: &[u8]| match Frame::parse(line) {
    Err(problem) =>
        assert!(problem.len() < 1_000 && !problem.contains(['\n', '\u{1b}']), "{problem}"),
    Ok(Frame::Request { id, params, .. }) => {
        let answer = frame::response(id.unwrap_or_default(), Ok(params));
        assert_eq!(answer.iter().position(|byte| *byte == b'\n'), Some(answer.len() - 1));
        assert!(matches!(Frame::parse(&answer), Ok(Frame::Response { outcome: Ok(_), .. })));
    }
    Ok(Frame::Response { outcome, .. }) => {
        let value = outcome.unwrap_or_else(|failure| failure.data);
        js::describe(&value);
        CompactResult::read(&value);
        Instance::read(&value).map(|instance| instance.missing_members());
        let payload = Payload::new(value.clone());
        tokens::of_messages(payload.messages());
        assert_eq!(payload.to_value(), value);
    }
});
