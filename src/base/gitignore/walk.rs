//! Lists the files that git does not ignore.

use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use super::ignore_file::EntryKind;
use super::rules::IgnoreRules;

/// The files and links at or under `start` that git does not ignore, sorted, without following
/// links. `rules` are those inside `start`, and `enters` may keep further folders out.
pub fn walk(
    start: &Path,
    rules: IgnoreRules,
    enters: fn(&Path) -> bool,
) -> impl Iterator<Item = DirEntry> + use<> {
    // The rules of each folder from `start` down to the entry.
    let mut stack = vec![rules];
    let is_wanted = move |entry: &DirEntry| {
        if entry.depth() == 0 {
            return true;
        }
        stack.truncate(entry.depth());
        let rules = &stack[entry.depth() - 1];
        let path = entry.path();
        if !entry.file_type().is_dir() {
            return !rules.ignores(path, EntryKind::File);
        }
        if !enters(path) || rules.ignores(path, EntryKind::Folder) || rules.is_other_checkout(path)
        {
            return false;
        }
        stack.push(rules.inside(path));
        true
    };
    WalkDir::new(start)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_wanted)
        .filter_map(Result::ok)
        .filter(|entry| !entry.file_type().is_dir())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::process::Command;

    use super::*;
    use crate::base::disk::RealPath;
    use crate::base::testing::{runs, write};

    fn git(root: &Path, args: &[&str]) -> String {
        let mut command = Command::new("git");
        command
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .current_dir(root);
        let output = command.args(args).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    #[test]
    fn a_walk_finds_the_files_that_git_does() {
        let patterns = [
            "*.aa",
            "!x.aa",
            "p/",
            "/q",
            "p/*",
            "!p/q",
            "**/q/y.bb",
            "*",
            "!*/",
            "q/**",
            "# x.aa",
            "y.bb  ",
            "[",
            "",
        ];
        let mut random = fastrand::Rng::with_seed(14);
        for _ in 0..runs(25) {
            let dir = tempfile::tempdir().unwrap();
            let root = dir.path().real_path().unwrap();
            git(&root, &["init", "-q"]);
            for folder in ["", "p/", "q/", "p/q/", "q/p/q/"] {
                for name in ["x.aa", "y.bb", "z.aa"] {
                    let path = format!("{folder}{name}");
                    write(&root, &path, "");
                    if random.usize(..12) == 0 {
                        git(&root, &["add", "-f", &path]);
                    }
                }
                let lines: Vec<_> = (0..random.usize(..4))
                    .map(|_| random.choice(patterns).unwrap())
                    .collect();
                write(&root, &format!("{folder}.gitignore"), &lines.join("\n"));
            }
            let listed = git(
                &root,
                &["ls-files", "--cached", "--others", "--exclude-standard"],
            );
            let expected: BTreeSet<_> = listed.lines().map(|path| root.join(path)).collect();
            let found = walk(&root, IgnoreRules::at(&root), |folder| {
                !folder.ends_with(".git")
            });
            assert_eq!(
                found.map(DirEntry::into_path).collect::<BTreeSet<_>>(),
                expected
            );
        }
    }
}
