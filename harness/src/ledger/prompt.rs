//! The requests to the agent's model, each with the results of the plugin that went into it.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::assembly::task_of;
use super::column::Column;
use super::room::Size;
use super::{Assembly, Ledger, Rows, TracedCall};
use crate::contract::{Marker, Message, Method, Role};
use crate::scenario::Via;
use crate::scenario::script::{ScriptedTurn, TurnId, TurnKind};
use crate::trace::{Event, Kind, Notice, Request, Response};

/// A request, after the hooks and the host's repairs.
pub(super) struct SentRequest<'a> {
    pub index: usize,
    pub turn: TurnId,
    pub request: &'a Request,
    /// The position of the assembly that the host built it from.
    pub used: Option<usize>,
    /// The hook calls of the turn since its last request.
    pub hooks: Vec<TracedCall<'a>>,
    pub is_retry: bool,
    column: OnceCell<Column>,
}

/// A request that the host built from a result of `assemble`.
#[derive(Clone, Copy)]
pub struct Prompt<'l> {
    pub turn: &'l ScriptedTurn,
    pub request: &'l Request,
    /// The attempt's first assembly, whose input is the host's own history.
    pub opening: &'l Assembly<'l>,
    /// The assembly whose messages went into the request.
    pub used: &'l Assembly<'l>,
    /// Whether the turn has had an attempt before.
    pub is_retry: bool,
    /// Whether the used assembly was given the current turn, so that the host appends nothing.
    pub has_current_turn: bool,
    pub(super) sent: &'l SentRequest<'l>,
    rows: &'l Rows<'l>,
}

#[derive(Default)]
struct Attempt<'a> {
    is_open: bool,
    is_retry: bool,
    first: Option<usize>,
    /// The assembly for the next request, if the last call returned one.
    last: Option<usize>,
    hooks: Vec<TracedCall<'a>>,
}

/// Returns the assemblies and the requests of every turn.
pub(super) fn read<'a>(
    events: &'a [Event],
    rows: &Rc<Rows<'a>>,
) -> (Vec<Assembly<'a>>, Vec<SentRequest<'a>>) {
    let (mut assemblies, mut requests) = (Vec::new(), Vec::new());
    let mut attempts: HashMap<TurnId, Attempt<'a>> = HashMap::new();
    for (index, event) in events.iter().enumerate() {
        let Some(turn) = event.turn else { continue };
        let attempt = attempts.entry(turn).or_default();
        let ends_attempt = match &event.kind {
            Kind::Call(call) if call.method == Method::Assemble => {
                let is_first = !std::mem::replace(&mut attempt.is_open, true);
                attempt.last =
                    Assembly::read(TracedCall { index, event, call }, rows).map(|mut it| {
                        (it.opens_attempt, it.opening) = (is_first, attempt.first);
                        assemblies.push(it);
                        assemblies.len() - 1
                    });
                attempt.first = attempt.first.or(attempt.last);
                false
            }
            Kind::Call(call) if call.method == Method::Hook => {
                attempt.hooks.push(TracedCall { index, event, call });
                false
            }
            Kind::Call(call) => call.method == Method::Compact && attempt.is_open,
            Kind::Request(request) => {
                let (used, is_retry) = (attempt.last.take().or(attempt.first), attempt.is_retry);
                let (hooks, column) = (std::mem::take(&mut attempt.hooks), OnceCell::new());
                requests.push(SentRequest { index, turn, request, used, hooks, is_retry, column });
                request.response != Response::ToolCalls
            }
            // What the requests of this attempt lack is not the engine's doing.
            Kind::Notice(Notice::ProjectionCut) => {
                (attempt.first, attempt.last) = (None, None);
                false
            }
            _ => false,
        };
        if ends_attempt {
            *attempt = Attempt { is_retry: true, ..Attempt::default() };
        }
    }
    (assemblies, requests)
}

impl SentRequest<'_> {
    pub fn column(&self, rows: &Rows<'_>) -> &Column {
        self.column.get_or_init(|| Column::of(rows, &self.request.messages, &self.request.addition))
    }
}

impl Ledger<'_> {
    pub fn prompts(&self) -> impl Iterator<Item = Prompt<'_>> {
        self.requests.iter().filter_map(|sent| self.prompt(sent))
    }

    pub(super) fn prompt<'l>(&'l self, sent: &'l SentRequest<'l>) -> Option<Prompt<'l>> {
        let used = &self.assemblies[sent.used?];
        let (request, is_retry, opening) = (sent.request, sent.is_retry, self.opening_of(used));
        let has_current_turn = self.abilities.assembles_current_turn && !used.opens_attempt;
        Some(Prompt {
            turn: used.turn,
            request,
            opening,
            used,
            is_retry,
            has_current_turn,
            sent,
            rows: &self.rows,
        })
    }

    /// Returns each hook call that a request followed, with that request.
    pub fn hooks_before_requests(&self) -> impl Iterator<Item = (TracedCall<'_>, &Request)> {
        self.requests.iter().flat_map(|sent| sent.hooks.iter().map(|hook| (*hook, sent.request)))
    }
}

