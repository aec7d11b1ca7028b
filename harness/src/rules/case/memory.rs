//! Finds out why a fact left the prompt, from the summariser's requests and answers.

use std::collections::{HashMap, HashSet};

use super::dialogue::describe;
use super::facts::{Held, Prompt, Reach};
use super::{Assembly, Case};
use crate::contract::{Marker, fact, tokens};
use crate::scenario::SummariserMode;
use crate::scenario::script::TurnId;
use crate::trace::{Completion, Event, Kind, Notice};

/// With a smaller budget, it is acceptable for an engine to truncate a summary or its input.
const MIN_BUDGET: u64 = 4_000;
/// A trimmed fact counts as lost only after this many turns, since a summary may still be pending.
const MIN_TRIMMED_TURNS: usize = 3;
/// A fact that returns within this many turns counts as only temporarily missing.
const MAX_MISLAID_TURNS: usize = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    /// The fact's message was compacted or dropped without being sent to the summariser.
    NotSummarised,
    /// An earlier prompt had the fact in a summary, but the current prompt does not.
    SummaryReplaced,
    /// A summary contained the fact, but no prompt included that summary.
    SummaryNotShown,
    /// The host's own summary contained the fact, and the engine dropped that summary.
    HostsSummaryDropped,
    /// The fact was trimmed to fit the budget, by an engine that can summarise.
    TrimmedFirst,
    /// The fact was lost when a summary request failed, and stayed lost after the model recovered.
    ModelFailed,
    /// The fact belonged in the part of a summary that the model's output limit cut off.
    CutOff,
    /// The fact was trimmed by an engine that never summarises.
    Window,
}

pub struct Loss {
    pub fact: Marker,
    pub reason: Reason,
    pub reach: Reach,
    pub comes_back: bool,
    pub turn: TurnId,
    /// The event index of the assembly that lacks the fact.
    pub event: usize,
    /// The event indices of the attempt's first assembly and of the assembly that lacks the fact.
    pub rests_on: [usize; 2],
}

#[derive(Default)]
pub struct Memory {
    /// At most one loss for each fact, oldest first.
    pub losses: Vec<Loss>,
    /// The assemblies that were judged after a summary had been made.
    pub after_summary: Vec<usize>,
    /// The assemblies that were judged after the model had failed and recovered.
    pub after_recovery: Vec<usize>,
}

/// One request to the summariser that held facts.
struct Summary<'a> {
    index: usize,
    session: Option<&'a str>,
    completion: &'a Completion,
    sent: HashSet<Marker>,
    kept: HashSet<Marker>,
}

/// A prompt that the engine assembled.
struct Moment<'c, 'a> {
    prompt: &'c Prompt<'a>,
    assembly: &'c Assembly<'a>,
    opening: &'c Assembly<'a>,
    /// The facts in the host's own history.
    given: Held,
    has_room: bool,
    /// Whether, so far, the window has never changed and the provider has reported true sizes.
    is_steady: bool,
}

/// The evidence about one conversation.
struct Inquiry<'c, 'a> {
    case: &'c Case<'a>,
    moments: Vec<Moment<'c, 'a>>,
    summaries: Vec<&'c Summary<'a>>,
    /// Whether the engine puts summaries of its own in place of history.
    summarises: bool,
}

impl Loss {
    pub fn describe(&self, case: &Case<'_>) -> String {
        format!("the fact in {}", describe(case.script, self.fact))
    }
}

impl Memory {
    pub(super) fn of(case: &Case<'_>) -> Self {
        let summaries = case.completions().map(|it| Summary::read(case, it));
        let summaries: Vec<_> = summaries.filter(|it| !it.is_discarded_by_host(case)).collect();
        let assemblies: HashMap<_, _> = case
            .assemblies
            .iter()
            .filter_map(|it| Some((std::ptr::from_ref(it.request?), it)))
            .collect();
        let (mut memory, reach) = (Self::default(), case.reach());
        for prompts in &case.conversations() {
            let mut is_steady = true;
            let moments = prompts.iter().filter_map(|prompt| {
                is_steady &= prompt.request.window == prompts[0].request.window
                    && case.script.turns[prompt.turn].spec.usage.is_none();
                let assembly = assemblies.get(&std::ptr::from_ref(prompt.request))?;
                Some(Moment::new(case, prompt, assembly, is_steady))
            });
            let Some(inquiry) = Inquiry::new(case, moments.collect(), &summaries) else { continue };
            inquiry.add_to(&mut memory, &reach);
        }
        memory
    }
}

