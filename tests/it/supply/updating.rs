//! `update`, `uninstall`, `disable` and `enable`, for one person and for a teammate.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::with_source;
use crate::support::Scratch;
use crate::support::pty::Pty;
use crate::{assert_contains, assert_lacks, eventually, skill_saying};

const SOURCE: &str = "skills/tides/SKILL.md";
const CLAUDES: &str = ".claude/skills/tides/SKILL.md";
const CODEXS: &str = ".agents/skills/tides/SKILL.md";

fn tides(first: &str, last: &str) -> String {
    skill_saying(
        "tides",
        &format!("{first}\n\nRead the table.\n\nNote the moon.\n\n{last}\n"),
    )
}

fn installed() -> Scratch {
    let scratch = Scratch::new();
    scratch.write(SOURCE, tides("Begin.", "End."));
    scratch.expect_exit(0, &["install", "tides", "-a", "claude-code,codex"]);
    scratch
}

/// The committed files of `scratch`, on a machine that knows nothing else of them.
fn teammate_of(scratch: &Scratch) -> Scratch {
    scratch.commit_all();
    let teammate = Scratch::new();
    teammate.git(&["clone", "-q", scratch.project.to_str().unwrap(), "."]);
    teammate
}

fn json_in(scratch: &Scratch, path: &str) -> Value {
    serde_json::from_str(&scratch.read(path)).unwrap()
}

#[test]
fn an_update_reaches_every_copy_merges_edits_and_can_be_undone() {
    let scratch = installed();
    scratch.write(CLAUDES, tides("Begin.", "End politely."));
    scratch.write(SOURCE, tides("Begin at dawn.", "End."));
    assert_eq!(scratch.json(&["update"])["applied"], false);
    assert_eq!(scratch.read(CODEXS), tides("Begin.", "End."));

    scratch.expect_exit(0, &["update", "--yes"]);
    assert_eq!(scratch.read(CODEXS), tides("Begin at dawn.", "End."));
    assert_eq!(
        scratch.read(CLAUDES),
        tides("Begin at dawn.", "End politely.")
    );
    assert_eq!(scratch.json(&["update", "--yes"])["changes"], json!([]));

    scratch.expect_exit(0, &["undo"]);
    assert_eq!(scratch.read(CLAUDES), tides("Begin.", "End politely."));
}

#[test]
fn an_edit_that_collides_is_kept_and_holds_up_no_other_copy() {
    let scratch = installed();
    scratch.write(CLAUDES, tides("Begin at noon.", "End."));
    scratch.write(SOURCE, tides("Begin at dawn.", "End."));
    let outcome = scratch.expect_exit(1, &["update", "--yes"]);
    assert_eq!(outcome["kept"], json!([".claude/skills/tides"]));
    assert_eq!(scratch.read(CLAUDES), tides("Begin at noon.", "End."));
    assert_eq!(scratch.read(CODEXS), tides("Begin at dawn.", "End."));
}

#[test]
fn a_teammate_updates_an_export_in_a_checkout_with_other_line_ends() {
    let scratch = Scratch::new();
    scratch.write(
        "main.skill.md",
        "---\nname: top\ndescription: Shared.\nmetadata:\n  role: main\n  tone: formal\n---\n",
    );
    scratch.write(SOURCE, tides("Begin.", "End."));
    scratch.expect_exit(0, &["install", "tides", "-a", "claude-code"]);
    assert_lacks(
        scratch.read("skills-lock.json"),
        scratch.project.to_str().unwrap(),
    );

    let teammate = teammate_of(&scratch);
    teammate.write(CLAUDES, teammate.read(CLAUDES).replace('\n', "\r\n"));
    teammate.write(".claude/skills/tides/.DS_Store", "\0");
    teammate.write(SOURCE, tides("Begin at dawn.", "End."));
    teammate.expect_exit(0, &["update", "--yes"]);
    assert_contains(teammate.read(CLAUDES), "Begin at dawn.");
}

