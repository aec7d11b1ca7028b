//! Checks and fuzzes OpenClaw context engines.
//!
//! To check an engine written in Rust, implement [`Engine`] and give it to [`Check`] in a test.
//!
//! The modules are the insides of the `ctxcheck` command and are no stable API. Each imports only
//! from those listed before it.

#[doc(hidden)]
pub mod atomic;

mod inert;

#[doc(hidden)]
pub mod contract;

#[doc(hidden)]
pub mod scenario;

mod import;

#[doc(hidden)]
pub mod config;

#[doc(hidden)]
pub mod dimensions;

#[doc(hidden)]
pub mod trace;

#[doc(hidden)]
pub mod confine;

#[doc(hidden)]
pub mod backend;

#[doc(hidden)]
pub mod engine;

#[doc(hidden)]
pub mod host;

mod ledger;

#[doc(hidden)]
pub mod rules;

#[doc(hidden)]
pub mod check;

#[doc(hidden)]
pub mod stable;

#[doc(hidden)]
pub mod compare;

#[doc(hidden)]
pub mod fuzz;

#[doc(hidden)]
pub mod catalogue;

#[doc(hidden)]
pub mod diff;

#[doc(hidden)]
pub mod report;

#[doc(hidden)]
pub mod cli;

mod library;

pub use self::contract::{HostId, Method};
pub use self::engine::{Engine, Host};
pub use self::library::{Check, Checked};
pub use self::report::Format;
