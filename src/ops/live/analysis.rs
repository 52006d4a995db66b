//! Findings and test results for every skill, and which of them a change makes stale.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use crate::analysis::cascade::Cascade;
use crate::analysis::check;
use crate::analysis::profile::tools;
use crate::analysis::project::{Changes, Snapshot};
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

#[derive(Debug, PartialEq)]
pub struct Report {
    pub diagnostics: Vec<Diagnostic>,
    pub tests: Vec<TestResult>,
    pub health: Health,
    /// Hashes of the names and linked paths that the report rests on, whether or not they exist.
    names: Vec<u64>,
}

fn hash(name: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    name.hash(&mut hasher);
    hasher.finish()
}

impl Report {
    pub fn of(snapshot: &Snapshot, cascade: &Cascade) -> Self {
        let skill = cascade.skill();
        let check::Checked {
            diagnostics,
            unresolved,
        } = check::skill(snapshot, cascade);
        let tests = eval::own_tiers(skill, unresolved.as_ref());
        let health = match diagnostics
            .iter()
            .map(|diagnostic| diagnostic.severity)
            .max()
        {
            _ if tests.iter().any(|test| test.status == Status::Fail) => Health::Error,
            Some(Severity::Error) => Health::Error,
            Some(Severity::Warning) => Health::Warning,
            _ => Health::Fine,
        };
        let required = tools::own_entries(skill, "required");
        let names = cascade
            .values
            .keys()
            .chain(&cascade.base_names)
            .chain(&required)
            .chain([&skill.name])
            .filter(|name| crate::analysis::project::library::sealed(name).is_none())
            .map(hash)
            .chain(check::links::outside(skill).map(|path| hash(&path)))
            .collect();
        Self {
            diagnostics,
            tests,
            health,
            names,
        }
    }
}

type Reports = imbl::OrdMap<Arc<Path>, Arc<Report>>;

#[derive(Clone)]
pub struct Analysis {
    pub snapshot: Snapshot,
    reports: Reports,
    /// The few reports that are not fine, so that listing problems need not visit every skill.
    troubled: Reports,
    /// For the hash of a name, the skills whose report rests on it.
    users: imbl::HashMap<u64, imbl::HashSet<Arc<Path>>>,
}

impl Analysis {
    pub fn new(snapshot: Snapshot) -> Self {
        let all = snapshot.skills().map(|skill| skill.path.clone()).collect();
        let mut analysis = Self {
            snapshot,
            reports: Reports::new(),
            troubled: Reports::new(),
            users: imbl::HashMap::new(),
        };
        analysis.recheck(&all);
        analysis
    }

    pub fn report(&self, skill: &Path) -> Option<&Arc<Report>> {
        self.reports.get(skill)
    }

    pub fn troubled(&self) -> impl Iterator<Item = (&Arc<Path>, &Arc<Report>)> {
        self.troubled.iter()
    }

    pub fn health(&self, skill: &Path) -> Health {
        self.report(skill)
            .map(|report| report.health)
            .unwrap_or_default()
    }

    /// Every error and warning in the project, by place.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let found = self
            .troubled
            .values()
            .flat_map(|report| &report.diagnostics)
            .chain(self.snapshot.problems.iter());
        let mut all: Vec<_> = found
            .filter(|diagnostic| diagnostic.severity > Severity::Info)
            .cloned()
            .collect();
        Diagnostic::tidy(&mut all);
        all
    }

    /// Moves on to `next`. Returns the skills that were checked again, or removed.
    pub fn advance(&mut self, next: Snapshot, changes: &Changes) -> BTreeSet<Arc<Path>> {
        let versions: Vec<_> = changes
            .skills
            .iter()
            .flat_map(|path| [self.snapshot.at(path), next.at(path)])
            .flatten()
            .cloned()
            .collect();
        let names_differ = changes
            .skills
            .iter()
            .any(|path| self.snapshot.at(path).map(|s| &s.name) != next.at(path).map(|s| &s.name));
        self.snapshot = next;
        let mut stale = self.dependents(&versions);
        stale.extend(changes.skills.iter().cloned());
        if versions.iter().any(|skill| skill.role == Some(Role::Main)) {
            // Which main skill is the top one may have changed.
            stale.extend(
                self.snapshot
                    .mains()
                    .filter(|main| main.field("paths").is_some())
                    .map(|main| main.path.clone()),
            );
        }
        // Any key of any skill may be a near miss for a middleware's name.
        if names_differ
            && versions
                .iter()
                .any(|skill| skill.role == Some(Role::Middleware))
        {
            stale.extend(
                self.snapshot
                    .skills()
                    .filter(|skill| !skill.metadata.is_empty())
                    .map(|skill| skill.path.clone()),
            );
        }
        stale.extend(
            changes
                .files
                .iter()
                .flat_map(|file| self.snapshot.owners(file))
                .map(|skill| skill.path.clone()),
        );
        let places = changes.files.iter().flat_map(|file| file.ancestors());
        stale.extend(
            places
                .filter_map(|place| self.users.get(&hash(&place)))
                .flatten()
                .cloned(),
        );
        if names_differ {
            // A main skill may have gained or lost its last subject, and "did you mean" may say otherwise.
            let mains = versions
                .iter()
                .flat_map(|skill| self.snapshot.mains_above(skill.folder()))
                .flatten();
            stale.extend(mains.map(|main| main.path.clone()));
            let hints_at_names = |report: &Report| {
                report
                    .diagnostics
                    .iter()
                    .any(|diagnostic| diagnostic.rule.name.starts_with("unknown-"))
            };
            stale.extend(
                self.troubled
                    .iter()
                    .filter(|(_, report)| hints_at_names(report))
                    .map(|(path, _)| path.clone()),
            );
        }
        self.recheck(&stale);
        stale
    }

    /// The skills whose cascade may rest on any of these: through a name, or as their authority.
    pub fn dependents(&self, skills: &[Arc<Skill>]) -> BTreeSet<Arc<Path>> {
        let by_name = skills
            .iter()
            .filter_map(|skill| self.users.get(&hash(&skill.name)))
            .flatten();
        let mains = skills.iter().filter(|skill| skill.role == Some(Role::Main));
        let governed = mains
            .flat_map(|main| self.snapshot.skills_within(main.folder()))
            .map(|skill| &skill.path);
        by_name.chain(governed).cloned().collect()
    }

    fn recheck(&mut self, paths: &BTreeSet<Arc<Path>>) {
        let snapshot = &self.snapshot;
        let report = |path| {
            snapshot
                .at(path)
                .map(|skill| Arc::new(Report::of(snapshot, &Cascade::resolve(snapshot, skill))))
        };
        for (path, report) in paths
            .par_iter()
            .map(|path| (path, report(path)))
            .collect::<Vec<_>>()
        {
            for name in self.reports.get(path).iter().flat_map(|old| &old.names) {
                self.users.get_mut(name).map(|users| users.remove(path));
            }
            for name in report.iter().flat_map(|new| &new.names) {
                self.users.entry(*name).or_default().insert(path.clone());
            }
            let troubled = report.clone().filter(|report| report.health > Health::Fine);
            for (reports, report) in [(&mut self.reports, report), (&mut self.troubled, troubled)] {
                match report {
                    Some(report) => reports.insert(path.clone(), report),
                    None => reports.remove(path),
                };
            }
        }
    }
}
