//! What tokens cost, as multiples of one uncached input token of the agent's model.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use crate::trace::cache::{CacheUse, Policy, Provider};

#[derive(Debug, Clone, Copy, Default, clap::Args)]
#[command(next_help_heading = "The provider. Prices are in uncached input tokens")]
pub struct PriceOptions {
    /// Whose cache rule and prices apply
    #[arg(long, value_name = "NAME", default_value = "anthropic", ignore_case = true)]
    provider: Provider,
    /// A token that the cache serves [default: 0.1]
    #[arg(long = "price-cache-read", value_name = "N", value_parser = non_negative)]
    cache_read: Option<f64>,
    /// A token that is written to the cache [default: 1, or for Anthropic 1.25, and 2 if the cache lasts over five minutes]
    #[arg(long = "price-cache-write", value_name = "N", value_parser = non_negative)]
    cache_write: Option<f64>,
    /// A token that the summariser reads [default: 1]
    #[arg(long = "price-summary-input", value_name = "N", value_parser = non_negative)]
    summary_input: Option<f64>,
    /// A token that the summariser writes [default: 6, or for Anthropic 5]
    #[arg(long = "price-summary-output", value_name = "N", value_parser = non_negative)]
    summary_output: Option<f64>,
    /// How long the cache lasts after a request [default: 5]
    #[arg(long, value_name = "N")]
    cache_minutes: Option<u32>,
    /// The smallest prefix that is cached, with the host's system prompt [default: 4096, or for OpenAI 1024]
    #[arg(long, value_name = "TOKENS")]
    cache_minimum: Option<u64>,
}

#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
pub struct Prices {
    /// Whose cache rule applies.
    pub provider: Provider,
    /// A token that the cache serves.
    pub cache_read: f64,
    /// A token that is written to the cache.
    pub cache_write: f64,
    /// A token that the summariser reads.
    pub summary_input: f64,
    /// A token that the summariser writes.
    pub summary_output: f64,
    /// How long the cache lasts after a request.
    pub cache_minutes: u32,
    /// The smallest prefix that is cached, with the host's system prompt, in tokens.
    pub cache_minimum: u64,
}

/// The tokens of one workload.
#[derive(Debug, Clone, Default)]
pub(super) struct Usage {
    pub sent: u64,
    pub cached: u64,
    pub written: u64,
    pub summariser_input: u64,
    pub summariser_output: u64,
}

impl Usage {
    pub fn of_requests(requests: &[CacheUse]) -> Self {
        let sum = |part: fn(&CacheUse) -> u64| requests.iter().map(part).sum();
        let (sent, cached) = (sum(|it| it.tokens), sum(|it| it.cached));
        Self { sent, cached, written: sum(|it| it.written), ..Self::default() }
    }
}

impl From<PriceOptions> for Prices {
    fn from(options: PriceOptions) -> Self {
        let usual = options.provider.policy();
        let usual_minutes = usual.lifetime.as_secs() as u32 / 60;
        let cache_minutes = options.cache_minutes.unwrap_or(usual_minutes);
        let (cache_write, summary_output) = match options.provider {
            Provider::Anthropic if cache_minutes > usual_minutes => (2.0, 5.0),
            Provider::Anthropic => (1.25, 5.0),
            Provider::Openai | Provider::Gemini => (1.0, 6.0),
        };
        Self {
            provider: options.provider,
            cache_read: options.cache_read.unwrap_or(0.1),
            cache_write: options.cache_write.unwrap_or(cache_write),
            summary_input: options.summary_input.unwrap_or(1.0),
            summary_output: options.summary_output.unwrap_or(summary_output),
            cache_minutes,
            cache_minimum: options.cache_minimum.unwrap_or(usual.minimum),
        }
    }
}

impl Default for Prices {
    fn default() -> Self {
        PriceOptions::default().into()
    }
}

impl Prices {
    pub(super) fn cache_policy(&self) -> Policy {
        let lifetime = Duration::from_mins(self.cache_minutes.into());
        Policy { provider: self.provider, lifetime, minimum: self.cache_minimum }
    }

    pub(super) fn bill(&self, usage: &Usage) -> u64 {
        let items = [
            (usage.cached, self.cache_read),
            (usage.written, self.cache_write),
            (usage.sent - usage.cached - usage.written, 1.0),
            (usage.summariser_input, self.summary_input),
            (usage.summariser_output, self.summary_output),
        ];
        items.map(|(tokens, price)| tokens as f64 * price).iter().sum::<f64>().round() as u64
    }
}

pub fn non_negative(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().parse::<f64>().ok().filter(|it| (0.0..=1e6).contains(it));
    number.ok_or("write a number from 0 to 1000000, such as 1.25")
}
