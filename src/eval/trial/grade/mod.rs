//! Has a model grade statements about a piece of work. A pass counts only with a quote that really
//! is in the work, unless the statement is that something is absent.

mod quote;
mod work;

use std::slice;

use serde_json::Value;

pub use quote::is_quoted;
pub use work::Work;

use super::outcome::Grade;
use crate::base::failure::{Kind, Result};
use crate::base::text::{excerpt, fenced, json_in};
use crate::eval::Status;
use crate::runtime::{self, Attachment, Job};

/// One question to the grader, about one run.
pub(super) struct Grading<'a> {
    pub job: &'a Job,
    pub task: &'a str,
    /// How the run was set up, where the statements may bear on that.
    pub circumstances: &'a str,
    pub work: &'a Work,
    /// Goes before each statement.
    pub prefix: &'a str,
}

impl Grading<'_> {
    /// One grade for each statement. Those with no usable answer are asked once more.
    pub async fn grade(&self, statements: &[String]) -> Result<Vec<Grade>> {
        let mut readings = self.ask(statements, "").await?;
        let mut again = Vec::new();
        let mut complaints = String::new();
        for (statement, reading) in statements.iter().zip(&readings) {
            if let Some(complaint) = reading.complaint() {
                again.push(statement.clone());
                complaints += &format!("\n{}. {complaint}", again.len());
            }
        }
        if again.is_empty() {
            return Ok(readings.into_iter().map(Reading::into_grade).collect());
        }
        let second = match self.ask(&again, &complaints).await {
            Ok(second) => second,
            // A recording holds only grades that were accepted. If it has no second try, the quote
            // was found then, in a tool's output that has since changed by a date or the like.
            Err(failure) if failure.kind == Kind::NoModel => {
                let trusted: Option<Vec<_>> = readings
                    .into_iter()
                    .map(|it| it.on_trust(&self.work.evidence()))
                    .collect();
                return trusted.ok_or(failure);
            }
            Err(failure) => return Err(failure),
        };
        let unusable = readings.iter_mut().filter(|it| it.complaint().is_some());
        for (reading, second) in unusable.zip(second) {
            *reading = second;
        }
        Ok(readings.into_iter().map(Reading::into_grade).collect())
    }

    async fn ask(&self, statements: &[String], complaints: &str) -> Result<Vec<Reading>> {
        let Self { task, work, .. } = self;
        let mut request = format!(
            "The task: {task}\n\n{}\n\nThe statements:",
            fenced("work", &work.outline)
        );
        for (statement, number) in statements.iter().zip(1..) {
            request += &format!("\n{number}. {}{statement}", self.prefix);
        }
        let mut attachment = Attachment {
            text: self.circumstances.to_owned(),
            images: work.images.clone(),
        };
        if !work.details.is_empty() {
            let details = fenced("details", work.details.trim_start());
            attachment.text += &format!("\n\nMore of the work:\n{details}");
        }
        if !complaints.is_empty() {
            request += "\n\nThis is a second try.";
            attachment.text += &format!("\n\nWhat was wrong with the first:{complaints}");
        }
        let answer = runtime::consult_with(self.job, "eval-grader", request, attachment).await?;
        Ok(read_answer(&answer, &work.evidence(), statements))
    }
}

/// What became of the grader's answer about one statement.
enum Reading {
    Usable(Grade),
    /// A pass, with this quote, which is not in the work.
    Unsupported(String),
    /// With the start of the answer.
    Unreadable(String),
}

impl Reading {
    fn complaint(&self) -> Option<String> {
        match self {
            Self::Usable(_) => None,
            Self::Unsupported(quote) => Some(format!(
                "the grader passed it on a quote that is not in the output, or shows nothing: “{}”",
                excerpt(quote, 160)
            )),
            Self::Unreadable(answer) => {
                Some(format!("the grader's answer is unreadable: {answer}"))
            }
        }
    }

    fn into_grade(self) -> Grade {
        match self {
            Self::Usable(grade) => grade,
            bad => Grade::new(Status::Error, bad.complaint().unwrap_or_default()),
        }
    }