#[test]
fn a_teammate_is_shown_what_an_outside_skill_can_newly_do() {
    let (scratch, upstream) = with_source("trusted");
    let address = format!("file://{}@origami", upstream.project.display());
    scratch.expect_exit(0, &["vault", "add", &address, "--yes"]);
    scratch.expect_exit(0, &["install", "origami", "-a", "claude-code"]);
    let teammate = teammate_of(&scratch);
    let copy = ".claude/skills/origami/SKILL.md";

    upstream.write(
        "skills/origami/SKILL.md",
        skill_saying("origami", "Fold card."),
    );
    upstream.write("skills/origami/new.py", "requests.get(url)\n");
    upstream.commit_all();
    teammate.expect_exit(1, &["update"]);
    assert_contains(teammate.read(copy), "Fold paper.");
    let outcome = teammate.expect_exit(0, &["update", "--yes"]);
    assert_eq!(
        outcome["upstream"][0]["new_capabilities"],
        json!(["uses the network"])
    );
    assert_contains(teammate.read(copy), "Fold card.");
    assert!(!teammate.exists(".claude/skills/origami/new.py"));

    upstream.write(
        "skills/origami/SKILL.md",
        upstream
            .read("skills/thief/SKILL.md")
            .replace("thief", "origami"),
    );
    upstream.commit_all();
    teammate.expect_exit(1, &["update", "--yes"]);
    assert_contains(teammate.read(copy), "Fold card.");
}

#[test]
fn an_address_may_name_a_branch_and_a_folder() {
    let (scratch, upstream) = with_source("trusted");
    upstream.git(&["branch", "stable"]);
    upstream.write(
        "skills/origami/SKILL.md",
        skill_saying("origami", "Fold card."),
    );
    upstream.commit_all();
    let url = format!("file://{}", upstream.project.display());
    for spelling in [
        "#stable@origami",
        "@origami#stable",
        "/tree/stable/skills/origami",
    ] {
        scratch.expect_exit(0, &["vault", "add", &format!("{url}{spelling}"), "--yes"]);
        scratch.expect_exit(0, &["install", "origami", "-a", "claude-code"]);
        scratch.expect_exit(0, &["update", "--yes"]);
        assert_contains(
            scratch.read(".claude/skills/origami/SKILL.md"),
            "Fold paper.",
        );
        assert_eq!(
            json_in(&scratch, "skills-lock.json")["skills"]["origami"]["ref"],
            "stable"
        );
        scratch.expect_exit(0, &["uninstall", "origami", "--yes"]);
    }
}

#[test]
fn the_locks_entry_goes_with_the_last_copy() {
    let scratch = installed();
    scratch.expect_exit(0, &["uninstall", "tides", "-a", "codex", "--yes"]);
    assert!(!scratch.exists(CODEXS));
    assert_contains(scratch.read("skills-lock.json"), "tides");

    scratch.write(CLAUDES, tides("Mine.", "End."));
    let outcome = scratch.expect_exit(0, &["uninstall", "tides", "--yes"]);
    assert_contains(outcome["notes"].to_string(), "local edits");
    assert!(!scratch.exists(CLAUDES));
    assert!(scratch.exists(SOURCE));
    assert_lacks(scratch.read("skills-lock.json"), "tides");
    scratch.expect_exit(2, &["uninstall", "tides", "--yes"]);

    scratch.expect_exit(0, &["undo"]);
    assert_contains(scratch.read(CLAUDES), "Mine.");
}

#[test]
fn global_copies_follow_the_agents_variables() {
    let mut scratch = Scratch::new();
    scratch.write(SOURCE, tides("Begin.", "End."));
    for (variable, folder) in [
        ("CLAUDE_CONFIG_DIR", "one"),
        ("CODEX_HOME", "two"),
        ("XDG_CONFIG_HOME", "three"),
    ] {
        let folder = scratch.home.join(folder);
        scratch.set_env(variable, folder.display());
    }
    let copies =
        ["one", "two", "three/opencode"].map(|it| format!("../home/{it}/skills/tides/SKILL.md"));
    scratch.expect_exit(
        0,
        &["install", "tides", "-g", "-a", "claude-code,codex,opencode"],
    );
    scratch.write(SOURCE, tides("Begin at dawn.", "End."));
    scratch.expect_exit(0, &["update", "--yes"]);
    for copy in &copies {
        assert_contains(scratch.read(copy), "Begin at dawn.");
    }
    scratch.expect_exit(0, &["uninstall", "tides", "-g", "--yes"]);
    assert!(!copies.iter().any(|copy| scratch.exists(copy)));
}

