//! What the user has answered to an agent's questions, kept so that a resumed run need not ask again.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use futures::FutureExt;
use serde::{Deserialize, Serialize};

use crate::base::config;
use crate::base::event::{Question, User};
use crate::base::sync::lock;
use crate::runtime::Job;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub question: String,
    pub answer: String,
}

#[derive(Default, Serialize, Deserialize)]
struct AnswersFile {
    answers: Vec<Answer>,
    /// Those of an earlier run that this one has not been asked for. Each serves once, since the
    /// same words, such as "OK?", can ask about different things.
    #[serde(skip)]
    unused: Vec<Answer>,
}

/// Clones share their answers.
#[derive(Clone, Default)]
pub struct Answers(Arc<Mutex<AnswersFile>>);

impl Answers {
    /// From now on the job's questions are answered from `file` if an earlier run asked them, and any
    /// new answer is added to it.
    pub(super) fn keep(job: &mut Job, file: PathBuf) -> Self {
        let mut saved: AnswersFile = config::read_json(&file).ok().flatten().unwrap_or_default();
        saved.unused = saved.answers.clone();
        let answers = Self(Arc::new(Mutex::new(saved)));
        if let Some(user) = job.answerer.take() {
            let kept = answers.clone();
            job.answerer = Some(Arc::new(move |question| {
                kept.clone()
                    .ask(user.clone(), question, file.clone())
                    .boxed()
            }));
        }
        answers
    }

    async fn ask(self, user: User, question: Question, file: PathBuf) -> Option<String> {
        let text = question.message.clone();
        if let Some(known) = self.take_unused(&text) {
            return Some(known.answer);
        }
        let answer = user(question).await?;
        let mut content = lock(&self.0);
        content.answers.push(Answer {
            question: text,
            answer: answer.clone(),
        });
        // At worst, a resumed run asks again.
        let _ = config::write_json(&file, &*content);
        Some(answer)
    }

    fn take_unused(&self, question: &str) -> Option<Answer> {
        let unused = &mut lock(&self.0).unused;
        let index = unused.iter().position(|it| it.question == question)?;
        Some(unused.remove(index))
    }

    pub fn all(&self) -> Vec<Answer> {
        lock(&self.0).answers.clone()
    }
}
