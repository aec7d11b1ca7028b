//! Finding a plugin, running it, and carrying calls to it. Nothing here judges.

mod driver;

pub use self::driver::{Callbacks, Coverage, Driver, DriverError, Invocation, Reply, Stop};
