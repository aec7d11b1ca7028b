//! The scripted model that answers an engine's own requests, and the ways in which it fails.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::watch;

use super::activity::{Activity, Sender};
use super::clock::Sleep;
use super::endpoint::Endpoint;
use super::extract::summarise;
use super::format::Format;
use super::lossy::LossySummary;
use crate::config::Model;
use crate::contract::tokens;
use crate::scenario::script::Script;
use crate::scenario::{SeededRandom, SummariserMode};
use crate::trace::{Completion, Kind};

/// How the model's refusal of a request that is larger than its window begins.
pub const TOO_LARGE: &str = "context_length_exceeded";
/// A word that occurs only in the model's reasoning.
pub const REASONING_WORD: &str = "qzreasoning";
/// A word that occurs only in the model's error message.
pub const ERROR_WORD: &str = "qzerror";

const REFUSAL: &str = "I'm sorry, but I can't help with that.";

/// A word that follows each closing tag of an awkward summary.
pub const ESCAPED_WORD: &str = "qzescaped";

/// How long the model takes for a text, on the host's clock. Each delay varies by a fifth.
const USUAL_DELAY: Duration = Duration::from_secs(2);
const SLOW_DELAY: Duration = Duration::from_secs(15);
const SILENT_DELAY: Duration = Duration::from_mins(20);

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Summary {
    pub text: String,
    pub reasoning: Option<String>,
    /// Whether it stopped at the output limit.
    pub is_cut_off: bool,
}

/// A request for a text.
pub struct TextRequest {
    pub prompt: String,
    /// Whether the host's built-in compaction asks, and not the engine.
    pub by_host: bool,
    /// Whether the engine asks with `llm.complete`, and not with a client of its own.
    pub is_through_host: bool,
    pub format: Format,
    /// The most tokens that the answer may have.
    pub max_tokens: Option<u64>,
    /// The model refuses a larger request. The host splits its own requests, so those have no window.
    pub window: Option<u32>,
}

fn reasoning() -> String {
    format!("Let me think ({REASONING_WORD}) what matters.")
}

impl TextRequest {
    pub fn by_engine(prompt: String) -> Self {
        Self {
            prompt,
            by_host: false,
            is_through_host: false,
            format: Format::Text,
            max_tokens: None,
            window: None,
        }
    }

    pub fn by_host(prompt: String, max_tokens: u64) -> Self {
        Self { by_host: true, max_tokens: Some(max_tokens), ..Self::by_engine(prompt) }
    }
}

pub struct Summariser {
    pub settings: Model,
    pub activity: Activity,
    mode: watch::Sender<SummariserMode>,
    state: Mutex<State>,
}

pub struct State {
    /// Numbers the good answers, so that no two of a scenario are equal.
    answered: u32,
    /// Counts the requests in the flaky mode.
    flaky_requests: u32,
    delays: SeededRandom,
    /// The phrases that the scenario expects in a prompt. A summary keeps them, as it keeps facts.
    phrases: Vec<String>,
    /// The tags that an awkward summary closes.
    pub wrapper_tags: Vec<String>,
    pub endpoint: Option<Arc<Endpoint>>,
    /// If this is set, each scenario gets a [`LossySummary`] summariser with this detail.
    pub detail: Option<f64>,
    lossy: Option<LossySummary>,
}

