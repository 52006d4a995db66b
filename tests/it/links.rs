//! A project's links lead no read and no write outside it.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::Scratch;
use crate::support::pty::Pty;
use crate::{assert_contains, assert_lacks, skill};

#[test]
fn a_link_gives_out_a_skill_and_no_other_file() {
    let scratch = Scratch::new();
    let outside = |name: &str, text: &str| {
        let file = scratch.home.join(name);
        scratch.write(&file, text);
        file
    };
    scratch.skill_in("own");
    scratch.write("own/evals/keep", "");
    let links = [
        ("a-text.skill.md", outside("token.txt", "MARKER")),
        (
            "note.skill.md",
            outside("note.md", "---\ndescription: MARKER\n---\nMARKER"),
        ),
        (
            "code.skill.js",
            outside("config.js", "throw new Error('MARKER')"),
        ),
        (
            "own/evals/evals.json",
            outside("tokens.json", r#"[{"id": "MARKER"}]"#),
        ),
        (
            "real.skill.md",
            outside("real/SKILL.md", "---\ndescription: Has no name.\n---\nOne."),
        ),
        (
            "renamed.skill.md",
            outside("dotfiles/renamed.md", &skill("renamed", &[])),
        ),
    ];
    for (link, target) in links {
        symlink(target, scratch.project.join(link)).unwrap();
    }
    for command in [
        "check",
        "list --json",
        "describe note",
        "analyze a-text",
        "audit",
        "test",
        "run note --dry-run",
        "export note",
        "discover MARKER",
    ] {
        let printed = scratch.run_line(command).to_string();
        assert!(!printed.contains("MARKER"), "{command}: {printed}");
    }
    assert_contains(
        scratch.printed(&["check"]),
        "outside the project that is no skill",
    );
    for name in ["real", "renamed"] {
        assert_eq!(scratch.json(&["describe", name])["broken"], false);
    }
    let mut pty = Pty::open(&scratch);
    pty.send("/a-text<enter>")
        .see("a-text.skill.md")
        .see("is no skill");
    assert_lacks(pty.text(), "MARKER");
}

#[test]
fn a_project_cannot_steer_a_write_outside_itself() {
    let scratch = Scratch::new();
    let fixable = "---\nname: far\ndescription: Use when: asked\n---\nReply.\n";
    let far = scratch.home.join("far/SKILL.md");
    scratch.write(&far, fixable);
    scratch.write(
        "main.skill.md",
        skill("main", &["role: main", "paths: [../home/far]"]),
    );
    scratch.skill_in("a");
    symlink(&scratch.home, scratch.project.join("dist")).unwrap();
    symlink(
        scratch.home.join("known.json"),
        scratch.project.join("known.json"),
    )
    .unwrap();

    assert_contains(scratch.printed(&["check", "--fix"]), "is not fixed");
    assert_eq!(fs::read_to_string(&far).unwrap(), fixable);
    assert_contains(scratch.printed(&["export", "a"]), "leads outside");
    assert_contains(
        scratch.printed(&["check", "--write-baseline", "known.json"]),
        "leads outside",
    );
    assert!(!scratch.home.join("a").exists());
    assert!(!scratch.home.join("known.json").exists());

    // What the user names is meant.
    scratch.expect_exit(0, &["export", "a", "--out", scratch.home.to_str().unwrap()]);
    scratch.json(&["check", "--fix", far.to_str().unwrap()]);
    assert_ne!(fs::read_to_string(&far).unwrap(), fixable);
}

#[test]
fn init_writes_through_no_link_that_leaves_the_project() {
    let scratch = Scratch::new();
    scratch.write("../outside/file", "");
    symlink("../outside", scratch.project.join("cascade")).unwrap();
    assert_eq!(scratch.json(&["init"])["error"]["kind"], "denied");
    assert_eq!(scratch.files_in("../outside"), ["file"]);
}
