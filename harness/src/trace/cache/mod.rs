//! What a provider's prompt cache would serve of each request, and why it would not serve more.

mod policy;
mod store;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Serialize;

pub use self::policy::{Policy, Provider};
use self::store::{CacheRead, Store};
use super::{Event, Kind, Request, Response, Trace};
use crate::contract::{Message, RUNTIME_CONTEXT_START, tokens};

/// One request that the provider accepted.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct CacheUse {
    /// The index of the request's event.
    #[serde(skip)]
    pub event: usize,
    /// The turn's number in its scenario, from 1.
    pub turn: usize,
    /// The size of the messages, and of what the engine added to the system prompt.
    pub tokens: u64,
    /// How many of those the cache served.
    pub cached: u64,
    /// How many of those were written to the cache.
    pub written: u64,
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
    /// The previous request was smaller than the provider's minimum.
    TooSmall,
    /// So many blocks were added that the provider did not look back as far as the previous request.
    TooManyBlocks,
}

/// A session's last request, and what the provider holds of that and of earlier ones.
struct Session<'a> {
    event: &'a Event,
    request: &'a Request,
    store: Store<'a>,
}

pub fn simulate(trace: &Trace, policy: Policy) -> Vec<CacheUse> {
    let epoch = |event: &Event| event.turn.map(|turn| trace.script.turns[turn].epoch);
    let mut sessions = HashMap::<_, Session<'_>>::new();
    let (mut uses, mut has_summary) = (Vec::new(), false);
    for (index, event) in trace.events.iter().enumerate() {
        has_summary |= matches!(&event.kind, Kind::Completion(it) if it.has_worked());
        let Kind::Request(request) = &event.kind else { continue };
        if !request.response.is_answer() && request.response != Response::Aborted {
            continue;
        }
        let (mut store, cause, previous) = match sessions.remove(&event.session) {
            None => (Store::new(policy), None, None),
            Some(old) if epoch(old.event) != epoch(event) => {
                (Store::new(policy), Some(CacheBreak::Reset), None)
            }
            Some(old) if event.at.saturating_sub(old.event.at) > policy.lifetime => {
                (Store::new(policy), Some(CacheBreak::Expired), None)
            }
            Some(old) => {
                (old.store, change(old.request, request, policy, has_summary), Some(old.request))
            }
        };
        let CacheRead { cached, written, messages } = store.serve(request, event.at);
        let cache_break = cause.or_else(|| shortfall(previous?, messages, policy));
        has_summary &= cache_break != Some(CacheBreak::Compaction);
        let (turn, tokens) = (event.turn.map_or(0, |it| it + 1), size(request, &request.messages));
        uses.push(CacheUse { event: index, turn, tokens, cached, written, cache_break });
        sessions.insert(&event.session, Session { event, request, store });
    }
    uses
}

/// Returns the share of the sent tokens that the cache served, or `None` if nothing was sent.
pub fn cached_share<'a>(uses: impl IntoIterator<Item = &'a CacheUse>) -> Option<f64> {
    let add = |(cached, sent), it: &CacheUse| (cached + it.cached, sent + it.tokens);
    let (cached, sent) = uses.into_iter().fold((0, 0), add);
    (sent > 0).then(|| cached as f64 / sent as f64)
}

/// Returns how many messages at the start of two lists read alike to a model.
pub fn common_length<'a>(
    one: impl IntoIterator<Item = &'a Message>,
    other: &'a [Message],
) -> usize {
    one.into_iter().zip(other).take_while(|(one, other)| reads_alike(one, other)).count()
}

/// Returns how the new request differs from the old one, or `None` if it only extends it.
fn change(old: &Request, new: &Request, policy: Policy, has_summary: bool) -> Option<CacheBreak> {
    if policy.leading_addition(old) != policy.leading_addition(new) {
        return Some(CacheBreak::SystemPrompt);
    }
    let (before, after) = (history(old), history(new));
    let shared = common_length(before, after);
    let holds = |list: &[Message], wanted| list.iter().any(|it| reads_alike(it, wanted));
    before.get(shared).map(|missing| match after.get(shared) {
        None => CacheBreak::Dropped,
        Some(found) if holds(&before[shared..], found) => CacheBreak::Dropped,
        _ if holds(&after[shared..], missing) => CacheBreak::Inserted,
        _ if has_summary && size(new, after) < size(old, before) => CacheBreak::Compaction,
        _ => CacheBreak::Edited,
    })
}

/// Returns why only `served` messages came from the cache, although a request extends the old one.
fn shortfall(old: &Request, served: usize, policy: Policy) -> Option<CacheBreak> {
    let before = history(old);
    (served < before.len()).then(|| {
        let size = tokens::of_text(policy.leading_addition(old)) + tokens::of_messages(before);
        if policy.is_cacheable(old, size) {
            CacheBreak::TooManyBlocks
        } else {
            CacheBreak::TooSmall
        }
    })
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
