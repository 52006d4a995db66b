//! The cases and trigger queries of every skill that has any, with their states.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use imbl::OrdMap;
use rayon::prelude::*;

use super::own_skills;
use crate::analysis::cases::{self, queries};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{Form, Skill};
use crate::base::disk;
use crate::eval::state::CaseCounts;
use crate::eval::suite::TestedSkill;
use crate::eval::triggers::{self, Report};
use crate::eval::verdicts::Suite;
use crate::eval::{affected, store};

/// A clone is cheap.
#[derive(Clone, Default)]
pub struct Suites {
    cases: OrdMap<Arc<Path>, Arc<Suite>>,
    triggers: OrdMap<Arc<Path>, Arc<KnownTriggers>>,
}

/// A skill's trigger queries, as they were last recorded.
pub struct KnownTriggers {
    pub skill: Arc<Skill>,
    /// `None` if they all stand for cases.
    pub file: Option<Arc<Path>>,
    pub report: Result<Report, String>,
    /// The share that went as they should in each run, the latest last.
    pub rates: Vec<f64>,
}

impl KnownTriggers {
    /// `None` if the skill has no queries.
    fn read(snapshot: &Snapshot, suite: &Suite) -> Option<Self> {
        let skill = &suite.skill;
        let queries = queries::of(snapshot, skill, suite.cases.iter().map(|known| &known.case));
        if queries.as_ref().is_ok_and(Vec::is_empty) {
            return None;
        }
        let replay =
            |queries: Vec<_>| triggers::replay(snapshot, skill, &queries).map_err(|it| it.message);
        Some(Self {
            skill: skill.clone(),
            file: queries::file(snapshot, skill).map(Arc::from),
            report: queries.and_then(replay),
            rates: store::trigger_rates(snapshot.root(), skill),
        })
    }
}

impl Suites {
    /// Runs nothing.
    pub fn as_last_run(snapshot: &Snapshot) -> Self {
        let mut suites = Self::default();
        suites.read(snapshot, &own_skills(snapshot).cloned().collect::<Vec<_>>());
        suites
    }

    /// Reads again those that these files may bear on. Returns whether any may have changed.
    pub fn update(&mut self, snapshot: &Snapshot, changed: &[PathBuf]) -> bool {
        let before = self.clone();
        let mut skills = Vec::new();
        for path in changed {
            if self.cases.contains_key(&**path) && snapshot.at(path).is_none() {
                self.cases.remove(&**path);
            }
            if self.triggers.contains_key(&**path) && snapshot.at(path).is_none() {
                self.triggers.remove(&**path);
            }
            skills.extend(snapshot.skill_of(path).cloned());
            skills.extend(cases::skills_tested_by(snapshot, path).into_iter().cloned());
            // A plugin's cases go to its first skill, which may now be another.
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
        // Any skill's description is part of what recorded queries were offered.
        if changed.iter().any(|path| Form::of(path).is_some()) {
            let mut with_queries: Vec<_> = self
                .triggers
                .keys()
                .filter_map(|it| snapshot.at(it))
                .collect();
            with_queries.retain(|skill| snapshot.has_file(&triggers::recorded::path(skill)));
            skills.extend(with_queries.into_iter().cloned());
        }
        skills.sort_by(|a, b| a.path.cmp(&b.path));
        skills.dedup_by(|a, b| a.path == b.path);
        self.read(snapshot, &skills);
        !self.cases.ptr_eq(&before.cases) || !self.triggers.ptr_eq(&before.triggers)
    }

    fn read(&mut self, snapshot: &Snapshot, skills: &[Arc<Skill>]) {
        let read = skills.par_iter().map(|skill| {
            let suite = Suite::as_last_run(snapshot, skill);
            (KnownTriggers::read(snapshot, &suite), suite)
        });
        for (triggers, suite) in read.collect::<Vec<_>>() {
            let path = &suite.skill.path;
            if let Some(triggers) = triggers {
                self.triggers.insert(path.clone(), Arc::new(triggers));
            } else if self.triggers.contains_key(path) {
                self.triggers.remove(path);
            }
            self.insert(Arc::new(suite));
        }
    }

    pub fn take_run(&mut self, tested: &TestedSkill) {
        self.insert(Arc::new(Suite::of_run(tested)));
    }

    pub fn insert(&mut self, suite: Arc<Suite>) {
        if !suite.cases.is_empty() {
            self.cases.insert(suite.skill.path.clone(), suite);
        } else if self.cases.contains_key(&suite.skill.path) {
            self.cases.remove(&suite.skill.path);
        }
    }

    pub fn of(&self, skill: &Path) -> Option<&Arc<Suite>> {
        self.cases.get(skill)
    }

    /// All zero for a skill with no cases.
    pub fn counts_of(&self, skill: &Path) -> CaseCounts {
        self.of(skill).map(|suite| suite.counts).unwrap_or_default()
    }

    /// In the order of the skills' paths.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<Suite>> {
        self.cases.values()
    }

    pub fn triggers(&self) -> impl Iterator<Item = &Arc<KnownTriggers>> {
        self.triggers.values()
    }

    pub fn counts(&self) -> CaseCounts {
        let mut counts = CaseCounts::default();
        for suite in self.iter() {
            counts += suite.counts;
        }
        counts
    }
}
