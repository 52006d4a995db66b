//! A model that plays the user of a case: it answers questions, whether they come through the
//! gateway or at the end of an answer.

use std::sync::{Arc, Mutex};

use futures::FutureExt;

use crate::analysis::cases::SimulatedUser;
use crate::base::event::{Question, User};
use crate::base::failure::Result;
use crate::base::sync::lock;
use crate::base::text::fenced;
use crate::runtime::{self, Job};

/// What the model writes when it has nothing to answer.
const DONE: &str = "DONE";
const NO_PREFERENCE: &str = "I leave that to you.";

/// Clones share the conversation.
#[derive(Clone)]
pub struct PlayedUser {
    job: Job,
    introduction: String,
    conversation: Arc<Mutex<String>>,
}

impl PlayedUser {
    pub fn new(job: &Job, user: &SimulatedUser) -> Self {
        let mut introduction = format!("Who you are: {}", user.persona);
        if !user.facts.is_empty() {
            introduction += &format!("\n\nWhat you know:\n- {}", user.facts.join("\n- "));
        }
        Self {
            job: job.clone(),
            introduction,
            conversation: Arc::default(),
        }
    }

    pub fn note_own_message(&self, text: &str) {
        *lock(&self.conversation) += &format!("[you] {text}\n");
    }

    pub fn note_answer(&self, text: &str) {
        *lock(&self.conversation) += &format!("[assistant] {text}\n");
    }

    /// `None` if the assistant waits for nothing.
    pub async fn next_message(&self) -> Result<Option<String>> {
        let conversation = fenced("conversation", lock(&self.conversation).trim_end());
        let request = format!("{}\n\n{conversation}", self.introduction);
        let message = runtime::consult(&self.job, "eval-user", request).await?;
        let message = message.trim();
        if message.is_empty() || message.trim_matches(|c: char| !c.is_alphanumeric()) == DONE {
            return Ok(None);
        }
        Ok(Some(message.to_owned()))
    }

    /// A failure of the model reads as no answer. The trial learns of it from its recording.
    pub fn as_answerer(&self) -> User {
        let user = self.clone();
        Arc::new(move |question| {
            let user = user.clone();
            async move { user.answer(&question).await.ok() }.boxed()
        })
    }

    async fn answer(&self, question: &Question) -> Result<String> {
        let mut asked = question.message.clone();
        if !question.choices.is_empty() {
            asked += &format!(" (choices: {})", question.labels().join("; "));
        }
        self.note_answer(&asked);
        let typed = self.next_message().await?;
        let typed = typed.unwrap_or_else(|| NO_PREFERENCE.into());
        self.note_own_message(&typed);
        Ok(question.interpret(&typed).unwrap_or(typed))
    }
}
