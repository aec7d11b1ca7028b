//! What can vary in a session. A default run crosses these values, and the fuzzer draws from them.

mod array;
pub mod options;
mod row;
mod sessions;
mod table;
mod texts;

pub use self::array::covering_array;
pub use self::row::{Row, ordinary_turn, prefix_texts};
pub use self::sessions::{SESSIONS, in_short_selection};
pub use self::table::DIMENSIONS;
pub use self::texts::AWKWARD_WORDS;
use crate::scenario::{Filler, Scenario, ServiceState, Step, SummariserMode, Turn};

pub struct Dimension {
    pub name: &'static str,
    /// How many of its values one session of a default run has. With 0, only the fuzzer uses them.
    pub per_session: usize,
    /// The most ordinary values come first.
    pub values: &'static [Value],
}

#[derive(Clone, Copy)]
pub struct Value {
    pub name: &'static str,
    pub effect: Effect,
    /// Whether it needs a new process or a long history, so that few sessions should have it.
    pub is_costly: bool,
}

/// What a value does to a session. A function that makes steps is given an ordinary turn.
#[derive(Clone, Copy)]
pub enum Effect {
    /// Changes the scenario as a whole, before it has any steps.
    Setting(fn(&mut Scenario)),
    /// Changes one turn.
    Shape(fn(&mut Turn)),
    /// The words that open each text of one turn, and the filler that follows them.
    Text(fn() -> String, Filler),
    /// Happens between two turns.
    Event(fn(Turn) -> Vec<Step>),
    /// Happens once the session has had its compactions.
    Ending(fn(Turn) -> Vec<Step>),
    /// Causes a compaction.
    Trigger(fn(Turn) -> Vec<Step>),
    /// How the model answers during a compaction.
    Model(SummariserMode),
    /// How the declared services answer during one turn.
    Service(ServiceState),
}

impl Value {
    pub fn needs_service(&self) -> bool {
        matches!(self.effect, Effect::Service(_))
    }
}

/// Returns the values of every dimension.
pub fn values() -> impl Iterator<Item = &'static Value> {
    DIMENSIONS.iter().flat_map(|dimension| dimension.values)
}
