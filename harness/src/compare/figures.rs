//! The figures of one workload, and their sum over several.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::answers::{self, Answers, Outcome};
use super::prices::{Prices, Usage};
use crate::contract::tokens;
use crate::ledger::{self, FoundCount, Retention};
use crate::scenario::QuestionKind;
use crate::trace::cache::{self, CacheUse};
use crate::trace::{Kind, Trace};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Figures {
    /// The share of the questions for which the right fact is in that turn's prompt, or in the
    /// result of one call of the engine's recall tool.
    pub questions_answerable: Option<f64>,
    /// The same for each kind of question that was asked.
    pub questions_by_kind: BTreeMap<QuestionKind, Answers>,
    /// The calls of the recall tool for a question. Each adds a request, which is billed.
    pub recall_calls: Option<usize>,
    /// The share of the facts of earlier turns that a turn's prompt holds, over all turns.
    pub facts_in_prompt: Option<f64>,
    /// The share that is in the prompt, or that the recall probe finds.
    pub facts_reachable: Option<f64>,
    /// The tokens of all requests of the agent, without the host's own system prompt.
    pub tokens_sent: Option<u64>,
    /// The share of those that the provider's cache would serve.
    pub cached_share: Option<f64>,
    /// The cost of those requests and of the summaries, in uncached input tokens.
    pub billed_tokens: Option<u64>,
    /// The requests for a summary, by the engine or by the built-in compaction that it uses.
    pub model_calls: Option<usize>,
    /// The turns that got no reply, apart from those that the workload makes fail.
    pub turns_lost: Option<usize>,
    /// The virtual time that users wait for summaries and for the engine's timers.
    pub wait_seconds: Option<f64>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct WorkloadFigures {
    pub name: String,
    #[serde(flatten)]
    pub figures: Figures,
    pub requests: Vec<CacheUse>,
    #[serde(skip)]
    pub(super) has_tools: bool,
    #[serde(skip)]
    counts: Counts,
}

/// What the figures are computed from.
#[derive(Debug, Clone, Default)]
struct Counts {
    retention: Retention,
    questions: Vec<Outcome>,
    usage: Usage,
    model_calls: usize,
    turns_lost: usize,
    wait: Duration,
}

impl WorkloadFigures {
    pub fn of(name: &str, trace: &Trace, prices: &Prices) -> Self {
        let requests = cache::simulate(trace, prices.cache_policy());
        let answered = || trace.completions().filter(|it| it.refused.is_none() && !it.mode.fails());
        let usage = Usage {
            summariser_input: answered().map(|it| tokens::of_text(&it.prompt)).sum(),
            summariser_output: answered().map(|it| tokens::of_text(&it.answer)).sum(),
            ..Usage::of_requests(&requests)
        };
        let counts = Counts {
            retention: ledger::retention(trace),
            questions: answers::outcomes(trace),
            usage,
            model_calls: trace.completions().count(),
            turns_lost: trace.lost_turns().count(),
            wait: waiting_time(trace),
        };
        let (name, has_tools) = (name.into(), !trace.loaded.tools.is_empty());
        let mut workload = Self { name, figures: Figures::default(), requests, has_tools, counts };
        workload.figures = Figures::over(std::slice::from_ref(&workload), prices);
        workload
    }
}

impl Figures {
    pub fn over(workloads: &[WorkloadFigures], prices: &Prices) -> Self {
        if workloads.is_empty() {
            return Self::default();
        }
        let counts = || workloads.iter().map(|it| &it.counts);
        let facts: FoundCount = counts().map(Counts::facts).sum();
        let recalled: f64 = counts().map(Counts::recalled_facts).sum();
        let questions: Vec<_> = counts().flat_map(|it| &it.questions).copied().collect();
        Self {
            questions_answerable: Answers::of(questions.iter()).map(|it| it.answerable),
            questions_by_kind: Answers::by_kind(&questions),
            recall_calls: Some(questions.iter().filter(|it| it.has_searched).count()),
            facts_in_prompt: facts.share(),
            facts_reachable: facts.share().map(|share| share + recalled / facts.total as f64),
            tokens_sent: Some(counts().map(|it| it.usage.sent).sum()),
            cached_share: cache::cached_share(workloads.iter().flat_map(|it| &it.requests)),
            billed_tokens: Some(counts().map(|it| prices.bill(&it.usage)).sum()),
            model_calls: Some(counts().map(|it| it.model_calls).sum()),
            turns_lost: Some(counts().map(|it| it.turns_lost).sum()),
            wait_seconds: Some(counts().map(|it| it.wait).sum::<Duration>().as_secs_f64()),
        }
    }
}

impl Counts {
    fn facts(&self) -> FoundCount {
        self.retention.by_age.iter().copied().sum()
    }

    /// The probe asks for a sample, which stands for all the facts that left the prompt.
    fn recalled_facts(&self) -> f64 {
        let FoundCount { found, total } = self.facts();
        (total - found) as f64 * self.retention.recalled.share().unwrap_or_default()
    }
}

pub(super) fn facts_by_age(workloads: &[WorkloadFigures]) -> Vec<Option<f64>> {
    let ages = || workloads.iter().map(|it| &it.counts.retention.by_age);
    let at_age = |age| ages().filter_map(|it| it.get(age).copied()).sum::<FoundCount>().share();
    (0..ages().map(Vec::len).max().unwrap_or(0)).map(at_age).collect()
}

/// Adds up the time from the start of each turn to its last request, and that of each manual
/// compaction. The scripted agent answers at once, so all of that is the engine's.
fn waiting_time(trace: &Trace) -> Duration {
    let mut spans = BTreeMap::new();
    for event in trace.events.iter().filter(|event| event.caused_by.is_none()) {
        let span = spans.entry((event.step, event.turn)).or_insert((event.at, event.at));
        let ends_wait = match event.kind {
            Kind::Request(_) | Kind::Outcome { failed: true } => true,
            Kind::Outcome { failed: false } => event.turn.is_none(),
            _ => false,
        };
        if ends_wait {
            span.1 = event.at;
        }
    }
    spans.into_values().map(|(start, end)| end.saturating_sub(start)).sum()
}
