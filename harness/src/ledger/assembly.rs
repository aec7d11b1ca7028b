//! One `assemble` call: what went in, and what came out.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::rc::Rc;

use serde_json::Value;

use super::column::Column;
use super::room::Size;
use super::{Rows, TracedCall, session_of};
use crate::contract::{Edge, Marker, Message, Role, js, tokens};
use crate::scenario::script::{Part, ScriptedTurn};
use crate::trace::Event;

/// With a smaller budget, it is acceptable if the text that an engine adds does not fit.
const MIN_BUDGET: u64 = 1_000;

pub struct Assembly<'a> {
    pub index: usize,
    pub event: &'a Event,
    pub session: &'a str,
    pub turn: &'a ScriptedTurn,
    /// The prompt as the host passes it. For a subagent's task or result, that is more than the
    /// turn's text.
    pub prompt: &'a str,
    pub input: &'a [Message],
    pub output: &'a [Message],
    /// The result, without its messages.
    pub result: &'a Value,
    pub budget: Option<u64>,
    /// Whether this is the first assembly of an attempt, whose input is the host's own history.
    pub opens_attempt: bool,
    /// Whether the output is equal to the input.
    pub is_untouched: bool,
    /// The position of the attempt's first assembly, or `None` if this is the first.
    pub(super) opening: Option<usize>,
    rows: Rc<Rows<'a>>,
    made: OnceCell<Vec<Message>>,
    given: OnceCell<Column>,
    shown: OnceCell<Column>,
}

impl<'a> Assembly<'a> {
    /// Reads a call as the first of its attempt. Returns `None` if it returned no list of messages.
    pub(super) fn read(placed: TracedCall<'a>, rows: &Rc<Rows<'a>>) -> Option<Self> {
        let (params, result) = (&placed.call.params, placed.call.returned()?);
        let output = result.messages.as_deref()?;
        Some(Self {
            index: placed.index,
            event: placed.event,
            session: session_of(placed.event),
            turn: &rows.script.turns[placed.event.turn?],
            prompt: js::text(&params.value["prompt"]).unwrap_or_default(),
            input: params.messages(),
            output,
            result: &result.value,
            budget: params.value["tokenBudget"].as_u64(),
            opens_attempt: true,
            is_untouched: params.messages() == output,
            opening: None,
            rows: rows.clone(),
            made: OnceCell::new(),
            given: OnceCell::new(),
            shown: OnceCell::new(),
        })
    }

    /// Returns the system prompt addition. It is empty unless this is the first assembly of an
    /// attempt, since the host ignores later additions.
    pub fn addition(&self) -> &'a str {
        let addition = js::text(&self.result["systemPromptAddition"]);
        addition.filter(|_| self.opens_attempt).unwrap_or_default()
    }

    /// Returns the column of the input.
    pub fn given(&self) -> &Column {
        self.given.get_or_init(|| Column::of(&self.rows, self.input, ""))
    }

    /// Returns the column of the output and the addition.
    pub fn shown(&self) -> &Column {
        self.shown.get_or_init(|| Column::of(&self.rows, self.output, self.addition()))
    }

    /// Returns the output messages that the engine created or changed.
    pub fn made(&self) -> &[Message] {
        if self.is_untouched {
            return &[];
        }
        self.made.get_or_init(|| {
            let given: HashSet<u64> = self.input.iter().map(Message::id).collect();
            self.output.iter().filter(|it| !given.contains(&it.id())).cloned().collect()
        })
    }

    /// Returns the rows that stand as dialogue in a column more often than they were said or given
    /// to this call. The current question is left out, since the host repeats it in a retry.
    pub fn repeated_in(&self, column: &Column) -> Vec<Marker> {
        // Quotes count too: a copy reads as one if the host has merged it with other text.
        let times_given = |row: Marker| {
            let dialogue = self.input.iter().filter(|it| it.role() != Role::CompactionSummary);
            let sightings = dialogue.flat_map(|it| it.sightings());
            sightings.filter(|it| it.marker == row && it.edge == Edge::Start).count()
        };
        let is_repeated = |row: &Marker| {
            column.count(*row) > self.rows.times_said(*row)
                && column.count(*row) > times_given(*row)
                && Some(*row) != self.turn.user.marker
        };
        column.spoken.iter().copied().filter(is_repeated).collect()
    }

    /// Returns the oldest user message in the input, which represents the oldest turn. The first
    /// message would not do: a compacted history can start in the middle of a turn.
    pub fn oldest_question(&self) -> Option<Marker> {
        self.given().spoken.iter().copied().find(|row| self.rows.part(*row) == Some(Part::User))
    }

    pub fn has_room_for_all(&self) -> bool {
        Size::of(self.input).fits(self.budget)
    }

    /// Says whether there is room for more beside the output.
    pub(super) fn has_room_left_for(&self, more: Size) -> bool {
        more.fits_beside(Size::of(self.output).plus(Size::of_text(self.addition())), self.budget)
    }

    /// Says whether the engine chose the output's size freely, and was not forced by the budget.
    pub fn is_untrimmed(&self) -> bool {
        // Engines trim whole turns. If none is seen to be omitted, any may have been cut.
        let is_omitted = |turn: &&[Message]| {
            turn.iter().flat_map(Message::sightings).any(|it| !self.shown().mentions(it.marker))
        };
        let turns = || self.input.chunk_by(|_, next| next.role() != Role::User);
        let next = || turns().rfind(is_omitted).or(turns().max_by_key(|it| tokens::high(it)));
        self.output.len() >= self.input.len()
            && tokens::weighed(self.output, "") >= tokens::weighed(self.input, "")
            || self.has_room_left_for(Size::of(next().unwrap_or_default()))
    }

    /// Returns the budget, if an engine can be expected to keep to it.
    pub fn feasible_budget(&self) -> Option<u64> {
        self.budget.filter(|budget| {
            *budget >= MIN_BUDGET && Size::of(task_of(self.input)).fits(self.budget)
        })
    }

    /// Returns the low estimate of the output's size, if it clearly exceeds a feasible budget.
    pub fn excess(&self) -> Option<u64> {
        let budget = self.feasible_budget()?;
        tokens::low_if_over(self.output, self.addition(), budget + budget / 50)
    }
}

/// Returns the last user message and all messages after it.
pub fn last_turn(messages: &[Message]) -> &[Message] {
    let is_user = |message: &Message| message.role() == Role::User;
    &messages[messages.iter().rposition(is_user).unwrap_or(0)..]
}

/// Returns the last user message and the last step of its turn.
pub fn task_of(messages: &[Message]) -> impl Iterator<Item = &Message> {
    let (question, rest) = last_turn(messages).split_at(messages.len().min(1));
    let step = rest.iter().rposition(|it| it.role() != Role::ToolResult).unwrap_or(0);
    question.iter().chain(&rest[step..])
}
