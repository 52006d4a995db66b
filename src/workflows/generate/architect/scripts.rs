//! Checks the syntax of a script that the architect wrote, without running it.

use std::fs::File;
use std::io;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use crate::base::disk::{self, slashed};
use crate::base::encoding::decode_lossy;
use crate::base::stage::Stage;
use crate::base::text::excerpt;

/// `-I` keeps Python from importing anything that lies beside the script.
const PYTHON: &[&str] = &[
    "python3",
    "-I",
    "-c",
    "import ast, sys; ast.parse(sys.stdin.buffer.read(), 'script')",
];
const BASH: &[&str] = &["bash", "-n"];
const NODE_MODULE: &[&str] = &["node", "--input-type=module", "--check"];
const NODE_SCRIPT: &[&str] = &["node", "--input-type=commonjs", "--check"];
const RUBY: &[&str] = &["ruby", "-c"];

pub enum Syntax {
    /// It passes, or is no script.
    Fine,
    Faulty(String),
    /// With a note that says why.
    Unchecked(String),
}

/// Whether the file starts with `#!`, and so is meant to be run by its name.
pub fn is_program(stage: &Stage, path: &Path) -> bool {
    stage
        .read(path)
        .is_some_and(|bytes| bytes.starts_with(b"#!"))
}

pub fn check_syntax(stage: &Stage, path: &Path) -> Syntax {
    let name = slashed(path);
    let text = decode_lossy(&stage.read(path).unwrap_or_default());
    // A fixture may be broken on purpose.
    if path.iter().any(|part| part == "evals") {
        return Syntax::Fine;
    }
    let Some(checker) = checker_for(path, &text) else {
        if text.starts_with("#!") || disk::parent(path).ends_with("scripts") {
            return Syntax::Unchecked(format!("The syntax of {name} was not checked."));
        }
        return Syntax::Fine;
    };
    // macOS and Windows have stand-ins for interpreters that are not installed, which always fail.
    let works = run_checker(checker, Stdio::null()).is_ok_and(|output| output.status.success());
    let output =
        File::open(stage.root().join(path)).and_then(|script| run_checker(checker, script.into()));
    match output {
        Ok(output) if output.status.success() => Syntax::Fine,
        Ok(output) if works => {
            let complaint = without_traceback(&String::from_utf8_lossy(&output.stderr));
            Syntax::Faulty(format!(
                "{name} has a syntax error: {}",
                excerpt(&complaint, 400)
            ))
        }
        _ => Syntax::Unchecked(format!(
            "The syntax of {name} was not checked, since {} could not be run.",
            checker[0]
        )),
    }
}

/// The command that reads such a script from its standard input, and only parses it.
fn run_checker(checker: &[&str], script: Stdio) -> io::Result<Output> {
    Command::new(disk::startable(checker[0]))
        .args(&checker[1..])
        // Away from the project, whose files could choose another interpreter or its settings.
        .current_dir("/")
        .stdin(script)
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .output()
}

fn checker_for(path: &Path, text: &str) -> Option<&'static [&'static str]> {
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    let first_line = text.lines().next().and_then(|line| line.strip_prefix("#!"));
    let mut words = first_line.unwrap_or_default().split(['/', ' ']);
    let interpreter =
        words.find(|word| ["python", "python3", "bash", "sh", "node", "ruby"].contains(word));
    let mut lines = text.lines();
    let is_module = lines.any(|line| line.starts_with("import ") || line.starts_with("export "));
    match interpreter.unwrap_or(&extension) {
        "py" | "python" | "python3" => Some(PYTHON),
        "sh" | "bash" => Some(BASH),
        "js" | "mjs" | "node" if is_module || extension == "mjs" => Some(NODE_MODULE),
        "js" | "cjs" | "node" => Some(NODE_SCRIPT),
        "rb" | "ruby" => Some(RUBY),
        _ => None,
    }
}

/// Python and Node say where in their own code they were, which is of no use here.
fn without_traceback(complaint: &str) -> String {
    let start = complaint.find("File \"script\"").unwrap_or(0);
    let lines = complaint[start..].lines();
    let own: Vec<_> = lines
        .take_while(|line| !line.starts_with("    at "))
        .collect();
    own.join("\n")
}
