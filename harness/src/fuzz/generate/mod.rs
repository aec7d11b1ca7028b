//! Generators of the scenarios from which a search starts.

mod episode;
pub mod lifecycle;
pub mod params;
pub mod swarm;