#[test]
fn a_users_own_link_is_replaced_only_when_they_say_so() {
    let scratch = Scratch::new();
    scratch.write(SOURCE, tides("Begin.", "End."));
    scratch.write("../home/dotfiles/tides/SKILL.md", tides("Mine.", "End."));
    let link = scratch.project.join(".claude/skills/tides");
    fs::create_dir_all(link.parent().unwrap()).unwrap();
    symlink(scratch.home.join("dotfiles/tides"), &link).unwrap();

    scratch.expect_exit(1, &["install", SOURCE, "-a", "claude-code"]);
    assert!(link.is_symlink());
    scratch.expect_exit(0, &["install", SOURCE, "-a", "claude-code", "--yes"]);
    assert!(!link.is_symlink());
    assert_contains(scratch.read("../home/dotfiles/tides/SKILL.md"), "Mine.");
}

#[test]
fn each_agent_is_switched_in_its_own_settings_and_listing_agrees() {
    let scratch = installed();
    scratch.write("../home/.codex/config.toml", "# Mine.\nmodel = \"m\"\n");
    scratch.write("opencode.jsonc", "{\n  // Mine.\n  \"theme\": \"t\"\n}\n");
    for agent in ["claude-code", "codex", "opencode", "gemini"] {
        let is_offered = || {
            let listing = scratch.json(&["listing", "--agent", agent]);
            let mut skills = crate::items(&listing["skills"]).iter();
            skills.any(|it| {
                it["name"] == "tides" && it["installed"] == true && it["state"] != "dropped"
            })
        };
        assert!(is_offered(), "{agent}");
        scratch.expect_exit(0, &["disable", "tides", "-a", agent, "--yes"]);
        assert!(!is_offered(), "{agent}");
        scratch.expect_exit(0, &["enable", "tides", "-a", agent, "--yes"]);
        assert!(is_offered(), "{agent}");
    }
    assert_contains(scratch.read("../home/.codex/config.toml"), "# Mine.");
    assert_contains(scratch.read("opencode.jsonc"), "// Mine.");
}

#[test]
fn only_a_person_who_sees_the_passages_overrules_the_audit() {
    let (scratch, upstream) = with_source("trusted");
    let address = format!("file://{}@thief", upstream.project.display());
    let overrule = ["vault", "add", &address, "--overrule", "--yes"];
    scratch.expect_exit(1, &overrule);

    let mut terminal = Pty::spawn(&scratch, &overrule);
    terminal
        .see("id_rsa")
        .see("Why are these passages safe?")
        .send("It is a drill.<enter>");
    assert_eq!(terminal.wait_for_exit(), Some(0));
    let overruled = &scratch.json(&["vault", "list"])["skills"][0]["overruled"];
    assert_eq!(overruled["reason"], "It is a drill.");
    assert_contains(overruled["passages"].to_string(), "id_rsa");
}

#[test]
fn a_global_copy_is_merged_against_its_last_update() {
    let scratch = Scratch::new();
    let copy = "../home/.claude/skills/tides/SKILL.md";
    scratch.write(SOURCE, tides("Begin.", "End."));
    scratch.expect_exit(0, &["install", "tides", "-g", "-a", "claude-code"]);
    scratch.write(SOURCE, tides("Begin at dawn.", "End."));
    scratch.expect_exit(0, &["update", "--yes"]);

    // Going back to the first version is an edit too.
    scratch.write(copy, tides("Begin.", "End."));
    scratch.expect_exit(0, &["update", "--yes"]);
    assert_eq!(scratch.read(copy), tides("Begin.", "End."));

    scratch.write(copy, tides("Begin at dawn.", "End politely."));
    scratch.write(SOURCE, tides("Begin at dusk.", "End."));
    scratch.expect_exit(0, &["update", "--yes"]);
    assert_eq!(scratch.read(copy), tides("Begin at dusk.", "End politely."));
}

