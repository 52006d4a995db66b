//! A harness that the config adds: a command that takes a prompt and prints its answer.

use super::{Adapter, HarnessKind, Support};
use crate::model::harness::launch::LaunchBuilder;
use crate::model::harness::{HarnessEvent, HarnessTask};

/// Its name and its program come from the config.
pub static ADAPTER: Adapter = Adapter {
    kind: HarnessKind::Other,
    name: "",
    aliases: &[],
    program: "",
    support: Support::PromptOnly,
    configure,
    last_args: &[],
    sandboxes_shell: false,
    login_files: &[],
    reports_each_call: false,
    reader: || Box::new(read_as_text),
};

fn configure(builder: &mut LaunchBuilder, task: &HarnessTask) {
    let prompt = task.instructions_and_prompt();
    add_prompt_file(builder, &prompt);
    builder.launch.stdin = prompt;
}

/// Puts the prompt in a file, whose path replaces `{prompt_file}` in the command. Gives that path.
pub fn add_prompt_file(builder: &mut LaunchBuilder, prompt: &str) -> String {
    let file = builder.temp_file("prompt.md", prompt);
    for word in &mut builder.launch.command {
        *word = word.replace("{prompt_file}", &file);
    }
    builder.caveat(&format!(
        "skilldeck cannot restrict the tools of {}; the role only asks it",
        builder.harness_name
    ));
    file
}

pub fn read_as_text(line: &str) -> Vec<HarnessEvent> {
    vec![HarnessEvent::Text(format!("{line}\n"))]
}
