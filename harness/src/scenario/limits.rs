//! The limits that a scenario must meet, beyond being well formed.

use std::collections::HashSet;

use super::script::{SPAWN_TOOL, session_name};
use super::{Fault, Interruption, ReplyEnd, Scenario, Step, Text, Turn, Via};
use crate::contract::{Message, Method};

/// Every host refuses smaller windows.
pub const MIN_WINDOW: u32 = 4_000;
const MAX_WINDOW: u32 = 10_000_000;
pub const MAX_WAIT_DAYS: u64 = 400;
const MAX_MESSAGES: u64 = 200_000;
const MAX_TOKENS: u64 = 20_000_000;

#[derive(Debug)]
pub struct LimitExceeded {
    /// The index of the step that breaks a limit, or `None` if the scenario as a whole does.
    pub step: Option<usize>,
    pub problem: String,
}

pub fn check(scenario: &Scenario) -> Result<(), LimitExceeded> {
    let earlier = scenario.finding.iter().flat_map(|finding| &finding.after);
    for earlier in earlier {
        check(earlier).map_err(|breach| LimitExceeded { step: None, ..breach })?;
    }
    let whole = |problem| LimitExceeded { step: None, problem };
    scenario.window.map_or(Ok(()), check_window).map_err(whole)?;
    if Message::names_the_gateway(scenario.provider.as_deref(), scenario.model.as_deref()) {
        return Err(whole("this `provider` and `model` mark the gateway's own messages".into()));
    }
    if scenario.steps.is_empty() {
        return Err(whole("a scenario needs at least one step, such as `- turn: {}`".into()));
    }
    let mut bulk = ExpandedSize::default();
    for (index, step) in scenario.steps.iter().enumerate() {
        let (before, after) = (&scenario.steps[..index], &scenario.steps[index + 1..]);
        match step {
            Step::Fault(fault) => check_fault(fault, before, after),
            _ => check_step(step, &mut bulk),
        }
        .map_err(|problem| LimitExceeded { step: Some(index), problem })?;
    }
    Ok(())
}

/// Says whether providers accept this name, and the host treats the tool as an ordinary one.
pub fn is_tool_name(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    (1..=64).contains(&name.len()) && name.bytes().all(is_allowed) && name != SPAWN_TOOL
}

fn check_fault(fault: &Fault, before: &[Step], after: &[Step]) -> Result<(), String> {
    let sessions = |steps: &[Step]| -> HashSet<String> {
        let turns = steps.iter().flat_map(Step::turns);
        turns.map(|turn| session_name(turn.session.as_ref()).into()).collect()
    };
    let problem = match after.first() {
        _ if fault.at == Some(0) => "`at` counts from 1",
        _ if fault.empties_state() && !sessions(before).is_disjoint(&sessions(after)) => {
            "this fault empties the state folder, so the later turns need new sessions"
        }
        Some(Step::Turn(_) | Step::Together(_) | Step::Compact(_)) => return Ok(()),
        _ => "a fault strikes during the next step, which must be `turn`, `together` or `compact`",
    };
    Err(problem.into())
}

fn check_step(step: &Step, bulk: &mut ExpandedSize) -> Result<(), String> {
    match step {
        Step::Turn(turn) => bulk.add(turn, turn.times),
        Step::Together(turns) => {
            let sessions: HashSet<_> =
                turns.iter().map(|turn| session_name(turn.session.as_ref())).collect();
            if sessions.len() < turns.len() {
                return Err(
                    "the host never overlaps two turns of one session: give each its own `session`"
                        .into(),
                );
            }
            if turns.iter().any(|turn| turn.times.is_some()) {
                return Err(
                    "`times` cannot be used inside `together`: repeat the step instead".into()
                );
            }
            turns.iter().try_for_each(|turn| bulk.add(turn, None))
        }
        Step::Window(window) => check_window(*window),
        Step::Expect(_) if bulk.messages == 0.0 => {
            Err("`expect` looks at the last request, so a turn must come before it".into())
        }
        Step::Expect(expect) => expect.validate(),
        Step::Wait(wait) => {
            bulk.waited += wait.duration().as_secs();
            let is_allowed = bulk.waited <= MAX_WAIT_DAYS * 86_400;
            is_allowed.then_some(()).ok_or(format!("a scenario may wait for {MAX_WAIT_DAYS} days"))
        }
        Step::Sweep(sweep) => {
            check_window(sweep.from)?;
            check_window(sweep.to)?;
            bulk.add(&Turn { session: sweep.session.clone(), ..Turn::default() }, Some(sweep.turns))
        }
        Step::Call(call)
            if matches!(call.method, Method::Hook | Method::Tool | Method::Rollback) =>
        {
            Err(format!("`{}` is no method of an engine", call.method))
        }
        Step::Call(call) => {
            match call.set.keys().chain(&call.remove).find(|at| !at.starts_with('/')) {
                Some(pointer) => Err(format!("`{pointer}` is no JSON pointer: write `/{pointer}`")),
                None => Ok(()),
            }
        }
        _ => Ok(()),
    }
}

