//! The rules. Each is a pure function of a trace and the author's declared intent.

mod rule;

pub use self::rule::{Judgement, Rule, RuleStatus, Status, Violation};
