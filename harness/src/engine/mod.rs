//! Finding a plugin, running it, and carrying calls to it. Nothing here judges.

pub mod child;
mod choose_driver;
mod driver;
mod launch;
mod mirror;
mod native;
pub mod plugin;
pub mod probes;
mod rust_api;
mod scratch;
pub mod stores;
mod target;
mod time;

pub use self::child::LoadingJudge;
pub use self::choose_driver::driver;
pub use self::driver::{
    ArmedFault, Callbacks, Coverage, Driver, DriverError, FunctionUse, Invocation, Operands, Reply,
    Stop,
};
pub use self::launch::Launch;
pub use self::probes::Probes;
pub use self::rust_api::{Engine, Host};
pub use self::scratch::{IN_MEMORY, Scratch};
pub use self::target::Target;
