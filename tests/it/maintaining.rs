//! A maintainer's day in the workbench, in a real terminal and a real repository.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::Scratch;
use crate::support::pty::Pty;
use crate::{assert_contains, assert_lacks, eventually, skill, skill_saying};

/// Three committed skills. Two of them link to the third.
fn repository(link: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("skills/knots/SKILL.md", skill("knots", &[]));
    for name in ["sails", "tides"] {
        let body = format!("Moor the boat.\n\nSee [knots]({link}).");
        scratch.write(format!("skills/{name}/SKILL.md"), skill_saying(name, &body));
    }
    scratch.commit_all();
    scratch
}

fn sound_repository() -> Scratch {
    repository("../knots/SKILL.md")
}

fn open_overview(scratch: &Scratch) -> Pty {
    let mut pty = Pty::open(scratch);
    pty.see("nothing since HEAD");
    pty
}

fn see_gone<'a>(pty: &'a mut Pty, text: &str) -> &'a mut Pty {
    pty.wait_until(&format!("the end of {text}"), |screen| {
        !screen.contents().contains(text)
    })
}

#[track_caller]
fn assert_as_committed(scratch: &Scratch) {
    let status = scratch.command("git", &["status", "--porcelain"]).output();
    assert_eq!(String::from_utf8_lossy(&status.unwrap().stdout), "");
}

#[test]
fn a_rename_goes_through_a_diff_and_can_be_undone() {
    let scratch = sound_repository();
    let mut pty = open_overview(&scratch);
    pty.send("/knots<enter>").see("skills/knots/SKILL.md");
    pty.send("<f2><ctrl-u>hitches<enter>")
        .see("Review: rename of knots to hitches");
    assert_as_committed(&scratch);

    pty.send("A").see("takes it back");
    pty.see("skills/hitches/SKILL.md").see("name: hitches");
    assert!(!scratch.exists("skills/knots"));
    assert_contains(
        scratch.read("skills/tides/SKILL.md"),
        "(../hitches/SKILL.md)",
    );

    pty.see("2~name: hitches").send("w").see("R hitches");
    pty.see("Was      skills/knots/SKILL.md")
        .see("- name: knots");
    assert_lacks(pty.text(), "D knots");

    pty.send("1Z").see("Undid the rename").see("name: knots");
    assert_as_committed(&scratch);
}

#[test]
fn a_removal_can_be_undone() {
    let scratch = sound_repository();
    let mut pty = open_overview(&scratch);
    pty.send("/knots<enter>").see("skills/knots/SKILL.md");
    pty.send("<delete>").see("Still referring to it: 2 lines");
    pty.send("A").see("2 warnings");
    assert!(!scratch.exists("skills/knots"));
    pty.send("Z").see("Undid the removal");
    assert_as_committed(&scratch);
}

#[test]
fn a_replacement_reaches_every_skill_through_a_diff() {
    let scratch = sound_repository();
    scratch.write("skills/tides/notes.md", "Moor the ship.\r\nThen rest.\r\n");
    let mut pty = Pty::open(&scratch);
    pty.see("Overview")
        .send("sMoor the b")
        .see("2 matches in 2 files");
    pty.send("<backspace><ctrl-r>(boat|ship)")
        .see("3 matches in 3 files");
    pty.send("<tab>Tie the ${1} up<enter>")
        .see("Review: replacement");
    assert_lacks(scratch.read("skills/tides/SKILL.md"), "Tie");

    pty.send("A").see("Wrote 3 files").see("No match");
    for name in ["sails", "tides"] {
        let text = scratch.read(&format!("skills/{name}/SKILL.md"));
        assert_contains(text, "\nTie the boat up.\n");
    }
    assert_eq!(
        scratch.read("skills/tides/notes.md"),
        "Tie the ship up.\r\nThen rest.\r\n"
    );
}

#[test]
fn enter_opens_a_match_at_its_line() {
    let scratch = sound_repository();
    let mut pty = open_overview(&scratch);
    pty.send("sSee [knots").see("2 matches");
    pty.send("<down><enter>")
        .see("skills/tides/SKILL.md line 8");
}

#[test]
fn a_group_is_fixed_from_the_overview_through_one_diff() {
    let scratch = repository("../../sea/knots/SKILL.md");
    let mut pty = open_overview(&scratch);
    pty.see("dead links to files that lie elsewhere")
        .see("2 findings · fixable");
    pty.send("f").see("Review: fix of 2 findings");
    assert_as_committed(&scratch);

    pty.send("A")
        .see("Problems  none")
        .see("2 skills, 2 files since HEAD");
    assert_contains(scratch.read("skills/sails/SKILL.md"), "(../knots/SKILL.md)");
    pty.send("Z").see("2 findings · fixable");
    assert_as_committed(&scratch);
}

#[test]
fn a_folder_of_dead_symbolic_links_is_one_cause_with_one_fix() {
    let scratch = sound_repository();
    for name in ["sails", "tides"] {
        let folder = scratch.project.join(".gemini/skills").join(name);
        fs::create_dir_all(&folder).unwrap();
        let old_place = format!("../../../{name}/SKILL.md");
        symlink(old_place, folder.join("SKILL.md")).unwrap();
    }
    let mut pty = Pty::open(&scratch);
    pty.see("from 1 cause")
        .see("dead symbolic links, 2 of them");
    pty.send("X").see("group by").send("f").see("relinked");
    see_gone(pty.send("A").see("Wrote 2 files"), "dead symbolic links");
    assert_contains(scratch.read(".gemini/skills/tides/SKILL.md"), "name: tides");
}

