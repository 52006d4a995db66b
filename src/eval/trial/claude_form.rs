//! A run as Claude Code would report it, for the patterns that were written against that.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::call_log::Step;
use super::outcome::ToolUse;
use crate::analysis::profile::tools;
use crate::analysis::project::Snapshot;
use crate::base::disk;
use crate::eval::plain_agent::SKILL_LOAD;

pub struct ClaudeForm<'a> {
    pub snapshot: &'a Snapshot,
    /// The folder that the case ran in.
    pub folder: &'a Path,
}

impl ClaudeForm<'_> {
    pub fn name<'c>(&self, call: &'c ToolUse) -> &'c str {
        if call.name == SKILL_LOAD {
            return "Skill";
        }
        let alias = tools::builtin(&call.name).and_then(|it| tools::aliases(it).first().copied());
        alias.unwrap_or(&call.name)
    }

    /// There a file is an absolute `file_path`, and a plugin's skill is `PLUGIN:SKILL`.
    pub fn input(&self, call: &ToolUse) -> Value {
        let Value::Object(args) = &call.args else {
            return call.args.clone();
        };
        let tool = tools::builtin(&call.name);
        let mut input = Map::new();
        for (name, value) in args {
            let name = tool
                .and_then(|it| tools::foreign_argument(it, name))
                .unwrap_or(name);
            let value = match (name, value.as_str()) {
                ("file_path", Some(path)) => disk::slashed(&self.folder.join(path)).into(),
                ("skill", Some(skill)) if call.name == SKILL_LOAD => self.qualified(skill).into(),
                _ => value.clone(),
            };
            input.insert(name.to_owned(), value);
        }
        input.into()
    }

    fn qualified(&self, name: &str) -> String {
        let skill = self.snapshot.named(name);
        match skill.and_then(|skill| self.snapshot.plugins().of(skill)) {
            Some(plugin) => format!("{}:{name}", plugin.name),
            None => name.to_owned(),
        }
    }

    /// One message a line, as JSON.
    pub fn trace(&self, steps: &[Step], calls: &[ToolUse]) -> String {
        let mut trace = String::new();
        let mut add = |role: &str, block: Value| {
            let message = json!({"role": role, "content": [block]});
            trace += &format!("{}\n", json!({"type": role, "message": message}));
        };
        for step in steps {
            match step {
                Step::User(text) => add("user", json!({"type": "text", "text": text})),
                Step::Model(text) => add("assistant", json!({"type": "text", "text": text})),
                Step::Call(position) => {
                    let call = &calls[*position];
                    let id = format!("toolu_{position}");
                    let name = self.name(call);
                    let input = self.input(call);
                    let used = json!({"type": "tool_use", "id": id, "name": name, "input": input});
                    add("assistant", used);
                    let text = &call.result;
                    add(
                        "user",
                        json!({"tool_use_id": id, "type": "tool_result", "content": text}),
                    );
                }
            }
        }
        trace
    }

    /// One call a line, as JSON, with the mock's answer.
    pub fn mock_calls<'c>(&self, calls: impl Iterator<Item = &'c ToolUse>) -> String {
        let mut lines = String::new();
        for call in calls {
            let line =
                json!({"tool": self.name(call), "input": self.input(call), "output": call.result});
            lines += &format!("{line}\n");
        }
        lines
    }
}
