//! A question for the user, which each front end asks in its own way.

use std::sync::Arc;

use futures::future::BoxFuture;

/// A person who can be asked. No answer means that they are gone.
pub type User = Arc<dyn Fn(Question) -> BoxFuture<'static, Option<String>> + Send + Sync>;

#[derive(Clone, Debug, Default)]
pub struct Question {
    /// The name of the skill or command that asks.
    pub asker: String,
    /// In Markdown.
    pub message: String,
    /// Its place among several that are asked together, such as "Audience, 1 of 3".
    pub part: Option<String>,
    /// What a request for permission is about.
    pub subject: Option<Subject>,
    pub choices: Vec<Choice>,
    /// Only one of the choices will do. Otherwise they are suggestions.
    pub closed: bool,
    /// The answer may be several choices, with commas between them.
    pub takes_several: bool,
}

/// It is shown exactly as it is, and never as Markdown.
#[derive(Clone, Debug)]
pub enum Subject {
    /// A command, a path or a call's arguments.
    Text(String),
    /// A file's path, and the hunks of a unified diff.
    Diff { path: String, hunks: String },
}

#[derive(Clone, Debug)]
pub struct Choice {
    /// Also the answer, if it is chosen.
    pub label: String,
    /// What it means. It may be empty.
    pub description: String,
}

impl<T: AsRef<str>> From<T> for Choice {
    fn from(label: T) -> Self {
        Self {
            label: label.as_ref().to_owned(),
            description: String::new(),
        }
    }
}

impl Question {
    pub fn labels(&self) -> Vec<&str> {
        self.choices
            .iter()
            .map(|choice| choice.label.as_str())
            .collect()
    }

    /// The message with its subject, for a front end that shows only text.
    pub fn full_text(&self) -> String {
        let message = &self.message;
        match &self.subject {
            None => message.clone(),
            Some(Subject::Text(text)) => format!("{message}\n{text}"),
            Some(Subject::Diff { path, hunks }) => format!("{message}\n{path}\n{hunks}"),
        }
    }

    /// The answer that typed text stands for: a choice by its name or its number. Failing that, an
    /// open question takes the text as it is, and a closed one the first choice that starts so.
    pub fn interpret(&self, typed: &str) -> Option<String> {
        if let Some(label) = self.label_meant_by(typed) {
            return Some(label.to_owned());
        }
        if self.takes_several {
            let parts = typed.split(',').map(|part| self.label_meant_by(part));
            if let Some(labels) = parts.collect::<Option<Vec<_>>>() {
                return Some(labels.join(", "));
            }
        }
        if !self.closed {
            return Some(typed.to_owned());
        }
        let lower = typed.trim().to_lowercase();
        if lower.is_empty() {
            return None;
        }
        let mut labels = self.labels().into_iter();
        labels
            .find(|label| label.starts_with(&lower))
            .map(str::to_owned)
    }

    /// Choices are numbered from 1.
    fn label_meant_by(&self, typed: &str) -> Option<&str> {
        let lower = typed.trim().to_lowercase();
        let labels = self.labels();
        if let Some(label) = labels.iter().find(|label| label.to_lowercase() == lower) {
            return Some(label);
        }
        let number: usize = lower.parse().ok()?;
        labels.get(number.checked_sub(1)?).copied()
    }
}