#[test]
fn ignoring_a_group_hides_no_other() {
    let scratch = repository("../../wiki/knots.md");
    scratch.write("skills/knots/SKILL.md", skill_saying("knots", "[a](a.md)"));
    scratch.write("skilldeck.toml", "# Ours.\nexclude = ['old']\n");
    let mut pty = Pty::open(&scratch);
    pty.see("3 warnings, from 2 causes");
    pty.send("#").see("broken-link in these 2 files");
    pty.send("<enter>").see("Problems  1 warning");
    assert_eq!(
        scratch.read("skilldeck.toml"),
        r#"# Ours.
exclude = ['old']

[[ignore]]
rules = ["broken-link"]
paths = [
  "skills/sails/SKILL.md",
  "skills/tides/SKILL.md",
]
"#
    );
}

#[test]
fn a_missing_link_offers_its_file_and_a_changed_name_the_rename() {
    let scratch = Scratch::new();
    let text = skill_saying("hitches", "See [more](references/more.md).");
    scratch.write("knots/SKILL.md", text);
    scratch.skill_in("tides");
    let mut pty = Pty::open(&scratch);
    pty.see("2 warnings")
        .send("X/more.md<enter>")
        .see("create the file");
    pty.send("f")
        .see("knots/references/more.md")
        .send("<enter>");
    eventually("the file", || scratch.exists("knots/references/more.md"));

    pty.see("1 warning").send("0").see("f rename").send("f");
    pty.see("Which name")
        .send("<enter>")
        .see("Review: rename")
        .send("A");
    eventually("the folder", || {
        scratch.exists("hitches/references/more.md")
    });
}

#[test]
fn changes_are_marked_reverted_and_forgotten_at_a_commit() {
    let scratch = sound_repository();
    let mut pty = open_overview(&scratch);
    let committed = scratch.read("skills/tides/SKILL.md");
    let edited = committed.replace("Moor the boat.", "Moor the boat twice, with care.");
    scratch.write("skills/tides/SKILL.md", &edited);
    pty.see("1 skill, 1 file since HEAD");
    pty.send("w")
        .see("+ Moor the boat twice")
        .see("when loaded");
    pty.send("<enter>").see("6~Moor the boat twice");
    pty.send("H<ctrl-s>").see("Saved");
    assert_as_committed(&scratch);

    scratch.write("skills/tides/SKILL.md", &edited);
    pty.send("0").see("1 skill, 1 file since HEAD");
    scratch.commit_all();
    pty.see("nothing since HEAD");
    pty.send("@").see("Compare with");
    pty.send("HEAD~1<enter>")
        .see("Changes since HEAD~1")
        .see("M tides");
}

#[test]
fn a_revert_keeps_line_ends_and_the_executable_bit() {
    let scratch = sound_repository();
    scratch.write(".gitattributes", "*.md text eol=crlf\n");
    scratch.write_script("skills/knots/tie.sh", "true");
    let text = skill_saying("knots", "Tie it.").replace('\n', "\r\n");
    scratch.write("skills/knots/SKILL.md", &text);
    scratch.commit_all();
    scratch.write("skills/knots/SKILL.md", text.replace("Tie", "Untie"));
    fs::remove_file(scratch.project.join("skills/knots/tie.sh")).unwrap();

    let mut pty = Pty::open(&scratch);
    pty.see("2 files since HEAD").send("w").see("+ Untie it.");
    assert_lacks(pty.text(), "- name");
    pty.send("x")
        .see("Review")
        .send("A")
        .see("Nothing has changed");
    assert_eq!(scratch.read("skills/knots/SKILL.md"), text);
    assert_as_committed(&scratch);
}

#[test]
fn a_replacement_in_unsaved_text_saves_first_and_refuses_an_unknown_group() {
    let scratch = sound_repository();
    let mut pty = open_overview(&scratch);
    pty.send("/tides<enter>e<ctrl-f>boat<enter>old <esc>")
        .see("1 unsaved")
        .see("quit");
    pty.send("s<ctrl-r>(old) boat").see("6  Moor the old boat.");
    pty.send("<tab>$1_ship<enter>")
        .see("there is no group `1_ship`");
    pty.send("<ctrl-u>${1}_ship<enter>").see("Unsaved edits");
    pty.send("s").see("Review").send("A").see("No match");
    pty.see("esc and then Z takes it back");
    assert_contains(scratch.read("skills/tides/SKILL.md"), "Moor the old_ship.");
}

#[test]
fn the_selection_outlasts_a_checkout_and_a_restart() {
    let scratch = sound_repository();
    let mut pty = open_overview(&scratch);
    pty.send("/sails<enter><esc>")
        .see("Skills 3 ")
        .see("name: sails");
    fs::remove_dir_all(scratch.project.join("skills/sails")).unwrap();
    pty.see("Skills 2 ");
    scratch.git(&["checkout", "-q", "."]);
    pty.see("Skills 3 ").see("name: sails");

    see_gone(pty.send("c_"), "Cascade").send("q");
    pty.wait_for_exit();
    let mut pty = Pty::open(&scratch);
    pty.see("name: sails");
    assert_lacks(pty.text(), "Cascade");
}

#[test]
fn status_names_a_copy_that_its_source_has_left_behind() {
    let scratch = sound_repository();
    scratch.json(&["install", "knots", "--agent", "claude-code", "--yes"]);
    assert_lacks(scratch.printed(&["status"]), "outdated");
    scratch.write("skills/knots/SKILL.md", skill_saying("knots", "Tie it."));
    let status = scratch.printed(&["status"]);
    assert_contains(&status, "1 outdated");
    assert_contains(&status, "the copy in .claude/skills/knots differs");
}
