//! What a skill, and everything that it calls, may spend.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::analysis::cascade::Cascade;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::text::count;

/// Limits on tool calls and tokens, and how much of each is spent. Parallel calls share one.
pub struct Budget {
    /// Whose budget it is, as a refusal names it.
    owner: String,
    max_calls: Option<u64>,
    max_tokens: Option<u64>,
    calls: AtomicU64,
    tokens: AtomicU64,
    has_refused: AtomicBool,
}

impl Budget {
    /// The limits under a skill's `metadata.budget`.
    pub fn of(cascade: &Cascade) -> Self {
        let limit = |key: &str| cascade.get("budget")?.get(key)?.as_u64();
        let owner = format!("`{}`", cascade.skill().name);
        Self::new(owner, limit("max_tool_calls"), limit("max_tokens"))
    }

    pub fn new(owner: String, max_calls: Option<u64>, max_tokens: Option<u64>) -> Self {
        Self {
            owner,
            max_calls,
            max_tokens,
            calls: AtomicU64::new(0),
            tokens: AtomicU64::new(0),
            has_refused: AtomicBool::new(false),
        }
    }

    /// Counts one tool call, and fails if it is one too many.
    pub fn take_call(&self) -> Result<()> {
        let calls_before = self.calls.fetch_add(1, Relaxed);
        match self.max_calls {
            Some(max) if calls_before >= max => Err(self.refuse(max, "tool call")),
            _ => Ok(()),
        }
    }

    /// A call's tokens are known only afterwards, so the last call may overshoot.
    pub fn allow_model_call(&self) -> Result<()> {
        match self.max_tokens {
            Some(max) if self.tokens.load(Relaxed) >= max => Err(self.refuse(max, "token")),
            _ => Ok(()),
        }
    }

    pub fn add_tokens(&self, tokens: u64) {
        self.tokens.fetch_add(tokens, Relaxed);
    }

    /// Whether it has refused a tool call or a model call.
    pub fn has_refused(&self) -> bool {
        self.has_refused.load(Relaxed)
    }

    fn refuse(&self, limit: u64, unit: &str) -> Failure {
        tracing::debug!(owner = %self.owner, limit, unit, "budget spent");
        self.has_refused.store(true, Relaxed);
        let amount = count(limit as usize, unit);
        Kind::Budget.because(format!("{} has spent its budget of {amount}", self.owner))
    }
}
