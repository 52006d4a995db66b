//! What a model's tokens cost.

use super::known;
use crate::base::config::{Config, Price, is_amount};
use crate::base::event::Usage;

/// The config's price for a model, or else the built-in one. `harness/NAME/MODEL` falls back on the
/// price of `harness/NAME`.
pub fn price(name: &str, config: &Config) -> Option<Price> {
    if let Some(price) = configured_price(name, config) {
        return Some(price);
    }
    if let Some(rest) = name.strip_prefix("harness/")
        && let Some((harness, _)) = rest.split_once('/')
        && let Some(price) = configured_price(&format!("harness/{harness}"), config)
    {
        return Some(price);
    }
    Some(known::named(name)?.price())
}

fn configured_price(name: &str, config: &Config) -> Option<Price> {
    config.prices.get(name).copied().filter(Price::is_valid)
}

/// Prices single requests, for which some models have a higher rate past a certain length.
#[derive(Clone, Copy)]
pub struct Tariff {
    price: Price,
    long_prompt: Option<known::LongPrompt>,
}

impl Tariff {
    pub fn of(name: &str, config: &Config) -> Option<Self> {
        let mut tariff = Self {
            price: price(name, config)?,
            long_prompt: None,
        };
        if configured_price(name, config).is_none() {
            tariff.long_prompt = known::named(name).and_then(|model| model.long_prompt);
        }
        Some(tariff)
    }

    pub fn cost_of_request(self, usage: Usage) -> f64 {
        match self.long_prompt {
            Some(long) if usage.input_tokens > long.above_tokens => {
                self.price.of(usage) * long.factor
            }
            _ => self.price.of(usage),
        }
    }
}

impl Price {
    fn is_valid(&self) -> bool {
        is_amount(self.input)
            && is_amount(self.output)
            && self.cache_read.is_none_or(is_amount)
            && self.cache_write.is_none_or(is_amount)
    }

    /// The cost of `usage` in dollars. Cached tokens with no rate of their own count as input.
    pub fn of(self, usage: Usage) -> f64 {
        let cached = usage.cache_read_tokens + usage.cache_write_tokens;
        let uncached = usage.input_tokens.saturating_sub(cached);
        let millionths = uncached as f64 * self.input
            + usage.cache_read_tokens as f64 * self.cache_read.unwrap_or(self.input)
            + usage.cache_write_tokens as f64 * self.cache_write.unwrap_or(self.input)
            + usage.output_tokens as f64 * self.output;
        millionths / 1e6
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_price_goes_by_the_whole_id() {
        let cases = [
            ("anthropic/claude-opus-5", Some(5.0)),
            ("anthropic/claude-opus-5-5", Some(4.0)),
            ("anthropic/claude-haiku-4-5-20251001", Some(1.0)),
            ("harness/claude/claude-sonnet-5-6", Some(2.0)),
            ("anthropic/claude-opus-5-9", None),
            ("anthropic/claude-opus-4-80", None),
            ("anthropic/claude-opus-4-8-fast", None),
            ("compat/claude-opus-5", None),
        ];
        for (name, input) in cases {
            let found = price(name, &Config::default());
            assert_eq!(found.map(|price| price.input), input, "{name}");
        }
    }

    #[test]
    fn a_long_prompt_costs_more_where_the_provider_says_so() {
        let tariff = Tariff::of("anthropic/claude-haiku-5-5", &Config::default()).unwrap();
        for (input_tokens, cents) in [(100_000, 1.0), (200_000, 10.0)] {
            let usage = Usage {
                input_tokens,
                ..Usage::default()
            };
            assert_eq!((tariff.cost_of_request(usage) * 100.0).round(), cents);
        }
    }
}
