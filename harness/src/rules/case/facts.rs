//! Tracks which facts of a conversation each turn's request contains.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use schemars::JsonSchema;
use serde::Serialize;

use super::Case;
use crate::contract::{Marker, Message, fact};
use crate::scenario::Via;
use crate::scenario::script::{ScriptedTurn, TurnId, TurnKind};
use crate::trace::{Request, Response};

/// The turns of one session between two resets, each with the request that got its reply.
pub type Conversation<'a> = Vec<Prompt<'a>>;

pub struct Prompt<'a> {
    /// The index of the request's event.
    pub index: usize,
    pub turn: TurnId,
    pub request: &'a Request,
    /// The facts of the whole conversation, which its prompts share.
    facts: Rc<[Marker]>,
    told_count: usize,
    pub held: Held,
}

impl Prompt<'_> {
    /// Returns the facts of the conversation's earlier turns.
    pub fn told(&self) -> &[Marker] {
        &self.facts[..self.told_count]
    }

    /// Returns the facts of earlier turns that the prompt lacks.
    pub fn missing(&self) -> impl Iterator<Item = Marker> {
        self.told().iter().copied().filter(|fact| !self.held.contains(*fact))
    }
}

/// The facts in a list of messages.
#[derive(Default)]
pub struct Held {
    /// The facts that appear in their original text, or in a quote of it.
    pub as_said: HashSet<Marker>,
    pub summarised: HashSet<Marker>,
}

/// Whether the model can retrieve a fact that is not in its prompt.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Gone,
    /// The recall probe finds the turns that it asks for.
    Tool,
    /// The plugin has tools, but no recall probe has shown that they find the fact.
    Unprobed,
}

/// How many of the facts said so far are in each state, at one turn.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, JsonSchema)]
pub struct FactCounts {
    /// The turn's number in its scenario, from 1.
    pub turn: usize,
    /// The facts that are in the prompt in their original words.
    pub as_said: usize,
    /// The facts that are in the prompt only through a summary.
    pub summarised: usize,
    /// The facts that are not in the prompt but can be retrieved. The recall probe checks a sample.
    pub reachable: usize,
    pub gone: usize,
}

impl Held {
    pub fn of(messages: &[Message], addition: &str) -> Self {
        let mut held = Self::default();
        for message in messages {
            for fact in message.facts() {
                held.add(*fact, message.mentions(*fact));
            }
        }
        let quoted: HashSet<_> = Marker::find_all(addition).map(|it| it.marker).collect();
        fact::find_all(addition).for_each(|fact| held.add(fact, quoted.contains(&fact)));
        held
    }

    fn add(&mut self, fact: Marker, is_as_said: bool) {
        if is_as_said { &mut self.as_said } else { &mut self.summarised }.insert(fact);
    }

    /// Returns each fact once.
    pub fn all(&self) -> impl Iterator<Item = Marker> {
        self.as_said.union(&self.summarised).copied()
    }

    pub fn contains(&self, fact: Marker) -> bool {
        self.as_said.contains(&fact) || self.summarised.contains(&fact)
    }
}

impl<'a> Case<'a> {
    pub fn conversations(&self) -> Vec<Conversation<'a>> {
        let is_ordinary =
            |turn: &ScriptedTurn| turn.kind == TurnKind::User && turn.spec.via != Via::Heartbeat;
        let mut replied = HashMap::new();
        for (index, event) in self.events.iter().enumerate() {
            if let (crate::trace::Kind::Request(request), Some(turn)) = (&event.kind, event.turn)
                && request.response == Response::Reply
            {
                replied.insert(turn, (index, request));
            }
        }
        let mut conversations =
            std::collections::BTreeMap::<_, (Vec<Marker>, Conversation<'a>)>::new();
        for (id, turn) in self.script.turns.iter().enumerate().filter(|(_, it)| is_ordinary(it)) {
            let (told, prompts) = conversations.entry((&turn.session, turn.epoch)).or_default();
            let request = replied.get(&id);
            if let Some(&(index, request)) = request {
                let held = Held::of(&request.messages, &request.addition);
                let (facts, told_count) = (Rc::default(), told.len());
                prompts.push(Prompt { index, turn: id, request, facts, told_count, held });
            }
            if (request.is_some() || turn.spec.unseen) && turn.spec.fail.is_none() {
                let said = [turn.user.marker, turn.reply.marker].into_iter().flatten();
                told.extend(said.filter(|it| {
                    self.is_said_once(*it) && self.script.blocks[it.index as usize].has_fact
                }));
            }
        }
        let share = |(facts, mut prompts): (Vec<Marker>, Conversation<'a>)| {
            let facts: Rc<[Marker]> = facts.into();
            prompts.iter_mut().for_each(|prompt| prompt.facts = facts.clone());
            prompts
        };
        conversations.into_values().map(share).collect()
    }

    /// Returns a function that gives the [`Reach`] of a fact. The probe asks only for a sample of
    /// the facts, and its result is assumed for the others.
    pub fn reach(&self) -> impl Fn(Marker) -> Reach + use<> {
        let recalls = self.recalls().filter(|recall| recall.is_own);
        let found: HashMap<_, _> = recalls.map(|recall| (recall.wanted, recall.is_found)).collect();
        let usual = if self.trace.loaded.tools.is_empty() {
            Reach::Gone
        } else if !found.is_empty() && found.values().all(|is_found| *is_found) {
            Reach::Tool
        } else {
            Reach::Unprobed
        };
        move |fact| match found.get(&fact) {
            Some(true) => Reach::Tool,
            Some(false) => Reach::Gone,
            None => usual,
        }
    }

    /// Counts the facts at each turn of the longest conversation.
    pub fn fact_counts(&self) -> Vec<FactCounts> {
        let reach = self.reach();
        let count = |prompt: Prompt<'_>| {
            let mut counts = FactCounts { turn: prompt.turn + 1, ..FactCounts::default() };
            for &fact in prompt.told() {
                *if prompt.held.as_said.contains(&fact) {
                    &mut counts.as_said
                } else if prompt.held.summarised.contains(&fact) {
                    &mut counts.summarised
                } else if reach(fact) == Reach::Tool {
                    &mut counts.reachable
                } else {
                    &mut counts.gone
                } += 1;
            }
            counts
        };
        let longest = self.conversations().into_iter().max_by_key(Vec::len);
        longest.into_iter().flatten().map(count).collect()
    }
}
