//! Edits of a lifecycle that no comparison asks for. Each is tried on every case with new
//! coverage, since a rare branch often needs one of them next.

use super::words::{Field, Style};
use super::{ensure_round, turns_mut};
use crate::fuzz::generate::lifecycle::AWKWARD_WORDS;
use crate::scenario::{
    CommitFault, Compact, ContextMode, Failure, Reset, Round, Scenario, Size, Spawn, Step, Text,
    ToolResult, Turn, Via, Wait,
};

/// Small enough for a few large results to overflow.
const TIGHT_WINDOW: u32 = 16_000;
/// More calls than the round numbers at which engines cap a batch.
const WIDE_ROUND: u32 = 21;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Variation {
    /// Reasoning, images, remarks and parallel calls, all at once.
    Rich,
    /// Every awkward word at once, in each free text that is not a message.
    Awkward,
    /// A turn with many parallel calls.
    Wide,
    FailedTools,
    EmptyResults,
    OverBudget,
    ByChat,
    ThenCompact,
    ThenReset,
    ThenHeartbeat,
    ThenFork,
    ThenFailedFork,
    ThenOverflow,
    ThenAbort,
    ThenLostAck,
    /// A commit whose answer is lost, and whose retry comes days later.
    ThenLateRetry,
    ThenOtherSession,
}

impl Variation {
    pub const ALL: [Self; 17] = [
        Self::Rich,
        Self::Awkward,
        Self::Wide,
        Self::FailedTools,
        Self::OverBudget,
        Self::ThenCompact,
        Self::ThenFork,
        Self::ThenFailedFork,
        Self::ThenHeartbeat,
        Self::ThenLostAck,
        Self::ThenLateRetry,
        Self::ThenReset,
        Self::ThenOverflow,
        Self::ThenAbort,
        Self::ThenOtherSession,
        Self::EmptyResults,
        Self::ByChat,
    ];

    pub fn apply(self, scenario: &mut Scenario) {
        let session = turns_mut(scenario).last().and_then(|turn| turn.session.clone());
        let plain = Turn { session: session.clone(), ..Turn::default() };
        let fork = |fails| Some(Spawn { context: ContextMode::Fork, fails, ..Spawn::default() });
        let event = match self {
            Self::Rich => {
                turns_mut(scenario).for_each(|turn| (turn.reasoning, turn.image) = (true, true));
                return edit_rounds(scenario, |round| {
                    round.ends = ToolResult::Image;
                    round.progress = true;
                    round.parallel.get_or_insert(2);
                    round.says.get_or_insert_default();
                });
            }
            Self::Awkward => {
                let words = AWKWARD_WORDS.join(" ");
                let fields = [Field::Arguments, Field::Instructions];
                return fields.iter().for_each(|it| it.put(scenario, Style::Whole, &words, None));
            }
            Self::FailedTools => {
                return edit_rounds(scenario, |round| round.ends = ToolResult::Error);
            }
            Self::EmptyResults => {
                return edit_rounds(scenario, |round| round.result = Text::Size(Size::Empty));
            }
            Self::ByChat => return turns_mut(scenario).for_each(|turn| turn.via = Via::Chat),
            Self::OverBudget => {
                scenario.window = Some(TIGHT_WINDOW);
                let round =
                    Round { result: Text::Size(Size::Large), times: Some(4), ..Round::default() };
                Step::Turn(Turn { tools: vec![round], ..plain })
            }
            Self::Wide => {
                let round = Round { parallel: Some(WIDE_ROUND), ..Round::default() };
                Step::Turn(Turn { tools: vec![round], ..plain })
            }
            Self::ThenCompact => Step::Compact(Compact { session, ..Compact::default() }),
            Self::ThenReset => Step::Reset(Reset { session }),
            Self::ThenHeartbeat => Step::Turn(Turn { via: Via::Heartbeat, ..plain }),
            Self::ThenFork => Step::Turn(Turn { spawn: fork(false), ..plain }),
            Self::ThenFailedFork => Step::Turn(Turn { spawn: fork(true), ..plain }),
            Self::ThenOverflow => Step::Turn(Turn { fail: Some(Failure::Overflow), ..plain }),
            Self::ThenAbort => Step::Turn(Turn { fail: Some(Failure::Abort), ..plain }),
            Self::ThenLostAck => Step::Turn(Turn { commit: Some(CommitFault::LoseAck), ..plain }),
            Self::ThenLateRetry => {
                Self::ThenLostAck.apply(scenario);
                Step::Wait(Wait { days: 40, ..Wait::default() })
            }
            Self::ThenOtherSession => Step::Turn(Turn { session: Some("second".into()), ..plain }),
        };
        // The event goes before the last turn, which then shows its effect.
        scenario.steps.insert(scenario.steps.len().saturating_sub(1), event);
    }
}

fn edit_rounds(scenario: &mut Scenario, edit: impl Fn(&mut Round)) {
    ensure_round(scenario);
    turns_mut(scenario).flat_map(|turn| &mut turn.tools).for_each(edit);
}