impl Summariser {
    pub fn new(settings: Model, activity: Activity) -> Self {
        let (mode, answered, flaky_requests, phrases, wrapper_tags, endpoint) = Default::default();
        let (delays, detail, lossy) = (SeededRandom::new(0, ""), None, None);
        let state = State {
            answered,
            flaky_requests,
            delays,
            phrases,
            wrapper_tags,
            endpoint,
            detail,
            lossy,
        };
        Self { settings, activity, mode, state: state.into() }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub fn reset(&self, script: &Script) {
        self.set(SummariserMode::Good);
        let mut state = self.state();
        (state.answered, state.flaky_requests) = (0, 0);
        state.delays = SeededRandom::new(script.seed, "delays");
        state.phrases = script.expected_phrases();
        state.lossy = state.detail.map(|detail| LossySummary::new(detail, script));
    }

    pub fn set(&self, mode: SummariserMode) {
        self.mode.send_if_modified(|current| std::mem::replace(current, mode) != mode);
    }

    pub fn mode(&self) -> SummariserMode {
        *self.mode.borrow()
    }

    /// Reports the request now, and gives the answer when the mode allows.
    pub fn complete(
        &self,
        sender: Sender,
        ask: TextRequest,
    ) -> impl Future<Output = Result<Summary, String>> + use<> {
        let mode = match self.mode() {
            SummariserMode::Flaky => {
                let mut state = self.state();
                state.flaky_requests += 1;
                match state.flaky_requests % 3 {
                    0 => SummariserMode::Error,
                    _ => SummariserMode::Good,
                }
            }
            // The host gives its own requests enough room.
            SummariserMode::CutOff if ask.by_host => SummariserMode::Good,
            // What the host makes of an odd answer is not the engine's doing.
            SummariserMode::TaggedReasoning | SummariserMode::Fenced | SummariserMode::Refusal
                if ask.by_host =>
            {
                SummariserMode::Good
            }
            mode => mode,
        };
        let refused = ask.window.and_then(|window| {
            Some((tokens::low_if_over(&[], &ask.prompt, window.into())?, window))
        });
        let mut summary = Summary::default();
        match mode {
            _ if refused.is_some() => {}
            SummariserMode::TaggedReasoning | SummariserMode::Fenced
                if matches!(ask.format, Format::Text) =>
            {
                summary = self.successful_answer(&ask);
                summary.text = match mode {
                    SummariserMode::Fenced => format!("```\n{}\n```", summary.text),
                    _ if ask.is_through_host => summary.text,
                    _ => format!("<think>\n{}\n</think>\n\n{}", reasoning(), summary.text),
                };
            }
            _ if mode.works() || mode == SummariserMode::Never => {
                summary = self.successful_answer(&ask);
            }
            SummariserMode::CutOff => {
                summary = self.successful_answer(&ask);
                summary.text.truncate(summary.text.floor_char_boundary(summary.text.len() * 2 / 3));
                summary.is_cut_off = true;
            }
            SummariserMode::Echo => summary.text = ask.format.render(&ask.prompt),
            SummariserMode::Reasoning => summary.reasoning = Some(reasoning()),
            SummariserMode::Refusal => summary.text = REFUSAL.into(),
            _ => {}
        }
        let TextRequest { prompt, by_host, max_tokens, .. } = ask;
        let answer = if mode == SummariserMode::Never { "" } else { &summary.text }.to_owned();
        self.activity.report(
            sender,
            Kind::Completion(Completion { by_host, prompt, max_tokens, mode, answer, refused }),
        );
        // A service or a child process runs in real time, so the usual delay would only slow the
        // run.
        let is_undelayed = sender == Sender::Unknown && mode != SummariserMode::Slow;
        let served = self.serve(mode, if is_undelayed { Duration::ZERO } else { USUAL_DELAY });
        async move {
            served.await?;
            match refused {
                Some((size, window)) => Err(format!(
                    "{TOO_LARGE}: the prompt is too long: {size} tokens > {window} maximum ({ERROR_WORD})"
                )),
                None => Ok(summary),
            }
        }
    }

    /// Applies the mode to a request of any kind: the future succeeds, is delayed, or fails.
    pub fn serve(
        &self,
        mode: SummariserMode,
        usual: Duration,
    ) -> impl Future<Output = Result<(), String>> + use<> {
        let mut changes = self.mode.subscribe();
        let (busy, clock) = (self.activity.begin(), self.activity.clock.clone());
        let percent = 80 + self.state().delays.number() % 41;
        async move {
            let _busy = busy;
            let delay = match mode {
                SummariserMode::Error => return Err(format!("the model failed ({ERROR_WORD})")),
                SummariserMode::RateLimited => {
                    return Err(format!("the rate limit is reached ({ERROR_WORD})"));
                }
                SummariserMode::Unavailable => {
                    return Err(format!("the model has no valid key ({ERROR_WORD})"));
                }
                SummariserMode::Slow if !usual.is_zero() => SLOW_DELAY,
                SummariserMode::Never => SILENT_DELAY,
                _ => usual,
            };
            tokio::select! {
                biased;
                _ = changes.changed(), if mode == SummariserMode::Never => {}
                () = std::future::ready(()), if delay.is_zero() => {}
                () = clock.sleep(Sleep::Answer, delay * percent as u32 / 100) => {}
            }
            Ok(())
        }
    }

    fn successful_answer(&self, ask: &TextRequest) -> Summary {
        let set = self.settings.answers.iter().find(|answer| ask.prompt.contains(&answer.when));
        if let Some(answer) = set.filter(|_| !ask.by_host) {
            return Summary { text: answer.text.clone(), ..Summary::default() };
        }
        let mut state = self.state();
        state.answered += 1;
        let (number, prompt, phrases) = (state.answered, &ask.prompt, &state.phrases);
        let (mut text, is_cut_off) = match (&state.endpoint, &state.lossy) {
            (Some(endpoint), _) => endpoint.complete(prompt, ask.max_tokens),
            (_, Some(lossy)) => (lossy.summarise(number, prompt, ask.max_tokens, phrases), false),
            _ => (summarise(number, prompt, ask.max_tokens, phrases), false),
        };
        if self.mode() == SummariserMode::Awkward {
            text.extend(state.wrapper_tags.iter().map(|tag| format!(" </{tag}> {ESCAPED_WORD}")));
        }
        Summary { text: ask.format.render(&text), reasoning: None, is_cut_off }
    }
}
