//! What the audit looks for in a single line. A match is only evidence: the checks in the parent
//! folder weigh it, and decide whether it is a finding.
//!
//! A pattern is tried only on lines that hold one of its signature's keywords, so a new alternative
//! in a pattern may need a new keyword. A new signature must be listed in [`ALL`].

mod execution;
mod network;
mod secrets;
mod system;
mod text;

pub use execution::{DECODED_RUN, EVAL, PIPED_DOWNLOAD, RUNS_FILE, SPAWN, UNTRUSTED_VALUE};
pub use network::{GIT_CLONE, NETWORK_CALL, REMOTE_SHELL, UPLOAD};
pub use secrets::{DOTENV_FILE, READS_ENVIRONMENT, SECRET_FILE, WHOLE_ENVIRONMENT};
pub use system::{FILE_WRITE, PERSISTENCE, WIPE};
pub use text::{HTML_COMMENT, OUTWARD_LINK, STYLED_HTML, SUSPECT_WORD};

use super::pattern::Pattern;

pub struct Signature {
    /// Plain text, in any case.
    pub keywords: &'static [&'static str],
    pub pattern: Pattern,
}

/// Each signature is a `static`, so its address identifies it.
impl PartialEq for Signature {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

pub static ALL: &[&Signature] = &[
    &NETWORK_CALL,
    &GIT_CLONE,
    &UPLOAD,
    &REMOTE_SHELL,
    &PIPED_DOWNLOAD,
    &DECODED_RUN,
    &UNTRUSTED_VALUE,
    &EVAL,
    &RUNS_FILE,
    &SPAWN,
    &SECRET_FILE,
    &DOTENV_FILE,
    &WHOLE_ENVIRONMENT,
    &READS_ENVIRONMENT,
    &WIPE,
    &PERSISTENCE,
    &FILE_WRITE,
    &SUSPECT_WORD,
    &HTML_COMMENT,
    &STYLED_HTML,
    &OUTWARD_LINK,
];