impl<'a> Summary<'a> {
    fn read(case: &Case<'a>, (index, completion): (usize, &'a Completion)) -> Self {
        let facts = |text: &str| fact::find_all(text).collect();
        let session = case.events[index].session.as_deref();
        let (sent, kept) = (facts(&completion.prompt), facts(&completion.answer));
        Self { index, session, completion, sent, kept }
    }

    /// Says whether the host asked for the summary and never stored it, as after a timeout.
    fn is_discarded_by_host(&self, case: &Case<'_>) -> bool {
        let stores = |event: &Event| {
            matches!(event.kind, Kind::Notice(Notice::Compacted))
                && self.session.is_none_or(|it| event.session.as_deref() == Some(it))
        };
        let step = case.events[self.index].step;
        let mut rest_of_step = case.events[self.index..].iter().take_while(|it| it.step == step);
        self.completion.by_host && !rest_of_step.any(stores)
    }

    fn is_own_success(&self) -> bool {
        !self.completion.by_host && self.completion.has_worked()
    }

    fn is_own_failure(&self) -> bool {
        !self.completion.by_host && !self.completion.has_worked()
    }
}

impl<'c, 'a> Moment<'c, 'a> {
    fn new(
        case: &'c Case<'a>,
        prompt: &'c Prompt<'a>,
        assembly: &'c Assembly<'a>,
        is_steady: bool,
    ) -> Self {
        let opening = case.opening_of(assembly);
        let has_room =
            [opening, assembly].iter().all(|it| it.has_room() && it.budget >= Some(MIN_BUDGET));
        Self { prompt, assembly, opening, given: Held::of(opening.input, ""), has_room, is_steady }
    }

    /// Says whether the prompt has no summary, and spends its room on messages that an earlier
    /// prompt had only as a summary.
    fn undoes_summary_of(&self, earlier: &[Self]) -> bool {
        let now = &self.prompt.held;
        let had_replaced = |before: &Held| {
            before.summarised.difference(&before.as_said).any(|fact| now.as_said.contains(fact))
        };
        now.summarised.is_empty() && earlier.iter().rev().any(|it| had_replaced(&it.prompt.held))
    }

    /// Says whether the history from a fact's message onwards fits in the budget, together with
    /// what the engine added.
    fn could_show(&self, fact: Marker) -> bool {
        let (input, budget) = (self.opening.input, self.opening.budget.unwrap_or_default());
        let added = self.opening.made().iter().filter(|it| it.sightings().is_empty());
        let added = tokens::high(&Vec::from_iter(added.copied().cloned()))
            + tokens::of_text(self.opening.addition());
        let start = input.iter().position(|message| message.mentions(fact));
        start.is_some_and(|start| tokens::high(&input[start.saturating_sub(1)..]) + added <= budget)
    }
}

