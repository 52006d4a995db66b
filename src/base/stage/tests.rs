//! What a stage sees, and what the store refuses to write.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::store::Store;
use super::{Change, Proposal, Stage};
use crate::base::config::Home;
use crate::base::disk::Scratch;
use crate::base::testing::write;

fn proposal_of(change: Change) -> Proposal {
    Proposal {
        changes: vec![change],
        ..Proposal::default()
    }
}

#[test]
fn a_write_of_the_same_size_in_the_same_instant_is_seen_and_taken_back() {
    let project = Scratch::new().unwrap();
    let names = ["changed", "gone", "kept", "same"];
    for name in names {
        write(project.path(), name, "old");
    }
    let mut stage = Stage::copy(project.path(), names.map(Path::new)).unwrap();
    stage.track(Path::new("kept"));
    for (name, text) in [
        ("changed", "new"),
        ("kept", "new"),
        ("made", "new"),
        ("same", "old"),
    ] {
        fs::write(stage.root().join(name), text).unwrap();
    }
    fs::remove_file(stage.root().join("gone")).unwrap();
    assert_eq!(
        stage.touched(),
        ["changed", "gone", "kept", "made"].map(PathBuf::from)
    );

    stage.revert_all_but(&[Path::new("kept")]).unwrap();
    assert_eq!(stage.touched(), [Path::new("kept")]);
    assert_eq!(
        stage.changes(),
        [Change {
            path: "kept".into(),
            old: Some("old".into()),
            new: Some("new".into()),
            ..Change::default()
        }]
    );
}

#[test]
fn nothing_is_applied_outside_the_project_or_in_its_repository() {
    let folder = Scratch::new().unwrap();
    let root = folder.path().join("project");
    let outside = folder.path().join("outside");
    write(&root, "repository/config", "old");
    write(&root, "inside", "old");
    fs::create_dir(&outside).unwrap();
    symlink("repository", root.join(".git")).unwrap();
    symlink(&outside, root.join("door")).unwrap();
    symlink(outside.join("new"), root.join("dangling")).unwrap();
    symlink(root.join("inside"), outside.join("back")).unwrap();
    let home = Home::at(&folder.path().join("home"));
    let store = Store {
        home: &home,
        root: &root,
    };
    let refuses = |change: Change| store.apply(&proposal_of(change)).is_err();

    for path in [
        "../outside/new",
        "door/new",
        "dangling",
        "absent/../door/new",
        ".git/config",
        "repository/config",
    ] {
        assert!(refuses(Change::to(&root, path, "new".into())), "{path}");
    }
    assert!(refuses(Change {
        path: "door/back".into(),
        old: Some("old".into()),
        new: None,
        ..Change::default()
    }));
    assert_eq!(fs::read_dir(&outside).unwrap().count(), 1);
    assert!(!refuses(Change::to(&root, "./inside", "new".into())));
}

#[test]
fn text_is_never_applied_over_a_file_that_is_not_valid_text() {
    let folder = Scratch::new().unwrap();
    let root = folder.path().join("project");
    write(&root, "notes.md", "");
    fs::write(root.join("notes.md"), b"a\ncr\xeape").unwrap();
    let home = Home::at(&folder.path().join("home"));
    let store = Store {
        home: &home,
        root: &root,
    };
    let apply = |new: &[u8]| store.apply(&proposal_of(Change::to(&root, "notes.md", new.into())));
    let on_disk = || fs::read(root.join("notes.md")).unwrap();

    let message = apply(b"text").unwrap_err().message;
    assert!(message.starts_with("notes.md:2:3: byte 0xEA"), "{message}");
    assert_eq!(on_disk(), b"a\ncr\xeape");

    apply(b"\x89PNG\0").unwrap();
    store.undo().unwrap();
    assert_eq!(on_disk(), b"a\ncr\xeape");
}
