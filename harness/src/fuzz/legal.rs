//! Which scenarios a search may play: those that a host could produce, and that are quick.

use crate::contract::Marker;
use crate::scenario::{Round, Scenario, Step, Text, Turn, Via, limits};

const MAX_STEPS: usize = 64;
const MAX_REQUESTS: u64 = 400;
const MAX_TOKENS: u64 = 300_000;
/// The cost of starting a process, measured in model requests.
const RESTART_COST: u64 = 60;
const TOKENS_PER_REQUEST: u64 = 1_500;

/// Roughly how much work a scenario is.
#[derive(Debug, Default)]
pub struct WorkEstimate {
    requests: u64,
    tokens: u64,
    restarts: u64,
}

impl WorkEstimate {
    pub fn of(scenario: &Scenario) -> Self {
        let mut bulk = Self { restarts: scenario.sets_options().into(), ..Self::default() };
        for step in &scenario.steps {
            bulk.restarts += u64::from(step.costs_a_process());
            bulk.requests += u64::from(matches!(step, Step::Compact(_) | Step::Call(_)));
            step.turns().iter().for_each(|turn| bulk.add(turn));
        }
        bulk
    }

    /// Returns the estimated running time, measured in model requests.
    pub fn cost(&self) -> u64 {
        self.requests + self.tokens / TOKENS_PER_REQUEST + self.restarts * RESTART_COST
    }

    fn add(&mut self, turn: &Turn) {
        let times = u64::from(turn.times.unwrap_or(1));
        self.requests += turn.requests() * times;
        self.tokens += turn.tokens() * times;
    }
}

pub fn is_legal(scenario: &Scenario) -> bool {
    let is_small = || {
        let bulk = WorkEstimate::of(scenario);
        scenario.steps.len() <= MAX_STEPS
            && bulk.requests <= MAX_REQUESTS
            && bulk.tokens <= MAX_TOKENS
    };
    limits::check(scenario).is_ok()
        && is_small()
        && scenario.steps.iter().flat_map(Step::turns).all(could_happen)
}

fn could_happen(turn: &Turn) -> bool {
    let spawned = turn.spawn.iter().flat_map(|spawn| [&spawn.task, &spawn.reply]);
    let spoken: Vec<&Text> = [&turn.user, &turn.reply].into_iter().chain(spawned).collect();
    // The host runs a chat message that starts with a slash as a command, and makes no turn of it.
    let is_command = turn.via == Via::Chat && turn.user.spec().words.trim_start().starts_with('/');
    // The host makes these sessions itself.
    let is_subagent = turn.session.as_ref().is_some_and(|name| name.contains("subagent"));
    !is_command
        && !is_subagent
        && spoken.into_iter().all(|text| !is_blank(text) && !forges_marker(text))
        && turn.tools.iter().all(could_be_called)
}

fn could_be_called(round: &Round) -> bool {
    round.name.as_deref().is_none_or(limits::is_tool_name)
        && !round.says.as_ref().is_some_and(is_blank)
        && !round.says.iter().chain([&round.arguments, &round.result]).any(forges_marker)
}

/// Says whether a text is blank. The host refuses an empty prompt, and retries after an empty
/// reply.
fn is_blank(text: &Text) -> bool {
    let spec = text.spec();
    spec.bare && spec.words.trim().is_empty()
}

fn forges_marker(text: &Text) -> bool {
    Marker::find_all(&text.spec().words).next().is_some()
}
