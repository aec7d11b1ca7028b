//! Rewrites the texts of a trace so that they read alike on every run.

pub mod labels;
pub mod volatile;
