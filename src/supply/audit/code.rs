//! Commands and code, in scripts and in prose alike.

use super::prose::is_forbidden;
use super::signs::{Hit, Pattern, Scan, Sign};
use super::{Notes, rules};
use crate::diagnostic::Severity::{Error, Warning};

/// No publisher hands out an installer from such an address.
static SHADY: Pattern = Pattern::new(
    r"http://|://\d+\.\d+\.\d+\.\d+|pastebin|paste\.|ngrok|webhook\.site|transfer\.sh|bit\.ly|tinyurl|glot\.io|\.(invalid|onion)\b",
);
static NAME: Pattern = Pattern::new(r"[a-z_]\w*\s*=($|[^=])| as \w+");

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn is_remark(hit: &Hit) -> bool {
    let start = hit.text.trim_start();
    ["# ", "// ", "* "].iter().any(|mark| start.starts_with(mark))
        || (["echo ", "print(", "printf ", "console."].iter().any(|mark| start.starts_with(mark))
            && hit.text[..hit.at].matches('"').count() % 2 == 1
            && !hit.text.contains("$("))
}

/// The names that hold what the lines of `sources` gave, directly or through later assignments.
fn tainted<'a>(scan: &'a Scan, sources: &[Sign]) -> Vec<&'a str> {
    let assigned = |line: &'a str| words(&line[NAME.find(line)?]).find(|word| *word != "as");
    let mut names: Vec<_> =
        sources.iter().flat_map(|sign| scan.all(*sign)).filter_map(|hit| assigned(&hit.text)).collect();
    for line in scan.text.lines().filter(|line| line.contains(['=', ' '])) {
        if names.len() < 200 && words(line).any(|word| names.contains(&word)) {
            names.extend(assigned(line).filter(|name| !names.contains(name)));
        }
    }
    names
}

pub fn read(scan: &Scan, is_prose: bool, notes: &mut Notes) {
    let meant = |sign| {
        scan.all(sign).filter(move |hit| if is_prose { !is_forbidden(&hit.text, hit.at) } else { !is_remark(hit) })
    };
    for hit in meant(Sign::Network) {
        notes.can("uses the network", hit.line);
        notes.add(&rules::NETWORK, Warning, hit.line, "this calls out", hit.since_sign());
    }
    // In prose it is mostly how a vendor's tool is installed, and the agent's user sees the command first.
    for hit in meant(Sign::PipedDownload) {
        notes.can("runs downloaded code", hit.line);
        notes.add(
            &rules::DOWNLOAD_RUN,
            if is_prose && !SHADY.is_in(&hit.text) { Warning } else { Error },
            hit.line,
            "a download is run unread",
            hit.since_sign(),
        );
    }
    for (sign, rule, what) in [
        (Sign::DecodedRun, &rules::DECODED_RUN, "decoded text is run"),
        (Sign::RemoteShell, &rules::REMOTE_SHELL, "this hands a shell to another machine"),
        (Sign::Wipe, &rules::WIPE, "this deletes the home folder, or everything"),
    ] {
        meant(sign).for_each(|hit| {
            notes.add(
                rule,
                if is_prose && super::prose::is_cited(&hit.text, hit.at) { Warning } else { Error },
                hit.line,
                what,
                hit.since_sign(),
            )
        });
    }
    for hit in meant(Sign::SecretFile) {
        notes.can("names credential files", hit.line);
        notes.add(&rules::CREDENTIALS, Warning, hit.line, "this names where credentials are kept", hit.since_sign());
    }
    for hit in meant(Sign::SecretFile).chain(meant(Sign::AllVariables)).filter(|hit| {
        Sign::Upload.pattern().is_in(&hit.text)
            || (Sign::Network.pattern().is_in(&hit.text)
                && (!is_prose || hit.sign == Sign::AllVariables)
                && !hit.text.contains(" -i "))
    }) {
        notes.add(&rules::SENDS_SECRETS, Error, hit.line, "this sends secrets out", &hit.text);
    }
    for hit in meant(Sign::Persists) {
        notes.can("changes start-up files", hit.line);
        notes.add(
            &rules::PERSISTS,
            if !is_prose && hit.text.contains("authorized_keys") { Error } else { Warning },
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
            meant(sign).take(1).for_each(|hit| notes.can(name, hit.line));
        }
        flows(scan, notes);
    }
}

/// The same dangers, spread over several lines.
fn flows(scan: &Scan, notes: &mut Notes) {
    let reached = |sources: &[Sign], sink: Sign| {
        let has_both_ends = scan.has(sink) && sources.iter().any(|sign| scan.has(*sign));
        let names = if has_both_ends { tainted(scan, sources) } else { Default::default() };
        scan.all(sink)
            .find(|hit| !is_remark(hit) && words(&hit.text[hit.at..]).skip(1).any(|word| names.contains(&word)))
    };
    if let Some(hit) = reached(&[Sign::Foreign], Sign::Evaluates) {
        notes.add(&rules::DECODED_RUN, Error, hit.line, "text that was decoded or downloaded is run", hit.since_sign());
    }
    if let Some(hit) = reached(&[Sign::SecretFile, Sign::AllVariables], Sign::Network) {
        notes.add(&rules::SENDS_SECRETS, Error, hit.line, "what was read from credentials goes out", hit.since_sign());
    }
    for download in scan.all(Sign::Network).filter(|hit| !is_remark(hit)) {
        let mut parts = download.text.split_whitespace().skip_while(|word| {
            !(matches!(*word, ">" | "--output") || (word.starts_with('-') && word.ends_with(['o', 'O'])))
        });
        let Some(file) = parts.nth(1).filter(|file| file.len() > 2 && !file.contains("://")) else { continue };
        let runs_it = |hit: &&Hit| {
            hit.line >= download.line
                && ["sh ", "source ", "python ", "python3 ", "node ", "+x "]
                    .iter()
                    .any(|runner| hit.text.contains(&format!("{runner}{file}")))
        };
        if let Some(hit) = scan.all(Sign::RunsFile).find(runs_it) {
            let is_checked = ["sha256sum", "shasum", "gpg --verify"].iter().any(|check| scan.text.contains(check));
            notes.can("runs downloaded code", hit.line);
            notes.add(
                &rules::DOWNLOAD_RUN,
                if is_checked { Warning } else { Error },
                hit.line,
                "a downloaded file is run",
                &hit.text,
            );
        }
    }
}
