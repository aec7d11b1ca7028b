//! How the work of a scenario ends early.

use crate::trace::End;

/// The result of a piece of the host's work. An `Err` ends the scenario, and says why.
pub type Flow<T = ()> = Result<T, End>;
