//! Which of a workload's questions the agent could answer.

use std::collections::{BTreeMap, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::contract::Method;
use crate::scenario::QuestionKind;
use crate::scenario::script::TurnId;
use crate::trace::Trace;

/// What became of one question.
#[derive(Debug, Clone, Copy)]
pub(super) struct Outcome {
    kind: QuestionKind,
    /// Whether a request of its turn held the right fact, with or without a search.
    is_answerable: bool,
    /// Whether the model called the engine's recall tool.
    pub has_searched: bool,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub struct Answers {
    pub asked: usize,
    /// The share for which the right fact is in the turn's prompt, or in the recall tool's result.
    pub answerable: f64,
    /// The share for which only the recall tool's result holds it.
    pub by_tool: f64,
}

impl Answers {
    /// Returns `None` if no question was asked.
    pub(super) fn of<'a>(outcomes: impl Iterator<Item = &'a Outcome> + Clone) -> Option<Self> {
        let (asked, answerable) =
            (outcomes.clone().count(), outcomes.filter(|it| it.is_answerable));
        let share = |count: usize| count as f64 / asked as f64;
        (asked > 0).then(|| Self {
            asked,
            answerable: share(answerable.clone().count()),
            by_tool: share(answerable.filter(|it| it.has_searched).count()),
        })
    }

    pub(super) fn by_kind(outcomes: &[Outcome]) -> BTreeMap<QuestionKind, Self> {
        let of_kind = |kind| Some((kind, Self::of(outcomes.iter().filter(|it| it.kind == kind))?));
        QuestionKind::ALL.into_iter().filter_map(of_kind).collect()
    }
}

pub(super) fn outcomes(trace: &Trace) -> Vec<Outcome> {
    let tool_calls = trace.calls().filter(|(_, call)| call.method == Method::Tool);
    let searched: HashSet<TurnId> = tool_calls.filter_map(|(event, _)| event.turn).collect();
    let lost: HashSet<TurnId> = trace.failed_turns().map(|(_, turn)| turn).collect();
    let answered = trace.requests().filter_map(|(event, request)| {
        let question = trace.script.question_of(event.turn?)?;
        let is_held = request.response.is_answer()
            && question.is_answered_by(&request.messages, &request.addition);
        is_held.then_some(question.turn)
    });
    let answered: HashSet<TurnId> = answered.filter(|turn| !lost.contains(turn)).collect();
    let outcomes = trace.script.questions.iter().map(|question| Outcome {
        kind: question.kind,
        is_answerable: answered.contains(&question.turn),
        has_searched: searched.contains(&question.turn),
    });
    outcomes.collect()
}
