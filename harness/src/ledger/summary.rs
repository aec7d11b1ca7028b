//! The engine's requests to a model, such as for a summary.

use std::collections::HashSet;

use super::column::Cell;
use super::{Ledger, Prompt, Quote, Rows};
use crate::backend::SUMMARY_WORD;
use crate::contract::{Marker, fact};
use crate::trace::{Completion, Event, Kind};

pub struct Summary<'a> {
    pub index: usize,
    pub completion: &'a Completion,
    pub(super) event: &'a Event,
    pub quotes: Vec<Quote<'a>>,
    /// The rows of which the request holds some text.
    pub quoted: HashSet<Marker>,
    /// The facts in the request.
    pub(super) sent: HashSet<Marker>,
    /// The facts in the answer.
    pub kept: HashSet<Marker>,
}

impl<'a> Summary<'a> {
    pub(super) fn all(events: &'a [Event], rows: &Rows<'a>) -> Vec<Self> {
        let read = |(index, event): (usize, &'a Event)| match &event.kind {
            Kind::Completion(completion) if !completion.by_host => Some(Self {
                index,
                completion,
                event,
                quotes: rows.quotes(&completion.prompt),
                quoted: Marker::find_all(&completion.prompt).map(|it| it.marker).collect(),
                sent: fact::find_all(&completion.prompt).collect(),
                kept: fact::find_all(&completion.answer).collect(),
            }),
            _ => None,
        };
        events.iter().enumerate().filter_map(read).collect()
    }

    /// Says whether the request holds both of these rows, and cuts none of its quotes.
    pub(super) fn spans(&self, rows: [Option<Marker>; 2]) -> bool {
        rows.iter().all(|row| row.is_some_and(|row| self.quoted.contains(&row)))
            && self.quotes.iter().all(|quote| quote.is_closed)
    }

    /// Returns how often the answer stands in these texts. The scripted model numbers its answers.
    pub fn copies_in(&self, texts: &[String]) -> usize {
        let Some((start, _)) = self.completion.answer.split_once(SUMMARY_WORD) else { return 0 };
        let Some(at) = start.rfind(' ').and_then(|space| start[..space].rfind(' ')) else {
            return 0;
        };
        let name = format!("{}{SUMMARY_WORD}", &start[at..]);
        texts.iter().map(|text| text.matches(&name).count()).sum()
    }
}

pub(super) fn echoed(events: &[Event]) -> HashSet<Marker> {
    let answers = events.iter().filter_map(|event| match &event.kind {
        Kind::Completion(completion) => Some(&completion.answer),
        _ => None,
    });
    answers.flat_map(|answer| Marker::find_all(answer)).map(|it| it.marker).collect()
}

impl<'a> Ledger<'a> {
    pub fn summaries_before(&self, event: usize) -> &[Summary<'a>] {
        &self.summaries[..self.summaries.partition_point(|it| it.index < event)]
    }

    /// Returns the rows that a request for a summary takes from the dialogue, in its order. That
    /// leaves out the turns that the engine's own notes quote, or that failed or were retried.
    pub fn dialogue_in(&self, summary: &Summary<'_>) -> Vec<Marker> {
        let unclear = self.unclear.get_or_init(|| {
            let is_quoted = |(_, cell): &(_, Cell)| cell.is_mentioned && cell.copies != 1;
            let columns = self.assemblies.iter().filter(|it| it.opens_attempt);
            let cells = columns.flat_map(|it| it.given().cells().chain(it.shown().cells()));
            let quoted =
                cells.filter(is_quoted).filter_map(|(row, _)| Some(self.rows.place(row)?.0));
            let failed =
                self.requests.iter().filter(|it| it.is_retry || !it.request.response.is_answer());
            quoted.chain(failed.map(|it| it.turn)).collect()
        });
        let is_clear =
            |row: &Marker| self.rows.place(*row).is_some_and(|(turn, _)| !unclear.contains(&turn));
        let rows = summary.quotes.iter().map(|quote| quote.row);
        rows.filter(|row| self.rows.is_said_once(*row) && is_clear(row)).collect()
    }

    /// Returns the engine's summaries that a request shows, each with its number of copies.
    pub fn summaries_in(&self, prompt: &Prompt<'_>) -> Vec<(&Summary<'a>, usize)> {
        let earlier = self.summaries_before(prompt.sent.index);
        let mut notes = if earlier.is_empty() { Vec::new() } else { prompt.notes() };
        notes.retain(|note| note.contains(SUMMARY_WORD));
        let worked = earlier.iter().filter(|it| !notes.is_empty() && it.completion.has_worked());
        worked.map(|it| (it, it.copies_in(&notes))).filter(|(_, copies)| *copies > 0).collect()
    }

    /// Says whether a request has a summary in place of a row. A row without a fact cannot be traced
    /// through summaries of summaries, so for that it is enough to have gone into an earlier one.
    pub fn summarises(&self, prompt: &Prompt<'_>, row: Marker) -> bool {
        let went_into = |it: &Summary<'_>| it.completion.has_worked() && it.quoted.contains(&row);
        let newest_shown = || self.summaries_in(prompt).last().map_or(0, |(it, _)| it.index + 1);
        prompt.column().cell(row).is_summarised
            || self.summaries_before(newest_shown()).iter().any(went_into)
    }
}
