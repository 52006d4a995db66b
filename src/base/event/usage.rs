//! The tokens and dollars that requests to a model used.

use std::fmt;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::base::text;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// All input, the cached part included.
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    /// In US dollars, where a price is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

impl Usage {
    pub fn tokens(&self) -> u64 {
        self.input_tokens + self.output_tokens
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens += other.input_tokens;
        self.output_tokens += other.output_tokens;
        self.cache_read_tokens += other.cache_read_tokens;
        self.cache_write_tokens += other.cache_write_tokens;
        self.cost = match (self.cost, other.cost) {
            (Some(ours), Some(theirs)) => Some(add_dollars(ours, theirs)),
            (ours, theirs) => ours.or(theirs),
        };
    }
}

/// Rounds to a billionth, so that a sum of small costs meets a limit exactly, and prints as people
/// would write it.
fn add_dollars(a: f64, b: f64) -> f64 {
    ((a + b) * 1e9).round() / 1e9
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::count(self.tokens() as usize, "token"))?;
        if let Some(cost) = self.cost {
            let decimals = if cost < 0.1 { 4 } else { 2 };
            write!(f, ", ${cost:.decimals$}")?;
        }
        Ok(())
    }
}
