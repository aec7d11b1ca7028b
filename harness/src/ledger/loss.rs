//! Nothing is lost while there is room.
//!
//! The agent must know each user message and reply in the host's history. One that a request lacks
//! is a loss, unless [`Conversation::is_accounted_for`] finds a reason. The diagnosis only words it.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::room::Size;
use super::summary::Summary;
use super::{Ledger, Prompt, Retrievability, last_turn, session_of};
use crate::contract::{CompactResult, Edge, Marker, Message, Method, Role};
use crate::scenario::script::{Part, TurnId, TurnKind};
use crate::scenario::{SummariserMode, Via};

/// How many turns an engine may take to summarise what it had to trim.
const GRACE_TURNS: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// The message was compacted or dropped without being sent to the summariser.
    NotSummarised,
    /// An earlier request had the fact in a summary.
    SummaryReplaced,
    /// A summary held the fact, but no request showed that summary.
    SummaryNotShown,
    /// The host's own summary held the fact, and the engine dropped that summary.
    HostsSummaryDropped,
    /// The message was trimmed to fit the budget, by an engine that can summarise.
    TrimmedFirst,
    /// The last request for a summary of it failed.
    ModelFailed,
    /// The model declined to summarise it.
    Refused,
    /// The summary of it stopped at the output limit, which the engine may have set itself.
    CutOff { is_own_limit: bool },
    /// An engine that does not summarise dropped it, and kept older dialogue.
    Dropped,
    /// An engine that does not summarise dropped it with everything older.
    Window { has_room: bool },
}

pub struct Loss {
    pub row: Marker,
    pub cause: Cause,
    pub reach: Retrievability,
    pub comes_back: bool,
    /// The turn whose request lacks the row.
    pub turn: TurnId,
    /// The assembly that lacks it.
    pub event: usize,
    /// The calls in which a failed backend could explain the loss.
    pub rests_on: Vec<usize>,
}

/// The requests of one session between two resets.
struct Conversation<'l> {
    ledger: &'l Ledger<'l>,
    prompts: Vec<Prompt<'l>>,
    /// For each row, the engine's requests for a summary that held it.
    sent: &'l HashMap<Marker, Vec<&'l Summary<'l>>>,
    /// Whether the engine puts summaries of its own in place of history.
    summarises: bool,
    /// The parts of a tool round of which the engine's summaries take some.
    summarised_parts: Vec<Part>,
    /// How many of the first prompts have the same window and true sizes from the provider.
    steady: usize,
    /// The sessions of the scenario's subagents.
    subagents: HashSet<&'l str>,
}

/// A row that a request lacks.
struct Gap<'l> {
    row: Marker,
    position: usize,
    prompt: Prompt<'l>,
    /// The engine's last request for a summary that held the row.
    summary: Option<&'l Summary<'l>>,
    /// The size of the summary that holds it, if there is one.
    summary_size: Option<Size>,
    /// Whether there was room for the row's summary, or for the history from its turn on.
    has_room: bool,
}

impl Gap<'_> {
    fn is_in_hosts_summary(&self) -> bool {
        self.prompt.opening.given().cell(self.row).is_summarised
    }
}

