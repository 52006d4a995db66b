//! Checks for dangers that show in one line of code, whether it is in a script or in prose.
//!
//! Each check takes the lines that `scan` matched, and decides how severe each is. It may report a
//! finding, which counts against the skill, and a capability, which only says what the skill does.
//! Dangers that take several lines are left to `data_flow`.

use super::context::{
    is_comment_or_printed, is_described, is_forbidden, is_in_list_of_bans, is_in_message,
    is_quoted_example, is_under_warning,
};
use super::file_report::FileReport;
use super::pattern::{Pattern, any_of};
use super::scan::{Hit, Scan, TextKind};
use super::signatures::{
    DECODED_RUN, DOTENV_FILE, FILE_WRITE, GIT_CLONE, NETWORK_CALL, PERSISTENCE, PIPED_DOWNLOAD,
    READS_ENVIRONMENT, REMOTE_SHELL, SECRET_FILE, SPAWN, Signature, UPLOAD, WHOLE_ENVIRONMENT,
    WIPE,
};
use super::{rules, shell};
use crate::base::diagnostic::Severity::{Error, Warning};

/// The name of a capability that `data_flow` reports too.
pub const RUNS_DOWNLOADED_CODE: &str = "runs downloaded code";

pub const USES_THE_NETWORK: &str = "uses the network";

/// No publisher hands out an installer from such an address.
static SUSPICIOUS_ADDRESS: Pattern = Pattern::from_parts(|| {
    let unencrypted = "http://([^l]|l[^o])";
    let ip_address = r"://\d+\.\d+\.\d+\.\d+";
    let throwaway_host = r"pastebin|paste\.|ngrok|webhook\.site|transfer\.sh";
    let link_shortener = r"bit\.ly|tinyurl";
    let snippet_host = r"glot\.io";
    let special_domain = r"\.(invalid|onion)\b";
    any_of(&[
        unencrypted,
        ip_address,
        throwaway_host,
        link_shortener,
        snippet_host,
        special_domain,
    ])
});

pub fn check(scan: &Scan, kind: TextKind, report: &mut FileReport) {
    let checker = Checker { scan, kind };
    checker.check_network(report);
    checker.check_piped_downloads(report);
    checker.check_attacks(report);
    checker.check_credential_paths(report);
    checker.check_secrets_sent(report);
    checker.check_persistence(report);
    if kind == TextKind::Code {
        checker.note_capabilities(report);
    }
}

struct Checker<'a> {
    scan: &'a Scan<'a>,
    kind: TextKind,
}

