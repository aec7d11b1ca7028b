//! The scenarios of a default run: the scripted suites, and the sessions that are generated.

use crate::check::Plan;
use crate::dimensions::{self, Effect, Row, SESSIONS};
use crate::fuzz;
use crate::scenario::{self, CommitFault, Scenario, Step, Turn};

/// The suites whose scenarios are made from the plugin's manifest and code.
pub const OPTIONS: &str = "options";
pub const CONSTANTS: &str = "constants";

/// Returns the scenarios that are the same for every plugin, by suite.
pub fn fixed(has_services: bool) -> Vec<Scenario> {
    let crossed = SESSIONS.iter().map(|(name, row)| {
        row.keeping(|value| has_services || !value.needs_service()).scenario(name.clone())
    });
    let mut scenarios = scenario::builtin();
    scenarios.extend(crossed.chain([with_twin()]));
    scenarios.sort_by(|one, other| one.suite().cmp(&other.suite()));
    scenarios
}

pub fn of_options(plan: &Plan) -> Vec<Scenario> {
    let scenario = |(varied_options, number)| {
        let mut scenario =
            Scenario { varied_options, ..without_failures(format!("{OPTIONS}/{number}")) };
        scenario.about = format!("A session with {}.", scenario.describe_varied_options());
        scenario
    };
    plan.setup.options_to_vary().into_iter().zip(1..).map(scenario).collect()
}

/// Returns the sessions with the plugin's own constants. It runs the plugin to find them.
pub fn of_constants(plan: &Plan) -> Vec<Scenario> {
    let sample = without_failures(CONSTANTS.into());
    let scenarios = fuzz::Constants::find(plan, &sample).scenarios(&sample).into_iter().zip(1..);
    scenarios.map(|(it, number)| Scenario { name: format!("{CONSTANTS}/{number}"), ..it }).collect()
}

/// Returns an ordinary session, in which the model and the services work.
fn without_failures(name: String) -> Scenario {
    Row::ordinary()
        .keeping(|it| !matches!(it.effect, Effect::Model(_) | Effect::Service(_)))
        .scenario(name)
}

/// Returns a session with each of the differences that its twin lacks.
fn with_twin() -> Scenario {
    let topic = "the orchard irrigation schedule";
    let turn = |times| {
        let mut turn = Turn { times: Some(times), ..dimensions::ordinary_turn() };
        dimensions::prefix_texts(&mut turn, topic, Default::default());
        turn
    };
    let neighbour = |number| Turn { session: Some(format!("other-{number}")), ..Turn::default() };
    let steps = vec![
        Step::Turn(Turn { unseen: true, old_format: true, ..turn(2) }),
        Step::Turn(turn(12)),
        Step::Turn(Turn { commit: Some(CommitFault::LoseAck), ..turn(1) }),
        Step::Compact(Default::default()),
        Step::Turn(turn(1)),
        Step::Restart,
        Step::Turn(turn(1)),
        Step::Together((1..=5).map(neighbour).collect()),
        Step::Turn(turn(2)),
        Step::Recall(Default::default()),
    ];
    let about = "A session must end as it would without a restart, a retried commit, busy \
        neighbours and an old format.";
    let scenario = Scenario::new("generated/twin", steps);
    Scenario { about: about.into(), window: Some(16_000), twin: true, ..scenario }
}