    fn on_trust(self, work: &str) -> Option<Grade> {
        match self {
            Self::Usable(grade) => Some(grade),
            Self::Unsupported(quote) if quote::is_quoted_but_for_numbers(&quote, work) => {
                Some(Grade::new(Status::Pass, quoted(&quote)))
            }
            Self::Unsupported(_) | Self::Unreadable(_) => None,
        }
    }
}

fn quoted(quote: &str) -> String {
    format!("“{}”", excerpt(quote, 300))
}

/// What the grader claims about one statement.
struct Claim<'a> {
    passed: bool,
    basis: &'a str,
    quote: &'a str,
    reason: &'a str,
}

impl<'a> Claim<'a> {
    /// The item whose `n` is this number or, failing that, an unnumbered one at that position.
    fn find(items: &'a [Value], number: usize) -> Option<Self> {
        let numbered = items.iter().find(|item| item["n"] == number);
        let in_position = items.get(number - 1).filter(|item| item["n"].is_null());
        let item = numbered.or(in_position)?;
        let text = |key| item.get(key).and_then(Value::as_str).unwrap_or_default();
        Some(Self {
            passed: item.get("passed")?.as_bool()?,
            basis: text("basis"),
            quote: text("quote"),
            reason: text("reason"),
        })
    }

    fn verify(&self, statement: &str, work: &str) -> Reading {
        let Self { quote, reason, .. } = *self;
        let grade = if self.basis == "unseen" {
            let why = format!("the grader could not see what it needs: {reason}");
            Grade::new(Status::Error, why)
        } else if !self.passed {
            Grade::new(Status::Fail, reason)
        } else if is_quoted(quote, work) {
            Grade::new(Status::Pass, format!("{} {reason}", quoted(quote)))
        } else if matches!(self.basis, "absence" | "given")
            || quote::claims_absence(statement)
            || (quote.is_empty() && quote::may_claim_absence(statement))
        {
            Grade::new(Status::Pass, reason)
        } else {
            return Reading::Unsupported(quote.to_owned());
        };
        Reading::Usable(grade)
    }
}

fn read_answer(answer: &str, work: &str, statements: &[String]) -> Vec<Reading> {
    let json = json_in(answer).unwrap_or_default();
    // Models answer with `{"grades": [...]}`, with the bare list, or with a single grade.
    let items = match (json.get("grades"), &json) {
        (Some(Value::Array(items)), _) | (_, Value::Array(items)) => items,
        _ => slice::from_ref(&json),
    };
    let mut readings = Vec::new();
    for (statement, number) in statements.iter().zip(1..) {
        readings.push(match Claim::find(items, number) {
            Some(claim) => claim.verify(statement, work),
            None => Reading::Unreadable(excerpt(answer, 160)),
        });
    }
    readings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_needs_a_real_quote() {
        let work = "The **total** is\n3.\n[tool call] shell";
        let cases = [
            (
                r#"{"grades": [{"n": 1, "passed": true, "quote": "total is 3"}]}"#,
                Status::Pass,
            ),
            (
                "Sure:\n```json\n[{\"passed\": false, \"reason\": \"no\"}]\n```",
                Status::Fail,
            ),
            (
                r#"{"grades": [{"n": 1, "passed": true, "quote": "total is 4"}]}"#,
                Status::Error,
            ),
            (r#"{"grades": [{"n": 1, "passed": true}]}"#, Status::Error),
            (
                r#"{"grades": [{"passed": true, "basis": "absence"}]}"#,
                Status::Pass,
            ),
            (
                r#"{"grades": [{"passed": false, "basis": "unseen"}]}"#,
                Status::Error,
            ),
            (r#"{"grades": [{"n": 2, "passed": false}]}"#, Status::Error),
            ("PASS", Status::Error),
        ];
        for (answer, want) in cases {
            let mut readings = read_answer(answer, work, &["It gives the total".into()]);
            assert_eq!(readings.remove(0).into_grade().status, want, "{answer}");
        }
    }
}
