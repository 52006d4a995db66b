//! The Plans screen, and the keys that it borrows.

use std::fs;
use std::future;

use super::bench::Bench;
use super::keys::*;
use crate::base::config::Config;
use crate::base::disk;
use crate::base::failure::Result;
use crate::base::testing::write;

/// Opens the example project's plan.
fn open_release_plan(bench: &mut Bench) {
    bench.keys(PLANS_SCREEN).keys(OPEN_SAVED);
    bench.wait_for("release.plan.yaml").keys(ENTER);
}

/// Types at the end of the plan's first line, its summary, and leaves the edit open.
fn append_to_summary<'a>(bench: &'a mut Bench, text: &str) -> &'a mut Bench {
    bench.keys(EDIT).keys("<end>").keys(text)
}

#[test]
fn an_edited_plan_is_saved_to_its_file_or_kept() {
    let mut bench = Bench::example(120, 30);
    // Discover starts out typing, and must let the next screen's key through.
    bench.keys(DISCOVER_SCREEN);
    open_release_plan(&mut bench);
    append_to_summary(&mut bench, "X")
        .keys(BACK)
        .wait_for("Esc again");
    bench.keys(SAVE).wait_for("version 2 ●");
    bench.keys(SAVE).wait_until_gone("●");
    assert!(bench.file("release.plan.yaml").contains("next versionX"));

    append_to_summary(&mut bench, "Y").keys(SAVE).keys(QUIT);
    let kept: Vec<_> = disk::plain_files(&bench.root.join(".skilldeck/plans")).collect();
    assert!(fs::read_to_string(&kept[0]).unwrap().contains("versionXY"));
}

#[test]
fn a_plan_that_cannot_be_kept_is_not_lost() {
    let mut bench = Bench::example(120, 30);
    open_release_plan(&mut bench);
    fs::remove_dir_all(bench.root.join(".skilldeck")).ok();
    write(&bench.root, ".skilldeck", "in the way");
    append_to_summary(&mut bench, "X").keys(SAVE);
    bench.keys(DROP).wait_for("next versionX");

    bench.keys(QUIT).wait_for("Unsaved plan");
    assert!(bench.app.effect.is_none());

    bench
        .keys(BACK)
        .keys(OPEN_SAVED)
        .keys(ENTER)
        .wait_for("version 3");
    bench
        .keys(UNDO)
        .wait_for("version 2")
        .wait_for("next versionX");
}

#[test]
fn a_users_binding_keeps_its_meaning_on_every_screen() {
    let bindings = "[keys.normal]\nf5 = 'preview'\nf6 = 'pause-plan'\nf7 = 'runs'";
    let config: Config = toml::from_str(bindings).unwrap();
    let mut bench = Bench::with_config(120, 30, &[], config);
    bench.keys("i").wait_for("Skills 9");
    bench.select("release-n").keys(PLANS_SCREEN);
    bench.wait_for("f7 opens a saved plan").keys("<f7>");
    bench.wait_for("release.plan.yaml").keys(ENTER);

    // With nothing to pause, the key has its usual meaning.
    bench.keys("<f5>").wait_for("SKILL.md preview");

    let endless = |_| future::pending::<Result<()>>();
    bench.app.start_job("plan", endless, |_, ()| {});
    bench
        .keys("<f6>")
        .wait_for("Paused")
        .wait_for("Plan, version 1");
    bench.keys("<f5>").wait_for("Going on.");
    bench.keys(PREVIEW).wait_for("Paused");
}
