//! Asks a model about a piece of work, and believes a pass only with a quote that is really there.

use serde_json::Value;

use super::Status;
use super::perform::ToolUse;
pub use super::shims::grade::*; // shim
use crate::base::encoding::Decoded;
use crate::base::failure::Result;
use crate::base::text::{excerpt, fenced, json_in, pretty};
use crate::runtime::{self, Job};

/// The most of one result or file, and of all files together, that a grader is shown.
const MAX_PART: usize = 60_000;
const MAX_FILES: usize = 150_000;

fn clipped(text: &str, room: usize) -> String {
    match text.floor_char_boundary(room) {
        end if end == text.len() => text.to_owned(),
        end => format!(
            "{}\n[{} more bytes are not shown]",
            &text[..end],
            text.len() - end
        ),
    }
}

/// The result, the calls and the text of the files produced.
pub fn describe_work(result: &Value, calls: &[ToolUse], files: &[(String, Vec<u8>)]) -> String {
    let mut work = clipped(&pretty(result), MAX_PART);
    work.extend(calls.iter().take(200).map(|call| {
        format!(
            "\n[tool call] {} {}",
            call.name,
            excerpt(&call.args.to_string(), 400)
        )
    }));
    let mut room = MAX_FILES;
    for (name, bytes) in files.iter().take(200) {
        let text = Decoded::new(bytes.clone()).text;
        let shown = if text.contains('\0') {
            "(not text)".into()
        } else {
            clipped(&text, room.min(MAX_PART))
        };
        room = room.saturating_sub(shown.len());
        work += &format!("\n[file] {name}\n{shown}");
    }
    work
}

/// Spacing, emphasis and the style of quotation marks may differ; the words may not.
pub fn is_quoted(quote: &str, text: &str) -> bool {
    let bare = |text: &str| {
        // The labels are skilldeck's own, and show nothing about the work.
        let text = text.replace("[tool call]", " ").replace("[file]", " ");
        let words = text
            .replace("\\n", " ")
            .replace(['*', '`', '"', '\'', '“', '”', '‘', '’', '\\'], "");
        words.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let (quote, text) = (bare(quote), bare(text));
    // One letter is found in anything, unless it is a whole word there.
    !quote.is_empty()
        && if quote.chars().count() < 4 {
            text.split(|c: char| c.is_whitespace() || ",:;.!".contains(c))
                .any(|word| word == quote)
                || text == quote
        } else {
            text.contains(&quote)
        }
}

/// A status and its evidence for each statement.
pub async fn grade(
    job: &Job,
    task: &str,
    work: &str,
    statements: &[String],
) -> Result<Vec<(Status, String)>> {
    let numbered: String = statements
        .iter()
        .zip(1..)
        .map(|(statement, n)| format!("\n{n}. {statement}"))
        .collect();
    let answer = runtime::consult(
        job,
        "eval-grader",
        format!(
            "The task: {task}\n\n{}\n\nThe statements:{numbered}",
            fenced("work", work)
        ),
    )
    .await?;
    Ok(read(&answer, work, statements.len()))
}

fn read(answer: &str, work: &str, count: usize) -> Vec<(Status, String)> {
    let json = json_in(answer).unwrap_or_default();
    let grades = json["grades"]
        .as_array()
        .or(json.as_array())
        .map_or(std::slice::from_ref(&json), Vec::as_slice);
    let verdict = |n: usize| {
        let grade = grades
            .iter()
            .find(|grade| grade["n"] == n)
            .or(grades.get(n - 1).filter(|grade| grade["n"].is_null()))
            .unwrap_or(&Value::Null);
        let [quote, reason] =
            ["quote", "reason"].map(|key| grade[key].as_str().unwrap_or_default());
        match grade["passed"].as_bool() {
            None => (
                Status::Error,
                format!(
                    "the grader's answer is unreadable: {}",
                    excerpt(answer, 160)
                ),
            ),
            Some(false) => (Status::Fail, reason.to_owned()),
            Some(true) if is_quoted(quote, work) => {
                (Status::Pass, format!("“{}” {reason}", excerpt(quote, 300)))
            }
            Some(true) => (
                Status::Error,
                format!(
                    "the grader passed it on a quote that is not in the output: “{}”",
                    excerpt(quote, 160)
                ),
            ),
        }
    };
    (1..=count).map(verdict).collect()
}

#[test]
fn a_pass_needs_a_real_quote() {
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
        assert_eq!(
            read(answer, "The **total** is\n3.\n[tool call] shell", 1)[0].0,
            want,
            "{answer}"
        );
    }
}