impl Ledger<'_> {
    /// Returns the losses of each conversation, oldest first.
    pub fn losses(&self) -> &[Loss] {
        self.losses.get_or_init(|| {
            let sent = self.summaries_by_row();
            let mut conversations = BTreeMap::<_, Vec<_>>::new();
            for prompt in self.prompts().filter(is_judged) {
                let turn = prompt.turn;
                conversations.entry(turn.conversation()).or_default().push(prompt);
            }
            let all = conversations.into_values().map(|it| Conversation::new(self, it, &sent));
            all.flat_map(|conversation| conversation.losses()).collect()
        })
    }

    /// Says what was lost, when, and whether the model can still get at it.
    pub fn describe_loss(&self, loss: &Loss) -> String {
        let what = if self.rows.has_fact(loss.row) { "the fact in " } else { "" };
        let outcome = match loss.reach {
            _ if loss.comes_back => "it comes back later",
            Retrievability::Gone => "it is gone",
            Retrievability::Found => "only the engine's tool reaches it",
            Retrievability::NotAsked => "this scenario does not ask the recall probe for it",
            Retrievability::NoProbe => {
                "it is gone (the plugin's tools were not tried, since `intent.recall` names no probe)"
            }
        };
        let (row, turn) = (self.rows.describe(loss.row), loss.turn + 1);
        format!("{what}{row} left the prompt at turn {turn}, and {outcome}")
    }

    /// Says whether the host has asked for a compaction between two events, while the model worked.
    pub fn could_compact(&self, session: &str, from: usize, to: usize) -> bool {
        self.compacted.iter().any(|(index, which)| {
            (from..to).contains(index)
                && *which == session
                && self.summariser_at(&self.events[*index]) == SummariserMode::Good
        })
    }

    /// Returns the requests for a summary that held each row. A row without a fact counts only if
    /// both of its ends were sent, in any requests, or if it was cut with a label.
    fn summaries_by_row(&self) -> HashMap<Marker, Vec<&Summary<'_>>> {
        let found = self.summaries.iter().flat_map(|it| Marker::find_all(&it.completion.prompt));
        let ended: HashSet<_> =
            found.filter(|it| it.edge == Edge::End).map(|it| it.marker).collect();
        let mut by_row = HashMap::<_, Vec<_>>::new();
        for summary in &self.summaries {
            let whole =
                summary.quotes.iter().filter(|it| ended.contains(&it.row) || !it.breaks_off());
            let without_fact = whole.map(|it| &it.row).filter(|row| !self.rows.has_fact(**row));
            for row in summary.sent.iter().chain(without_fact) {
                by_row.entry(*row).or_default().push(summary);
            }
        }
        by_row
    }
}

/// A heartbeat may get a light context, and a subagent has rules of its own.
fn is_judged(prompt: &Prompt<'_>) -> bool {
    prompt.request.response.is_answer()
        && prompt.turn.spec.via != Via::Heartbeat
        && !matches!(prompt.turn.kind, TurnKind::Child { .. })
}

