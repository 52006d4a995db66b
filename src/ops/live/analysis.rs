//! A report for every skill, and which reports a change makes stale.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use crate::analysis::cascade::Cascade;
use crate::analysis::check::{self, Inputs, ReadFile};
use crate::analysis::profile::tools::ToolList;
use crate::analysis::project::plugins::is_manifest;
use crate::analysis::project::{Changes, Snapshot, library};
use crate::analysis::skill::{Role, Skill};
use crate::base::diagnostic::{Diagnostic, Severity};
use crate::eval::{self, Status, TestResult};

/// A skill's state at a glance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Health {
    #[default]
    Fine,
    Warning,
    Error,
}

impl Health {
    fn of(diagnostics: &[Diagnostic], tests: &[TestResult]) -> Self {
        if tests.iter().any(|test| test.status == Status::Fail) {
            return Self::Error;
        }
        match diagnostics.iter().map(|found| found.severity).max() {
            Some(Severity::Error) => Self::Error,
            Some(Severity::Warning) => Self::Warning,
            Some(Severity::Info) | None => Self::Fine,
        }
    }
}

/// The hash of a skill's name, or of a file's path or name, that a report depends on. The skill or
/// file need not exist, since creating it would change the report too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Dependency(u64);

impl Dependency {
    fn on(name_or_path: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        name_or_path.hash(&mut hasher);
        Self(hasher.finish())
    }

    /// On every file of this name, wherever it lies.
    fn on_file_name(name: &Path) -> Self {
        Self::on(("any folder", name))
    }
}

/// A skill's findings, and the results of the tests that run nothing.
#[derive(Debug, PartialEq)]
pub struct Report {
    pub diagnostics: Vec<Diagnostic>,
    pub tests: Vec<TestResult>,
    pub health: Health,
    dependencies: Vec<Dependency>,
    read_files: Vec<ReadFile>,
}

impl Report {
    pub fn of(snapshot: &Snapshot, cascade: &Cascade) -> Self {
        let checked = check::skill(snapshot, cascade);
        let tests = eval::static_tiers(cascade.skill(), checked.unresolved.as_ref());
        Self {
            health: Health::of(&checked.diagnostics, &tests),
            diagnostics: checked.diagnostics,
            tests,
            dependencies: dependencies(cascade, &checked.inputs),
            read_files: checked.inputs.read,
        }
    }

    /// Whether it says that some name is unknown, perhaps with a guess at what was meant.
    fn has_unknown_name(&self) -> bool {
        let mut rules = self.diagnostics.iter().map(|found| found.rule);
        rules.any(|rule| rule.name.starts_with("unknown-"))
    }
}

fn dependencies(cascade: &Cascade, inputs: &Inputs) -> Vec<Dependency> {
    let skill = cascade.skill();
    let required_tools = ToolList::Required.own_entries(skill);
    // Any key may be the name of a middleware, and the skill's own name may have a namesake.
    let keys = cascade.values.keys();
    let names = keys
        .chain(&cascade.base_names)
        .chain(&required_tools)
        .chain([&skill.name]);
    let mut dependencies: Vec<_> = names
        .filter(|name| library::sealed(name).is_none())
        .map(Dependency::on)
        .collect();
    dependencies.extend(inputs.paths.iter().map(Dependency::on));
    for name in &inputs.file_names {
        dependencies.push(Dependency::on_file_name(name));
    }
    dependencies.sort_unstable();
    dependencies.dedup();
    dependencies
}

type Reports = imbl::OrdMap<Arc<Path>, Arc<Report>>;
type SkillPaths = BTreeSet<Arc<Path>>;

/// A snapshot with the report of each of its skills. Its maps are persistent, so a clone is cheap.
#[derive(Clone)]
pub struct Analysis {
    pub snapshot: Snapshot,
    reports: Reports,
    /// The few reports that are not fine, so that listing problems need not visit every skill.
    with_problems: Reports,
    /// The skills whose report has each dependency.
    dependents: imbl::HashMap<Dependency, imbl::HashSet<Arc<Path>>>,
    manifest_findings: Arc<Vec<Diagnostic>>,
}

impl Analysis {
    pub fn new(snapshot: Snapshot) -> Self {
        let all = snapshot.skills().map(|skill| skill.path.clone()).collect();
        let mut analysis = Self {
            manifest_findings: Arc::new(check::manifests::all(&snapshot)),
            snapshot,
            reports: Reports::new(),
            with_problems: Reports::new(),
            dependents: imbl::HashMap::new(),
        };
        analysis.recheck(&all);
        analysis
    }

    pub fn report(&self, skill: &Path) -> Option<&Arc<Report>> {
        self.reports.get(skill)
    }

    /// The skills that have an error or a warning, in order of path.
    pub fn with_problems(&self) -> impl Iterator<Item = (&Arc<Path>, &Arc<Report>)> {
        self.with_problems.iter()
    }

    pub fn health(&self, skill: &Path) -> Health {
        self.report(skill)
            .map_or(Health::Fine, |report| report.health)
    }

    /// The findings for the plugins' manifests and the marketplaces.
    pub fn manifest_findings(&self) -> &[Diagnostic] {
        &self.manifest_findings
    }

    /// The reference files and scripts that are no longer as they were read. Listing a folder again
    /// shows only which files came or went, so after that these must be added to the changes.
    pub fn rewritten_files(&self) -> Vec<Arc<Path>> {
        let root = self.snapshot.root();
        let read: Vec<_> = self
            .reports
            .values()
            .flat_map(|it| &it.read_files)
            .collect();
        let changed = read.par_iter().filter(|file| file.has_changed(root));
        changed.map(|file| file.path.clone()).collect()
    }

