//! Has a model grade statements about a piece of work. A pass counts only with a quote that really
//! is in the work.

use std::slice;

use serde_json::Value;

use super::outcome::{Grade, OutputFile, ToolUse};
use crate::base::encoding::decode_lossy;
use crate::base::failure::Result;
use crate::base::text::{excerpt, fenced, json_in, pretty};
use crate::eval::Status;
use crate::runtime::{self, Job};

/// The most that a grader is shown of the result or of one file, and of all files together.
const MAX_PART_BYTES: usize = 60_000;
const MAX_FILES_BYTES: usize = 150_000;
/// The most calls, and the most files, that it is shown.
const MAX_LISTED: usize = 200;
/// A quote with fewer characters could be found in anything, so it must be a whole word.
const MIN_FREE_QUOTE: usize = 4;

/// The work as a grader reads it: the result, the calls, and the text of the files produced.
pub fn describe_work(result: &Value, calls: &[ToolUse], files: &[OutputFile]) -> String {
    let mut work = clipped(&pretty(result), MAX_PART_BYTES);
    for call in calls.iter().take(MAX_LISTED) {
        let args = excerpt(&call.args.to_string(), 400);
        work += &format!("\n[tool call] {} {args}", call.name);
    }
    let mut room = MAX_FILES_BYTES;
    for file in files.iter().take(MAX_LISTED) {
        let text = decode_lossy(&file.bytes);
        let shown = if text.contains('\0') {
            "(not text)".into()
        } else {
            clipped(&text, room.min(MAX_PART_BYTES))
        };
        room = room.saturating_sub(shown.len());
        work += &format!("\n[file] {}\n{shown}", file.name);
    }
    work
}

fn clipped(text: &str, max_bytes: usize) -> String {
    let (shown, rest) = text.split_at(text.floor_char_boundary(max_bytes));
    if rest.is_empty() {
        return text.to_owned();
    }
    format!("{shown}\n[{} more bytes are not shown]", rest.len())
}

/// Whether the quote is in the text. Spacing, emphasis and the style of quotation marks may differ;
/// the words may not.
pub fn is_quoted(quote: &str, text: &str) -> bool {
    let quote = bare_words(quote);
    let text = bare_words(text);
    if quote.is_empty() {
        return false;
    }
    if quote.chars().count() >= MIN_FREE_QUOTE {
        return text.contains(&quote);
    }
    let mut words = text.split(|c: char| c.is_whitespace() || ",:;.!".contains(c));
    text == quote || words.any(|word| word == quote)
}

fn bare_words(text: &str) -> String {
    // The labels are skilldeck's own, and show nothing about the work.
    let unlabelled = text.replace("[tool call]", " ").replace("[file]", " ");
    let unmarked = unlabelled
        .replace("\\n", " ")
        .replace(['*', '`', '"', '\'', '“', '”', '‘', '’', '\\'], "");
    unmarked.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// One grade for each statement.
pub(super) async fn grade(
    job: &Job,
    task: &str,
    work: &str,
    statements: &[String],
) -> Result<Vec<Grade>> {
    let mut request = format!(
        "The task: {task}\n\n{}\n\nThe statements:",
        fenced("work", work)
    );
    for (statement, number) in statements.iter().zip(1..) {
        request += &format!("\n{number}. {statement}");
    }
    let answer = runtime::consult(job, "eval-grader", request).await?;
    Ok(read_grades(&answer, work, statements.len()))
}

/// What the grader claims about one statement.
struct Claim<'a> {
    passed: bool,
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
            quote: text("quote"),
            reason: text("reason"),
        })
    }

    fn verify(&self, work: &str) -> Grade {
        let Self {
            passed,
            quote,
            reason,
        } = *self;
        if !passed {
            return Grade::new(Status::Fail, reason);
        }
        if is_quoted(quote, work) {
            return Grade::new(Status::Pass, format!("“{}” {reason}", excerpt(quote, 300)));
        }
        let quote = excerpt(quote, 160);
        let why = format!("the grader passed it on a quote that is not in the output: “{quote}”");
        Grade::new(Status::Error, why)
    }
}

fn read_grades(answer: &str, work: &str, count: usize) -> Vec<Grade> {
    let json = json_in(answer).unwrap_or_default();
    // Models answer with `{"grades": [...]}`, with the bare list, or with a single grade.
    let items = match (json.get("grades"), &json) {
        (Some(Value::Array(items)), _) | (_, Value::Array(items)) => items,
        _ => slice::from_ref(&json),
    };
    let grades = (1..=count).map(|number| match Claim::find(items, number) {
        Some(claim) => claim.verify(work),
        None => {
            let why = format!(
                "the grader's answer is unreadable: {}",
                excerpt(answer, 160)
            );
            Grade::new(Status::Error, why)
        }
    });
    grades.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_needs_a_real_quote() {
        let work = "The **total** is\n3.\n[tool call] shell";
        for (answer, want) in [
            (
                r#"{"grades": [{"n": 1, "passed": true, "quote": "total  is 3"}]}"#,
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
            (
                r#"{"grades": [{"n": 1, "passed": true, "quote": "t"}]}"#,
                Status::Error,
            ),
            (r#"{"grades": [{"n": 1, "passed": true}]}"#, Status::Error),
            (r#"{"grades": [{"n": 2, "passed": false}]}"#, Status::Error),
            (
                r#"{"grades": [{"n": 1, "passed": true, "quote": "tool call"}]}"#,
                Status::Error,
            ),
            ("PASS", Status::Error),
        ] {
            assert_eq!(read_grades(answer, work, 1)[0].status, want, "{answer}");
        }
    }
}
