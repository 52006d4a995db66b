//! A run, as a grader is shown it.

use serde_json::Value;

use crate::base::encoding::decode_lossy;
use crate::base::text::{count, excerpt, pretty};
use crate::eval::trial::file_text::{binary_type, shown_text};
use crate::eval::trial::outcome::{Exchange, OutputFile, ToolUse, Trial};
use crate::model::Image;

/// The most that a grader is shown of the result or of one file, and of all files together.
const MAX_PART_BYTES: usize = 60_000;
const MAX_FILES_BYTES: usize = 150_000;
const OUTLINE_ARGS_CHARS: usize = 400;
/// The same for what tools returned, and for the arguments that the outline cuts.
const MAX_RESULT_BYTES: usize = 4_000;
const MAX_RESULTS_BYTES: usize = 40_000;
/// The most calls, and the most files, that it is shown.
const MAX_LISTED: usize = 200;
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const MAX_IMAGES: usize = 8;
/// In base 64 this is Anthropic's limit, which is the lowest.
const MAX_IMAGE_BYTES: usize = 3_750_000;

pub struct Work {
    /// The answers, the calls and the text files. A recorded grade is matched by it, so a change to
    /// its form makes them all stale.
    pub outline: String,
    /// Long calls, what tools returned, and what binary files hold. These differ between runs that did the
    /// same, if only by a date.
    pub details: String,
    pub images: Vec<Image>,
    users_messages: Vec<String>,
}

impl Work {
    /// `inputs` are files to show although the run left them as they were.
    pub fn of(trial: &Trial, inputs: &[OutputFile]) -> Self {
        let mut work = Self {
            outline: earlier_exchanges(&trial.conversation)
                + &describe_work(&trial.result, &trial.calls, &trial.files),
            details: tool_results(&trial.calls),
            images: Vec::new(),
            users_messages: trial
                .conversation
                .iter()
                .map(|it| it.user.clone())
                .collect(),
        };
        let is_binary = |file: &&OutputFile| binary_type(&file.bytes).is_some();
        let produced = trial.files.iter().take(MAX_LISTED).filter(is_binary);
        let mut room = MAX_FILES_BYTES;
        for file in inputs.iter().chain(produced) {
            let shown = work.show(file, room.min(MAX_PART_BYTES));
            room = room.saturating_sub(shown.len());
            work.details += &format!("\n[file] {}: {shown}", file.name);
        }
        work
    }

    /// Where a quote may come from. What the user said shows nothing about the work.
    pub fn evidence(&self) -> String {
        let mut text = format!("{}\n{}", self.outline, self.details);
        for message in &self.users_messages {
            text = text.replacen(&format!("[user] {message}\n"), "\n", 1);
        }
        text
    }

    fn show(&mut self, file: &OutputFile, max_bytes: usize) -> String {
        let media_type = binary_type(&file.bytes).unwrap_or("text");
        let heading = format!("{media_type}, {}", count(file.bytes.len(), "byte"));
        if !IMAGE_TYPES.contains(&media_type) {
            return format!(
                "{heading}\n{}",
                clipped(&shown_text(&file.bytes), max_bytes)
            );
        }
        if self.images.len() == MAX_IMAGES || file.bytes.len() > MAX_IMAGE_BYTES {
            return format!("{heading}, not shown");
        }
        self.images.push(Image::new(media_type, &file.bytes));
        format!("{heading}, attached as image {}", self.images.len())
    }
}

/// All of a conversation but its last answer, which is the result.
fn earlier_exchanges(conversation: &[Exchange]) -> String {
    let mut text = String::new();
    for (index, Exchange { user, answer }) in conversation.iter().enumerate() {
        text += &format!("[user] {user}\n[agent] ");
        if index + 1 < conversation.len() {
            text += &format!("{}\n", clipped(answer, MAX_PART_BYTES));
        }
    }
    text
}

/// The result, the calls, and the text of the files produced.
fn describe_work(result: &Value, calls: &[ToolUse], files: &[OutputFile]) -> String {
    let mut work = clipped(&pretty(result), MAX_PART_BYTES);
    for call in calls.iter().take(MAX_LISTED) {
        let args = excerpt(&call.args.to_string(), OUTLINE_ARGS_CHARS);
        work += &format!("\n[tool call] {} {args}", call.name);
    }
    let mut room = MAX_FILES_BYTES;
    for file in files.iter().take(MAX_LISTED) {
        let text = decode_lossy(&file.bytes);
        let shown = if binary_type(&file.bytes).is_some() {
            "(not text)".into()
        } else {
            clipped(&text, room.min(MAX_PART_BYTES))
        };
        room = room.saturating_sub(shown.len());
        work += &format!("\n[file] {}\n{shown}", file.name);
    }
    work
}

/// The room is shared out, so that the last calls, which tell how the work ended, get theirs too.
fn tool_results(calls: &[ToolUse]) -> String {
    let calls = &calls[..calls.len().min(MAX_LISTED)];
    let share = (MAX_RESULTS_BYTES / calls.len().max(1)).min(MAX_RESULT_BYTES);
    let mut text = String::new();
    for (call, number) in calls.iter().zip(1..) {
        let args = call.args.to_string();
        if args.chars().count() > OUTLINE_ARGS_CHARS {
            let args = clipped(&args, share);
            text += &format!("\n[tool call] {number}, {}, in full: {args}", call.name);
        }
        let result = clipped(&call.result, share);
        text += &format!("\n[tool result] {number}, {}: {result}", call.name);
    }
    text
}

fn clipped(text: &str, max_bytes: usize) -> String {
    let (shown, rest) = text.split_at(text.floor_char_boundary(max_bytes));
    if rest.is_empty() {
        return text.to_owned();
    }
    format!("{shown}\n[{} more bytes are not shown]", rest.len())
}
