//! The user's say in a step that replaces their files or lets a stranger's skill in.
//!
//! Unlike the approval of paid work, which goes ahead when nobody can be asked, such a step is
//! then refused.

use crate::base::event::{Question, User};

#[derive(Clone)]
pub enum Consent {
    /// In advance, as with `--yes`.
    Given,
    Ask(User),
    NobodyToAsk,
}

impl Consent {
    pub fn is_given(&self) -> bool {
        matches!(self, Self::Given)
    }

    pub async fn confirms(&self, question: String) -> bool {
        let user = match self {
            Self::Given => return true,
            Self::NobodyToAsk => return false,
            Self::Ask(user) => user,
        };
        let question = Question {
            asker: "skilldeck".into(),
            message: question,
            choices: vec!["yes".into(), "no".into()],
            closed: true,
            ..Question::default()
        };
        user(question).await.as_deref() == Some("yes")
    }
}
