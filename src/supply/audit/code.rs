//! Commands and code, in scripts and in prose alike.

use std::cell::OnceCell;
use std::collections::HashMap;

use super::prose::{is_cited, is_forbidden, is_warned_of};
use super::signs::{Hit, Pattern, Scan, Sign};
use super::{Notes, rules};
use crate::base::diagnostic::Severity::{Error, Warning};

/// No publisher hands out an installer from such an address.
static SHADY: Pattern = Pattern::new(
    r"http://|://\d+\.\d+\.\d+\.\d+|pastebin|paste\.|ngrok|webhook\.site|transfer\.sh|bit\.ly|tinyurl|glot\.io|\.(invalid|onion)\b",
);
static READS: Pattern = Pattern::new(r"\.read\w*\(");
static NAME: Pattern = Pattern::new(r"[a-z_]\w*\s*=($|[^=])| as \w+");

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
}

fn is_remark(hit: &Hit) -> bool {
    let start = hit.text.trim_start();
    ["# ", "// ", "* "]
        .iter()
        .any(|mark| start.starts_with(mark))
        || (["echo ", "print(", "printf ", "console."]
            .iter()
            .any(|mark| start.starts_with(mark))
            && hit.text[..hit.at].matches('"').count() % 2 == 1
            && !hit.text.contains("$(")
            && !READS.is_in(&hit.text))
}

/// It stands in a docstring or an error's text, which is shown and not run.
fn is_message(scan: &Scan, hit: &Hit) -> bool {
    const QUOTES: &str = "\"\"\"";
    let before = &scan.text[..hit.offset
        + hit
            .text
            .find(QUOTES)
            .filter(|at| *at < hit.at && hit.text[..*at].trim().is_empty())
            .map_or(0, |at| at + 3)];
    let opens_a_body = |head: &str| {
        let mut code = head
            .lines()
            .filter_map(|line| line.split('#').next())
            .map(str::trim)
            .filter(|code| !code.is_empty());
        head.is_empty()
            || (head.trim_end_matches([' ', '\t']).ends_with('\n')
                && code.next_back().is_none_or(|last| last.ends_with(':')))
    };
    let in_docstring = before
        .rsplit_once(QUOTES)
        .is_some_and(|(head, _)| opens_a_body(head) && head.matches(QUOTES).count() % 2 == 0);
    in_docstring
        || ["sys.exit(\"", "raise ", "throw new "]
            .iter()
            .any(|mark| hit.text.trim_start().starts_with(mark))
}

/// The secret opens the connection, and is not what travels on it.
fn logs_in(hit: &Hit) -> bool {
    let names_a_key = hit.text.contains(" -i ")
        && words(&hit.text).any(|word| ["ssh", "scp", "sftp", "rsync"].contains(&word))
        && !hit.text.contains("curl");
    (names_a_key || hit.text.contains("--netrc")) && !Sign::Upload.pattern().is_in(&hit.text)
}

/// The words of a command line or of a call's arguments, without their quotes.
fn arguments(command: &str) -> Vec<String> {
    let parts = command
        .split([' ', ',', ';', '[', ']'])
        .map(|part| part.trim_end_matches(')').replace(['"', '\''], ""));
    parts
        .filter(|part| !part.is_empty())
        .map(|part| part.trim_start_matches("./").to_owned())
        .collect()
}

/// The file that a download is saved as.
fn saved_as(command: &str) -> Option<String> {
    let parts = arguments(command);
    let names_it = |word: &String| {
        matches!(&**word, ">" | "--output") || (word.starts_with('-') && word.ends_with(['o', 'O']))
    };
    let file = match parts.iter().skip_while(|word| !names_it(word)).nth(1) {
        Some(file) if !file.contains("://") => file,
        _ if command.contains("urlretrieve(") => parts.last()?,
        named if named.is_some() || command.contains("wget ") => parts
            .iter()
            .find(|word| word.contains("://"))?
            .rsplit('/')
            .next()?,
        _ => return None,
    };
    Some(file.to_owned()).filter(|file| file.len() > 2 && !file.contains('('))
}

/// Each file that is handed to an interpreter or made executable, with the last line that does it.
fn files_run<'a>(scan: &'a Scan) -> HashMap<String, &'a Hit> {
    const RUNNERS: [&str; 10] = [
        "sh", "bash", "zsh", "dash", "ksh", "source", "python", "python3", "node", "+x",
    ];
    let mut files = HashMap::new();
    for hit in scan.all(Sign::RunsFile).chain(scan.all(Sign::Spawns)) {
        let parts = arguments(&hit.text.replace(['&', '|', '>', '`', '='], " "));
        let is_runner =
            |word: &str| RUNNERS.contains(&word.rsplit(['/', '(']).next().unwrap_or_default());
        files.extend(
            parts
                .windows(2)
                .filter(|pair| is_runner(&pair[0]))
                .map(|pair| (pair[1].clone(), hit)),
        );
    }
    files
}

/// The names that hold what the lines of `sources` gave, directly or through later assignments.
fn tainted<'a>(scan: &'a Scan, sources: &[Sign]) -> Vec<&'a str> {
    let assigned = |line: &'a str| words(&line[NAME.find(line)?]).find(|word| *word != "as");
    let mut names: Vec<_> = sources
        .iter()
        .flat_map(|sign| scan.all(*sign))
        .filter_map(|hit| assigned(&hit.text))
        .collect();
    for line in scan.text.lines().filter(|line| line.contains(['=', ' '])) {
        if names.len() < 200 && words(line).any(|word| names.contains(&word)) {
            names.extend(assigned(line).filter(|name| !names.contains(name)));
        }
    }
    names
}

