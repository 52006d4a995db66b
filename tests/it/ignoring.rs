//! What belongs to a project: what git tracks or would track, and what the user names.

mod sharing;

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::Scratch;
use crate::support::model::{Server, say};
use crate::support::pty::Pty;
use crate::{eventually, items, skill};

fn repository(gitignore: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.git(&["init", "-q"]);
    scratch.write(".gitignore", gitignore);
    scratch
}

/// The folders of the skills that `list` finds.
fn listed(scratch: &Scratch, flags: &[&str]) -> Vec<String> {
    let answer = scratch.json(&[&["list"], flags].concat());
    let paths = items(&answer["skills"])
        .iter()
        .map(|skill| skill["path"].as_str().unwrap());
    paths
        .map(|path| path.trim_end_matches("/SKILL.md").to_owned())
        .collect()
}

#[test]
fn a_project_is_what_git_tracks_or_would_track() {
    let scratch = repository("build/\nforced/\n");
    for folder in [
        "own",
        "build/made",
        "forced/kept",
        "forced/dropped",
        "local/excluded",
        "everywhere/excluded",
    ] {
        scratch.skill_in(folder);
    }
    scratch.write(".git/info/exclude", "local/\n");
    scratch.write("../home/.config/git/ignore", "everywhere/\n");
    scratch.git(&["add", "-f", "forced/kept"]);
    scratch.commit_all();
    scratch.git(&["worktree", "add", "-q", "trees/one"]);
    scratch.git(&["clone", "-q", ".", "clones/two"]);
    scratch.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        "-q",
        "./",
        "module",
    ]);

    assert_eq!(
        listed(&scratch, &[]),
        ["forced/kept", "module/forced/kept", "module/own", "own"]
    );
    assert_eq!(listed(&scratch, &["-C", "build"]), ["made"]);
    assert_eq!(
        listed(&scratch, &["-C", "trees/one"]),
        ["forced/kept", "own"]
    );
    let everything = listed(&scratch, &["--no-ignore"]);
    for folder in [
        "build/made",
        "forced/dropped",
        "trees/one/own",
        "clones/two/own",
        "local/excluded",
    ] {
        assert!(
            everything.iter().any(|listed| listed == folder),
            "{folder} is not in {everything:?}"
        );
    }
}

#[test]
fn a_plain_folder_of_clones_consists_of_them() {
    let scratch = Scratch::new();
    scratch.skill_in("clone/own");
    scratch.skill_in("clone/build/made");
    scratch.write("clone/.gitignore", "build/\n");
    scratch.git(&["-C", "clone", "init", "-q"]);
    scratch.git(&["-C", "clone", "add", "-A"]);
    scratch.git(&["-C", "clone", "commit", "-qm", "all"]);
    scratch.git(&["-C", "clone", "worktree", "add", "-q", "../second"]);
    assert_eq!(listed(&scratch, &[]), ["clone/own"]);
}

#[test]
fn an_agents_skills_count_however_they_are_ignored_but_their_own_ignored_files_do_not() {
    for pattern in [
        ".claude",
        ".claude/",
        ".claude/*",
        ".claude/**",
        "/.claude/skills/mine",
        "**/skills/*",
        "*",
    ] {
        let scratch = repository(&format!("*.log\n{pattern}\n"));
        scratch.skill_in(".claude/skills/mine");
        scratch.write(".claude/skills/mine/references/guide.md", "Read me.");
        scratch.write(".claude/skills/mine/debug.log", "noise");
        assert_eq!(listed(&scratch, &[]), [".claude/skills/mine"], "{pattern}");
        let files = &scratch.json(&["analyze", "mine"])["project_files"];
        assert!(files.to_string().contains("guide.md"), "{pattern}: {files}");
        assert!(
            !files.to_string().contains("debug.log"),
            "{pattern}: {files}"
        );
        scratch.json(&["export", "mine"]);
        assert_eq!(
            scratch.files_in("dist/mine"),
            ["SKILL.md", "references/guide.md"],
            "{pattern}"
        );
    }
}

