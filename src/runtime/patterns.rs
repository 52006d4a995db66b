//! Whether a call falls under `Bash(git *)` or `Read(src/**)`.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;

/// The simple commands of a command line, and whether it has parts that a pattern cannot vouch for.
fn commands(line: &str) -> (Vec<String>, bool) {
    let line = ["2>&1", ">&2", "2>/dev/null", ">/dev/null"]
        .iter()
        .fold(line.to_owned(), |line, harmless| {
            line.replace(&format!(" {harmless}"), " ")
        });
    let (mut parts, mut quote, mut is_opaque, mut chars) =
        (vec![String::new()], None, false, line.chars().peekable());
    while let Some(c) = chars.next() {
        let substitutes = quote != Some('\'')
            && (c == '`' || (c == '$' && matches!(chars.peek(), Some('(' | '\''))));
        let part = parts.last_mut().expect("there is always a part");
        match c {
            '\\' if quote != Some('\'') => part.extend(chars.next()),
            _ if substitutes
                || (quote.is_none()
                    && matches!(c, '<' | '>' | '#')
                    && (c != '#' || part.is_empty() || part.ends_with(' '))) =>
            {
                (is_opaque, quote) = (true, None);
                parts.push(String::new());
            }
            '\'' | '"' if quote.is_none() => quote = Some(c),
            _ if quote == Some(c) => quote = None,
            ';' | '&' | '|' | '\n' | '(' | ')' if quote.is_none() => parts.push(String::new()),
            _ => part.push(c),
        }
    }
    (
        parts
            .iter()
            .map(|part| part.split_whitespace().collect::<Vec<_>>().join(" "))
            .filter(|part| !part.is_empty())
            .collect(),
        is_opaque,
    )
}

/// `git *` and `git:*` also match a bare `git`, and never `gitk`.
fn compile(pattern: &str, start: &str) -> Option<regex::Regex> {
    let pattern = pattern.replace(['"', '\''], "");
    let (stem, tail) = pattern
        .strip_suffix(":*")
        .or(pattern.strip_suffix(" *"))
        .map_or((&*pattern, ""), |stem| (stem, "( .*)?"));
    let parts: Vec<_> = stem.split('*').map(regex::escape).collect();
    regex::Regex::new(&format!("{start}{}{tail}$", parts.join(".*"))).ok()
}

/// Every command must match some pattern. Substitution and redirection match none.
pub fn allow_command(patterns: &[String], line: &str) -> bool {
    let (commands, is_opaque) = commands(line);
    patterns.iter().any(|pattern| pattern == line.trim())
        || (!is_opaque
            && commands.iter().all(|command| {
                patterns.iter().any(|pattern| {
                    compile(pattern, "^").is_some_and(|pattern| pattern.is_match(command))
                })
            }))
}

/// One matching command is enough, even behind `sudo`, `env` or a path.
pub fn deny_command(pattern: &str, line: &str) -> bool {
    compile(pattern, "(^|[ /])").is_some_and(|pattern| {
        commands(line)
            .0
            .iter()
            .any(|command| pattern.is_match(command))
    })
}

/// As in `.gitignore`: a pattern with no slash matches at any depth, and a folder's matches its content.
pub fn path_matches(pattern: &str, path: &Path, cwd: &Path) -> bool {
    let (pattern, relative) = (
        crate::base::config::expand_home(Path::new(pattern)),
        path.strip_prefix(cwd).unwrap_or(path),
    );
    let text = crate::base::disk::slashed(&pattern);
    let glob = if text.contains('/') {
        text.trim_start_matches("./")
            .trim_end_matches('/')
            .to_owned()
    } else {
        format!("**/{text}")
    };
    let subject = if pattern.is_absolute() {
        path
    } else {
        relative
    };
    GlobBuilder::new(&glob)
        .literal_separator(true)
        .build()
        .map(|glob| glob.compile_matcher())
        .is_ok_and(|glob| subject.ancestors().any(|above| glob.is_match(above)))
}

/// A denial holds from each folder that a path may be relative to, and for where its own path leads.
pub fn deny_path(pattern: &str, real: &Path, bases: &[PathBuf]) -> bool {
    // `../**` means what lies outside, although from a skill's folder it leads to the whole project.
    let is_everything = |target: &Path| {
        pattern.contains("..") && bases.first().is_some_and(|cwd| cwd.starts_with(target))
    };
    let leads_there = |base: &Path| {
        base.join(pattern.trim_end_matches("/**"))
            .canonicalize()
            .is_ok_and(|target| real.starts_with(&target) && !is_everything(&target))
    };
    bases
        .iter()
        .any(|base| path_matches(pattern, real, base) || leads_there(base))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_vouches_only_for_whole_lines() {
        let patterns = ["git *".to_owned(), "wc:*".to_owned()];
        let cases = [
            ("git", true),
            ("git log | wc -l 2>&1", true),
            ("git commit -m 'a; b > $(c)'", true),
            ("gitk", false),
            ("git log; rm x", false),
            ("git log && rm x", false),
            ("git log\nrm x", false),
            ("git $(rm x)", false),
            ("git \"`rm x`\"", false),
            ("git log > x", false),
            ("git \\' ; rm x ; \\'", false),
            ("git #'\nrm x #'", false),
        ];
        for (line, want) in cases {
            assert_eq!(allow_command(&patterns, line), want, "{line}");
        }
    }

    #[test]
    fn a_denial_looks_inside() {
        for (line, want) in [
            ("ls && rm -rf x", true),
            ("echo $(rm x)", true),
            ("sudo /bin/rm x", true),
            ("'rm' x", true),
            ("rmdir x; farm y", false),
        ] {
            assert_eq!(deny_command("rm *", line), want, "{line}");
        }
    }

    #[test]
    fn paths() {
        for (pattern, path, want) in [
            ("./src/**", "/p/src/a/b.rs", true),
            (".env", "/p/a/.env", true),
            ("docs", "/p/docs/a", true),
            ("src/*.rs", "/p/src/a/b.rs", false),
        ] {
            assert_eq!(
                path_matches(pattern, Path::new(path), Path::new("/p")),
                want,
                "{pattern}"
            );
        }
    }
}

#[test]
fn a_command_that_is_let_through_starts_as_its_pattern_does() {
    for line in crate::base::testing::jumbles(&[
        "git", " ", "rm", ";", "&&", "|", "$(", ")", "`", "'", "\"", "\\", "\n", "é", "*", ">", "#",
    ]) {
        assert!(
            !allow_command(&["git *".into()], &line)
                || commands(&line)
                    .0
                    .iter()
                    .all(|command| command.starts_with("git")),
            "{line:?}"
        );
        // As a pattern, the same text must at least not panic.
        let _ = (
            crate::analysis::profile::tools::Selector::parse(&line),
            path_matches(&line, Path::new("/a/b"), Path::new("/a")),
        );
    }
}
