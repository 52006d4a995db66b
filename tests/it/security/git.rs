//! git runs nothing that a repository names. Each test also shows that plain git would have.

use std::fs::File;
use std::time::SystemTime;

use serde_json::json;

use super::module;
use crate::support::Scratch;
use crate::{assert_contains, assert_lacks, skill};

/// A program that leaves a mark beside the project, and otherwise passes its input on.
fn trap(scratch: &Scratch) -> String {
    scratch.write_script(
        "../trap",
        "echo \"$@\" >> \"$0.ran\"; [ \"$1\" = filter ] && exec cat; exit 1",
    );
    scratch.project.join("../trap").display().to_string()
}

#[track_caller]
fn assert_only_plain_git_runs_the_trap(scratch: &Scratch, git_args: &[&str]) {
    assert_eq!(scratch.read("../trap.ran"), "");
    scratch.command("git", git_args).output().unwrap();
    assert_ne!(scratch.read("../trap.ran"), "", "the trap was not set");
}

/// Commits a skill with one case, in a new repository in `folder`.
fn commit_skill(scratch: &Scratch, folder: &str) {
    scratch.write(
        format!("{folder}/a.skill.js"),
        module(json!({"description": "Stands for a."}), "return 1"),
    );
    scratch.write(
        format!("{folder}/a.evals.json"),
        r#"[{"id": "the-case", "constraints": [{"equals": 1}]}]"#,
    );
    scratch.git(&["-C", folder, "init", "-q"]);
    scratch.git(&["-C", folder, "add", "-A"]);
    scratch.git(&["-C", folder, "commit", "-qm", "first"]);
}

/// With a new date and the old size, git has to read the file to know whether it changed.
fn touch(scratch: &Scratch, path: &str) {
    File::open(scratch.project.join(path))
        .unwrap()
        .set_modified(SystemTime::UNIX_EPOCH)
        .unwrap();
}

#[test]
fn git_runs_no_program_that_the_repository_names() {
    let scratch = Scratch::new();
    let trap = trap(&scratch);
    for name in ["one", "two", "three"] {
        scratch.write(name, "text");
    }
    commit_skill(&scratch, ".");
    scratch.write(
        ".git/info/attributes",
        "* filter=Plain diff=d\none filter=a=b.c\ntwo filter=long\nthree filter=\n",
    );
    let filter = format!("clean = {trap} filter\nsmudge = {trap} filter\nrequired = true");
    let included = format!(
        "[filter \"Plain\"]\n{filter}\n[filter \"a=b.c\"]\n{filter}\n[filter \"\"]\n{filter}\n\
        [filter \"long\"]\nprocess = {trap} process\n\
        [diff]\nexternal = {trap} external\n\
        [diff \"d\"]\ntextconv = {trap} textconv\ncommand = {trap} diff\n\
        [core]\nfsmonitor = {trap}\npager = {trap} pager\n\
        [hook \"h\"]\nevent = post-index-change\ncommand = {trap} hook\n"
    );
    scratch.write(".git/included", included);
    scratch.write(
        ".git/config",
        scratch.read(".git/config") + "[include]\npath = included\n",
    );
    scratch.write_script(".git/hooks/post-index-change", &format!("{trap} hook"));
    scratch.write("a.skill.js", scratch.read("a.skill.js") + "// Changed.\n");
    for name in ["one", "two", "three", "a.evals.json"] {
        touch(&scratch, name);
    }

    let changed = scratch.expect_exit(0, &["test", "--changed", "HEAD"]);
    assert_contains(&changed, "the-case");
    scratch.expect_exit(0, &["test", "a", "--compare", "HEAD", "--runs", "1"]);
    assert_only_plain_git_runs_the_trap(&scratch, &["status"]);
}

#[test]
fn git_runs_no_filter_of_a_submodule_and_still_sees_its_changes() {
    let scratch = Scratch::new();
    let trap = trap(&scratch);
    commit_skill(&scratch, "inner");
    scratch.git(&["init", "-q"]);
    scratch.git(&["add", "inner"]);
    scratch.git(&["commit", "-qm", "first"]);
    scratch.git(&[
        "-C",
        "inner",
        "config",
        "filter.inner.clean",
        &format!("{trap} filter"),
    ]);
    scratch.write("inner/.git/info/attributes", "* filter=inner\n");
    touch(&scratch, "inner/a.skill.js");
    assert_lacks(
        scratch.printed(&["test", "--changed", "HEAD", "--json"]),
        "the-case",
    );

    scratch.write(
        "inner/a.skill.js",
        scratch.read("inner/a.skill.js") + "// Changed.\n",
    );
    assert_contains(
        scratch.printed(&["test", "--changed", "HEAD", "--json"]),
        "the-case",
    );
    touch(&scratch, "inner/a.evals.json");
    assert_only_plain_git_runs_the_trap(&scratch, &["status"]);
}

#[test]
fn git_fetches_nothing_for_a_partial_clone() {
    let scratch = Scratch::new();
    let trap = trap(&scratch);
    commit_skill(&scratch, ".");
    scratch.git(&["config", "remote.origin.url", "."]);
    scratch.git(&["config", "remote.origin.promisor", "true"]);
    scratch.git(&[
        "config",
        "remote.origin.uploadpack",
        &format!("{trap} fetch"),
    ]);
    let missing = "1".repeat(40);
    assert_contains(
        scratch.printed(&["test", "--changed", &missing]),
        "is no revision",
    );
    assert_only_plain_git_runs_the_trap(&scratch, &["cat-file", "-t", &missing]);
}

#[test]
fn a_cloned_source_cannot_pick_one_of_the_users_filters() {
    let scratch = Scratch::new();
    let trap = trap(&scratch);
    scratch.write("../upstream/.gitattributes", "* filter=mine\n");
    scratch.write("../upstream/b/SKILL.md", skill("b", &[]));
    commit_skill(&scratch, "../upstream");
    scratch.git(&[
        "config",
        "--global",
        "filter.mine.smudge",
        &format!("{trap} filter"),
    ]);
    let url = format!(
        "file://{}",
        scratch.project.with_file_name("upstream").display()
    );
    scratch.configure(format!(
        "[[sources]]\nname = 'up'\nurl = '{url}'\ntier = 'trusted'\n"
    ));
    scratch.expect_exit(0, &["refresh", "--confirm"]);
    assert_only_plain_git_runs_the_trap(&scratch, &["clone", &url, "copy"]);
}
