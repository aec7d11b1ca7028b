//! The scenarios of a default run: the scripted suites, and the sessions that are generated.

use std::sync::LazyLock;

use crate::check::Plan;
use crate::dimensions::{self, DIMENSIONS, Effect, Row, covering_array};
use crate::fuzz;
use crate::scenario::{self, CommitFault, Scenario, Step, Turn};

/// The suites whose scenarios are made from the plugin's manifest and code.
pub const OPTIONS: &str = "options";
pub const CONSTANTS: &str = "constants";

/// Returns the scenarios that are the same for every plugin, by suite.
pub fn fixed(has_services: bool) -> Vec<Scenario> {
    static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| covering_array(&DIMENSIONS));
    let crossed = ROWS.iter().zip(1..).map(|(row, number)| {
        let row = row.keeping(|value| has_services || !value.needs_service());
        row.scenario(format!("generated/{number:02}"))
    });
    let mut scenarios = scenario::builtin();
    scenarios.extend(crossed.chain([with_twin()]));
    scenarios.sort_by(|one, other| one.suite().cmp(&other.suite()));
    scenarios
}

/// Returns the whole default run for a plan's plugin. That loads the plugin, to find its constants.
pub fn all(plan: &Plan) -> Vec<Scenario> {
    let has_services = !plan.setup.config.services.is_empty();
    [fixed(has_services), of_constants(plan), of_options(plan)].concat()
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
