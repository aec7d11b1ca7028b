//! Changes of behaviour: where two builds part in a session, and why.

mod align;
mod cause;
mod content;
mod describe;
mod examine;
mod group;
mod outline;
mod save;

pub use self::content::Reader;
pub use self::describe::{Row, RowKind};
pub use self::examine::Change;
pub use self::group::{Pair, Unsteady, changes};
pub use self::outline::{Entry, outline};
