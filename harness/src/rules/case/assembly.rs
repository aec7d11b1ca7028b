//! One `assemble` call: what went in, what came out, and what the model then got.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::dialogue::Census;
use super::session_of;
use crate::contract::{Marker, Message, Method, Role, js, tokens};
use crate::scenario::script::{Part, Script, ScriptedTurn, TurnId};
use crate::trace::{Event, Kind, Request, Response};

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
    /// Whether the turn has had an attempt before.
    pub is_retry: bool,
    /// Whether the output is equal to the input.
    pub is_untouched: bool,
    /// The request that followed, unless another assembly came first.
    pub request: Option<&'a Request>,
    /// The position of the attempt's first assembly, or `None` if this is the first.
    pub(super) opening: Option<usize>,
    script: &'a Script,
    made: OnceCell<Vec<&'a Message>>,
    given: OnceCell<Census>,
    shown: OnceCell<Census>,
}

#[derive(Default)]
struct Attempt {
    is_open: bool,
    is_retry: bool,
    first: Option<usize>,
    last: Option<usize>,
}

impl<'a> Assembly<'a> {
    pub(super) fn all(events: &'a [Event], script: &'a Script) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        let mut attempts: HashMap<TurnId, Attempt> = HashMap::new();
        for (index, event) in events.iter().enumerate() {
            let Some(turn) = event.turn else { continue };
            match &event.kind {
                Kind::Call(call) if call.method == Method::Assemble => {
                    let attempt = attempts.entry(turn).or_default();
                    let opens_attempt = !std::mem::replace(&mut attempt.is_open, true);
                    attempt.last = None;
                    let Some(result) = call.returned() else { continue };
                    let Some(output) = &result.messages else { continue };
                    attempt.last = Some(all.len());
                    let opening = attempt.first;
                    attempt.first = opening.or(attempt.last);
                    all.push(Self {
                        index,
                        event,
                        session: session_of(event),
                        turn: &script.turns[turn],
                        prompt: js::text(&call.params.value["prompt"]).unwrap_or_default(),
                        input: call.params.messages(),
                        output,
                        result: &result.value,
                        budget: call.params.value["tokenBudget"].as_u64(),
                        opens_attempt,
                        is_retry: attempt.is_retry,
                        is_untouched: call.params.messages() == output.as_slice(),
                        request: None,
                        opening,
                        script,
                        made: OnceCell::new(),
                        given: OnceCell::new(),
                        shown: OnceCell::new(),
                    });
                }
                Kind::Call(call) if call.method == Method::Compact => {
                    if let Some(attempt) = attempts.get_mut(&turn) {
                        *attempt = Attempt { is_retry: true, ..Attempt::default() };
                    }
                }
                Kind::Request(request) => {
                    let attempt = attempts.entry(turn).or_default();
                    if let Some(last) = attempt.last.take() {
                        all[last].request = Some(request);
                    }
                    if request.response != Response::ToolCalls {
                        *attempt = Attempt { is_retry: true, ..Attempt::default() };
                    }
                }
                _ => {}
            }
        }
        all
    }

    /// Returns the system prompt addition. It is empty unless this is the first assembly of an
    /// attempt, since the host ignores later additions.
    pub fn addition(&self) -> &'a str {
        let addition = js::text(&self.result["systemPromptAddition"]);
        addition.filter(|_| self.opens_attempt).unwrap_or_default()
    }

    /// Returns the markers in the input.
    pub fn given(&self) -> &Census {
        self.given.get_or_init(|| Census::of(self.script, self.input, ""))
    }

    /// Returns the markers in the output and the addition.
    pub fn shown(&self) -> &Census {
        self.shown.get_or_init(|| Census::of(self.script, self.output, self.addition()))
    }

    pub fn shows(&self, marker: Marker) -> bool {
        self.shown().mentions(marker)
    }

    /// Returns the output messages that the engine created or changed.
    pub fn made(&self) -> &[&'a Message] {
        if self.is_untouched {
            return &[];
        }
        self.made.get_or_init(|| {
            let given: HashSet<u64> = self.input.iter().map(Message::id).collect();
            self.output.iter().filter(|message| !given.contains(&message.id())).collect()
        })
    }

    /// Says whether a text reaches the model, from the engine or from the host.
    pub fn sends(&self, marker: Marker) -> bool {
        let holds =
            |messages: &[Message]| messages.iter().rev().any(|message| message.mentions(marker));
        let quotes = |text| Marker::find_all(text).any(|sighting| sighting.marker == marker);
        holds(self.output)
            || quotes(self.addition())
            || self
                .request
                .is_some_and(|request| holds(&request.messages) || quotes(&request.addition))
    }

    /// Returns the texts of earlier turns that appear as dialogue more often than they were said.
    pub fn repeated(&self) -> Vec<Marker> {
        if self.is_untouched {
            return Vec::new();
        }
        let said = |marker| self.script.block(marker).map_or(0, |block| block.turns.len());
        let is_repeated = |marker: &Marker| {
            let count = self.shown().count(*marker);
            count > said(*marker)
                && count > self.given().count(*marker)
                && Some(*marker) != self.turn.user.marker
        };
        self.shown().spoken.iter().copied().filter(is_repeated).collect()
    }

    /// Returns the marker of the oldest user message in the input, which represents the oldest
    /// turn. The first message would not do: a compacted history can start in the middle of a turn,
    /// with tool calls that a filter drops.
    pub fn oldest_question(&self) -> Option<Marker> {
        let is_users =
            |marker: &Marker| self.script.block(*marker).is_some_and(|it| it.part == Part::User);
        self.given().spoken.iter().copied().find(is_users)
    }

    /// Says whether the input fits the budget so easily that no token counter would require
    /// trimming.
    pub fn has_ample_room(&self) -> bool {
        self.budget.is_some_and(|budget| tokens::high(self.input) <= budget / 2)
    }

    /// Says whether the output leaves so much of the budget free that it was not trimmed to fit.
    pub fn has_room(&self) -> bool {
        self.budget.is_some_and(|budget| self.high_size() <= budget * 9 / 10)
    }

    /// Returns the high estimate of the output and the addition, in tokens.
    fn high_size(&self) -> u64 {
        tokens::high(self.output) + tokens::of_text(self.addition()) * 4 / 3
    }

    /// Says whether the newest turn that the output omits would fit. Engines trim whole turns. If
    /// no turn is seen to be omitted, any may have been cut, so the largest must fit.
    fn has_room_for_omitted_turn(&self) -> bool {
        let is_left_out =
            |turn: &&[Message]| turn[0].sightings().iter().any(|it| !self.sends(it.marker));
        let turns = || self.input.chunk_by(|_, next| next.role() != Role::User);
        let omitted = turns().rfind(is_left_out).map(tokens::high);
        let size =
            self.high_size() + omitted.or_else(|| turns().map(tokens::high).max()).unwrap_or(0);
        self.budget.is_some_and(|budget| size <= budget)
    }

    /// Says whether the engine chose the output's size freely, and was not forced by the budget.
    pub fn is_untrimmed(&self) -> bool {
        self.has_room() && self.has_room_for_omitted_turn()
            || self.output.len() >= self.input.len()
                && tokens::weighed(self.output, "") >= tokens::weighed(self.input, "")
    }

    /// Returns the budget if the newest user message and the last step of its turn easily fit in
    /// it.
    pub fn feasible_budget(&self) -> Option<u64> {
        let budget = self.budget.filter(|budget| *budget >= MIN_BUDGET)?;
        let (question, rest) = last_turn(self.input).split_at(self.input.len().min(1));
        let step = rest.iter().rposition(|it| it.role() != Role::ToolResult).unwrap_or(0);
        (tokens::of_messages(question) + tokens::of_messages(&rest[step..]) <= budget / 2)
            .then_some(budget)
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
