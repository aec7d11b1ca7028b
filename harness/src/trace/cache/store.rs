//! The prefixes that a provider holds for one session.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::RangeInclusive;
use std::slice;
use std::time::Duration;

use super::{Policy, Provider, common_length, history};
use crate::contract::{Message, RUNTIME_CONTEXT_START, Role, tokens};
use crate::trace::Request;

/// Anthropic looks for an entry at this many blocks, from each marker backwards.
const LOOKBACK_BLOCKS: usize = 20;
/// OpenAI serves a multiple of this many tokens.
const OPENAI_STEP: u64 = 128;

pub(super) struct Store<'a> {
    policy: Policy,
    /// When each entry was last used, by the hash of its prefix.
    entries: HashMap<u64, Duration>,
    /// The leading addition and the messages of the newest request.
    newest: (&'a str, &'a [Message]),
    /// That request's prefixes, by their number of messages.
    prefixes: Vec<Prefix>,
}

#[derive(Clone, Copy, Default)]
struct Prefix {
    hash: u64,
    tokens: u64,
    blocks: usize,
}

pub(super) struct CacheRead {
    pub cached: u64,
    pub written: u64,
    /// How many messages the cached prefix has.
    pub messages: usize,
}

impl<'a> Store<'a> {
    pub fn new(policy: Policy) -> Self {
        Self { policy, entries: HashMap::new(), newest: ("", &[]), prefixes: Vec::new() }
    }

    pub fn serve(&mut self, request: &'a Request, now: Duration) -> CacheRead {
        self.read(request);
        let (searched, mut stored): (Vec<_>, Vec<_>) = match self.policy.provider {
            Provider::Anthropic => {
                let markers = markers(request);
                (markers.iter().flat_map(|marker| self.lookback(*marker)).collect(), markers)
            }
            Provider::Openai | Provider::Gemini => {
                (0..self.prefixes.len()).map(|length| (length, length)).unzip()
            }
        };
        let is_held = |length: &usize| {
            let used = self.entries.get(&self.prefixes[*length].hash);
            used.is_some_and(|used| now.saturating_sub(*used) <= self.policy.lifetime)
        };
        let hit = searched.into_iter().filter(is_held).max();
        stored.retain(|length| self.policy.is_cacheable(request, self.prefixes[*length].tokens));
        self.entries.extend(stored.iter().chain(&hit).map(|it| (self.prefixes[*it].hash, now)));

        let tokens = |length: Option<usize>| length.map_or(0, |it| self.prefixes[it].tokens);
        let mut cached = tokens(hit);
        if self.policy.provider == Provider::Openai {
            cached = cached.saturating_sub((request.system_tokens + cached) % OPENAI_STEP);
        }
        let written = tokens(stored.into_iter().max()).saturating_sub(cached);
        CacheRead { cached, written, messages: hit.unwrap_or(0) }
    }

    /// Works out the prefixes of a request. Those that it shares with the previous one are reused.
    fn read(&mut self, request: &'a Request) {
        let (addition, messages) = (self.policy.leading_addition(request), history(request));
        let (old_addition, old_messages) =
            std::mem::replace(&mut self.newest, (addition, messages));
        let mut shared = 0;
        if addition == old_addition && !self.prefixes.is_empty() {
            shared = common_length(old_messages, messages);
            self.prefixes.truncate(shared + 1);
        } else {
            self.prefixes =
                vec![Prefix::default().followed_by(addition, tokens::of_text(addition), 0)];
        }
        for (length, message) in messages.iter().enumerate().skip(shared) {
            let content = (message.role(), message.image_count(), message.texts());
            let blocks = match message.role() {
                Role::ToolResult => 1,
                _ => message.blocks().len().max(1),
            };
            let tokens = tokens::of_messages(slice::from_ref(message));
            self.prefixes.push(self.prefixes[length].followed_by(content, tokens, blocks));
        }
    }

    /// Returns the lengths of the prefixes that Anthropic tries for one marker.
    fn lookback(&self, marker: usize) -> RangeInclusive<usize> {
        let end = self.prefixes[marker].blocks;
        self.prefixes.partition_point(|it| it.blocks + LOOKBACK_BLOCKS <= end)..=marker
    }
}

impl Prefix {
    fn followed_by(self, content: impl Hash, tokens: u64, blocks: usize) -> Self {
        let mut hasher = DefaultHasher::new();
        (self.hash, content).hash(&mut hasher);
        Self { hash: hasher.finish(), tokens: self.tokens + tokens, blocks: self.blocks + blocks }
    }
}

/// Returns the lengths of the prefixes that the host marks for Anthropic: the stable part of the
/// system prompt, the newest user message that is not its own, and the newest tool result after it.
fn markers(request: &Request) -> Vec<usize> {
    let messages = history(request);
    let is_users =
        |it: &Message| it.role() == Role::User && !it.text().starts_with(RUNTIME_CONTEXT_START);
    let user = messages.iter().rposition(is_users);
    let result = messages.iter().rposition(|it| it.role() == Role::ToolResult);
    let marked = user.into_iter().chain(result.filter(|_| result > user));
    marked.map(|index| index + 1).chain(request.addition_leads.then_some(0)).collect()
}
