//! Finding a plugin, running it, and carrying calls to it. Nothing here judges.

mod driver;
pub mod probes;

pub use self::driver::{Callbacks, Coverage, Driver, DriverError, Invocation, Operands, Reply, Stop};
pub use self::probes::Probes;
