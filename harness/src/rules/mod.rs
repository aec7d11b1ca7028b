//! The rules. Each is a pure function of a trace and the author's declared intent.

mod case;
mod registry;
mod rule;
mod ruling;

use self::case::Case;
pub use self::case::sendable::is_sendable;
pub use self::registry::RULES;
pub use self::rule::{Judgement, Rule, RuleStatus, Status, Violation};
use self::ruling::Ruling;
use crate::config::{Config, Level, RuleSetting};
use crate::contract::HostId;
use crate::trace::Trace;

/// What a rule's file needs.
mod prelude {
    pub(super) use super::case::{Assembly, Case};
    pub(super) use super::{Rule, Ruling};
    pub(super) use crate::config::Level;
    pub(super) use crate::contract::{Message, Method, Role, js, tokens};
}

pub fn all() -> impl Iterator<Item = &'static Rule> {
    RULES.iter().copied()
}

pub fn find(id: &str) -> Option<&'static Rule> {
    all().find(|rule| rule.id.eq_ignore_ascii_case(id))
}

/// What every rule that is not switched off makes of a trace. The levels are final.
pub fn judge(trace: &Trace, config: &Config) -> Judgement {
    let case = Case::new(trace, config);
    let mut judgement = Judgement::default();
    for rule in all() {
        let chosen_level = match config.rules.get(rule.id) {
            Some(RuleSetting::Off) => continue,
            Some(RuleSetting::Error) => Some(Level::Error),
            Some(RuleSetting::Warning) => Some(Level::Warning),
            Some(RuleSetting::Advice) => Some(Level::Advice),
            None => (trace.host == HostId::Contract && !rule.required).then_some(Level::Advice),
        };
        let mut ruling = Ruling::new(rule);
        (rule.check)(&case, &mut ruling);
        let (status, violations) = ruling.finish();
        judgement.statuses.push(status);
        for mut violation in violations {
            violation.level = chosen_level.unwrap_or(violation.level);
            case.name_the_input(&mut violation);
            judgement.violations.push(violation);
        }
    }
    judgement
}
