//! Finding a plugin, running it, and carrying calls to it. Nothing here judges.

pub mod child;
mod confinement;
mod driver;
mod launch;
mod mirror;
mod native;
pub mod plugin;
pub mod probes;
mod scratch;
pub mod stores;
mod target;
mod time;

pub use self::confinement::Confinement;
pub use self::driver::{
    Armed, Callbacks, Coverage, Driver, DriverError, FunctionUse, Invocation, Operands, Reply, Stop,
};
pub use self::launch::{Launch, driver};
pub use self::native::{Engine, Host};

pub use self::probes::Probes;
pub use self::scratch::{IN_MEMORY, Scratch};
pub use self::target::Target;
