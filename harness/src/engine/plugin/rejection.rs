//! Why a plugin is not started.

use crate::engine::DriverError;
use crate::trace::Refusal;

pub enum Rejection {
    Refused(Refusal),
    /// A problem that the user must fix.
    Setup(String),
}

impl From<DriverError> for Rejection {
    fn from(error: DriverError) -> Self {
        Self::Setup(error.to_string())
    }
}

impl From<Refusal> for Rejection {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}
