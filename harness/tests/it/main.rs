//! The integration tests, in one binary so that they are linked once.

mod engine;
mod imports;
mod mutant;
mod probes;
mod reference;
mod scenario_files;
