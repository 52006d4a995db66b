//! What a skill, and everything that it calls, may spend.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::analysis::cascade::Cascade;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::text::count;

pub struct Budget {
    owner: String,
    max_calls: Option<u64>,
    max_tokens: Option<u64>,
    calls: AtomicU64,
    tokens: AtomicU64,
    has_refused: AtomicBool,
}

impl Budget {
    pub fn of(cascade: &Cascade) -> Self {
        let limit = |key: &str| cascade.get("budget")?[key].as_u64();
        Self::new(
            format!("`{}`", cascade.skill().name),
            limit("max_tool_calls"),
            limit("max_tokens"),
        )
    }

    pub fn new(owner: String, max_calls: Option<u64>, max_tokens: Option<u64>) -> Self {
        Self {
            owner,
            max_calls,
            max_tokens,
            calls: 0.into(),
            tokens: 0.into(),
            has_refused: false.into(),
        }
    }

    fn refuse(&self, limit: u64, noun: &str) -> Failure {
        self.has_refused.store(true, Relaxed);
        Kind::Budget.because(format!(
            "{} has spent its budget of {}",
            self.owner,
            count(limit as usize, noun)
        ))
    }

    pub fn take_call(&self) -> Result<()> {
        let made = self.calls.fetch_add(1, Relaxed);
        self.max_calls
            .filter(|max| made >= *max)
            .map_or(Ok(()), |max| Err(self.refuse(max, "tool call")))
    }

    /// A call's tokens are known only afterwards, so the last call may overshoot.
    pub fn allow_model_call(&self) -> Result<()> {
        self.max_tokens
            .filter(|max| self.tokens.load(Relaxed) >= *max)
            .map_or(Ok(()), |max| Err(self.refuse(max, "token")))
    }

    pub fn add_tokens(&self, tokens: u64) {
        self.tokens.fetch_add(tokens, Relaxed);
    }

    pub fn has_refused(&self) -> bool {
        self.has_refused.load(Relaxed)
    }
}