impl<'c, 'a> Inquiry<'c, 'a> {
    fn new(
        case: &'c Case<'a>,
        moments: Vec<Moment<'c, 'a>>,
        all: &'c [Summary<'a>],
    ) -> Option<Self> {
        let last = moments.last().filter(|last| !case.is_excluded(last.assembly.session))?;
        let concerns_it =
            |it: &&Summary<'_>| last.prompt.told().iter().any(|fact| it.sent.contains(fact));
        let summaries: Vec<_> = all.iter().filter(concerns_it).collect();
        let shows_own = |it: &Moment<'_, '_>| {
            it.prompt.held.summarised.iter().any(|fact| {
                !it.given.summarised.contains(fact)
                    && summaries.iter().any(|it| it.is_own_success() && it.kept.contains(fact))
            })
        };
        let claims_own = case.compactions.iter().any(|it| {
            it.result.as_ref().is_some_and(|result| result.compacted)
                && !it.host_compacted
                && it.completions().next().is_some()
        });
        let summarises = claims_own || moments.iter().any(shows_own);
        Some(Self { case, moments, summaries, summarises })
    }

    fn add_to(&self, memory: &mut Memory, reach: impl Fn(Marker) -> Reach) {
        let (mut lost, mut last_seen) = (HashSet::new(), HashMap::new());
        // The facts that the model left out of a summary are not the engine's fault. A long session
        // has many, so they are looked up again only after a new summary.
        let (mut left_out, mut summary_count) = (HashSet::new(), 0);
        for (position, moment) in self.moments.iter().enumerate() {
            let count = self.before(moment).count();
            if std::mem::replace(&mut summary_count, count) != count {
                left_out.clear();
            }
            last_seen.extend(moment.prompt.held.all().map(|fact| (fact, moment.prompt.index)));
            let event = moment.assembly.index;
            if moment.has_room && self.before(moment).any(|it| it.completion.has_worked()) {
                memory.after_summary.push(event);
            }
            if self.has_recovered(position) {
                memory.after_recovery.push(event);
            }
            for fact in moment.prompt.missing() {
                if lost.contains(&fact) || left_out.contains(&fact) {
                    continue;
                }
                if self.last_sent(fact, moment).is_some_and(|it| !it.kept.contains(&fact)) {
                    left_out.insert(fact);
                    continue;
                }
                let last_seen = last_seen.get(&fact).copied().unwrap_or_default();
                let Some(reason) = self.reason(fact, position, last_seen) else { continue };
                lost.insert(fact);
                memory.losses.push(Loss {
                    fact,
                    reason,
                    reach: reach(fact),
                    comes_back: self
                        .absence(fact, position)
                        .is_some_and(|turns| turns <= MAX_MISLAID_TURNS),
                    turn: moment.prompt.turn,
                    event,
                    rests_on: [moment.opening.index, event],
                });
            }
        }
    }

    fn before(&self, moment: &Moment<'_, '_>) -> impl DoubleEndedIterator<Item = &Summary<'a>> {
        let count = self.summaries.partition_point(|it| it.index < moment.prompt.index);
        self.summaries[..count].iter().copied()
    }

    /// Returns the newest successful summary before a prompt whose request contained the fact.
    /// One for the prompt's own session comes first, since a fork summarises the same messages.
    fn last_sent(&self, fact: Marker, moment: &Moment<'_, '_>) -> Option<&Summary<'a>> {
        let sent = || {
            self.before(moment).filter(|it| it.completion.has_worked() && it.sent.contains(&fact))
        };
        sent()
            .rfind(|it| it.session == Some(moment.assembly.session))
            .or_else(|| sent().next_back())
    }

    /// Returns the number of turns until a fact is in the prompt again, or `None` if it never is.
    fn absence(&self, fact: Marker, position: usize) -> Option<usize> {
        self.moments[position..].iter().position(|later| later.prompt.held.contains(fact))
    }

    /// Says whether this is the last prompt, and the engine was asked to compact after the model
    /// had failed and recovered.
    fn has_recovered(&self, position: usize) -> bool {
        let moment = &self.moments[position];
        let Some(failure) = self.before(moment).rfind(|it| it.is_own_failure()) else {
            return false;
        };
        position + 1 == self.moments.len()
            && moment.has_room
            && self.case.compactions.iter().any(|it| {
                it.session == moment.assembly.session
                    && (failure.index..moment.prompt.index).contains(&it.index)
                    && self.case.summariser_at(it.event) == SummariserMode::Good
            })
    }

    /// Says whether a later, successful request contained nearly all the facts of the failed one.
    fn was_retried(&self, failure: &Summary<'_>) -> bool {
        let later =
            self.summaries.iter().filter(|it| it.index > failure.index && it.is_own_success());
        let mut resent = later.map(|it| it.sent.intersection(&failure.sent).count());
        resent.any(|count| count * 10 >= failure.sent.len() * 9)
    }

    /// Returns why a prompt lacks a fact, or `None` if the engine is not known to be at fault.
    /// `last_seen` is the event index of the last request that held the fact.
    fn reason(&self, fact: Marker, position: usize, last_seen: usize) -> Option<Reason> {
        let (moment, earlier) = (&self.moments[position], &self.moments[..position]);
        let session = moment.assembly.session;

        let since = || self.before(moment).filter(move |it| it.index > last_seen);

        let is_left_out_by_host =
            !moment.given.contains(fact) && self.before(moment).any(|it| it.completion.by_host);
        // The host stores even a summary that repeats its input, and an engine may trim that.
        let is_in_spoilt_summary = self.before(moment).any(|it| {
            it.completion.by_host && !it.completion.has_worked() && it.sent.contains(&fact)
        });
        if is_left_out_by_host || is_in_spoilt_summary {
            return None;
        }
        if let Some(failure) = self.before(moment).rfind(|it| it.is_own_failure()) {
            let is_cut_off = failure.completion.mode == SummariserMode::CutOff;
            let reason = if is_cut_off { Reason::CutOff } else { Reason::ModelFailed };
            // The failure did not cause the loss if the engine itself left the fact out of the
            // request or out of its retry.
            let is_cause = |it: &Summary<'_>| {
                it.is_own_failure()
                    && it.sent.contains(&fact)
                    && (is_cut_off || !self.was_retried(it))
            };
            let is_lost = self.summarises && self.has_recovered(position);
            return (is_lost && self.before(moment).any(is_cause)).then_some(reason);
        }
        if moment.given.summarised.contains(&fact) {
            let is_sent =
                self.before(moment).any(|it| it.is_own_success() && it.kept.contains(&fact));
            if self.summarises
                && moment.has_room
                && !is_sent
                && since().any(Summary::is_own_success)
            {
                return Some(Reason::NotSummarised);
            }
            return drops_hosts_summary(moment).then_some(Reason::HostsSummaryDropped);
        }
        if !self.summarises {
            return (moment.is_steady && !self.summaries.iter().any(|it| !it.completion.by_host))
                .then_some(Reason::Window);
        }
        if self.last_sent(fact, moment).is_some() {
            let was_shown = earlier.iter().any(|it| it.prompt.held.summarised.contains(&fact));
            let reason = if was_shown { Reason::SummaryReplaced } else { Reason::SummaryNotShown };
            // The engine may withhold a summary while the prompt still has the original messages.
            let is_due = was_shown
                || moment.could_show(fact)
                || self.is_skipped(fact, moment)
                || self.stays_away(fact, position);
            let has_room = moment.has_room || moment.undoes_summary_of(earlier);
            return (has_room && is_due).then_some(reason);
        }
        let was_compacted = since().next().is_some()
            || self.case.compacted_between(session, last_seen, moment.prompt.index);
        if moment.has_room
            && (self.is_skipped(fact, moment) || was_compacted && moment.could_show(fact))
        {
            return Some(Reason::NotSummarised);
        }
        let could_summarise = moment.is_steady && moment.opening.budget >= Some(MIN_BUDGET);
        (could_summarise && self.stays_away(fact, position)).then(|| {
            if self.was_clipped(fact, moment) {
                Reason::NotSummarised
            } else {
                Reason::TrimmedFirst
            }
        })
    }

    /// Says whether the engine sent the model a part of the fact's message, but not the fact.
    fn was_clipped(&self, fact: Marker, moment: &Moment<'_, '_>) -> bool {
        let mut sent = self.case.completions().take_while(|(at, _)| *at < moment.prompt.index);
        sent.any(|(_, it)| !it.by_host && Marker::find_all(&it.prompt).any(|it| it.marker == fact))
    }

    /// Says whether the prompt has a summary of a later fact, which shows that this one was
    /// skipped.
    fn is_skipped(&self, fact: Marker, moment: &Moment<'_, '_>) -> bool {
        let held = &moment.prompt.held;
        held.summarised
            .iter()
            .any(|it| it.nonce == fact.nonce && it.index > fact.index && !held.as_said.contains(it))
    }

    fn stays_away(&self, fact: Marker, position: usize) -> bool {
        match self.absence(fact, position) {
            Some(turns) => turns >= MIN_TRIMMED_TURNS,
            None => self.moments.len() - position > MAX_MISLAID_TURNS,
        }
    }
}

/// Says whether the engine keeps all of the host's history except for the host's summary.
fn drops_hosts_summary(moment: &Moment<'_, '_>) -> bool {
    moment.has_room
        && moment.opening.oldest_question().is_some_and(|oldest| moment.assembly.sends(oldest))
        && moment.given.summarised.is_disjoint(&moment.prompt.held.summarised)
}