fn check_window(window: u32) -> Result<(), String> {
    if (MIN_WINDOW..=MAX_WINDOW).contains(&window) {
        return Ok(());
    }
    Err(format!("a window must be from {MIN_WINDOW} to {MAX_WINDOW} tokens, and this is {window}"))
}

fn check_session(name: &str) -> Result<(), String> {
    let is_word = |word: &str| {
        !word.is_empty()
            && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b':'))
    };
    if name.splitn(2, '/').all(is_word) {
        return Ok(());
    }
    Err(format!("the session `{name}` must be `name` or `agent/name`, in a-z, 0-9, `-` and `:`"))
}

/// Refuses the parts of a turn that could never happen.
fn check_turn(turn: &Turn) -> Result<(), String> {
    let is_blank = |text: &Text| text.spec().bare && text.spec().words.trim().is_empty();
    let has_later_round = turn.tools.iter().rev().skip(1).any(|it| it.interrupted.is_some());
    let goes_on = turn.spawn.is_some() || turn.fail.is_some() || turn.ends != ReplyEnd::Stop;
    let problem = if has_later_round || goes_on && turn.interruption().is_some() {
        "an `interrupted` round ends its turn, so no other round, `spawn`, `fail` or `ends` can follow it"
    } else if turn.tools.iter().any(|round| round.steer.is_some() && round.interrupted.is_some()) {
        "an `interrupted` round never takes a message: put `steer` in an earlier round"
    } else if turn.tools.iter().filter_map(|round| round.steer.as_ref()).any(is_blank) {
        "`steer` needs a text, since the host takes no blank message"
    } else if turn.via == Via::Heartbeat
        && (turn.is_steered() || turn.interruption() == Some(Interruption::Kill))
    {
        "the host neither steers nor recovers a heartbeat, so it cannot have `steer` or `interrupted: kill`"
    } else {
        return Ok(());
    };
    Err(problem.into())
}

/// The size that the steps so far expand to. It uses floats, since products of counts could
/// overflow integers.
#[derive(Default)]
struct ExpandedSize {
    messages: f64,
    tokens: f64,
    /// The total wait, in seconds.
    waited: u64,
}

impl ExpandedSize {
    fn add(&mut self, turn: &Turn, times: Option<u32>) -> Result<(), String> {
        check_session(session_name(turn.session.as_ref()))?;
        check_turn(turn)?;
        let count = |count: Option<u32>| match count {
            Some(0) => Err("a count must be at least 1".to_owned()),
            count => Ok(f64::from(count.unwrap_or(1))),
        };
        let mut messages = 2.0;
        for round in &turn.tools {
            let calls = count(round.parallel)? + round.more_calls.len() as f64;
            messages += count(round.times)? * (1.0 + calls + f64::from(round.steer.is_some()));
        }
        self.messages += messages * count(times)?;
        self.tokens += turn.tokens() as f64 * count(times)?;
        if self.messages > MAX_MESSAGES as f64 || self.tokens > MAX_TOKENS as f64 {
            return Err(format!(
                "a scenario is limited to {MAX_MESSAGES} messages and {MAX_TOKENS} tokens"
            ));
        }
        Ok(())
    }
}