impl<'l> Prompt<'l> {
    pub fn column(&self) -> &'l Column {
        self.sent.column(self.rows)
    }

    /// Says whether the engine passed the history through, as the built-in engine does.
    pub fn is_untouched(&self) -> bool {
        self.opening.is_untouched && self.used.is_untouched
    }

    /// Returns the messages of the used assembly that the engine created or changed, in that call
    /// or in the attempt's first.
    pub fn own_messages(&self) -> impl Iterator<Item = &'l Message> + use<'l> {
        let made = self.opening.made().iter().chain(self.used.made());
        let made: HashSet<u64> = made.map(Message::id).collect();
        // An equal copy of the input has other ids.
        let output = if self.used.is_untouched { self.used.input } else { self.used.output };
        let output = if made.is_empty() { &[] } else { output };
        output.iter().filter(move |message| made.contains(&message.id()))
    }

    /// Returns the texts that the plugin put in the request besides the dialogue.
    pub fn notes(&self) -> Vec<String> {
        let notes = self.own_messages().filter(|message| self.rows.spoken(message).is_empty());
        notes.map(Message::text).chain([self.request.addition.clone()]).collect()
    }

    pub(super) fn size_of_notes(&self) -> Size {
        let notes = self.own_messages().filter(|it| self.rows.spoken(it).is_empty());
        Size::of(notes).plus(Size::of_text(self.opening.addition()))
    }

    /// Returns the newest messages that the host gave the engine for this request. On some hosts
    /// they hold the current turn.
    pub fn history(&self) -> &'l [Message] {
        if self.has_current_turn { self.used.input } else { self.opening.input }
    }

    /// Returns the rows of the current task that the engine was given and has room for: the question
    /// that is being answered, and the results of the newest tool round.
    pub fn task(&self) -> Vec<Marker> {
        let (history, rows, turn) = (self.history(), self.rows, self.turn);
        let question = match turn.kind {
            TurnKind::Announcement { child } => rows.script.turns[child].reply.marker,
            _ => turn.user.marker,
        };
        let is_due = |row: &Marker| {
            let asked = history.iter().rfind(|it| it.role() == Role::User && it.mentions(*row));
            asked.is_some_and(|message| self.has_room_for([message]))
        };
        let said = history.iter().rev().filter(|it| !it.is_failed_reply());
        let results = said.take_while(|it| it.role() == Role::ToolResult);
        let results = results.filter_map(|it| Some(it.sightings().first()?.marker)).filter(|row| {
            rows.turn_of(*row).is_some_and(|of| std::ptr::eq(of, turn)) && self.has_room_for_task()
        });
        question.filter(is_due).into_iter().chain(results).collect()
    }

    /// Returns a message without a marker, such as "yes", that the request lacks although it holds
    /// the dialogue on both sides. Such a message is known only by its role and its words.
    pub fn lacks_unmarked(&self) -> Option<&'l Message> {
        let (rows, column) = (self.rows, self.column());
        let turns = || rows.script.turns.iter().filter(|turn| turn.spec.via != Via::Heartbeat);
        let is_scripted = |text: &str| {
            !text.trim().is_empty()
                && turns().any(|it| it.user.text == text || it.reply.text == text)
        };
        let is_dialogue = |it: &&Message| {
            matches!(it.role(), Role::User | Role::Assistant) && it.tool_calls().next().is_none()
        };
        // A text can be said again. Its copies in the request stand for the newest times it was said.
        let mut times_said: HashMap<_, _> =
            self.turn.user.marker.iter().map(|it| (*it, 1)).collect();
        let is_kept = |it: &&Message| {
            rows.spoken(it).iter().all(|row| {
                let times = times_said.entry(*row).or_default();
                *times += 1;
                *times <= column.count(*row)
            })
        };
        let mut kept: Vec<_> =
            self.opening.input.iter().rev().filter(is_dialogue).take_while(is_kept).collect();
        while kept.pop_if(|oldest| rows.spoken(oldest).is_empty()).is_some() {}
        kept.retain(|it| it.sightings().is_empty() && is_scripted(&it.text()));
        kept.iter().copied().find(|message| {
            let text = message.text();
            let is_copy = |it: &&Message| it.role() == message.role() && it.text().contains(&text);
            self.used.output.iter().filter(is_copy).count()
                < kept.iter().copied().filter(is_copy).count()
        })
    }

    /// Says whether there is room for some messages of [`Self::history`], if all else gives way.
    pub fn has_room_for<'m>(&self, messages: impl IntoIterator<Item = &'m Message>) -> bool {
        let size = messages.into_iter().map(self.sizes()).fold(Size::default(), Size::plus);
        size.fits(self.used.budget) && (self.has_current_turn || size.fits(self.opening.budget))
    }

    /// Returns a measure for the history's messages. It counts the images that the host loads only
    /// after the opening assembly.
    pub(super) fn sizes(&self) -> impl Fn(&Message) -> Size {
        // A message is known by its first marker, or by its words if it has none.
        let key =
            |it: &Message| it.sightings().first().map(|it| it.marker).ok_or_else(|| it.text());
        let with_images =
            self.used.input.iter().filter(|it| it.blocks_of("image").next().is_some());
        let loaded: HashMap<_, _> = with_images.map(|it| (key(it), Size::of([it]))).collect();
        move |message| {
            Size::of([message]).max(loaded.get(&key(message)).copied().unwrap_or_default())
        }
    }

    pub fn has_room_for_task(&self) -> bool {
        self.has_room_for(task_of(self.history()))
    }

    /// Says whether there is room for more beside all that the engine returned.
    pub fn has_room_left_for(&self, more: Size) -> bool {
        self.opening.has_room_left_for(more) && self.used.has_room_left_for(more)
    }

    /// Says whether the request was built from a history, and had room for more.
    pub fn could_show_loss(&self) -> bool {
        !self.opening.input.is_empty() && self.has_room_left_for(Size::default())
    }

    /// Returns the events of the plugin's calls that went into the request.
    pub fn calls(&self) -> impl Iterator<Item = usize> + use<'l> {
        [self.opening.index, self.used.index]
            .into_iter()
            .chain(self.sent.hooks.iter().map(|it| it.index))
    }
}
