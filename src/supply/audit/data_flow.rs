//! Checks for dangers that are spread over several lines of a script.
//!
//! Values are followed by the names of variables and files alone, so it works in any language.

use std::cell::LazyCell;
use std::collections::HashMap;

use super::commands::{RUNS_DOWNLOADED_CODE, only_logs_in, words};
use super::context::is_comment_or_printed;
use super::file_report::FileReport;
use super::pattern::Pattern;
use super::rules;
use super::scan::{Hit, Scan};
use super::signatures::{
    EVAL, NETWORK_CALL, RUNS_FILE, SECRET_FILE, SPAWN, Signature, UNTRUSTED_VALUE,
    WHOLE_ENVIRONMENT,
};
use crate::base::diagnostic::Severity::{Error, Warning};

/// Every word of a file is compared with each of these names, so their number is bounded.
const MAX_TAINTED_NAMES: usize = 200;

/// The word before a file that is run. `+x` is that of `chmod`.
const RUNNERS: [&str; 10] = [
    "sh", "bash", "zsh", "dash", "ksh", "source", "python", "python3", "node", "+x",
];

const VERIFY_COMMANDS: [&str; 3] = ["sha256sum", "shasum", "gpg --verify"];

/// `NAME = …`, but not `NAME == …`; or Python's `… as NAME`.
static ASSIGNMENT: Pattern = Pattern::new(r"[a-z_]\w*\s*=($|[^=])| as \w+");

pub fn check(scan: &Scan, report: &mut FileReport) {
    if let Some(hit) = find_flow(scan, &[&UNTRUSTED_VALUE], &EVAL) {
        let what = "text that was decoded or downloaded is run";
        report.add(&rules::DECODED_RUN, Error, hit.line, what, hit.quote());
    }
    if let Some(hit) = find_flow(scan, &[&SECRET_FILE, &WHOLE_ENVIRONMENT], &NETWORK_CALL) {
        let what = "what was read from credentials goes out";
        report.add(&rules::SENDS_SECRETS, Error, hit.line, what, hit.quote());
    }
    if let Some(hit) = find_run_of_download(scan) {
        let is_verified = VERIFY_COMMANDS
            .iter()
            .any(|command| scan.text.contains(command));
        let severity = if is_verified { Warning } else { Error };
        report.add_capability(RUNS_DOWNLOADED_CODE, hit.line);
        let what = "a downloaded file is run";
        report.add(&rules::DOWNLOAD_RUN, severity, hit.line, what, &hit.text);
    }
}

/// The first hit of `sink` that is given a variable whose value came from one of `sources`.
fn find_flow<'a>(
    scan: &'a Scan,
    sources: &[&'static Signature],
    sink: &'static Signature,
) -> Option<&'a Hit> {
    if !scan.has(sink) || !scan.has_any(sources) {
        return None;
    }
    let tainted = tainted_names(scan, sources);
    for hit in scan.hits(sink) {
        if is_comment_or_printed(hit) || (sink == &NETWORK_CALL && only_logs_in(hit)) {
            continue;
        }
        // The first word is the function or command itself.
        let mut arguments = words(hit.match_onward()).skip(1);
        if arguments.any(|word| tainted.contains(&word)) {
            return Some(hit);
        }
    }
    None
}

/// The variables that are set in a line of `sources`, or from another such variable.
fn tainted_names<'a>(scan: &'a Scan, sources: &[&'static Signature]) -> Vec<&'a str> {
    let mut names = Vec::new();
    for source in sources {
        names.extend(scan.hits(source).filter_map(|hit| assigned_name(&hit.text)));
    }
    for line in scan.text.lines() {
        if names.len() >= MAX_TAINTED_NAMES {
            break;
        }
        let may_assign = line.contains(['=', ' ']);
        if may_assign
            && words(line).any(|word| names.contains(&word))
            && let Some(name) = assigned_name(line)
            && !names.contains(&name)
        {
            names.push(name);
        }
    }
    names
}

fn assigned_name(line: &str) -> Option<&str> {
    let assignment = &line[ASSIGNMENT.find(line)?];
    words(assignment).find(|word| *word != "as")
}

/// A line that runs a file which that line, or an earlier one, has downloaded.
fn find_run_of_download<'a>(scan: &'a Scan) -> Option<&'a Hit> {
    let runs = LazyCell::new(|| runs_by_file(scan));
    for download in scan.hits(&NETWORK_CALL) {
        if !is_comment_or_printed(download)
            && let Some(file) = downloaded_file(&download.text)
            && let Some(&run) = runs.get(&file)
            && run.line >= download.line
        {
            return Some(run);
        }
    }
    None
}

/// Each file that is handed to an interpreter or made executable, with the last line that does it.
fn runs_by_file<'a>(scan: &'a Scan) -> HashMap<String, &'a Hit> {
    let mut runs = HashMap::new();
    for hit in scan.hits(&RUNS_FILE).chain(scan.hits(&SPAWN)) {
        let arguments = split_arguments(&hit.text.replace(['&', '|', '>', '`', '='], " "));
        for [runner, file] in arguments.array_windows() {
            // `/bin/sh` and `run(sh` both name `sh`.
            let program = runner.rsplit(['/', '(']).next().unwrap_or_default();
            if RUNNERS.contains(&program) {
                runs.insert(file.clone(), hit);
            }
        }
    }
    runs
}

/// The file that a download is saved as.
fn downloaded_file(command: &str) -> Option<String> {
    let arguments = split_arguments(command);
    let after_option = arguments
        .iter()
        .skip_while(|word| !is_output_option(word))
        .nth(1);
    let file = if let Some(file) = after_option
        && !file.contains("://")
    {
        file
    } else if command.contains("urlretrieve(") {
        arguments.last()?
    } else if after_option.is_some() || command.contains("wget ") {
        // `curl -O URL` and `wget URL` take the name from the URL.
        let url = arguments.iter().find(|word| word.contains("://"))?;
        url.rsplit('/').next()?
    } else {
        return None;
    };
    // Neither the `-` of standard output nor a call is a file's name.
    if file.len() <= 2 || file.contains('(') {
        return None;
    }
    Some(file.to_owned())
}

/// `>`, `--output`, or short options that end in `o` or `O`, such as `-fsSLo`.
fn is_output_option(word: &str) -> bool {
    matches!(word, ">" | "--output") || (word.starts_with('-') && word.ends_with(['o', 'O']))
}

/// The words of a command line or of a call's arguments, without quotes or a leading `./`.
fn split_arguments(command: &str) -> Vec<String> {
    let mut arguments = Vec::new();
    for part in command.split([' ', ',', ';', '[', ']']) {
        let unquoted = part.trim_end_matches(')').replace(['"', '\''], "");
        if !unquoted.is_empty() {
            arguments.push(unquoted.trim_start_matches("./").to_owned());
        }
    }
    arguments
}
