//! What tokens cost, as multiples of one uncached input token of the agent's model.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use crate::trace::cache::DEFAULT_LIFETIME;

/// The defaults are Anthropic's ratios for its five-minute cache.
#[derive(Debug, Clone, Copy, Serialize, JsonSchema, clap::Args)]
#[command(next_help_heading = "Prices, in uncached input tokens")]
pub struct Prices {
    /// A token that the cache serves
    #[arg(long = "price-cache-read", value_name = "N", default_value_t = 0.1, value_parser = non_negative)]
    pub cache_read: f64,
    /// A token that is written to the cache
    #[arg(long = "price-cache-write", value_name = "N", default_value_t = 1.25, value_parser = non_negative)]
    pub cache_write: f64,
    /// A token that the summariser reads
    #[arg(long = "price-summary-input", value_name = "N", default_value_t = 1.0, value_parser = non_negative)]
    pub summary_input: f64,
    /// A token that the summariser writes
    #[arg(long = "price-summary-output", value_name = "N", default_value_t = 5.0, value_parser = non_negative)]
    pub summary_output: f64,
    /// How long the cache lasts after a request
    #[arg(long, value_name = "N", default_value_t = DEFAULT_LIFETIME.as_secs() as u32 / 60)]
    pub cache_minutes: u32,
}

/// The tokens of one workload.
#[derive(Debug, Clone, Default)]
pub(super) struct Usage {
    pub sent: u64,
    pub cached: u64,
    pub summariser_input: u64,
    pub summariser_output: u64,
}

impl Prices {
    pub(super) fn cache_lifetime(&self) -> Duration {
        Duration::from_mins(self.cache_minutes.into())
    }

    pub(super) fn bill(&self, usage: &Usage) -> u64 {
        let items = [
            (usage.cached, self.cache_read),
            (usage.sent - usage.cached, self.cache_write),
            (usage.summariser_input, self.summary_input),
            (usage.summariser_output, self.summary_output),
        ];
        items.map(|(tokens, price)| tokens as f64 * price).iter().sum::<f64>().round() as u64
    }
}

pub(super) fn non_negative(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().parse::<f64>().ok().filter(|it| (0.0..=1e6).contains(it));
    number.ok_or("write a number from 0 to 1000000, such as 1.25")
}
