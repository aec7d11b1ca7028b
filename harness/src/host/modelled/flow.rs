//! How the work of a scenario ends early.

use crate::trace::End;

/// The result of a piece of the host's work. An `Err` ends the scenario, and says why.
pub type Flow<T = ()> = Result<T, End>;

/// Returns the error that a plugin gets from a callback during which the scenario ended.
pub fn describe(end: End) -> String {
    match end {
        End::Incomplete(why) | End::Unsupported(why) => why,
        End::Complete | End::EngineLost | End::Overran => "the gateway is stopping".into(),
    }
}
