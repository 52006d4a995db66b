//! The cases of every skill that has any, with their states.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use imbl::OrdMap;
use rayon::prelude::*;

use super::own_skills;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::disk;
use crate::eval::affected;
use crate::eval::state::CaseCounts;
use crate::eval::suite::TestedSkill;
use crate::eval::verdicts::Suite;

/// A clone is cheap.
#[derive(Clone, Default)]
pub struct Suites(OrdMap<Arc<Path>, Arc<Suite>>);

impl Suites {
    /// Runs nothing.
    pub fn as_last_run(snapshot: &Snapshot) -> Self {
        let mut suites = Self::default();
        suites.read(snapshot, &own_skills(snapshot).cloned().collect::<Vec<_>>());
        suites
    }

    /// Reads again those that these files may bear on. Returns whether any may have changed.
    pub fn update(&mut self, snapshot: &Snapshot, changed: &[PathBuf]) -> bool {
        let before = self.0.clone();
        let mut skills = Vec::new();
        for path in changed {
            if self.0.contains_key(&**path) && snapshot.at(path).is_none() {
                self.0.remove(&**path);
            }
            skills.extend(snapshot.skill_of(path).cloned());
            // A plugin's cases lie outside its skills, and go to the first of them.
            let evals = path.ancestors().find(|it| it.ends_with("evals"));
            let holders = snapshot.plugins().holding(disk::parent(path));
            let with_evals = holders.filter(|it| snapshot.has(&it.folder.join("evals")));
            for folder in with_evals
                .map(|it| &*it.folder)
                .chain(evals.map(disk::parent))
            {
                skills.extend(snapshot.skills_within(folder).cloned());
            }
        }
        let with_verdicts = self.iter().filter(|suite| suite.has_verdicts());
        let current = with_verdicts.filter_map(|suite| snapshot.at(&suite.skill.path));
        skills.extend(affected::among(snapshot, current, changed));
        skills.sort_by(|a, b| a.path.cmp(&b.path));
        skills.dedup_by(|a, b| a.path == b.path);
        self.read(snapshot, &skills);
        !self.0.ptr_eq(&before)
    }

    fn read(&mut self, snapshot: &Snapshot, skills: &[Arc<Skill>]) {
        let suites = skills.par_iter().map(|it| Suite::as_last_run(snapshot, it));
        for suite in suites.collect::<Vec<_>>() {
            self.insert(Arc::new(suite));
        }
    }

    pub fn take_run(&mut self, tested: &TestedSkill) {
        self.insert(Arc::new(Suite::of_run(tested)));
    }

    pub fn insert(&mut self, suite: Arc<Suite>) {
        if !suite.cases.is_empty() {
            self.0.insert(suite.skill.path.clone(), suite);
        } else if self.0.contains_key(&suite.skill.path) {
            self.0.remove(&suite.skill.path);
        }
    }

    pub fn of(&self, skill: &Path) -> Option<&Arc<Suite>> {
        self.0.get(skill)
    }

    /// All zero for a skill with no cases.
    pub fn counts_of(&self, skill: &Path) -> CaseCounts {
        self.of(skill).map(|suite| suite.counts).unwrap_or_default()
    }

    /// In the order of the skills' paths.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<Suite>> {
        self.0.values()
    }

    pub fn counts(&self) -> CaseCounts {
        let mut counts = CaseCounts::default();
        for suite in self.iter() {
            counts += suite.counts;
        }
        counts
    }
}