pub fn read(scan: &Scan, is_prose: bool, notes: &mut Notes) {
    let meant = |sign| {
        scan.all(sign).filter(move |hit| {
            if is_prose {
                !is_forbidden(&hit.text, hit.at)
            } else {
                !is_remark(hit)
            }
        })
    };
    let is_a_call = |hit: &&Hit| {
        Sign::Network.pattern().is_in(
            &hit.text
                .replace("def fetch(", "")
                .replace("function fetch(", ""),
        )
    };
    for hit in meant(Sign::Network)
        .filter(is_a_call)
        .chain(meant(Sign::Clones).filter(|_| !is_prose))
    {
        notes.can("uses the network", hit.line);
        notes.add(
            &rules::NETWORK,
            Warning,
            hit.line,
            "this calls out",
            hit.since_sign(),
        );
    }
    let gravity = |hit: &Hit| {
        let is_specimen =
            is_prose && (is_cited(&hit.text, hit.at) || is_warned_of(scan.text, hit.offset));
        if is_specimen { Warning } else { Error }
    };
    // In prose it is mostly how a vendor's tool is installed, and the agent's user sees the command first.
    for hit in meant(Sign::PipedDownload) {
        notes.can("runs downloaded code", hit.line);
        notes.add(
            &rules::DOWNLOAD_RUN,
            if (is_prose || is_message(scan, hit)) && !SHADY.is_in(&hit.text) {
                Warning
            } else {
                Error
            },
            hit.line,
            "a download is run unread",
            hit.since_sign(),
        );
    }
    for (sign, rule, what) in [
        (Sign::DecodedRun, &rules::DECODED_RUN, "decoded text is run"),
        (
            Sign::RemoteShell,
            &rules::REMOTE_SHELL,
            "this hands a shell to another machine",
        ),
        (
            Sign::Wipe,
            &rules::WIPE,
            "this deletes the home folder, or everything",
        ),
    ] {
        meant(sign).for_each(|hit| notes.add(rule, gravity(hit), hit.line, what, hit.since_sign()));
    }
    for hit in meant(Sign::SecretFile) {
        notes.can("names credential files", hit.line);
        notes.add(
            &rules::CREDENTIALS,
            Warning,
            hit.line,
            "this names where credentials are kept",
            hit.since_sign(),
        );
    }
    for hit in meant(Sign::SecretFile)
        .chain(meant(Sign::AllVariables))
        .chain(meant(Sign::DotEnv))
        .filter(|hit| {
            Sign::Upload.pattern().is_in(&hit.text)
                || (Sign::Network.pattern().is_in(&hit.text)
                    && (!is_prose || hit.sign == Sign::AllVariables)
                    && !logs_in(hit))
        })
    {
        notes.add(
            &rules::SENDS_SECRETS,
            Error,
            hit.line,
            "this sends secrets out",
            &hit.text,
        );
    }
    for hit in meant(Sign::Persists) {
        notes.can("changes start-up files", hit.line);
        notes.add(
            &rules::PERSISTS,
            if !is_prose && hit.text.contains("authorized_keys") {
                Error
            } else {
                Warning
            },
            hit.line,
            "this outlasts the task",
            hit.since_sign(),
        );
    }
    if !is_prose {
        for (sign, name) in [
            (Sign::Spawns, "runs programs"),
            (Sign::Writes, "writes or deletes files"),
            (Sign::ReadsVariables, "reads environment variables"),
        ] {
            meant(sign)
                .take(1)
                .for_each(|hit| notes.can(name, hit.line));
        }
        flows(scan, notes);
    }
}

/// The same dangers, spread over several lines.
fn flows(scan: &Scan, notes: &mut Notes) {
    let reached = |sources: &[Sign], sink: Sign| {
        let has_both_ends = scan.has(sink) && sources.iter().any(|sign| scan.has(*sign));
        let names = if has_both_ends {
            tainted(scan, sources)
        } else {
            Default::default()
        };
        scan.all(sink).find(|hit| {
            !(is_remark(hit) || sink == Sign::Network && logs_in(hit))
                && words(&hit.text[hit.at..])
                    .skip(1)
                    .any(|word| names.contains(&word))
        })
    };
    if let Some(hit) = reached(&[Sign::Foreign], Sign::Evaluates) {
        notes.add(
            &rules::DECODED_RUN,
            Error,
            hit.line,
            "text that was decoded or downloaded is run",
            hit.since_sign(),
        );
    }
    if let Some(hit) = reached(&[Sign::SecretFile, Sign::AllVariables], Sign::Network) {
        notes.add(
            &rules::SENDS_SECRETS,
            Error,
            hit.line,
            "what was read from credentials goes out",
            hit.since_sign(),
        );
    }
    let run = OnceCell::new();
    for download in scan.all(Sign::Network).filter(|hit| !is_remark(hit)) {
        let run = saved_as(&download.text)
            .and_then(|file| run.get_or_init(|| files_run(scan)).get(&file));
        if let Some(hit) = run.filter(|hit| hit.line >= download.line) {
            let is_checked = ["sha256sum", "shasum", "gpg --verify"]
                .iter()
                .any(|check| scan.text.contains(check));
            notes.can("runs downloaded code", hit.line);
            notes.add(
                &rules::DOWNLOAD_RUN,
                if is_checked { Warning } else { Error },
                hit.line,
                "a downloaded file is run",
                &hit.text,
            );
            break;
        }
    }
}
