//! A report for every skill, and which reports a change makes stale.

use std::collections::BTreeSet;
use std::mem;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::report::{Dependency, Health, Report};
use crate::analysis::cascade::Cascade;
use crate::analysis::cases;
use crate::analysis::check;
use crate::analysis::project::plugins::{folder_of_manifest, is_manifest};
use crate::analysis::project::{Changes, Snapshot};
use crate::analysis::skill::{Role, Skill};
use crate::base::diagnostic::{Diagnostic, Severity};
use crate::base::disk;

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
    /// The findings of each manifest that has any.
    of_manifests: imbl::OrdMap<Arc<Path>, Arc<Vec<Diagnostic>>>,
    /// The findings about links, folders and settings.
    of_project: Arc<Vec<Diagnostic>>,
}

impl Analysis {
    pub fn new(snapshot: Snapshot) -> Self {
        let all = snapshot.skills().map(|skill| skill.path.clone()).collect();
        let mut analysis = Self {
            of_manifests: imbl::OrdMap::new(),
            of_project: Arc::new(check::outside_skills(&snapshot)),
            snapshot,
            reports: Reports::new(),
            with_problems: Reports::new(),
            dependents: imbl::HashMap::new(),
        };
        analysis.recheck(&all);
        analysis.recheck_manifests(|_| true);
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
    pub fn manifest_findings(&self) -> impl Iterator<Item = &Diagnostic> {
        self.of_manifests.values().flat_map(|all| all.iter())
    }

    /// The findings about links, folders and `skilldeck.toml`.
    pub fn project_findings(&self) -> &[Diagnostic] {
        &self.of_project
    }

    /// A quick test, which may miss that the two agree.
    pub fn has_same_problems(&self, other: &Self) -> bool {
        self.with_problems.ptr_eq(&other.with_problems)
            && self.of_manifests.ptr_eq(&other.of_manifests)
            && Arc::ptr_eq(&self.of_project, &other.of_project)
    }

    /// The reference files and scripts that are no longer as they were read. Listing a folder again
    /// shows only which files came or went, so after that these must be added to the changes.
    pub fn rewritten_files(&self, changes: &Changes) -> Vec<Arc<Path>> {
        let snapshot = &self.snapshot;
        let mut readers = Vec::new();
        if changes.is_full_scan {
            readers.extend(snapshot.skills());
        }
        for folder in &changes.listed {
            readers.extend(snapshot.skills_within(&folder.path));
            readers.extend(snapshot.owners(&folder.path));
        }
        let reports = readers.par_iter().filter_map(|it| self.report(&it.path));
        let read = reports.flat_map_iter(|report| &report.read_files);
        let changed = read.filter(|file| file.has_changed(snapshot.root()));
        changed.map(|file| file.path.clone()).collect()
    }

    /// Every error and warning in the project, sorted by place.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let of_skills = self
            .with_problems
            .values()
            .flat_map(|report| &report.diagnostics);
        let mut all: Vec<_> = of_skills
            .chain(self.project_findings())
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
        let before = mem::replace(&mut self.snapshot, next);
        self.recheck_outside_skills(&before, changes);

        let mut stale = self.dependents_of(&versions);
        if before.settings != self.snapshot.settings {
            stale.extend(self.snapshot.skills().map(path_of));
        }
        stale.extend(changes.skills.iter().cloned());
        for file in &changes.files {
            self.add_users_of_file(file, &mut stale);
        }
        // An empty folder comes and goes with no file.
        for folder in &changes.listed {
            self.add_dependents(Dependency::on(&*folder.path), &mut stale);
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

    fn recheck_outside_skills(&mut self, before: &Snapshot, changes: &Changes) {
        let snapshot = self.snapshot.clone();
        let of_project = check::outside_skills(&snapshot);
        if of_project != *self.of_project {
            self.of_project = Arc::new(of_project);
        }
        // A manifest's findings depend on its text, and on what exists in its plugin's folder.
        let mut places: Vec<&Path> = changes.listed.iter().map(|it| &*it.path).collect();
        for file in &changes.files {
            if is_manifest(file) || before.has(file) != snapshot.has(file) {
                places.push(file);
            }
        }
        if changes.is_full_scan || before.settings != snapshot.settings {
            self.recheck_manifests(|_| true);
        } else if !places.is_empty() {
            self.recheck_manifests(|manifest| {
                let folder = folder_of_manifest(manifest);
                places.iter().any(|it| disk::is_at_or_under(it, folder))
            });
        }
    }

    fn recheck_manifests(&mut self, is_stale: impl Fn(&Path) -> bool) {
        let present = self.snapshot.plugins().manifests().keys();
        let known = present.chain(self.of_manifests.keys());
        let stale: SkillPaths = known.filter(|file| is_stale(file)).cloned().collect();
        for file in stale {
            let findings = check::manifests::as_saved(&self.snapshot, &file);
            let old = self.of_manifests.get(&file).map_or(&[][..], |old| old);
            if findings == old {
                continue;
            }
            if findings.is_empty() {
                self.of_manifests.remove(&file);
            } else {
                self.of_manifests.insert(file, Arc::new(findings));
            }
        }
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
        let tested = cases::skills_tested_by(&self.snapshot, file);
        stale.extend(tested.into_iter().map(path_of));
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
                    self.forget_problems(path);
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
            self.forget_problems(path);
        } else if self.with_problems.get(path) != Some(&report) {
            self.with_problems.insert(path.clone(), report.clone());
        }
        self.reports.insert(path.clone(), report);
    }

    /// It leaves the map alone if it can, for [`Self::has_same_problems`].
    fn forget_problems(&mut self, path: &Path) {
        if self.with_problems.contains_key(path) {
            self.with_problems.remove(path);
        }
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