    /// Every error and warning in the project, sorted by place.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let of_skills = self
            .with_problems
            .values()
            .flat_map(|report| &report.diagnostics);
        let mut all: Vec<_> = of_skills
            .chain(self.snapshot.problems.iter())
            .chain(self.manifest_findings())
            .filter(|diagnostic| diagnostic.severity > Severity::Info)
            .cloned()
            .collect();
        Diagnostic::sort_and_dedup(&mut all);
        all
    }

    /// Moves on to `next`. Returns the skills that were checked again, or removed.
    pub fn advance(&mut self, next: Snapshot, changes: &Changes) -> SkillPaths {
        // Each changed skill as it was and as it is.
        let mut versions = Vec::new();
        let mut names_changed = false;
        for path in &changes.skills {
            let before = self.snapshot.at(path);
            let after = next.at(path);
            names_changed |= before.map(|skill| &skill.name) != after.map(|skill| &skill.name);
            versions.extend(before.cloned());
            versions.extend(after.cloned());
        }
        let came_or_went = |file: &Path| self.snapshot.has(file) != next.has(file);
        let mut files = changes.files.iter();
        if changes.folders_listed > 0 || files.any(|file| is_manifest(file) || came_or_went(file)) {
            self.manifest_findings = Arc::new(check::manifests::all(&next));
        }
        self.snapshot = next;

        let mut stale = self.dependents_of(&versions);
        stale.extend(changes.skills.iter().cloned());
        for file in &changes.files {
            self.add_users_of_file(file, &mut stale);
        }
        if any_has_role(&versions, Role::Main) {
            // Another main skill may be the top one, which is the only one whose `paths` count.
            let mains = self.snapshot.mains();
            stale.extend(
                mains
                    .filter(|main| main.field("paths").is_some())
                    .map(path_of),
            );
        }
        if names_changed {
            self.add_affected_by_names(&versions, &mut stale);
        }
        self.recheck(&stale);
        stale
    }

    /// The skills whose cascade may depend on any of these: by name, or as their main skill.
    pub(super) fn dependents_of(&self, skills: &[Arc<Skill>]) -> SkillPaths {
        let mut paths = SkillPaths::new();
        for skill in skills {
            self.add_dependents(Dependency::on(&skill.name), &mut paths);
            if skill.role == Some(Role::Main) {
                paths.extend(self.snapshot.skills_within(skill.folder()).map(path_of));
            }
        }
        paths
    }

    fn add_dependents(&self, dependency: Dependency, paths: &mut SkillPaths) {
        if let Some(dependents) = self.dependents.get(&dependency) {
            paths.extend(dependents.iter().cloned());
        }
    }

    /// The skills that own the file, and those that looked for it or for a folder above it.
    fn add_users_of_file(&self, file: &Path, stale: &mut SkillPaths) {
        stale.extend(self.snapshot.owners(file).into_iter().map(path_of));
        let name = Path::new(file.file_name().unwrap_or_default());
        self.add_dependents(Dependency::on_file_name(name), stale);
        for place in file.ancestors() {
            self.add_dependents(Dependency::on(place), stale);
        }
    }

    /// What else may change when a skill is added, removed or renamed.
    fn add_affected_by_names(&self, versions: &[Arc<Skill>], stale: &mut SkillPaths) {
        // Any key of any skill may be a near miss for a middleware's name.
        if any_has_role(versions, Role::Middleware) {
            let skills = self.snapshot.skills();
            stale.extend(
                skills
                    .filter(|skill| !skill.metadata.is_empty())
                    .map(path_of),
            );
        }
        // A main skill may have gained its first skill, or lost its last.
        for skill in versions {
            for mains in self.snapshot.mains_above(skill.folder()) {
                stale.extend(mains.iter().map(path_of));
            }
        }
        // A "did you mean" may have a better guess.
        for (path, report) in &self.with_problems {
            if report.has_unknown_name() {
                stale.insert(path.clone());
            }
        }
    }

    fn recheck(&mut self, paths: &SkillPaths) {
        let snapshot = &self.snapshot;
        let reports: Vec<_> = paths
            .par_iter()
            .map(|path| report_at(snapshot, path))
            .collect();
        for (path, report) in paths.iter().zip(reports) {
            self.forget_dependencies(path);
            match report {
                Some(report) => self.insert_report(path, report),
                None => {
                    self.reports.remove(path);
                    self.with_problems.remove(path);
                }
            }
        }
    }

    fn forget_dependencies(&mut self, path: &Arc<Path>) {
        let Some(report) = self.reports.get(path) else {
            return;
        };
        for dependency in &report.dependencies {
            if let Some(dependents) = self.dependents.get_mut(dependency) {
                dependents.remove(path);
            }
        }
    }

    fn insert_report(&mut self, path: &Arc<Path>, report: Arc<Report>) {
        for dependency in &report.dependencies {
            self.dependents
                .entry(*dependency)
                .or_default()
                .insert(path.clone());
        }
        if report.health == Health::Fine {
            self.with_problems.remove(path);
        } else {
            self.with_problems.insert(path.clone(), report.clone());
        }
        self.reports.insert(path.clone(), report);
    }
}

/// `None` if the skill is gone.
fn report_at(snapshot: &Snapshot, path: &Path) -> Option<Arc<Report>> {
    let cascade = Cascade::resolve(snapshot, snapshot.at(path)?);
    Some(Arc::new(Report::of(snapshot, &cascade)))
}

fn any_has_role(skills: &[Arc<Skill>], role: Role) -> bool {
    skills.iter().any(|skill| skill.role == Some(role))
}

fn path_of(skill: &Arc<Skill>) -> Arc<Path> {
    skill.path.clone()
}
