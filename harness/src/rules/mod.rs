//! The rules. Each is a pure function of a trace and the author's declared intent.

mod case;
mod rule;
mod ruling;

use self::case::Case;
pub use self::case::missing_backend;
pub use self::case::sendable::is_sendable;
pub use self::rule::{Judgement, Rule, RuleStatus, Status, Violation};
use self::ruling::Ruling;
use crate::config::{Config, Level, RuleSetting};
use crate::contract::HostId;
use crate::scenario::{Scenario, Step};
use crate::trace::{Incident, Trace};

/// Declares each rule's module, and lists its `RULE`.
macro_rules! registry {
    ($($family:ident { $($name:ident),+ $(,)? })+) => {
        $(mod $family { $(pub mod $name;)+ })+
        static RULES: &[&Rule] = &[$($(&$family::$name::RULE,)+)+];
    };
}

// Among findings of one level, reports follow this order: causes come before their effects.
registry! {
    activation {
        load_failed,
        registration_refused,
        no_engine,
        kind_missing,
        id_mismatch,
        slot,
        invalid_engine,
        bypassed,
    }
    capability {
        unknown,
        unmeetable,
    }
    lifecycle {
        exit,
        stall,
        throws,
        unhandled,
        unreadable_result,
        restart_loss,
        ignores_abort,
        leftovers,
        slow,
        flood,
    }
    params {
        misspelt_accepted,
        throws_on_rare_input,
        damaged,
    }
    commit {
        bad_status,
        new_not_committed,
        retry_not_duplicate,
        second_effect,
        equal_turns_merged,
        ack_without_write,
    }
    compaction {
        bad_result,
        no_op,
        false_claim,
        blocking_skip,
        grows,
        silent_loss,
        failure_as_summary,
        model_loop,
    }
    budget {
        over_budget,
        estimate_missing,
        estimate_too_low,
    }
    messages {
        bad_result,
        shape,
        pairing,
        order,
        empty,
        reasoning,
        image_loss,
        broken_text,
    }
    history {
        recent_loss,
        capture_loss,
        not_lossless,
        duplicate,
        prompt_echo,
        injected_twice,
        recall_missing,
        pollution,
    }
    isolation {
        session_leak,
        reset_leak,
        secret_kept,
        excluded_kept,
        input_edit,
        stray_write,
        network,
    }
    subagent {
        leak,
        fork_loss,
        parent_loss,
    }
    cache {
        prefix,
    }
}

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
    let idleness = idleness(&case);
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
        let (mut status, violations) = ruling.finish();
        let is_about_context =
            !matches!(rule.family(), "activation" | "capability" | "params" | "lifecycle");
        if idleness.is_some() && is_about_context && status.status == Status::Passed {
            status = RuleStatus { rule, status: Status::NotExercised, note: idleness.clone() };
        }
        judgement.statuses.push(status);
        for mut violation in violations {
            violation.level = chosen_level.unwrap_or(violation.level);
            case.name_the_input(&mut violation);
            judgement.violations.push(violation);
        }
    }
    judgement
}

/// What to configure, if the engine only passed messages through for want of its backend.
fn idleness(case: &Case<'_>) -> Option<String> {
    let (Incident::Blocked { address } | Incident::Unreachable { address }) =
        missing_backend(case.trace)?
    else {
        return None;
    };
    case.assemblies.iter().all(case::Assembly::passes_through).then(|| {
        format!(
            "the engine could not reach {address} and only passed messages through; declare that \
             backend under [services] in ctxcheck.toml, and point the engine's options at it"
        )
    })
}

/// The scenario that must not show the same cause, if the violation is to be its rule's.
pub fn control(violation: &Violation, scenario: &Scenario) -> Option<Scenario> {
    let mut control = Scenario { source: None, ..scenario.clone() };
    control.steps.retain(|step| !matches!(step, Step::Call(call) if !is_sendable(call)));
    (violation.rule.id == params::damaged::RULE.id).then_some(control)
}

/// The share of each context with which the next one starts, in a quiet session.
pub fn cacheable_share(trace: &Trace) -> Option<f64> {
    cache::prefix::cacheable_share(&Case::new(trace, &Config::default()))
}
