//! The integration tests, in one binary so that they are linked once.

mod mutant;
mod reference;
mod scenario_files;
mod probes;
mod engine;
