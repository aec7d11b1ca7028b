//! Supports version 1 baselines, in which an error's cause names no method and no code location.

use crate::check::Finding;
use crate::trace::{Answer, Incident, Kind, Thrown};

pub const NOTE: &str = "the baseline has entries of version 1, which cannot tell that a fault has \
    spread; `ctxcheck baseline` migrates each whose scenario it plays";
const MALFORMED: &str = ", on malformed input";

/// Returns the cause of a finding in the version 1 format, if it can differ from the current cause.
pub fn cause(finding: &Finding) -> Option<String> {
    let cause = match &finding.trace.events[finding.event?].kind {
        Kind::Call(call) => match &call.answer {
            Answer::Threw(error) if finding.raw_cause != "backend-failure" => signature(error),
            _ => return None,
        },
        Kind::Incident(Incident::Unhandled { error }) => signature(error),
        Kind::Incident(Incident::Blocked { address }) => address.clone(),
        _ => return None,
    };
    Some(if finding.raw_cause.ends_with(MALFORMED) { cause + MALFORMED } else { cause })
}

fn signature(error: &Thrown) -> String {
    let is_variable = |word: &str| {
        word.len() > 32
            || word.contains(|it: char| it.is_ascii_digit() || it == '/' || !it.is_ascii())
    };
    let words = error.message.lines().next().unwrap_or_default().split_whitespace();
    let mut words: Vec<&str> =
        words.map(|word| if is_variable(word) { "#" } else { word }).collect();
    words.dedup();
    words.truncate(8);
    format!("{}: {}", &error.name[..error.name.floor_char_boundary(40)], words.join(" "))
}
