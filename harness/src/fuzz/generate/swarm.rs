//! Generates long sessions that repeat a few kinds of event many times.
//!
//! This is swarm testing (Groce and others, 2012). A session that uses all kinds of event seldom
//! repeats one, and seldom has three given events in a given order. A session that uses only a few
//! kinds does both. All of its events also share one long history, which is built only once.

use proptest::sample::select;

use super::lifecycle;
use crate::fuzz::Random;
use crate::scenario::{
    CommitFault, Compact, ContextMode, Failure, Probe, Reset, Round, Scenario, Spawn, Step,
    SummariserMode, Text, TextSpec, Turn, Via,
};

const WINDOWS: [u32; 4] = [16_000, 16_000, 32_000, 64_000];
const OTHER_SESSION: &str = "other";

#[derive(Debug, Clone, Copy)]
enum Event {
    Compaction,
    Reset,
    Restart,
    Wait,
    Fault,
    FailedModel,
    FailedTurn,
    RetriedCommit,
    Subagent,
    Heartbeat,
    OtherSession,
    Window,
    Unseen,
    ToolLoop,
    AnyTurn,
    Recall,
}

/// Compactions are listed twice, since most of an engine's state changes in them. So are faults,
/// since there are several kinds.
const EVENTS: [Event; 18] = {
    use Event::*;
    [
        Compaction,
        Compaction,
        Reset,
        Restart,
        Wait,
        Fault,
        Fault,
        FailedModel,
        FailedTurn,
        RetriedCommit,
        Subagent,
        Heartbeat,
        OtherSession,
        Window,
        Unseen,
        ToolLoop,
        AnyTurn,
        Recall,
    ]
};

/// Returns a new scenario with a long session, or one that continues `start`.
pub fn scenario(start: Option<&Scenario>, random: &mut Random) -> Scenario {
    let new = || Scenario::new("", Vec::new());
    let mut scenario = start.cloned().unwrap_or_else(new);
    let window = *scenario.window.get_or_insert(random.draw(select(&WINDOWS[..])));
    let is_deep = random.percent(25);
    // A short session needs large turns to fill its window, and a deep one needs small ones.
    let ordinary = ordinary_turn(window / if is_deep { 120 } else { 30 }, random);
    let turns = |count: usize| {
        Step::Turn(Turn { times: Some(count as u32).filter(|it| *it > 1), ..ordinary.clone() })
    };
    scenario.steps.push(turns(if is_deep { 40 + random.below(110) } else { 4 + random.below(14) }));

    let mut events: Vec<Event> =
        (0..2 + random.below(3)).map(|_| random.draw(select(&EVENTS[..]))).collect();
    events.extend(random.percent(50).then_some(Event::Compaction));
    // Events come in bursts, so that one meets what another has left unfinished. The turns between
    // two bursts give the next compaction something to do.
    for _ in 0..3 + random.below(4) {
        for _ in 0..1 + random.below(3) {
            scenario.steps.extend(events[random.below(events.len())].steps(&ordinary, random));
        }
        scenario.steps.push(turns([1, 2, 4, 8, 8][random.below(5)]));
    }
    // These steps show what is left of the history, and whether it can still be compacted.
    let (compact, recall) = (Step::Compact(Compact::default()), Step::Recall(Probe::default()));
    scenario.steps.extend(random.percent(50).then_some(compact));
    scenario.steps.extend([Step::Turn(Turn::default()), recall]);
    scenario
}

fn ordinary_turn(tokens: u32, random: &mut Random) -> Turn {
    // The size is capped because a text of over 1,000 tokens contains no fact.
    let text = Text::Spec(TextSpec { tokens: tokens.min(1_000), ..TextSpec::default() });
    let tools = random.percent(25).then(Round::default).into_iter().collect();
    let via = if random.percent(20) { Via::Chat } else { Via::Agent };
    Turn {
        user: text.clone(),
        reply: text,
        tools,
        via,
        reasoning: random.percent(10),
        ..Turn::default()
    }
}

impl Event {
    fn steps(self, ordinary: &Turn, random: &mut Random) -> Vec<Step> {
        use SummariserMode::{CutOff, Empty, Error, Flaky, Good, RateLimited, Slow, Unavailable};
        let turn = ordinary.clone();
        let compact = || Step::Compact(Compact::default());
        let step = match self {
            Self::Compaction if random.percent(20) => {
                Step::Turn(Turn { fail: Some(Failure::Overflow), ..turn })
            }
            Self::Compaction if random.percent(20) => {
                Step::Compact(Compact { session: None, ..random.draw(lifecycle::compact()) })
            }
            Self::Compaction => compact(),
            Self::Reset => Step::Reset(Reset::default()),
            Self::Restart => random.draw(select(vec![Step::Restart, Step::Reload, Step::Crash])),
            Self::Wait => Step::Wait(random.draw(lifecycle::wait())),
            Self::Fault => {
                let fault = random.draw(lifecycle::fault_in_a_running_session());
                let is_in_compaction = fault.method == Some(crate::contract::Method::Compact);
                return vec![
                    Step::Fault(fault),
                    if is_in_compaction { compact() } else { Step::Turn(turn) },
                ];
            }
            Self::FailedModel => {
                let mode = random.draw(select(
                    &[Error, Empty, Unavailable, RateLimited, Flaky, CutOff, Slow][..],
                ));
                return vec![Step::Summariser(mode), compact(), Step::Summariser(Good)];
            }
            Self::FailedTurn => {
                let failures = &[Failure::Abort, Failure::BadRequest, Failure::ServerError][..];
                let tools = random.percent(50).then(Round::default).into_iter().collect();
                Step::Turn(Turn { fail: Some(random.draw(select(failures))), tools, ..turn })
            }
            Self::RetriedCommit => {
                use CommitFault::{LoseAck, Overlap, Twice};
                let commit = random.draw(select(&[LoseAck, LoseAck, Twice, Overlap][..]));
                Step::Turn(Turn { commit: Some(commit), ..turn })
            }
            Self::Subagent => {
                let Spawn { fails, ends, .. } = random.draw(lifecycle::spawn());
                let context =
                    if random.percent(60) { ContextMode::Fork } else { ContextMode::Isolated };
                Step::Turn(Turn {
                    spawn: Some(Spawn { context, fails, ends, ..Spawn::default() }),
                    ..turn
                })
            }
            Self::Heartbeat => Step::Turn(Turn { via: Via::Heartbeat, ..Turn::default() }),
            Self::OtherSession if random.percent(25) => Step::Together(vec![
                turn.clone(),
                Turn { session: Some(OTHER_SESSION.into()), ..turn },
            ]),
            Self::OtherSession => {
                let session = random.draw(lifecycle::session()).or(Some(OTHER_SESSION.into()));
                Step::Turn(Turn { session, ..turn })
            }
            Self::Window => Step::Window(random.draw(lifecycle::window())),
            Self::Unseen => Step::Turn(Turn { unseen: true, ..turn }),
            Self::ToolLoop => {
                Step::Turn(Turn { tools: vec![random.draw(lifecycle::round())], ..turn })
            }
            Self::AnyTurn => Step::Turn(Turn { session: None, ..random.draw(lifecycle::turn()) }),
            Self::Recall if random.percent(50) => Step::Recall(Probe::default()),
            Self::Recall => Step::Redeliver(Probe::default()),
        };
        vec![step]
    }
}
