//! A question for the user, which each front end asks in its own way.

use std::sync::Arc;

use futures::future::BoxFuture;

/// A person who can be asked. No answer means that they are gone.
pub type User = Arc<dyn Fn(Question) -> BoxFuture<'static, Option<String>> + Send + Sync>;

#[derive(Clone, Debug)]
pub struct Question {
    /// The name of the skill or command that asks.
    pub asker: String,
    pub message: String,
    pub choices: Vec<String>,
    /// Only one of the choices will do. Otherwise they are suggestions.
    pub closed: bool,
}

impl Question {
    /// The answer that typed text stands for: a choice by its name or its number. Failing that, an
    /// open question takes the text as it is, and a closed one the first choice that starts so.
    pub fn interpret(&self, typed: &str) -> Option<String> {
        let lower = typed.trim().to_lowercase();
        if let Some(choice) = self.named(&lower).or_else(|| self.numbered(&lower)) {
            return Some(choice.clone());
        }
        if !self.closed {
            return Some(typed.to_owned());
        }
        if lower.is_empty() {
            return None;
        }
        let mut choices = self.choices.iter();
        choices.find(|choice| choice.starts_with(&lower)).cloned()
    }

    fn named(&self, lower: &str) -> Option<&String> {
        let mut choices = self.choices.iter();
        choices.find(|choice| choice.to_lowercase() == lower)
    }

    /// Choices are numbered from 1.
    fn numbered(&self, typed: &str) -> Option<&String> {
        let number: usize = typed.parse().ok()?;
        self.choices.get(number.checked_sub(1)?)
    }
}
