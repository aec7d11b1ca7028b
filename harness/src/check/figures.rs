//! The measurements that a run reports to the plugin's author.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use super::{Figures, MemoryFigures, MethodFigures};
use crate::contract::{HostId, Method};
use crate::ledger;
use crate::trace::{Incident, Trace, cache};

const LONG_CHAT: &str = "memory/long-chat";
/// In a shorter scenario, the first request dominates the cached share, and it is never cached.
const MIN_TURNS_FOR_CACHE: usize = 8;
/// This many samples are enough for a median. The limit bounds the memory that a campaign uses.
const MAX_SAMPLES: usize = 20_000;
/// With fewer calls than this, the growth of the call time cannot be measured.
const MIN_CALLS_FOR_GROWTH: usize = 40;

/// Decides which scenario's cached share is reported. The long chat ranks highest, and then the
/// scenario with the most turns on the newest host.
type Rank = (bool, usize, Reverse<HostId>, String);

#[derive(Default)]
pub(super) struct Measurements {
    methods: BTreeMap<Method, Times>,
    longest_stall_ms: Option<u64>,
    /// The number of turns in the longest scenario. Growth is measured on that scenario.
    most_turns: usize,
    memory_growth_mib: Option<f64>,
    /// The cached share of the scenario that ranks highest.
    cacheable_share: Option<(Rank, f64)>,
    memory: Option<MemoryFigures>,
}

#[derive(Default)]
struct Times {
    calls: usize,
    samples: Vec<Duration>,
    slowest: Duration,
    growth: Option<f64>,
}

impl Measurements {
    pub fn add(&mut self, scenario: &str, trace: &Trace) {
        let mut by_method: BTreeMap<Method, Vec<Duration>> = BTreeMap::new();
        for (_, call) in trace.calls() {
            by_method.entry(call.method).or_default().push(call.elapsed);
        }
        let is_longest = trace.script.turns.len() > self.most_turns;
        if is_longest {
            self.most_turns = trace.script.turns.len();
            let mib = |bytes: u64| bytes as f64 / f64::from(1 << 20);
            self.memory_growth_mib = trace.memory.map(|(before, after)| mib(after) - mib(before));
            self.methods.values_mut().for_each(|times| times.growth = None);
        }
        for (method, elapsed) in by_method {
            let times = self.methods.entry(method).or_default();
            times.calls += elapsed.len();
            times.slowest = elapsed.iter().copied().fold(times.slowest, Duration::max);
            times.samples.extend(elapsed.iter().take(MAX_SAMPLES - times.samples.len()));
            if is_longest {
                times.growth = growth(&elapsed);
            }
        }
        for (_, incident) in trace.incidents() {
            if let Incident::LoopBlocked { millis, .. } = incident {
                self.longest_stall_ms = self.longest_stall_ms.max(Some(*millis));
            }
        }
        if scenario == LONG_CHAT && self.memory.as_ref().is_none_or(|it| trace.host < it.host) {
            let facts = ledger::fact_counts(trace);
            self.memory = Some(MemoryFigures { scenario: LONG_CHAT, host: trace.host, facts });
        }
        let rank =
            (scenario == LONG_CHAT, trace.script.turns.len(), Reverse(trace.host), scenario.into());
        if self.cacheable_share.as_ref().is_none_or(|(best, _)| rank > *best)
            && rank.1 >= MIN_TURNS_FOR_CACHE
            && trace.used_engine()
            && let Some(share) =
                cache::cached_share(&cache::simulate(trace, cache::Provider::of(trace).policy()))
        {
            self.cacheable_share = Some((rank, share));
        }
    }

    pub fn figures(&self) -> Figures {
        let millis = |time: Duration| time.as_secs_f64() * 1_000.0;
        let methods = self.methods.iter().map(|(method, times)| MethodFigures {
            method: *method,
            calls: times.calls,
            median_ms: millis(median(&times.samples)),
            slowest_ms: millis(times.slowest),
            growth: times.growth,
        });
        Figures {
            methods: methods.collect(),
            longest_stall_ms: self.longest_stall_ms,
            memory_growth_mib: self.memory_growth_mib,
            cacheable_share: self.cacheable_share.as_ref().map(|(_, share)| *share),
            memory: self.memory.clone().filter(|it| !it.facts.is_empty()),
            functions: None,
        }
    }
}

/// Returns the median time of the last fifth of the calls, divided by that of the calls made when
/// the history was a quarter as long.
fn growth(elapsed: &[Duration]) -> Option<f64> {
    let count = elapsed.len();
    let (early, late) = (&elapsed[count / 8..count * 13 / 40], &elapsed[count * 4 / 5..]);
    let is_telling = count >= MIN_CALLS_FOR_GROWTH && !median(early).is_zero();
    is_telling.then(|| median(late).div_duration_f64(median(early)))
}

fn median(times: &[Duration]) -> Duration {
    let mut sorted = times.to_vec();
    sorted.sort_unstable();
    sorted.get(sorted.len() / 2).copied().unwrap_or_default()
}
