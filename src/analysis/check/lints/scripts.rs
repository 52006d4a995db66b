//! Faults in the scripts that a skill ships.

use memchr::{memchr_iter, memmem};

use super::{Lint, Subject};
use crate::base::diagnostic::{Diagnostic, Findings, Pos, rules};

pub(super) const LINTS: &[Lint] = &[crlf_script];

fn crlf_script(subject: &Subject, findings: &mut Findings) {
    let mut buffer = Vec::new();
    for (path, file) in subject.files.own() {
        let has_extension = [".sh", ".bash", ".zsh"].iter().any(|it| path.ends_with(it));
        let may_be_program = ["scripts/", "bin/"].iter().any(|it| path.starts_with(it));
        if !has_extension && (!may_be_program || path.contains('.')) {
            continue;
        }
        let bytes = match subject.files.read(file, &mut buffer) {
            Ok(bytes) => bytes,
            Err(error) => {
                tracing::debug!(?file, %error, "did not check a script's line ends");
                continue;
            }
        };
        if (has_extension || bytes.starts_with(b"#!"))
            && let Some(line) = first_harmful_crlf(bytes)
        {
            let message = "this script has CRLF line ends, so it fails on Linux and macOS; save it \
                           with LF, and keep it so with `eol=lf` in .gitattributes";
            let finding = Diagnostic::new(&rules::CRLF_SCRIPT, file, Pos::line(line), message);
            findings.all.push(finding);
        }
    }
}

/// A few such lines further down may be meant, as in a here-document that holds an HTTP request.
fn first_harmful_crlf(script: &[u8]) -> Option<usize> {
    let first = memmem::find(script, b"\r\n")?;
    let line = memchr_iter(b'\n', &script[..first]).count() + 1;
    let with_crlf = memmem::find_iter(script, b"\r\n").count();
    let all = memchr_iter(b'\n', script).count();
    if line == 1 || with_crlf * 2 >= all {
        Some(line)
    } else {
        None
    }
}