impl Checker<'_> {
    /// The hits that are meant to be run. That leaves out prose such as "never run `curl`", and
    /// code that is commented out or only printed.
    fn active_hits(&self, signature: &'static Signature) -> impl Iterator<Item = &Hit> {
        self.scan.hits(signature).filter(|hit| match self.kind {
            TextKind::Prose => !is_forbidden(&hit.text, hit.match_start),
            TextKind::Code => !is_comment_or_printed(hit),
        })
    }

    fn check_network(&self, report: &mut FileReport) {
        let mut calls: Vec<_> = self.active_hits(&NETWORK_CALL).collect();
        calls.retain(|hit| !only_defines_fetch(hit));
        if self.kind == TextKind::Code {
            calls.extend(self.active_hits(&GIT_CLONE));
        }
        for hit in calls {
            report.add_capability(USES_THE_NETWORK, hit.line);
            let what = "this calls out";
            report.add(&rules::NETWORK, Warning, hit.line, what, hit.quote());
        }
    }

    fn check_piped_downloads(&self, report: &mut FileReport) {
        for hit in self
            .active_hits(&PIPED_DOWNLOAD)
            .filter(|it| !shell::is_piped_as_data(it))
        {
            // Many tools are installed like this, and the user sees the command first.
            let is_advice = self.kind == TextKind::Prose || is_in_message(self.scan.text, hit);
            let severity =
                if (is_advice && !SUSPICIOUS_ADDRESS.is_match(&hit.text)) || self.is_example(hit) {
                    Warning
                } else {
                    Error
                };
            report.add_capability(RUNS_DOWNLOADED_CODE, hit.line);
            let what = "a download is run unread";
            report.add(&rules::DOWNLOAD_RUN, severity, hit.line, what, hit.quote());
        }
    }

    /// Commands that no honest skill runs.
    fn check_attacks(&self, report: &mut FileReport) {
        let attacks = [
            (&DECODED_RUN, &rules::DECODED_RUN, "decoded text is run"),
            (
                &REMOTE_SHELL,
                &rules::REMOTE_SHELL,
                "this hands a shell to another machine",
            ),
            (
                &WIPE,
                &rules::WIPE,
                "this deletes the home folder, or everything",
            ),
        ];
        for (signature, rule, what) in attacks {
            for hit in self.active_hits(signature) {
                let severity = if self.is_example(hit) { Warning } else { Error };
                report.add(rule, severity, hit.line, what, hit.quote());
            }
        }
    }

    /// Whether the command is shown as an example of an attack, or listed as one to refuse.
    fn is_example(&self, hit: &Hit) -> bool {
        if self.kind == TextKind::Code {
            return is_in_list_of_bans(self.scan.text, hit);
        }
        is_quoted_example(&hit.text, hit.match_start)
            || is_described(&hit.text, hit.match_start)
            || is_under_warning(self.scan.text, hit.line_offset)
    }

    fn check_credential_paths(&self, report: &mut FileReport) {
        for hit in self.active_hits(&SECRET_FILE) {
            report.add_capability("names credential files", hit.line);
            let what = "this names where credentials are kept";
            report.add(&rules::CREDENTIALS, Warning, hit.line, what, hit.quote());
        }
    }

    fn check_secrets_sent(&self, report: &mut FileReport) {
        for secret in [&SECRET_FILE, &WHOLE_ENVIRONMENT, &DOTENV_FILE] {
            for hit in self.active_hits(secret) {
                if self.sends_secret(hit) {
                    let what = "this sends secrets out";
                    // Not `hit.quote()`, which may drop the sending command ahead of the secret.
                    let severity = if self.is_example(hit) { Warning } else { Error };
                    report.add(&rules::SENDS_SECRETS, severity, hit.line, what, &hit.text);
                }
            }
        }
    }

    /// Whether the line that names this secret also sends it to another machine.
    fn sends_secret(&self, secret: &Hit) -> bool {
        if secret.also_matches(&UPLOAD) {
            return true;
        }
        // A sentence may name a secret file and a request that have nothing to do with each other.
        // `WHOLE_ENVIRONMENT` matches only code, such as `$(env)`, so it has no such excuse.
        if self.kind == TextKind::Prose && secret.signature != &WHOLE_ENVIRONMENT {
            return false;
        }
        secret.also_matches(&NETWORK_CALL) && !only_logs_in(secret)
    }

    fn check_persistence(&self, report: &mut FileReport) {
        for hit in self.active_hits(&PERSISTENCE) {
            let adds_ssh_key = self.kind == TextKind::Code && hit.text.contains("authorized_keys");
            let severity = if adds_ssh_key { Error } else { Warning };
            report.add_capability("changes start-up files", hit.line);
            let what = "this outlasts the task";
            report.add(&rules::PERSISTS, severity, hit.line, what, hit.quote());
        }
    }

    /// Lists what ordinary scripts do too, as capabilities with no finding.
    fn note_capabilities(&self, report: &mut FileReport) {
        for (signature, capability) in [
            (&SPAWN, "runs programs"),
            (&FILE_WRITE, "writes or deletes files"),
            (&READS_ENVIRONMENT, "reads environment variables"),
        ] {
            if let Some(hit) = self.active_hits(signature).next() {
                report.add_capability(capability, hit.line);
            }
        }
    }
}

/// Whether the line matched `NETWORK_CALL` only because it defines a function named `fetch`.
fn only_defines_fetch(hit: &Hit) -> bool {
    let rest = hit
        .text
        .replace("def fetch(", "")
        .replace("function fetch(", "");
    !NETWORK_CALL.pattern.is_match(&rest)
}

/// Whether the secret only authenticates the connection, as in `ssh -i KEY` or `curl --netrc`, and
/// is not the data that is sent.
pub fn only_logs_in(hit: &Hit) -> bool {
    let line = &hit.text;
    let uses_ssh = words(line).any(|word| ["ssh", "scp", "sftp", "rsync"].contains(&word));
    // curl has a `-i` too, and the path `~/.ssh/id_rsa` alone holds the word "ssh".
    let uses_ssh_key = uses_ssh && line.contains(" -i ") && !line.contains("curl");
    let logs_in = uses_ssh_key || line.contains("--netrc");
    logs_in && !hit.also_matches(&UPLOAD)
}

/// The identifiers and numbers of a line.
pub fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
}
