//! Generates long sessions in which a few kinds of event meet many compactions.
//!
//! This is swarm testing (Groce and others, 2012). A session that uses all kinds of event seldom
//! repeats one, and seldom has three given events in a given order. A session that uses only a few
//! kinds does both. All of its events also share one long history, which is built only once.

use super::episode::Session;
use crate::dimensions::{self, Effect, Value};
use crate::fuzz::Random;
use crate::fuzz::work::Length;
use crate::scenario::{Probe, Round, Scenario, Step, Text, Turn, Via};

const WINDOWS: [u32; 4] = [16_000, 16_000, 16_000, 32_000];
const VALUES_IN_A_SESSION: usize = 8;
const COMPACTIONS: usize = 5;
/// An ordinary text is the window divided by the first number, and a small one by the second.
const TEXTS_PER_WINDOW: [u32; 2] = [30, 200];
/// After a case that locked up, this many sessions have small texts.
const SESSIONS_WITH_SMALL_TEXTS: u32 = 7;

/// Deals the values of the dimensions from a shuffled deck, so that each is played before any is repeated.
#[derive(Default)]
pub struct Swarm {
    deck: Vec<&'static Value>,
    /// How many more sessions have small texts.
    small_sessions: u32,
}

impl Swarm {
    /// Returns a new scenario with a long session, or one that continues `start`.
    pub fn scenario(
        &mut self,
        start: Option<&Scenario>,
        has_services: bool,
        random: &mut Random,
    ) -> Scenario {
        let mut scenario = start.cloned().unwrap_or_else(|| Scenario::new("", Vec::new()));
        let window = *scenario.window.get_or_insert(random.one_of(&WINDOWS));
        let [ordinary, small] = TEXTS_PER_WINDOW.map(|count| window / count);
        let tokens = if self.small_sessions > 0 { small } else { ordinary };
        self.small_sessions = self.small_sessions.saturating_sub(1);
        if random.percent(15) {
            // These turns are small, so that the session is deep and still cheap.
            let times = Some(40 + random.below(110) as u32);
            scenario.steps.push(Step::Turn(Turn { times, ..ordinary_turn(small, random) }));
        }
        let mut values = Vec::from_iter((0..VALUES_IN_A_SESSION).map(|_| self.deal(random)));
        values.retain(|it| has_services || !it.needs_service());
        for value in &values {
            if let Effect::Setting(change) = value.effect {
                change(&mut scenario);
            }
        }
        let mut session = Session::new(ordinary_turn(tokens, random), random);
        // Most of an engine's state changes in a compaction. So the events come straight before
        // one, during it and straight after it, with no ordinary turns to mend what they leave.
        for _ in 0..COMPACTIONS {
            session.add_ordinary_turns();
            session.add_compaction_among(&values);
        }
        // These steps show whether the session can still be compacted, and what is left of it.
        session.add_ordinary_turns();
        session.overflow();
        scenario.steps.extend(session.into_steps());
        scenario.steps.extend([Step::Turn(Turn::default()), Step::Recall(Probe::default())]);
        scenario
    }

    /// Takes note of how a case went.
    pub fn learn(&mut self, length: Length) {
        if length == Length::LockedUp {
            self.small_sessions = SESSIONS_WITH_SMALL_TEXTS;
        }
    }

    fn deal(&mut self, random: &mut Random) -> &'static Value {
        if self.deck.is_empty() {
            self.deck.extend(dimensions::values());
        }
        self.deck.swap_remove(random.below(self.deck.len()))
    }
}

fn ordinary_turn(tokens: u32, random: &mut Random) -> Turn {
    // The size is capped because a text of over 1,000 tokens contains no fact.
    let text = Text::of_size(tokens.min(1_000));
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

#[test]
fn every_value_is_dealt_before_any_is_repeated() {
    let (mut swarm, mut random) = (Swarm::default(), Random::new("deck"));
    for _ in 0..2 {
        let dealt = Vec::from_iter(dimensions::values().map(|_| swarm.deal(&mut random).name));
        assert!(dimensions::values().all(|value| dealt.contains(&value.name)));
    }
}

#[test]
fn texts_are_small_for_a_while_after_a_case_has_locked_up() {
    let (mut swarm, mut random) = (Swarm::default(), Random::new("locked"));
    let start = Scenario { window: Some(16_000), ..Scenario::new("", Vec::new()) };
    swarm.learn(Length::LockedUp);
    let sizes = (0..=SESSIONS_WITH_SMALL_TEXTS).map(|_| {
        let steps = swarm.scenario(Some(&start), false, &mut random).steps;
        steps[steps.len() - 3].turns()[0].user.spec().tokens
    });
    assert_eq!(Vec::from_iter(sizes), [80, 80, 80, 80, 80, 80, 80, 533]);
}