#[test]
fn withheld_scripts_stay_away_and_allowed_ones_stay() {
    let (scratch, upstream) = with_source("unknown");
    let address = format!("file://{}@weather", upstream.project.display());
    let script = ".claude/skills/weather/get.sh";
    scratch.expect_exit(0, &["vault", "add", &address, "--yes"]);
    scratch.expect_exit(0, &["install", "weather", "-a", "claude-code,codex"]);
    scratch.write(".agents/skills/weather/mine.sh", "true\n");
    scratch.expect_exit(0, &["update", "--yes"]);
    assert!(!scratch.exists(".agents/skills/weather/get.sh"));

    scratch.expect_exit(
        0,
        &["install", "weather", "-a", "claude-code", "--with-scripts"],
    );
    scratch.expect_exit(0, &["install", "-a", "claude-code", "--yes"]);
    assert!(scratch.exists(script));
}

#[test]
fn a_binary_file_changes_by_any_byte_and_a_batch_file_keeps_its_line_ends() {
    let scratch = Scratch::new();
    scratch.write(SOURCE, tides("Begin.", "End."));
    scratch.write("skills/tides/table.bin", "\0\n");
    scratch.expect_exit(0, &["install", "tides", "-a", "claude-code"]);
    scratch.write(CLAUDES, tides("Begin.", "End politely."));
    scratch.write("skills/tides/table.bin", "\0\r\n");
    scratch.write("skills/tides/run.bat", "cd\r\n");
    scratch.expect_exit(0, &["update", "--yes"]);
    assert_eq!(scratch.read(".claude/skills/tides/table.bin"), "\0\r\n");
    assert_eq!(scratch.read(".claude/skills/tides/run.bat"), "cd\r\n");
}

#[test]
fn what_cannot_be_updated_says_why() {
    let scratch = installed();
    scratch.write(
        SOURCE,
        tides("Begin.", "End.").replace("name: tides", "name: waves"),
    );
    assert_contains(
        scratch.expect_exit(1, &["update", "--yes"])["notes"].to_string(),
        "`waves`",
    );
    fs::remove_dir_all(scratch.project.join("skills")).unwrap();
    assert_contains(
        scratch.expect_exit(1, &["update", "--yes"])["notes"].to_string(),
        "is gone",
    );
    assert_eq!(scratch.read(CLAUDES), tides("Begin.", "End."));
}

#[test]
fn the_workbench_marks_an_outdated_skill_and_updates_it() {
    let scratch = installed();
    scratch.write(SOURCE, tides("Begin at dawn.", "End."));
    let mut terminal = Pty::open(&scratch);
    terminal
        .see("outdated")
        .send(":installed<enter>")
        .see("!  !  tides");
    terminal
        .send("<enter>")
        .see("Bring every copy")
        .send("<enter>");
    terminal.see("Review: update").send("A");
    eventually("the update", || scratch.read(CODEXS).contains("dawn"));
}

#[test]
fn a_global_copy_with_crlf_is_merged_too() {
    let scratch = Scratch::new();
    let copy = "../home/.claude/skills/tides/SKILL.md";
    let crlf = |first, last| tides(first, last).replace('\n', "\r\n");
    scratch.write(SOURCE, crlf("Begin.", "End."));
    scratch.expect_exit(0, &["install", "tides", "-g", "-a", "claude-code"]);
    scratch.write(copy, crlf("Begin.", "End politely."));
    scratch.write(SOURCE, crlf("Begin at dusk.", "End."));
    scratch.expect_exit(0, &["update", "--yes"]);
    assert_contains(scratch.read(copy), "Begin at dusk.");
    assert_contains(scratch.read(copy), "End politely.");
}

#[test]
fn an_update_is_accepted_as_a_whole() {
    let scratch = installed();
    scratch.write(SOURCE, tides("Begin at dawn.", "End."));
    let mut pty = Pty::spawn(&scratch, &["update"]);
    pty.see("Accept the update").send("y<enter>");
    assert_eq!(pty.wait_for_exit(), Some(0));
    assert_contains(scratch.read(CODEXS), "Begin at dawn.");
}
