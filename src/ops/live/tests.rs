use std::collections::BTreeSet;
use std::fs;

use super::Analysis;
use crate::analysis::project::{Project, Roots, library};
use crate::base::testing::{runs, skill, write};

#[test]
fn updates_agree_with_a_fresh_reading() {
    let paths = [
        "a.skill.md",
        "b.skill.md",
        "t/c.skill.md",
        "t/d/SKILL.md",
        "t/d/index.skill.js",
        "u/e.skill.js",
        "u/lib.js",
        "t/d/notes.md",
        "t/d/evals/evals.json",
        ".gitignore",
        "t/.gitignore",
        ".claude/skills/a/SKILL.md",
        "skills-lock.json",
    ];
    let metadata = [
        "",
        "role: main",
        "role: middleware",
        "$inherit: a",
        "$inherit: [b, c]",
        "a: true",
        "b: 3",
        "role: main, paths: [{ignore: u}]",
        "tools: {required: [c]}",
        "x: 'open",
    ];
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..runs(8) {
        let dir = tempfile::tempdir().unwrap();
        let roots = Roots::project(dir.path()).unwrap();
        let (root, mut project) = (&roots.project, Project::open(roots.clone()));
        let mut analysis = Analysis::new(project.snapshot().clone());
        for _ in 0..60 {
            let (path, name) = (
                paths[random.usize(..paths.len())],
                ["a", "b", "c"][random.usize(..3)],
            );
            // The watcher reports the first folder that is new, or else the file.
            let mut touched = root
                .join(path)
                .ancestors()
                .filter(|above| !above.exists())
                .last()
                .map_or(root.join(path), ToOwned::to_owned);
            match (random.usize(..8), path.rsplit('.').next()) {
                (0, _) => _ = fs::remove_file(root.join(path)),
                (1, _) if path.starts_with("t/d") => {
                    touched = root.join("t/d");
                    _ = fs::remove_dir_all(&touched);
                }
                (_, Some("gitignore")) => {
                    // None hides a link's target: what git ignores is not watched.
                    let patterns = ["", "c.*", "e.*", "u\n.claude", "evals"];
                    write(root, path, patterns[random.usize(..patterns.len())])
                }
                _ if path == "skills-lock.json" => {
                    write(root, path, &format!(r#"{{"skills": {{"{name}": {{}}}}}}"#))
                }
                (_, Some("md")) => {
                    let links = ["", "[n](../t/d/notes.md)", "[a](../a.skill.md) [d](../t/d)"]
                        [random.usize(..3)];
                    write(
                        root,
                        path,
                        &(skill(name, metadata[random.usize(..metadata.len())]) + links),
                    )
                }
                _ if path == "u/lib.js" => {
                    write(root, path, &format!("export const name = '{name}'"))
                }
                _ if path.starts_with('u') => write(
                    root,
                    path,
                    "import {name} from './lib.js'; export const frontmatter = {name}",
                ),
                _ => write(
                    root,
                    path,
                    [
                        "// @generated source-hash:0\n",
                        "export const frontmatter = {}",
                    ][random.usize(..2)],
                ),
            }
            let changes = project.update(&BTreeSet::from([touched]));
            analysis.advance(project.snapshot().clone(), &changes);
            let fresh = Analysis::new(Project::open(project.roots().clone()).into_snapshot());
            assert_eq!(
                analysis.snapshot.skills().collect::<Vec<_>>(),
                fresh.snapshot.skills().collect::<Vec<_>>(),
                "after {path}"
            );
            assert!(
                analysis
                    .snapshot
                    .project_files()
                    .eq(fresh.snapshot.project_files())
            );
            for skill in fresh.snapshot.skills() {
                assert_eq!(
                    analysis.report(&skill.path),
                    fresh.report(&skill.path),
                    "{} after {path}",
                    skill.path.display()
                );
            }
        }
    }
}

#[test]
fn a_change_rechecks_only_what_rests_on_it() {
    let dir = tempfile::tempdir().unwrap();
    let roots = Roots::project(dir.path()).unwrap();
    for (name, metadata) in [
        ("base", ""),
        ("child", "$inherit: base"),
        ("grandchild", "$inherit: child"),
        ("stranger", ""),
    ] {
        write(
            &roots.project,
            &format!("{name}.skill.md"),
            &skill(name, metadata),
        );
    }
    let mut project = Project::open(roots.clone());
    let mut analysis = Analysis::new(project.snapshot().clone());
    write(&roots.project, "base.skill.md", &skill("base", "tone: dry"));
    let changes = project.update(&BTreeSet::from([roots.project.join("base.skill.md")]));
    let rechecked: Vec<_> = analysis
        .advance(project.snapshot().clone(), &changes)
        .iter()
        .map(|path| crate::base::disk::slashed(path))
        .collect();
    assert_eq!(
        rechecked,
        ["base.skill.md", "child.skill.md", "grandchild.skill.md"]
    );
    assert_eq!(changes.folders_listed, 0);
}

#[test]
fn a_new_folder_costs_a_walk_of_itself_alone() {
    let dir = tempfile::tempdir().unwrap();
    let roots = Roots::project(dir.path()).unwrap();
    let root = &roots.project;
    write(root, ".gitignore", "build/");
    for number in 0..20 {
        write(
            root,
            &format!("s{number}/SKILL.md"),
            &skill(&format!("s{number}"), ""),
        );
    }
    let mut project = Project::open(roots.clone());
    write(root, "new/inner/SKILL.md", &skill("inner", ""));
    write(root, "build/made/SKILL.md", &skill("made", ""));
    let changes = project.update(&BTreeSet::from([root.join("new"), root.join("build")]));
    assert_eq!(changes.folders_listed, 2);
    assert_eq!(project.snapshot().skills().len(), 21);
}

#[test]
fn the_library_has_no_problems() {
    let snapshot = crate::analysis::project::Snapshot::empty("/project".as_ref());
    for skill in library::all() {
        let report = super::Report::of(
            &snapshot,
            &crate::analysis::cascade::Cascade::resolve(&snapshot, skill),
        );
        assert_eq!(
            (&skill.name, &report.diagnostics),
            (&skill.implied_name, &vec![])
        );
    }
}
