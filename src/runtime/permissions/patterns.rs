//! Whether a command or a path falls under a pattern, as in `Bash(git *)` or `Read(src/**)`.
//!
//! A grant is matched strictly and a denial loosely, so that a doubtful call is refused.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use regex::Regex;

use super::command_line::CommandLine;
use crate::base::config::expand_home;
use crate::base::disk::{self, RealPath};

/// For a grant, the match begins where the command does.
const COMMAND_START: &str = "^";
/// For a denial, it may also begin at a later word or after a folder, as in `sudo /bin/rm`.
const WORD_START: &str = "(^|[ /])";
const ANY_ARGUMENTS: &str = "( .*)?";

/// Every command in the line must match some pattern. A line with a substitution, a redirection or
/// a comment is allowed only by a pattern that is that very line.
pub fn allows_command(patterns: &[String], line: &str) -> bool {
    if patterns.iter().any(|pattern| pattern == line.trim()) {
        return true;
    }
    let line = CommandLine::parse(line);
    if line.is_opaque {
        return false;
    }
    let regexes: Vec<_> = patterns
        .iter()
        .filter_map(|pattern| command_regex(COMMAND_START, pattern))
        .collect();
    let is_allowed = |command: &String| regexes.iter().any(|regex| regex.is_match(command));
    line.commands.iter().all(is_allowed)
}

/// One matching command is enough, even behind `sudo`, `env` or a path.
pub fn denies_command(pattern: &str, line: &str) -> bool {
    let Some(regex) = command_regex(WORD_START, pattern) else {
        return false;
    };
    let commands = CommandLine::parse(line).commands;
    commands.iter().any(|command| regex.is_match(command))
}

/// `*` stands for any text. `git *` and `git:*` also match a bare `git`, and never `gitk`.
fn command_regex(start: &str, pattern: &str) -> Option<Regex> {
    // Commands have lost their quotes by the time that they are matched.
    let pattern = pattern.replace(['"', '\''], "");
    let regex = match pattern.strip_suffix(":*").or(pattern.strip_suffix(" *")) {
        Some(prefix) => wildcards_to_regex(prefix) + ANY_ARGUMENTS,
        None => wildcards_to_regex(&pattern),
    };
    Regex::new(&format!("{start}{regex}$")).ok()
}

fn wildcards_to_regex(pattern: &str) -> String {
    let literals: Vec<_> = pattern.split('*').map(regex::escape).collect();
    literals.join(".*")
}

/// As in `.gitignore`: a pattern with no slash matches at any depth, and one that matches a folder
/// matches all that is in it. A relative pattern starts from `base`.
pub fn matches_path(pattern: &str, path: &Path, base: &Path) -> bool {
    let pattern = expand_home(Path::new(pattern));
    let path = if pattern.is_absolute() {
        path
    } else {
        path.strip_prefix(base).unwrap_or(path)
    };
    let pattern = disk::slashed(&pattern);
    let glob = if pattern.contains('/') {
        let trimmed = pattern.trim_start_matches("./").trim_end_matches('/');
        trimmed.to_owned()
    } else {
        format!("**/{pattern}")
    };
    let Ok(glob) = GlobBuilder::new(&glob).literal_separator(true).build() else {
        return false;
    };
    let matcher = glob.compile_matcher();
    path.ancestors().any(|above| matcher.is_match(above))
}

/// A denial holds from each of the `bases` that a path may be relative to, of which the first is
/// the working folder. If the pattern names a link, it holds for the link's target too.
pub fn denies_path(pattern: &str, real: &Path, bases: &[PathBuf]) -> bool {
    let lies_in_target = |base: &Path| {
        let Ok(target) = base.join(pattern.trim_end_matches("/**")).real_path() else {
            return false;
        };
        // `../**` means what lies outside. Resolved, it would hold the working folder as well.
        let holds_cwd = bases.first().is_some_and(|cwd| cwd.starts_with(&target));
        if pattern.contains("..") && holds_cwd {
            return false;
        }
        real.starts_with(&target)
    };
    bases
        .iter()
        .any(|base| matches_path(pattern, real, base) || lies_in_target(base))
}