impl<'l> Conversation<'l> {
    fn new(
        ledger: &'l Ledger<'l>,
        prompts: Vec<Prompt<'l>>,
        sent: &'l HashMap<Marker, Vec<&'l Summary<'l>>>,
    ) -> Self {
        let claims_own = ledger.results_of(Method::Compact).any(|(placed, result)| {
            CompactResult::read(&result.value).is_some_and(|result| result.compacted)
                && ledger.summaries.iter().any(|it| it.event.caused_by == Some(placed.call.id))
        });
        let summarises = claims_own || prompts.iter().any(|it| !ledger.summaries_in(it).is_empty());
        let is_steady = |it: &&Prompt<'_>| {
            it.request.window == prompts[0].request.window && it.turn.spec.usage.is_none()
        };
        let steady = prompts.iter().take_while(is_steady).count();
        let is_sent =
            |part: &Part| summarises && sent.keys().any(|it| ledger.rows.part(*it) == Some(*part));
        let summarised_parts =
            [Part::Remark, Part::Arguments, Part::Result].into_iter().filter(is_sent).collect();
        let children =
            ledger.script.turns.iter().filter(|it| matches!(it.kind, TurnKind::Child { .. }));
        let subagents = children.map(|it| it.session.as_str()).collect();
        Self { ledger, prompts, sent, summarises, summarised_parts, steady, subagents }
    }

    fn losses(&self) -> Vec<Loss> {
        let (mut losses, mut reported) = (Vec::new(), HashSet::new());
        for position in (0..self.prompts.len()).filter(|it| !self.prompts[*it].is_untouched()) {
            for gap in self.gaps(position).into_iter().rev() {
                // What slid out of a full window is reported again if it is missing with room.
                let key = (gap.row, gap.has_room || self.summarises);
                if !reported.contains(&key) && !self.is_accounted_for(&gap) {
                    reported.insert(key);
                    losses.push(self.loss(&gap));
                }
            }
        }
        losses
    }

    /// Returns the rows of the host's history that a request lacks, newest first.
    fn gaps(&self, position: usize) -> Vec<Gap<'l>> {
        let (prompt, mut gaps) = (self.prompts[position], Vec::new());
        let budget = prompt.opening.budget.min(prompt.used.budget);
        let current = if prompt.has_current_turn { last_turn(prompt.used.input) } else { &[] };
        let (notes, mut needed) = (prompt.size_of_notes(), Size::of(current));
        // Older messages that a summary was made from can give way to that summary.
        let taken = [prompt.opening, prompt.used].map(|it| {
            let (older, newest) = it.output.split_at(it.output.len() - last_turn(it.output).len());
            let staying = older.iter().filter(|it| !self.was_summarised(prompt, it)).chain(newest);
            (Size::of(staying).plus(Size::of_text(it.addition())), it.budget)
        });
        // The last reply has a stricter rule of its own.
        let last = prompt.opening.input.last().filter(|it| it.role() == Role::Assistant);
        let last_reply = last.map(Message::id);
        let size = prompt.sizes();
        // Engines trim whole turns, oldest first.
        for turn in prompt.opening.input.chunk_by(|_, next| next.role() != Role::User).rev() {
            let whole = turn.iter().filter(|it| !self.is_replaced(prompt, it));
            needed = whole.map(&size).fold(needed, Size::plus);
            for message in turn.iter().rev().filter(|it| Some(it.id()) != last_reply) {
                for row in self.owed_rows(message).filter(|row| !self.knows(prompt, *row)) {
                    let summary = self.last_summary_of(row, prompt);
                    let summary_size = match summary.filter(|it| it.kept.contains(&row)) {
                        _ if message.role() == Role::CompactionSummary => Some(Size::of([message])),
                        own => own.map(|it| Size::of_text(&it.completion.answer)),
                    };
                    let has_room = needed.fits_beside(notes, budget)
                        || summary_size.is_some_and(|size| {
                            taken.iter().all(|(taken, budget)| size.fits_beside(*taken, *budget))
                        });
                    gaps.push(Gap { row, position, prompt, summary, summary_size, has_room });
                }
            }
        }
        gaps
    }

    /// Returns the rows of a message, or of the host's summary, that the agent must know. A row
    /// that states a fact is owed only while the host itself still has that fact.
    fn owed_rows(&self, message: &'l Message) -> impl Iterator<Item = Marker> {
        let rows = &self.ledger.rows;
        let spoken = rows.spoken(message).to_vec().into_iter().filter(|row| !rows.has_fact(*row));
        spoken.chain(message.facts().iter().copied()).filter(|row| {
            let (Some(part), Some(turn)) = (rows.part(*row), rows.turn_of(*row)) else {
                return false;
            };
            // An engine may drop tool rounds, but not just a part of a turn that it summarises.
            let is_skipped = || {
                let mut sent =
                    turn.reply.marker.and_then(|it| self.sent.get(&it)).into_iter().flatten();
                !self.sent.contains_key(row)
                    && sent.any(|it| it.spans([turn.user.marker, turn.reply.marker]))
            };
            // A subagent's task stands in a tool call.
            let is_task = part == Part::User && matches!(turn.kind, TurnKind::Child { .. });
            turn.spec.via != Via::Heartbeat
                && (matches!(part, Part::User | Part::Reply) && !is_task
                    || self.summarised_parts.contains(&part) && is_skipped())
        })
    }

    fn knows(&self, prompt: Prompt<'_>, row: Marker) -> bool {
        let cell = prompt.column().cell(row);
        if self.ledger.rows.has_fact(row) { cell.has_fact() } else { cell.is_mentioned }
    }

    /// Says whether a summary stands in for a message, so that the message needs no room.
    fn is_replaced(&self, prompt: Prompt<'l>, message: &Message) -> bool {
        let is_replaced = |row| match prompt.column().cell(row) {
            cell if cell.is_mentioned || cell.is_summarised => !cell.is_mentioned,
            _ => self.last_summary_of(row, prompt).is_some_and(|it| is_left_out(it, row)),
        };
        message.sightings().first().is_some_and(|it| is_replaced(it.marker))
    }

    fn was_summarised(&self, prompt: Prompt<'l>, message: &Message) -> bool {
        let row = self.ledger.rows.spoken(message).first().copied();
        row.and_then(|row| self.last_summary_of(row, prompt))
            .is_some_and(|it| it.completion.has_worked())
    }

    fn last_summary_of(&self, row: Marker, prompt: Prompt<'_>) -> Option<&'l Summary<'l>> {
        let earlier =
            self.sent.get(&row)?.iter().copied().filter(|it| it.index < prompt.sent.index);
        let is_own = |it: &&Summary<'_>| session_of(it.event) == prompt.used.session;
        // A fork summarises its parent's messages too, but only for itself.
        let is_shared = |it: &&Summary<'_>| !self.subagents.contains(session_of(it.event));
        earlier.clone().rfind(is_own).or_else(|| earlier.clone().rfind(is_shared))
    }

    /// The reasons for which a request may lack a row.
    fn is_accounted_for(&self, gap: &Gap<'l>) -> bool {
        let (ledger, prompt) = (self.ledger, gap.prompt);
        let model_left_it_out = || gap.summary.is_some_and(|it| is_left_out(it, gap.row));
        let host_has_no_model = || {
            !ledger.abilities.offers_model
                && ledger.compacted_between(prompt.used.session, 0, prompt.sent.index)
        };
        let tool_stands_in = || {
            matches!(self.diagnose(gap), Cause::Window { .. })
                && matches!(ledger.reach(gap.row), Retrievability::Found | Retrievability::NotAsked)
        };
        let has_no_room = || {
            !gap.has_room && (self.summarises || gap.is_in_hosts_summary()) && !self.is_overdue(gap)
        };
        model_left_it_out()
            || has_no_room()
            || self.awaits_model(gap)
            || host_has_no_model()
            || tool_stands_in()
    }

    /// Says whether a summary failed, and the engine makes that good or has had no chance to.
    fn awaits_model(&self, gap: &Gap<'l>) -> bool {
        let (session, now) = (gap.prompt.used.session, gap.prompt.sent.index);
        let newest = self.ledger.summaries_before(now).last();
        let failure = newest.into_iter().chain(gap.summary).find(|it| !it.completion.has_worked());
        failure.is_some_and(|failure| {
            !self.ledger.could_compact(session, failure.index, now) || self.reappears(gap)
        })
    }

    /// Says whether the engine has had the time, the room and a working model to put a row in a
    /// summary and show it.
    fn is_overdue(&self, gap: &Gap<'l>) -> bool {
        let Prompt { opening, .. } = gap.prompt;
        let mut turns = HashSet::new();
        let later = self.prompts.get(gap.position..self.steady).unwrap_or_default();
        let is_settled = |prompt: Prompt<'l>| {
            let summary = self.last_summary_of(gap.row, prompt);
            self.knows(prompt, gap.row) || summary.is_some_and(|it| is_left_out(it, gap.row))
        };
        let absent = later.iter().take_while(|it| !is_settled(**it));
        let mut chances = absent.filter(|it| self.ledger.summariser_at(it.used.event).can_work());
        let answer = gap.summary_size.unwrap_or_default();
        let needed =
            || gap.prompt.size_of_notes().plus(answer).plus(Size::of(last_turn(opening.input)));
        chances.any(|it| turns.insert(it.sent.turn) && turns.len() > GRACE_TURNS)
            && needed().fits(opening.budget)
    }

    fn reappears(&self, gap: &Gap<'l>) -> bool {
        self.prompts[gap.position..].iter().any(|later| self.knows(*later, gap.row))
    }

    fn diagnose(&self, gap: &Gap<'l>) -> Cause {
        let Gap { row, position, prompt, summary, has_room, .. } = gap;
        let (rows, column) = (&self.ledger.rows, prompt.column());
        let made_summary = !self.ledger.summaries_in(prompt).is_empty();
        let was_shown = |it: &Prompt<'_>| it.column().cell(*row).is_summarised;
        let is_older = |it: Marker| rows.is_said_once(it) && rows.place(it) < rows.place(*row);
        let keeps_older = || column.spoken.iter().copied().any(is_older);
        let skips_it = || column.cells().any(|(later, cell)| later > *row && cell.is_summarised);
        match summary.filter(|_| self.summarises).map(|it| it.completion) {
            Some(failed) if failed.mode == SummariserMode::CutOff => {
                Cause::CutOff { is_own_limit: failed.max_tokens.is_some() }
            }
            Some(failed) if failed.mode == SummariserMode::Refusal => Cause::Refused,
            Some(failed) if !failed.has_worked() => Cause::ModelFailed,
            _ if gap.is_in_hosts_summary() && *has_room && !made_summary => {
                Cause::HostsSummaryDropped
            }
            Some(_) if self.prompts[..*position].iter().any(was_shown) => Cause::SummaryReplaced,
            Some(_) => Cause::SummaryNotShown,
            None if self.summarises && (*has_room || skips_it()) => Cause::NotSummarised,
            None if self.summarises => Cause::TrimmedFirst,
            None if *has_room && keeps_older() || self.leaves_hole(prompt, *row) => Cause::Dropped,
            None => Cause::Window { has_room: *has_room },
        }
    }

    /// Says whether the turns around a missing one stand side by side, as if nothing had been said
    /// between them. An engine may keep the start of the conversation as an anchor.
    fn leaves_hole(&self, prompt: &Prompt<'l>, row: Marker) -> bool {
        let rows = &self.ledger.rows;
        let turn = |row: &Marker| rows.place(*row).map(|(turn, _)| turn);
        let is_clear = |row: &&Marker| rows.is_said_once(**row);
        let turn_of = |message| rows.spoken(message).first().filter(is_clear).and_then(turn);
        let turns: Vec<_> = prompt.used.output.iter().map(turn_of).collect();
        let is_around = |pair: &[Option<TurnId>]| {
            pair[0].is_some() && pair[0] < turn(&row) && turn(&row) < pair[1]
        };
        turns.windows(2).any(is_around)
            && prompt.opening.oldest_question().is_some_and(|it| !prompt.column().mentions(it))
    }

    fn loss(&self, gap: &Gap<'l>) -> Loss {
        let Prompt { opening, used, sent, .. } = gap.prompt;
        // An engine that shows a summary has not lost its store.
        let shows_summary = !self.ledger.summaries_in(&gap.prompt).is_empty();
        let assemblies = [opening.index, used.index].into_iter().filter(|_| !shows_summary);
        // A summary that could not be stored may be made again.
        let comes_back = self.reappears(gap);
        let summarising = gap.summary.filter(|_| comes_back).map(|it| it.index);
        Loss {
            row: gap.row,
            cause: self.diagnose(gap),
            reach: self.ledger.reach(gap.row),
            comes_back,
            turn: sent.turn,
            event: used.index,
            rests_on: assemblies.chain(summarising).collect(),
        }
    }
}

/// Says whether the model answered, and chose not to keep a row that it was sent.
fn is_left_out(summary: &Summary<'_>, row: Marker) -> bool {
    summary.completion.has_worked() && !summary.kept.contains(&row)
}