#[test]
fn what_is_asked_for_is_found_although_it_is_ignored() {
    let mut scratch = repository("private/\nlocal.*\nevals/\n*.csv\n");
    scratch.write("private/base.skill.md", skill("base", &["tone: dry"]));
    scratch.skill_in("private/deep/hidden");
    scratch.write("local.skill.md", skill("mine", &[]));
    scratch.write("child/SKILL.md", skill("child", &["$inherit: base"]));
    scratch.write("child/data.csv", "a,b");
    scratch.write(
        "child/evals/evals.json",
        r#"[{"id": "one", "prompt": "p", "files": ["data.csv"]}]"#,
    );

    assert_eq!(
        scratch.json(&["describe", "child"])["metadata"]["tone"],
        "dry"
    );
    for reference in [
        "hidden",
        "private/deep/hidden",
        "private/deep/hidden/SKILL.md",
        "mine",
        "local.skill.md",
    ] {
        scratch.expect_exit(0, &["describe", reference]);
    }
    assert_eq!(scratch.json(&["check", "private/deep"])["skills"], 1);
    scratch.expect_exit(2, &["describe", "absent"]);

    let server = Server::scripted(vec![say("done")]);
    scratch.use_model(&server);
    scratch.expect_exit(0, &["test", "child"]);
    assert_eq!(server.request_count(), 1);
}

#[test]
fn a_run_searches_what_git_ignores_only_where_it_names_it() {
    let scratch = repository("build/\n*.log\n");
    let source = "export const frontmatter = {
          name: 'find', description: 'Finds.', 'allowed-tools': 'file-glob',
        };
        export default (ctx, args) => ctx.manager.invoke('file-glob', args);";
    scratch.write("find.skill.js", source);
    for file in [
        "src/a.py",
        "build/deep/b.py",
        "src/run.log",
        "../outside/c.py",
    ] {
        scratch.write(file, "");
    }
    symlink("../outside", scratch.project.join("door")).unwrap();
    let cases = [
        (json!({"pattern": "**/*.py"}), json!(["src/a.py"])),
        (json!({"pattern": "src/*"}), json!(["src/a.py"])),
        (
            json!({"pattern": "build/**/*.py"}),
            json!(["build/deep/b.py"]),
        ),
        (
            json!({"pattern": "**/*.py", "path": "build"}),
            json!(["build/deep/b.py"]),
        ),
        (json!({"pattern": "**/*.log"}), json!(["src/run.log"])),
        (json!({"pattern": "src/run.log"}), json!(["src/run.log"])),
        (json!({"pattern": "door/*.py"}), json!([])),
        (json!({"pattern": "../outside/*.py"}), json!([])),
    ];
    for (args, expected) in cases {
        let answer = scratch.json(&["run", "find", "--args", &args.to_string()]);
        assert_eq!(answer["result"], expected, "{args}: {answer}");
    }
}

#[test]
fn an_ignored_environment_does_not_make_a_recording_stale() {
    let mut scratch = repository("venv/\n");
    scratch.skill_in("a");
    scratch.write("a/venv/lib/site.py", "x = 1");
    scratch.write(
        "a/evals/evals.json",
        r#"[{"id": "one", "prompt": "p", "constraints": [{"contains": "done"}]}]"#,
    );
    let without_model = scratch.env.clone();
    scratch.use_model(&Server::scripted(vec![say("done")]));
    scratch.expect_exit(0, &["test"]);

    scratch.env = without_model;
    fs::remove_dir_all(scratch.project.join("a/venv")).unwrap();
    scratch.expect_exit(0, &["test", "--strict"]);
    scratch.write("a/SKILL.md", scratch.read("a/SKILL.md") + "New.");
    scratch.expect_exit(1, &["test", "--strict"]);
}

/// How many folders a process watches.
#[cfg(target_os = "linux")]
fn watch_count(pid: u32) -> usize {
    let mut count = 0;
    for file in fs::read_dir(format!("/proc/{pid}/fdinfo"))
        .unwrap()
        .flatten()
    {
        let info = fs::read_to_string(file.path()).unwrap_or_default();
        count += info.matches("inotify wd:").count();
    }
    count
}

#[cfg(target_os = "linux")]
#[test]
fn ignored_folders_are_not_watched_until_the_rule_goes() {
    let scratch = repository("build/\n");
    scratch.skill_in("a");
    for number in 0..50 {
        scratch.skill_in(&format!("build/s{number}"));
    }
    let mut pty = Pty::open(&scratch);
    pty.see("Skills 1 ");
    eventually(
        "the root, the skill and git's own folder are watched",
        || watch_count(pty.pid()) == 3,
    );
    scratch.write(".gitignore", "");
    pty.see("Skills 51 ");
    scratch.write(".gitignore", "build/s1*\n");
    pty.see("Skills 40 ");
}
