//! Works out which skills' files a tool call reads, runs or changes. That is all that shows when
//! Codex's model loads a skill, and it tells an author's editing from use.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::event::Call;
use crate::base::disk::{normalize, slashed};
use crate::base::shell_syntax;

const READ_TOOLS: &[&str] = &["read", "read_file", "view"];
const EDIT_TOOLS: &[&str] = &[
    "create",
    "edit",
    "multiedit",
    "replace",
    "write",
    "write_file",
];
const READERS: &[&str] = &[
    "awk",
    "bat",
    "cat",
    "get-content",
    "gc",
    "head",
    "less",
    "more",
    "nl",
    "sed",
    "tail",
    "type",
];
const RUNNERS: &[&str] = &[
    "bash", "deno", "node", "perl", "pwsh", "python", "python3", "ruby", "sh", "zsh",
];
const WRITERS: &[&str] = &["rm", "tee", "touch", "set-content"];

/// Without one of these, a call cannot be about a skill.
static MAY_MATTER: LazyLock<Regex> = LazyLock::new(|| pattern("SKILL\\.md|skills|scripts/"));
static PATCHED_FILE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\*\*\* (?:Add|Update|Delete) File: (.+?)(?:\\n|\n|")"#));
/// `cmd: "…"` or `workdir: "…"` in the JavaScript by which Codex calls its tools.
static SCRIPT_FIELD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\b(cmd|workdir)["']?\s*:\s*("(?:[^"\\]|\\.)*"|'[^']*'|`[^`]*`)"#));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// Paths have `/` between their parts, and are absolute where the working folder is known.
#[derive(Debug, Default, PartialEq)]
pub struct FileAccess {
    /// The folders whose `SKILL.md` it reads.
    pub read: Vec<String>,
    /// The folders from whose `scripts` it runs something.
    pub run: Vec<String>,
    pub changed_files: Vec<String>,
}

#[derive(Deserialize)]
struct Args {
    #[serde(alias = "file_path", alias = "filePath", alias = "absolute_path")]
    path: Option<String>,
    #[serde(alias = "cmd")]
    command: Option<Command>,
    #[serde(alias = "dir_path", alias = "working_directory")]
    workdir: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Command {
    Line(String),
    Words(Vec<String>),
}

impl FileAccess {
    pub fn of(call: &Call, cwd: &str) -> Self {
        let mut access = Self::default();
        if !MAY_MATTER.is_match(call.args) {
            return access;
        }
        for found in PATCHED_FILE.captures_iter(call.args) {
            access.changed_files.push(resolve(cwd, &found[1]));
        }
        let tool = call.tool.to_lowercase();
        match serde_json::from_str::<Args>(call.args) {
            Ok(args) => access.add_call(&tool, args, cwd),
            Err(_) if tool == "exec" => access.add_script(call.args, cwd),
            Err(_) => {}
        }
        access
    }

    fn add_call(&mut self, tool: &str, args: Args, cwd: &str) {
        let cwd = resolve(cwd, &args.workdir.unwrap_or_default());
        match (args.path, args.command) {
            (Some(path), _) if READ_TOOLS.contains(&tool) => self.add_read(&cwd, &path),
            (Some(path), _) if EDIT_TOOLS.contains(&tool) => {
                self.changed_files.push(resolve(&cwd, &path));
            }
            (_, Some(Command::Line(line))) => self.add_line(&line, cwd),
            (_, Some(Command::Words(words))) => {
                let command = shell_syntax::Command {
                    words,
                    ..Default::default()
                };
                if let Some((program, args)) = command.invocation() {
                    self.add_command(program, args, &cwd);
                }
            }
            _ => {}
        }
    }

    fn add_script(&mut self, script: &str, cwd: &str) {
        let mut cwd = cwd.to_owned();
        let mut lines = Vec::new();
        for found in SCRIPT_FIELD.captures_iter(script) {
            let literal = &found[2];
            let text = serde_json::from_str(literal)
                .unwrap_or_else(|_| literal[1..literal.len() - 1].to_owned());
            match &found[1] {
                "workdir" => cwd = resolve(&cwd, &text),
                _ => lines.push(text),
            }
        }
        for line in lines {
            self.add_line(&line, cwd.clone());
        }
    }

    fn add_line(&mut self, line: &str, mut cwd: String) {
        for command in shell_syntax::commands(line) {
            // Any other file that a command writes in a skill's folder is only its output.
            for [sign, file] in command.words.array_windows() {
                if sign == ">" && (file.ends_with(".md") || file.contains("scripts/")) {
                    self.changed_files.push(resolve(&cwd, file));
                }
            }
            match command.invocation() {
                Some(("cd", [folder])) => cwd = resolve(&cwd, folder),
                Some((program, args)) => self.add_command(program, args, &cwd),
                None => {}
            }
        }
    }

    fn add_command(&mut self, program: &str, args: &[String], cwd: &str) {
        let program = program.to_lowercase();
        let program = program.trim_end_matches(".exe");
        let edits_in_place = ["sed", "perl"].contains(&program)
            && args
                .iter()
                .any(|it| it.starts_with("-i") || it.starts_with("-pi") || it == "--in-place");
        let mut paths = args.iter().filter(|arg| !arg.starts_with('-'));
        if let [.., flag, line] = args
            && ["-c", "-lc", "-Command"].contains(&flag.as_str())
            && ["bash", "sh", "zsh", "pwsh", "powershell"].contains(&program)
        {
            self.add_line(line, cwd.to_owned());
        } else if edits_in_place || WRITERS.contains(&program) {
            self.changed_files
                .extend(paths.map(|path| resolve(cwd, path)));
        } else if READERS.contains(&program) {
            for path in paths {
                self.add_read(cwd, path);
            }
        } else if RUNNERS.contains(&program)
            && let Some(script) = paths.next()
            && let Some((folder, _)) = resolve(cwd, script).rsplit_once("/scripts/")
        {
            self.run.push(folder.to_owned());
        }
    }

    fn add_read(&mut self, cwd: &str, path: &str) {
        if let Some(folder) = resolve(cwd, path).strip_suffix("/SKILL.md")
            && !folder.contains(['*', '?'])
        {
            self.read.push(folder.to_owned());
        }
    }
}

/// Whether two paths name one folder. One may start from `~`, a variable or an unknown folder.
pub fn is_same_place(one: &str, other: &str) -> bool {
    let ends_in = |long: &str, short: &str| match short.find('/') {
        Some(slash) if short.starts_with(['~', '$']) => long.ends_with(&short[slash..]),
        _ => !short.starts_with('/') && long.ends_with(&format!("/{short}")),
    };
    one == other || ends_in(one, other) || ends_in(other, one)
}

/// A path from `~` or a variable is left as it is, since the log may be from another machine.
fn resolve(cwd: &str, path: &str) -> String {
    let path = path.replace('\\', "/");
    if path.starts_with(['~', '$']) || path.get(1..3) == Some(":/") {
        return path;
    }
    slashed(&normalize(&Path::new(&cwd.replace('\\', "/")).join(path)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::eval::usage::event::Id;

    fn access(tool: &str, args: &str) -> FileAccess {
        let id = Id::InTurn("");
        FileAccess::of(
            &Call {
                id,
                call_id: "",
                tool,
                args,
            },
            "/p",
        )
    }

    #[test]
    fn a_read_is_told_from_a_search_and_from_an_edit() {
        let reads = [
            ("Read", r#"{"file_path": "/p/skills/a/SKILL.md"}"#),
            (
                "exec_command",
                r#"{"cmd": "sed -n '1,9p;20p' skills/a/SKILL.md"}"#,
            ),
            (
                "exec_command",
                r#"{"cmd": "cat SKILL.md", "workdir": "/p/skills/a"}"#,
            ),
            (
                "shell",
                r#"{"command": ["bash", "-lc", "cd skills/a && nl -ba ./SKILL.md | head"]}"#,
            ),
            (
                "shell_command",
                r#"{"command": "Get-Content skills\\a\\SKILL.md"}"#,
            ),
            (
                "exec",
                "await tools.exec_command({cmd: 'cat a/SKILL.md', workdir: \"skills\"})",
            ),
        ];
        for (tool, args) in reads {
            assert_eq!(access(tool, args).read, ["/p/skills/a"], "{args}");
        }
        for command in [
            "ls skills/a/SKILL.md",
            "rg x skills/a/SKILL.md",
            "cat skills/*/SKILL.md",
        ] {
            let args = format!(r#"{{"cmd": "{command}"}}"#);
            assert_eq!(access("exec_command", &args), FileAccess::default());
        }
        assert!(is_same_place(
            "/home/u/.codex/skills/a",
            "~/.codex/skills/a"
        ));
        assert!(!is_same_place("/skills/build-webapp", "/app"));
        let edits = [
            ("Edit", r#"{"file_path": "/p/skills/a/SKILL.md"}"#),
            (
                "apply_patch",
                "*** Begin Patch\n*** Update File: skills/a/SKILL.md\n@@",
            ),
            (
                "exec_command",
                r#"{"cmd": "cat > skills/a/SKILL.md <<EOF"}"#,
            ),
        ];
        for (tool, args) in edits {
            assert_eq!(
                access(tool, args).changed_files,
                ["/p/skills/a/SKILL.md"],
                "{args}"
            );
        }
        let run = access(
            "exec_command",
            r#"{"cmd": "python3 -u skills/a/scripts/x.py"}"#,
        );
        assert_eq!(run.run, ["/p/skills/a"]);
    }
}
