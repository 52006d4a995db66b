//! Tests that an update does little work, and gives what a fresh reading would.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;

use super::{Analysis, Report};
use crate::analysis::cascade::Cascade;
use crate::analysis::project::{Project, Roots, Snapshot, library};
use crate::base::disk;
use crate::base::testing::{runs, skill, write};

const PATHS: &[&str] = &[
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
const METADATA: &[&str] = &[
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
/// None hides a link's target, because what git ignores is not watched.
const IGNORE_PATTERNS: &[&str] = &["", "c.*", "e.*", "u\n.claude", "evals"];
const LINKS: &[&str] = &["", "[n](../t/d/notes.md)", "[a](../a.skill.md) [d](../t/d)"];
const MODULES: &[&str] = &[
    "// @generated source-hash:0\n",
    "export const frontmatter = {}",
];

fn pick(random: &mut Rng, choices: &[&'static str]) -> &'static str {
    choices[random.usize(..choices.len())]
}

fn random_text(random: &mut Rng, path: &str, name: &str) -> String {
    match path {
        ".gitignore" | "t/.gitignore" => pick(random, IGNORE_PATTERNS).into(),
        "skills-lock.json" => format!(r#"{{"skills": {{"{name}": {{}}}}}}"#),
        "u/lib.js" => format!("export const name = '{name}'"),
        "u/e.skill.js" => "import {name} from './lib.js'; export const frontmatter = {name}".into(),
        _ if path.ends_with(".md") => {
            let links = pick(random, LINKS);
            skill(name, pick(random, METADATA)) + links
        }
        _ => pick(random, MODULES).into(),
    }
}

/// Writes the file, or now and then removes it or its folder. Returns what a watcher would report:
/// the topmost folder that is new or gone, or else the file.
fn change_at_random(random: &mut Rng, root: &Path, path: &str) -> PathBuf {
    let name = pick(random, &["a", "b", "c"]);
    let file = root.join(path);
    let first_absent = file.ancestors().filter(|above| !above.exists()).last();
    let touched = first_absent.unwrap_or(&file).to_owned();
    match random.usize(..8) {
        0 => {
            let _ = fs::remove_file(&file);
        }
        1 if path.starts_with("t/d") => {
            let folder = root.join("t/d");
            let _ = fs::remove_dir_all(&folder);
            return folder;
        }
        _ => write(root, path, &random_text(random, path, name)),
    }
    touched
}

fn assert_same(updated: &Analysis, fresh: &Analysis, changed: &str) {
    assert_eq!(
        updated.snapshot.skills().collect::<Vec<_>>(),
        fresh.snapshot.skills().collect::<Vec<_>>(),
        "after {changed}"
    );
    assert_eq!(
        updated.snapshot.project_files().collect::<Vec<_>>(),
        fresh.snapshot.project_files().collect::<Vec<_>>(),
        "after {changed}"
    );
    for skill in fresh.snapshot.skills() {
        assert_eq!(
            updated.report(&skill.path),
            fresh.report(&skill.path),
            "{} after {changed}",
            skill.path.display()
        );
    }
    assert!(
        updated.with_problems().eq(fresh.with_problems()),
        "after {changed}"
    );
    assert_eq!(
        updated.diagnostics(),
        fresh.diagnostics(),
        "after {changed}"
    );
}

#[test]
fn updates_agree_with_a_fresh_reading() {
    let mut random = Rng::with_seed(6);
    for _ in 0..runs(8) {
        let dir = tempfile::tempdir().unwrap();
        let roots = Roots::project(dir.path()).unwrap();
        let mut project = Project::open(roots.clone());
        let mut analysis = Analysis::new(project.snapshot().clone());
        for _ in 0..60 {
            let path = pick(&mut random, PATHS);
            let touched = change_at_random(&mut random, &roots.project, path);
            let changes = project.update(&BTreeSet::from([touched]));
            analysis.advance(project.snapshot().clone(), &changes);
            let fresh = Project::open(project.roots().clone());
            // Ignored files are searched once for a missing name, and are not watched after that.
            if fresh.roots().named != project.roots().named {
                break;
            }
            assert_same(&analysis, &Analysis::new(fresh.into_snapshot()), path);
        }
    }
}

#[test]
fn a_base_that_goes_missing_is_looked_for_among_ignored_files() {
    let dir = tempfile::tempdir().unwrap();
    let roots = Roots::project(dir.path()).unwrap();
    let root = &roots.project;
    write(root, ".gitignore", "built");
    write(root, "built/base.skill.md", &skill("base", ""));
    write(root, "base.skill.md", &skill("base", ""));
    write(root, "child.skill.md", &skill("child", "$inherit: base"));
    let mut project = Project::open(roots.clone());
    write(root, "base.skill.md", &skill("renamed", ""));
    project.update(&BTreeSet::from([root.join("base.skill.md")]));
    let base = project.snapshot().named("base").unwrap();
    assert!(base.path.starts_with("built"));
}

const BODIES: &[&str] = &[
    "[n](notes.md) [m](references/more.md)",
    "[m](More.md) [n](../notes.md) [e](../../../s/SKILL.md) [l](scripts/lost.py)",
    "Run `scripts/lost.py`, and read NOTES.md.",
    "Run `${CLAUDE_PLUGIN_ROOT}/scripts/lost.py`.",
    "[d](../old/d/notes.md) [e](../../e/SKILL.md) [m](more.md) [f](../group/f/SKILL.md)",
];
const MANIFESTS: &[&str] = &[
    "{",
    r#"{"name": "p"}"#,
    r#"{"name": "p", "skills": ["./d", "./skills/group"]}"#,
];
const MARKETPLACES: &[&str] = &[
    r#"{"plugins": [{"name": "q", "source": "./t"}]}"#,
    r#"{"plugins": [{"name": "q", "source": "./", "skills": "./t/d"}]}"#,
];
const SETTINGS: &[&str] = &[
    "exclude = ['t/d']",
    "targets = ['codex']",
    "ignore = [{rules = ['broken-link'], paths = ['t']}]",
    "[",
];
/// Each path, with the texts that it may have.
const BUNDLED_FILES: &[(&str, &[&str])] = &[
    ("s/SKILL.md", BODIES),
    ("s/scripts/lost.py", &[""]),
    ("t/SKILL.md", BODIES),
    ("t/d/SKILL.md", BODIES),
    ("t/d/notes.md", BODIES),
    ("t/d/references/more.md", BODIES),
    ("t/d/scripts/go.sh", &["true\n", "true\r\n"]),
    ("t/e/SKILL.md", BODIES),
    ("t/scripts/lost.py", &[""]),
    ("t/skills/SKILL.md", BODIES),
    ("t/skills/group/SKILL.md", BODIES),
    ("t/skills/group/f/SKILL.md", BODIES),
    ("t/.claude-plugin/plugin.json", MANIFESTS),
    (".claude-plugin/marketplace.json", MARKETPLACES),
    ("skilldeck.toml", SETTINGS),
];

#[test]
fn findings_follow_references_scripts_manifests_and_settings() {
    let mut random = Rng::with_seed(16);
    for _ in 0..runs(4) {
        let dir = tempfile::tempdir().unwrap();
        let roots = Roots::project(dir.path()).unwrap();
        let mut project = Project::open(roots.clone());
        let mut analysis = Analysis::new(project.snapshot().clone());
        for _ in 0..100 {
            let (path, texts) = BUNDLED_FILES[random.usize(..BUNDLED_FILES.len())];
            let file = roots.project.join(path);
            let first_absent = file.ancestors().filter(|above| !above.exists()).last();
            let touched = first_absent.unwrap_or(&file).to_owned();
            if file.exists() && random.bool() {
                fs::remove_file(&file).unwrap();
            } else {
                let text = pick(&mut random, texts);
                let name = disk::file_name(disk::parent(&file));
                let head = if path.ends_with(".md") {
                    skill(&name, "") + "\n"
                } else {
                    String::new()
                };
                write(&roots.project, path, &(head + text));
            }
            let changes = project.update(&BTreeSet::from([touched]));
            analysis.advance(project.snapshot().clone(), &changes);
            let fresh = Analysis::new(Project::open(roots.clone()).into_snapshot());
            assert_same(&analysis, &fresh, path);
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
    let rechecked = analysis.advance(project.snapshot().clone(), &changes);
    let rechecked: Vec<_> = rechecked.iter().map(|path| disk::slashed(path)).collect();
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
fn a_rescan_finds_the_reference_files_that_were_rewritten() {
    let dir = tempfile::tempdir().unwrap();
    let roots = Roots::project(dir.path()).unwrap();
    write(
        &roots.project,
        "a/SKILL.md",
        &(skill("a", "") + "[b](b.md)"),
    );
    write(&roots.project, "a/b.md", "");
    let mut project = Project::open(roots.clone());
    let mut analysis = Analysis::new(project.snapshot().clone());
    assert_eq!(analysis.rewritten_files(&project.rescan()), []);

    write(&roots.project, "a/b.md", "[gone](gone.md)");
    let mut changes = project.rescan();
    let rewritten = analysis.rewritten_files(&changes);
    changes.files.extend(rewritten);
    analysis.advance(project.snapshot().clone(), &changes);
    assert_eq!(
        analysis.diagnostics()[0].to_string(),
        "a/b.md:1:8: gone.md does not exist"
    );
}

#[test]
fn the_library_has_no_problems() {
    let snapshot = Snapshot::empty("/project".as_ref());
    for skill in library::all() {
        let report = Report::of(&snapshot, &Cascade::resolve(&snapshot, skill));
        assert_eq!(skill.name, skill.implied_name);
        assert_eq!(report.diagnostics, [], "{}", skill.name);
    }
}
