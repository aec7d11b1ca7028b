//! The rules. Each is a pure function of a trace and the author's declared intent.

mod activation;
mod backends;
mod budget;
mod cache;
mod capability;
mod commit;
mod compaction;
mod excuses;
mod expect;
mod history;
mod isolation;
mod lifecycle;
mod messages;
mod params;
mod rule;
mod subagent;
mod varied_options;
mod view;

pub use self::backends::{Contact, FailedBackend, Health};
pub use self::commit::not_atomic::is_stored_unevenly;
pub use self::excuses::Excuse;
pub use self::history::twin_differs::needs_twin;
use self::rule::Ruling;
pub use self::rule::{Effect, Excused, Judgement, Note, Rule, RuleStatus, Status, Violation};
pub use self::varied_options::allow_for_options;
use self::view::TraceView;
pub use self::view::error_cause;
pub use self::view::sendable::is_sendable;
use crate::config::{Config, Level, RuleSetting};
use crate::contract::HostId;
use crate::scenario::{FaultKind, Scenario, Step};
use crate::trace::Trace;

/// Findings of one level are reported in this order, which puts causes before their effects.
const FAMILIES: &[&[&Rule]] = &[
    activation::RULES,
    capability::RULES,
    lifecycle::RULES,
    params::RULES,
    commit::RULES,
    compaction::RULES,
    budget::RULES,
    messages::RULES,
    history::RULES,
    isolation::RULES,
    subagent::RULES,
    cache::RULES,
    expect::RULES,
];

/// The imports that most rule files need.
mod prelude {
    pub(super) use super::excuses::ExcuseKind::{Abort, FailedBackend, Outage};
    pub(super) use super::view::TraceView;
    pub(super) use super::{Effect, Rule, Ruling};
    pub(super) use crate::config::Level;
    pub(super) use crate::contract::{Marker, Message, Method, Role, js, tokens};
    pub(super) use crate::ledger::{Assembly, Ledger, Prompt};
}

pub fn all() -> impl Iterator<Item = &'static Rule> {
    FAMILIES.iter().copied().flatten().copied()
}

pub fn find(id: &str) -> Option<&'static Rule> {
    all().find(|rule| rule.id.eq_ignore_ascii_case(id))
}

/// Applies every enabled rule to a trace. The returned violations have their final levels.
pub fn judge(trace: &Trace, config: &Config) -> Judgement {
    let view = TraceView::new(trace, config);
    let mut judgement = Judgement::default();
    for rule in all() {
        let chosen_level = match config.rules.get(rule.id) {
            Some(RuleSetting::Off) => continue,
            Some(RuleSetting::Error) => Some(Level::Error),
            Some(RuleSetting::Warning) => Some(Level::Warning),
            Some(RuleSetting::Advice) => Some(Level::Advice),
            None => (trace.host == HostId::Contract && !rule.required).then_some(Level::Advice),
        };
        // No user runs the `contract` profile, so a violation there is never an error.
        let worst = if trace.host == HostId::Contract { Level::Warning } else { Level::Error };
        let mut ruling = Ruling::new(rule);
        (rule.check)(&view, &mut ruling);
        let earlier = judgement.violations.len();
        ruling.finish(&view, &mut judgement);
        for violation in &mut judgement.violations[earlier..] {
            violation.add_injected_fault(&view);
            violation.level = chosen_level.unwrap_or(violation.level).max(worst);
            violation.add_input_note(&view);
        }
    }
    Judgement { contacts: view.contacts, ..judgement }
}

/// Returns the scenario without its faults, or without the malformed calls that a violation is
/// blamed on. If that scenario shows the same cause, the removed steps did not cause it.
pub fn control(violation: &Violation, scenario: &Scenario) -> Option<Scenario> {
    if scenario.faults().any(|fault| fault.is != FaultKind::None) {
        return Some(Scenario { source: None, ..scenario.without_faults() });
    }
    let mut control = Scenario { source: None, ..scenario.clone() };
    control.steps.retain(|step| !matches!(step, Step::Call(call) if !is_sendable(call)));
    (violation.rule.id == params::damaged::RULE.id).then_some(control)
}
