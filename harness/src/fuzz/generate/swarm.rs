//! Generates long sessions in which a few kinds of event meet many compactions.
//!
//! This is swarm testing (Groce and others, 2012). A session that uses all kinds of event seldom
//! repeats one, and seldom has three given events in a given order. A session that uses only a few
//! kinds does both. All of its events also share one long history, which is built only once.

use proptest::prelude::{Just, Strategy};

use super::event::{Event, Session};
use super::lifecycle::every_awkward_word;
use crate::fuzz::Random;
use crate::fuzz::work::Length;
use crate::scenario::{Probe, Round, Scenario, Step, Text, TextSpec, Turn, Via};

const WINDOWS: [u32; 4] = [16_000, 16_000, 16_000, 32_000];
const KINDS_IN_A_SESSION: usize = 4;
const COMPACTIONS: usize = 5;
/// An ordinary text is the window divided by the first number, and a small one by the second.
const TEXTS_PER_WINDOW: [u32; 2] = [30, 200];
/// After a case that locked up, this many sessions have small texts.
const SESSIONS_WITH_SMALL_TEXTS: u32 = 7;

/// Deals the kinds of event from a shuffled deck, so that each is played before any is repeated.
#[derive(Default)]
pub struct Swarm {
    deck: Vec<Event>,
    /// How many more sessions have small texts.
    small_sessions: u32,
}

impl Swarm {
    /// Returns a new scenario with a long session, or one that continues `start`.
    pub fn scenario(&mut self, start: Option<&Scenario>, random: &mut Random) -> Scenario {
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
        let kinds = [(); KINDS_IN_A_SESSION].map(|()| self.deal(random));
        let mut session = Session::new(ordinary_turn(tokens, random), random);
        // Most of an engine's state changes in a compaction. So the events come straight before
        // one, during it and straight after it, with no ordinary turns to mend what they leave.
        for _ in 0..COMPACTIONS {
            session.talk();
            session.compact_amid(&kinds);
        }
        // These steps show whether the session can still be compacted, and what is left of it.
        session.talk();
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

    fn deal(&mut self, random: &mut Random) -> Event {
        if self.deck.is_empty() {
            self.deck = random.draw(Just(Event::all()).prop_shuffle());
        }
        self.deck.pop().expect("the deck has been filled")
    }
}

fn ordinary_turn(tokens: u32, random: &mut Random) -> Turn {
    let words = if random.percent(10) { every_awkward_word() } else { String::new() };
    // The size is capped because a text of over 1,000 tokens contains no fact.
    let text = Text::Spec(TextSpec { tokens: tokens.min(1_000), words, ..TextSpec::default() });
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
fn every_kind_of_event_is_dealt_before_any_is_repeated() {
    let (mut swarm, mut random) = (Swarm::default(), Random::new("deck"));
    for _ in 0..2 {
        let dealt = Vec::from_iter(Event::all().iter().map(|_| swarm.deal(&mut random)));
        assert!(Event::all().iter().all(|event| dealt.contains(event)));
    }
}

#[test]
fn texts_are_small_for_a_while_after_a_case_has_locked_up() {
    let (mut swarm, mut random) = (Swarm::default(), Random::new("locked"));
    let start = Scenario { window: Some(16_000), ..Scenario::new("", Vec::new()) };
    swarm.learn(Length::LockedUp);
    let sizes = (0..=SESSIONS_WITH_SMALL_TEXTS).map(|_| {
        let steps = swarm.scenario(Some(&start), &mut random).steps;
        steps[steps.len() - 3].turns()[0].user.spec().tokens
    });
    assert_eq!(Vec::from_iter(sizes), [80, 80, 80, 80, 80, 80, 80, 533]);
}
