//! The events that disturb a long session, and the steps that stage each.

use proptest::option;

use super::lifecycle;
use crate::contract::Method;
use crate::fuzz::Random;
use crate::scenario::{
    CommitFault, Compact, ContextMode, Failure, Fault, FaultKind, Probe, Reset, Round, Spawn, Step,
    SummariserMode, Turn, Via, Wait,
};

const OTHER_SESSION: &str = "other";
/// A reported usage that is over the usual windows, so that the host asks for a compaction.
const HIGH_USAGE: u32 = 130_000;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Event {
    /// It happens straight before a compaction, or straight after one.
    Beside(Interlude),
    During(Trouble),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Interlude {
    Reset,
    Restart,
    Reload,
    Minutes,
    Hours,
    Days,
    FaultInCommit,
    FailedTurn,
    LostAck,
    RepeatedCommit,
    Fork,
    FailedFork,
    IsolatedSubagent,
    Heartbeat,
    OtherSession,
    Window,
    UnseenTurn,
    UnseenCompaction,
    ToolLoop,
    AnyTurn,
    Redelivery,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Trouble {
    Fault(FaultKind),
    FailedModel,
    UnusableAnswer,
    Timeout,
    Instructions,
    OtherSessionCompacts,
}

impl Event {
    pub fn all() -> Vec<Self> {
        use FaultKind::{FullDisk, HeldLock, HostError, Kill, TornWrite};
        use Interlude::*;
        use Trouble::{FailedModel, Instructions, OtherSessionCompacts, Timeout, UnusableAnswer};
        let gateway = [Reset, Restart, Reload, Minutes, Hours, Days, Window, Redelivery];
        let failures = [FaultInCommit, FailedTurn, LostAck, RepeatedCommit];
        let sessions = [Fork, FailedFork, IsolatedSubagent, OtherSession];
        let turns = [Heartbeat, UnseenTurn, UnseenCompaction, ToolLoop, AnyTurn];
        let interludes = [&gateway[..], &failures, &sessions, &turns].concat();
        let faults = [Kill, TornWrite, FullDisk, HeldLock, HostError].map(Trouble::Fault);
        let others = [FailedModel, UnusableAnswer, Timeout, Instructions, OtherSessionCompacts];
        let troubles = faults.into_iter().chain(others).map(Self::During);
        interludes.into_iter().map(Self::Beside).chain(troubles).collect()
    }
}

/// Builds the steps of one session.
pub struct Session<'a> {
    ordinary: Turn,
    steps: Vec<Step>,
    random: &'a mut Random,
}

impl<'a> Session<'a> {
    pub fn new(ordinary: Turn, random: &'a mut Random) -> Self {
        Self { ordinary, steps: Vec::new(), random }
    }

    pub fn into_steps(self) -> Vec<Step> {
        self.steps
    }

    /// Adds enough ordinary turns to give a compaction something to do.
    pub fn talk(&mut self) {
        let turns = self.ordinary_turns();
        self.steps.push(Step::Turn(turns));
    }

    pub fn overflow(&mut self) {
        self.steps.push(Step::Turn(self.overflowing_turn()));
    }

    /// Adds a compaction, and a random half of these events in a random order.
    pub fn compact_amid(&mut self, events: &[Event]) {
        let (mut order, mut trouble) = (vec![None], None);
        for event in events {
            match *event {
                _ if self.random.percent(45) => {}
                Event::During(next) => trouble = trouble.or(Some(next)),
                // Fewer events go after the compaction than before it.
                Event::Beside(interlude) if self.random.percent(30) => order.push(Some(interlude)),
                Event::Beside(interlude) => {
                    let before = order.iter().take_while(|it| it.is_some()).count();
                    order.insert(self.random.below(before + 1), Some(interlude));
                }
            }
        }
        for next in order {
            let steps = match (next, trouble) {
                (Some(interlude), _) => self.interlude(interlude),
                (None, Some(trouble)) => self.troubled_compaction(trouble),
                (None, None) => self.compaction(),
            };
            self.steps.extend(steps);
        }
    }

    fn ordinary_turns(&mut self) -> Turn {
        Turn { times: Some(3 + self.random.below(4) as u32), ..self.ordinary.clone() }
    }

    fn overflowing_turn(&self) -> Turn {
        Turn { fail: Some(Failure::Overflow), ..self.ordinary.clone() }
    }

    /// Returns steps whose last causes a manual, an overflow or a budget compaction.
    fn compaction(&mut self) -> Vec<Step> {
        let chat = Turn { via: Via::Chat, ..self.ordinary.clone() };
        match self.random.below(6) {
            0 => vec![Step::Turn(self.overflowing_turn())],
            1 => {
                vec![Step::Turn(Turn { usage: Some(HIGH_USAGE), ..chat.clone() }), Step::Turn(chat)]
            }
            _ => vec![Step::Compact(Compact::default())],
        }
    }

    fn troubled_compaction(&mut self, trouble: Trouble) -> Vec<Step> {
        use SummariserMode::*;
        let manual = || Step::Compact(Compact::default());
        let with_model = |mode, step| vec![Step::Summariser(mode), step, Step::Summariser(Good)];
        match trouble {
            Trouble::Fault(is) => vec![self.fault(is, Method::Compact), manual()],
            Trouble::FailedModel => {
                with_model(self.random.one_of(&[Error, Unavailable, RateLimited, Flaky]), manual())
            }
            Trouble::UnusableAnswer => {
                with_model(self.random.one_of(&[Empty, CutOff, Echo, Reasoning, Awkward]), manual())
            }
            Trouble::Timeout => {
                vec![Step::Compact(Compact { times_out: true, ..Compact::default() })]
            }
            Trouble::Instructions => {
                let instructions = Some(lifecycle::every_awkward_word());
                vec![Step::Compact(Compact { instructions, ..Compact::default() })]
            }
            Trouble::OtherSessionCompacts => {
                let elsewhere = |turn| Turn { session: Some(OTHER_SESSION.into()), ..turn };
                let both = vec![self.overflowing_turn(), elsewhere(self.overflowing_turn())];
                let mut steps = vec![Step::Turn(elsewhere(self.ordinary_turns()))];
                steps.extend(with_model(Slow, Step::Together(both)));
                steps
            }
        }
    }

    /// A fault without `at` strikes the next distinct write each time that the session repeats it.
    fn fault(&mut self, is: FaultKind, method: Method) -> Step {
        let at = self.random.draw(option::weighted(0.3, 2..5u32));
        Step::Fault(Fault { is, method: Some(method), at, first_start: false })
    }

    fn interlude(&mut self, interlude: Interlude) -> Vec<Step> {
        use FaultKind::{FullDisk, HeldLock, Kill, TornWrite};
        let turn = self.ordinary.clone();
        let step = match interlude {
            // The probe shows any loss that the reset would hide.
            Interlude::Reset => {
                return vec![Step::Recall(Probe::default()), Step::Reset(Reset::default())];
            }
            Interlude::Restart if self.random.percent(50) => Step::Restart,
            Interlude::Restart => Step::Crash,
            Interlude::Reload => Step::Reload,
            Interlude::Minutes => {
                Step::Wait(Wait { minutes: self.random.draw(1..90u32), ..Wait::default() })
            }
            Interlude::Hours => {
                Step::Wait(Wait { hours: self.random.draw(2..30u32), ..Wait::default() })
            }
            Interlude::Days => {
                Step::Wait(Wait { days: self.random.draw(2..45u32), ..Wait::default() })
            }
            Interlude::FaultInCommit => {
                let is = self.random.one_of(&[Kill, TornWrite, FullDisk, HeldLock]);
                return vec![self.fault(is, Method::CommitTurn), Step::Turn(turn)];
            }
            Interlude::FailedTurn => {
                let fail = self.random.one_of(&[
                    Failure::Abort,
                    Failure::BadRequest,
                    Failure::ServerError,
                ]);
                let tools = self.random.percent(50).then(Round::default).into_iter().collect();
                Step::Turn(Turn { fail: Some(fail), tools, ..turn })
            }
            Interlude::LostAck => Step::Turn(Turn { commit: Some(CommitFault::LoseAck), ..turn }),
            Interlude::RepeatedCommit => {
                let commit = Some(self.random.one_of(&[CommitFault::Twice, CommitFault::Overlap]));
                Step::Turn(Turn { commit, ..turn })
            }
            Interlude::Fork => self.subagent(ContextMode::Fork, false),
            Interlude::FailedFork => self.subagent(ContextMode::Fork, true),
            Interlude::IsolatedSubagent => {
                let fails = self.random.percent(30);
                self.subagent(ContextMode::Isolated, fails)
            }
            Interlude::Heartbeat => Step::Turn(Turn { via: Via::Heartbeat, ..Turn::default() }),
            Interlude::OtherSession => {
                let session = self.random.draw(lifecycle::session()).or(Some(OTHER_SESSION.into()));
                let other = Turn { session, ..turn.clone() };
                match self.random.percent(30) {
                    true => Step::Together(vec![turn, other]),
                    false => Step::Turn(other),
                }
            }
            Interlude::Window => Step::Window(self.random.draw(lifecycle::window())),
            Interlude::UnseenTurn => Step::Turn(Turn { unseen: true, ..turn }),
            Interlude::UnseenCompaction => {
                Step::Compact(Compact { unseen: true, ..Compact::default() })
            }
            Interlude::ToolLoop => {
                Step::Turn(Turn { tools: vec![self.random.draw(lifecycle::round())], ..turn })
            }
            Interlude::AnyTurn => {
                Step::Turn(Turn { session: None, ..self.random.draw(lifecycle::turn()) })
            }
            Interlude::Redelivery => Step::Redeliver(Probe::default()),
        };
        vec![step]
    }

    fn subagent(&mut self, context: ContextMode, fails: bool) -> Step {
        let Spawn { ends, .. } = self.random.draw(lifecycle::spawn());
        let spawn = Some(Spawn { context, fails, ends, ..Spawn::default() });
        Step::Turn(Turn { spawn, ..self.ordinary.clone() })
    }
}
