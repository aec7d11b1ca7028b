//! The integration tests, in one binary so that they are linked once.

mod action;
mod as_saved;
mod baseline;
mod docs;
mod engine;
mod evidence;
mod excuses;
mod fuzz;
mod host;
mod imports;
mod init;
mod library;
mod mutant;
mod output;
mod probes;
mod published;
mod reference;
mod reports;
mod rules;
mod runs;
mod scenario_files;
mod services;
mod snapshots;
mod subject;
mod user;
