//! What a provider's prefix cache would serve of each request.
//!
//! The cache holds each session's last request for a while. It serves the messages with which both
//! that request and the new one start, if their system prompts are equal.

use std::collections::HashMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Event, Kind, Request, Response, Trace};
use crate::contract::{Message, RUNTIME_CONTEXT_START, tokens};

/// How long Anthropic's cache lasts by default.
pub const DEFAULT_LIFETIME: Duration = Duration::from_mins(5);

/// One request that the provider accepted.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct CacheUse {
    /// The turn's number in its scenario, from 1.
    pub turn: usize,
    /// The size of the messages, and of what the engine added to the system prompt.
    pub tokens: u64,
    /// How many of those the cache served.
    pub cached: u64,
    /// Why the cache did not serve the whole of the session's previous request.
    pub cache_break: Option<CacheBreak>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CacheBreak {
    /// The session paused for longer than the cache lasts.
    Expired,
    /// The user started the session afresh.
    Reset,
    /// The engine's addition to the system prompt changed.
    SystemPrompt,
    /// A summary replaced earlier messages.
    Compaction,
    /// Earlier messages were left out.
    Dropped,
    /// A message was put among the earlier ones.
    Inserted,
    /// An earlier message was changed.
    Edited,
}

struct Cached<'a> {
    event: &'a Event,
    request: &'a Request,
}

pub fn simulate(trace: &Trace, lifetime: Duration) -> Vec<CacheUse> {
    let mut sessions = HashMap::new();
    let (mut uses, mut has_summary) = (Vec::new(), false);
    for event in &trace.events {
        has_summary |= matches!(&event.kind, Kind::Completion(it) if it.has_worked());
        let Kind::Request(request) = &event.kind else { continue };
        if !request.response.is_answer() && request.response != Response::Aborted {
            continue;
        }
        let new = Cached { event, request };
        let epoch = |it: &Cached<'_>| it.event.turn.map(|turn| trace.script.turns[turn].epoch);
        let (cached, cache_break) = match sessions.get(&event.session) {
            None => (0, None),
            Some(old) if epoch(old) != epoch(&new) => (0, Some(CacheBreak::Reset)),
            Some(old) if new.event.at.saturating_sub(old.event.at) > lifetime => {
                (0, Some(CacheBreak::Expired))
            }
            Some(old) => serve(old.request, request, has_summary),
        };
        has_summary &= cache_break != Some(CacheBreak::Compaction);
        let turn = event.turn.map_or(0, |turn| turn + 1);
        uses.push(CacheUse { turn, tokens: size(request, &request.messages), cached, cache_break });
        sessions.insert(&event.session, new);
    }
    uses
}

/// Returns the share of the sent tokens that the cache served, or `None` if nothing was sent.
pub fn cached_share<'a>(uses: impl IntoIterator<Item = &'a CacheUse>) -> Option<f64> {
    let add = |(cached, sent), it: &CacheUse| (cached + it.cached, sent + it.tokens);
    let (cached, sent) = uses.into_iter().fold((0, 0), add);
    (sent > 0).then(|| cached as f64 / sent as f64)
}

fn serve(old: &Request, new: &Request, has_summary: bool) -> (u64, Option<CacheBreak>) {
    if old.addition != new.addition {
        return (0, Some(CacheBreak::SystemPrompt));
    }
    let (before, after) = (history(old), history(new));
    let shared = before.iter().zip(after).take_while(|(old, new)| reads_alike(old, new)).count();
    let holds = |list: &[Message], wanted| list.iter().any(|it| reads_alike(it, wanted));
    let cause = before.get(shared).map(|missing| match after.get(shared) {
        None => CacheBreak::Dropped,
        Some(found) if holds(&before[shared..], found) => CacheBreak::Dropped,
        _ if holds(&after[shared..], missing) => CacheBreak::Inserted,
        _ if has_summary && size(new, after) < size(old, before) => CacheBreak::Compaction,
        _ => CacheBreak::Edited,
    });
    (size(new, &after[..shared]), cause)
}

/// Returns the messages without the host's closing one, which each request replaces.
fn history(request: &Request) -> &[Message] {
    match request.messages.split_last() {
        Some((last, rest)) if last.text().starts_with(RUNTIME_CONTEXT_START) => rest,
        _ => &request.messages,
    }
}

fn size(request: &Request, messages: &[Message]) -> u64 {
    tokens::of_text(&request.addition) + tokens::of_messages(messages)
}

fn reads_alike(one: &Message, other: &Message) -> bool {
    one.id() == other.id()
        || (one.role(), one.image_count()) == (other.role(), other.image_count())
            && one.texts() == other.texts()
}
