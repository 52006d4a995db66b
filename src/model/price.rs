//! What a model's tokens cost.

use crate::base::config::{Config, Price, is_amount};
use crate::base::event::Usage;

/// Dollars for a million input and output tokens, from Anthropic's published table of 2026.
const BUILT_IN_PRICES: [(&str, Price); 5] = [
    ("claude-opus-4-8", anthropic_price(5.0, 25.0)),
    ("claude-opus-4-7", anthropic_price(5.0, 25.0)),
    ("claude-opus-4-6", anthropic_price(5.0, 25.0)),
    ("claude-sonnet-4-6", anthropic_price(3.0, 15.0)),
    ("claude-haiku-4-5", anthropic_price(1.0, 5.0)),
];

const fn anthropic_price(input: f64, output: f64) -> Price {
    Price {
        input,
        output,
        cache_read: Some(input * 0.1),
        cache_write: Some(input * 1.25),
    }
}

/// The config's price for a model, or else the built-in one. `harness/NAME/MODEL` falls back on the
/// price of `harness/NAME`.
pub fn price(name: &str, config: &Config) -> Option<Price> {
    if let Some(price) = configured_price(name, config) {
        return Some(price);
    }
    match name.split_once('/')? {
        ("anthropic", id) => built_in_price(id),
        ("harness", rest) => {
            let (harness, model) = rest.split_once('/')?;
            configured_price(&format!("harness/{harness}"), config)
                .or_else(|| built_in_price(model.trim_start_matches("anthropic/")))
        }
        _ => None,
    }
}

fn configured_price(name: &str, config: &Config) -> Option<Price> {
    config.prices.get(name).copied().filter(Price::is_valid)
}

/// A model's id may end in a date, so its start is what counts.
fn built_in_price(id: &str) -> Option<Price> {
    let (_, price) = BUILT_IN_PRICES
        .iter()
        .find(|(start, _)| id.starts_with(start))?;
    Some(*price)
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
