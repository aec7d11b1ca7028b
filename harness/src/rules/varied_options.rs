//! What counts as a fault under options that ctxcheck chose, and not the author.
//!
//! An option may mean almost anything: that the engine is off, keeps less, or does what the author
//! has not declared. So a play with such options is judged only for what no option can mean.

use std::sync::LazyLock;

use regex::Regex;

use super::{Judgement, Rule, Violation};
use crate::config::Config;
use crate::contract::Method;
use crate::ledger::{Ledger, Route};
use crate::scenario::Scenario;
use crate::trace::{Answer, Kind, Trace};

/// Throws, invalid requests and lost data, which are faults even at an extreme value.
const ALWAYS: &str = "lifecycle/throws lifecycle/exit lifecycle/unhandled lifecycle/swallowed-error \
    lifecycle/unreadable-result messages/bad-result messages/broken-text messages/empty \
    messages/order messages/pairing messages/reasoning messages/shape commit/bad-status \
    compaction/bad-result";
const STORAGE: &str = "history/capture-loss history/not-lossless";

/// What else no switch or mode asks for.
const UNLESS_EXTREME: &str = "lifecycle/stall budget/estimate-too-low commit/second-effect \
    compaction/false-claim compaction/grows compaction/request-too-large history/duplicate \
    history/forgotten history/injected-twice history/partial-turn history/pollution \
    history/prompt-echo history/recent-loss history/speaker-lost isolation/input-edit";

/// What an engine that is switched off does too.
const UNLESS_OFF: &str =
    "budget/over-budget compaction/no-op compaction/blocking-skip lifecycle/turn-lost";

/// Recall needs an intent, which an option may give. Foreign dialogue is never meant.
const LEAKS: &str = "isolation/session-leak subagent/leak";

/// How a plugin words its refusal of a setting, or a time limit that a setting has made too short.
static ABOUT_SETTINGS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("(?i)config|option|setting|api.?key|time[ds]? ?out|abort")
        .expect("the pattern is valid")
});

/// Removes from a judgement all that the scenario's varied options may explain, and names them in
/// the rest.
pub fn allow_for_options(
    judgement: &mut Judgement,
    scenario: &Scenario,
    trace: &Trace,
    config: &Config,
) {
    let ledger = Ledger::new(trace, &config.intent);
    let (is_extreme, is_on) =
        (scenario.has_extreme_options(), ledger.prompts().any(|it| !it.is_untouched()));
    let stores = ledger.recalls.iter().any(|it| it.is_found);
    let lists = [
        (ALWAYS, true),
        (STORAGE, stores),
        (UNLESS_EXTREME, !is_extreme),
        (LEAKS, !is_extreme),
        (UNLESS_OFF, is_on && !is_extreme),
    ];
    let is_judged =
        |rule: &Rule| lists.iter().any(|(ids, applies)| *applies && is_listed(rule, ids));
    let is_meant = |it: &Violation| {
        is_listed(it.rule, LEAKS) && it.cause != Route::Dialogue.cause()
            || is_listed(it.rule, STORAGE) && finds_rest_of_turn(it, &ledger)
            || is_refusal(it, scenario, trace)
    };
    judgement.violations.retain(|it| is_judged(it.rule) && !is_meant(it));
    let Judgement { violations, statuses, excused, contacts } = judgement;
    // Only a play with the author's own options shows that a rule or a backend has been tried.
    statuses.retain(|it| violations.iter().any(|violation| violation.rule == it.rule));
    (*excused, *contacts) = Default::default();
    for violation in violations {
        violation.message =
            format!("with {}, {}", scenario.describe_varied_options(), violation.message);
    }
}

fn is_listed(rule: &Rule, ids: &str) -> bool {
    ids.split(' ').any(|id| id == rule.id)
}

/// Says whether the probe misses only a part of a turn. A limit on sizes may keep that elsewhere.
fn finds_rest_of_turn(violation: &Violation, ledger: &Ledger<'_>) -> bool {
    let turn_of = |row| ledger.rows.place(row).map(|(turn, _)| turn);
    let missed = ledger.recalls.iter().find(|it| Some(it.index) == violation.event);
    let missed = missed.map(|it| turn_of(it.wanted));
    ledger.recalls.iter().any(|it| it.is_found && Some(turn_of(it.wanted)) == missed)
}

/// Says whether a violation is the plugin's way of turning an option down.
fn is_refusal(violation: &Violation, scenario: &Scenario, trace: &Trace) -> bool {
    let Some(Kind::Call(call)) = violation.event.map(|at| &trace.events[at].kind) else {
        return false;
    };
    let Answer::Threw(error) = &call.answer else { return false };
    let names_option =
        || scenario.varied_values().iter().any(|(name, _)| error.message.contains(name));
    let is_deliberate = !["TypeError", "ReferenceError"].contains(&error.name.as_str());
    call.method == Method::Factory
        || is_deliberate && (ABOUT_SETTINGS.is_match(&error.message) || names_option())
}

#[test]
fn every_listed_id_is_that_of_a_rule() {
    for id in [ALWAYS, STORAGE, UNLESS_EXTREME, UNLESS_OFF, LEAKS].join(" ").split(' ') {
        assert!(super::find(id).is_some(), "there is no rule {id:?}");
    }
}
