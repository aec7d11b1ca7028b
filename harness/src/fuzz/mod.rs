//! The fuzzer: it generates scenarios, and mutates them guided by the coverage of the engine's
//! code.

mod campaign;
mod case;
mod constants;
mod corpus;
pub mod features;
pub mod generate;
mod leads;
mod legal;
mod mutate;
mod pools;
mod random;

mod place;
mod player;
mod reach;
mod schedule;
mod search;
mod states;
mod survey;
mod work;

pub use self::campaign::{Campaign, CampaignStatus, Listener, Outcome};
pub use self::case::{Case, Kind};
pub use self::constants::Constants;
pub use self::corpus::{Contents, Corpus, CorpusError};
pub use self::legal::{WorkEstimate, is_legal};
pub use self::mutate::resize_text;
pub use self::player::{Play, Player};
pub use self::random::Random;
pub use self::reach::Reach;
pub use self::search::{Search, SearchSpace};
pub use self::survey::Survey;
pub use self::work::Work;
