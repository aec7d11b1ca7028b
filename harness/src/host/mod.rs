//! The hosts that play a script through a plugin and record a trace.

pub mod keys;
pub mod model;
