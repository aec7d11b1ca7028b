//! Finding a plugin, running it, and carrying calls to it. Nothing here judges.

pub mod child;
mod driver;
mod launch;
mod native;
pub mod plugin;
pub mod probes;
mod scratch;
mod target;

pub use self::driver::{
    Callbacks, Coverage, Driver, DriverError, Invocation, Operands, Reply, Stop,
};
pub use self::launch::{Launch, driver};
pub use self::native::{Engine, Host};
pub use self::plugin::builtin::template;
pub use self::probes::Probes;
pub use self::scratch::{IN_MEMORY, Scratch};
pub use self::target::Target;
