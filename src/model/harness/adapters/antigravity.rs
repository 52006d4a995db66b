//! Antigravity's command line, `agy`.

use super::{Adapter, HarnessKind, LineReader, Support, gemini, generic};
use crate::model::harness::HarnessTask;
use crate::model::harness::launch::{LaunchBuilder, fits_an_argument};

pub static ADAPTER: Adapter = Adapter {
    kind: HarnessKind::Antigravity,
    name: "antigravity",
    aliases: &["agy"],
    program: "agy",
    support: Support::PromptOnly,
    configure,
    last_args: &[],
    sandboxes_shell: false,
    login_files: &[],
    reports_each_call: false,
    reader,
};

fn configure(builder: &mut LaunchBuilder, task: &HarnessTask) {
    let mut prompt = task.instructions_and_prompt();
    let file = generic::add_prompt_file(builder, &prompt);
    if !fits_an_argument(&prompt) {
        prompt = format!("Read all of {file}, and do what it says.");
    }
    builder.args(&["-p", &prompt, "--output-format", "stream-json"]);
    builder.launch.stdin.clear();
}

/// Its format is not documented. A line is read as Gemini CLI's if it can be, and otherwise shown
/// as it is.
fn reader() -> LineReader {
    let mut read_as_gemini = (gemini::ADAPTER.reader)();
    Box::new(move |line| {
        let events = read_as_gemini(line);
        if events.is_empty() {
            generic::read_as_text(line)
        } else {
            events
        }
    })
}
