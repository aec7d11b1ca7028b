//! Scenarios that nobody wrote: generated, then mutated under the guidance of the engine's own code.

mod dice;
pub mod generate;
mod legal;

pub use self::dice::Dice;
pub use self::generate::seeded;
