//! The latest results of each skill's test cases, which the Tests and Author screens both show,
//! and the replay that keeps them current after each save.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_util::sync::DropGuard;

use super::app::App;
use crate::analysis::cases::is_recording;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::config::Permissions;
use crate::eval::marks::{self, Marks};
use crate::eval::suite::{CaseTrial, TestedSkill};
use crate::eval::trial::Trial;
use crate::eval::verdicts::Suite;
use crate::eval::{Status, TestResult, affected, store};
use crate::ops::job::JobSettings;
use crate::ops::live::replay;
use crate::ops::live_tests::LastVerdicts;
use crate::ops::status::Suites;
use crate::ops::test::Outcome;

pub struct SkillResults {
    pub tested: TestedSkill,
    /// The share of cases that passed in each saved run, the latest last.
    pub pass_rates: Vec<f64>,
    /// One for each case.
    pub pasts: Vec<Past>,
    pub marks: Marks,
    /// The results that are about a case, and not about the skill as a whole.
    case_results: Vec<TestResult>,
    suite: Arc<Suite>,
}

/// The runs of a case that had a verdict.
#[derive(Clone, Default)]
pub struct Past {
    /// The present run, or if that is stale the one before it.
    pub last: Option<Arc<Trial>>,
    /// The latest that differed from `last`.
    pub before: Option<Arc<Trial>>,
}

impl Past {
    fn add(&mut self, trial: &Trial) {
        if !trial.has_verdict() {
            return;
        }
        let last = self.last.replace(Arc::new(trial.clone()));
        if let Some(last) = last {
            let has_other_files =
                || !last.files.is_empty() && last.output_text() != trial.output_text();
            if last.result != trial.result || last.status() != trial.status() || has_other_files() {
                self.before = Some(last);
            }
        }
    }

    /// The verdict that it has now, if it had the other before.
    pub fn flip(&self) -> Option<Status> {
        let now = self.last.as_ref()?.status();
        if self.before.as_ref()?.status() == now {
            return None;
        }
        Some(now)
    }
}

/// The changes that no finished replay has covered.
#[derive(Default)]
enum Unreplayed {
    #[default]
    Everything,
    Files(Vec<PathBuf>),
}

#[derive(Default)]
pub struct TestResults {
    /// Only the skills that have cases.
    by_skill: BTreeMap<Arc<Path>, SkillResults>,
    /// What is known without a run. `by_skill` overrides it.
    as_last_run: Option<Suites>,
    /// Set once a replay has been refused, because the user has not trusted the folder.
    pub is_untrusted: bool,
    unreplayed: Unreplayed,
    /// Dropping it stops the replay under way.
    replay: Option<DropGuard>,
}

impl TestResults {
    /// In the order of the skills' paths.
    pub fn skills(&self) -> impl Iterator<Item = &SkillResults> {
        self.by_skill.values()
    }

    pub fn of_cases(&self, skill: &Path) -> &[TestResult] {
        match self.by_skill.get(skill) {
            Some(results) => &results.case_results,
            None => &[],
        }
    }

    pub fn of(&self, skill: &Path) -> Option<&SkillResults> {
        self.by_skill.get(skill)
    }

    pub fn last_verdicts(&self, skills: &[Arc<Skill>]) -> LastVerdicts {
        let mut verdicts = LastVerdicts::new();
        for skill in skills {
            let pasts = self.of(&skill.path).into_iter().flat_map(|it| &it.pasts);
            for last in pasts.filter_map(|past| past.last.as_ref()) {
                verdicts.insert((skill.path.clone(), last.case.clone()), last.status());
            }
        }
        verdicts
    }

    fn suites(&self) -> Option<Suites> {
        let mut suites = self.as_last_run.clone()?;
        for results in self.skills() {
            suites.insert(results.suite.clone());
        }
        Some(suites)
    }

    /// Takes in new results, and forgets those of skills that are gone.
    fn add(&mut self, all: Vec<TestedSkill>, snapshot: &Snapshot) {
        let root = snapshot.root();
        for mut tested in all {
            let old = self.by_skill.remove(&tested.skill.path);
            if tested.case_trials.is_empty() {
                continue;
            }
            let mut pasts = Vec::new();
            for CaseTrial { trial, .. } in &mut tested.case_trials {
                let mut past = past_of(&trial.case, old.as_ref(), &tested.skill, root);
                past.add(trial);
                if trial.is_stale && trial.has_recording {
                    trial.last_status = past.last.as_ref().map(|last| last.status());
                }
                pasts.push(past);
            }
            let mut case_results = tested.results();
            case_results.retain(|result| result.case.is_some());
            let results = SkillResults {
                pass_rates: store::pass_rates(root, &tested.skill),
                pasts,
                marks: marks::load(root, &tested.skill).unwrap_or_default(),
                case_results,
                suite: Arc::new(Suite::of_run(&tested)),
                tested,
            };
            self.by_skill
                .insert(results.tested.skill.path.clone(), results);
        }
        self.by_skill.retain(|path, _| snapshot.at(path).is_some());
    }

    /// Drops the results that the changed files may have made wrong.
    fn forget_affected(&mut self, changed: &[PathBuf], snapshot: &Snapshot) {
        let shown: Vec<_> = self
            .skills()
            .map(|results| results.tested.skill.clone())
            .collect();
        // A test run writes recordings itself, and must not undo its own results.
        let mut changed = changed.to_vec();
        changed.retain(|path| !is_recording(path));
        self.by_skill.retain(|path, _| snapshot.at(path).is_some());
        for skill in affected::among(snapshot, &shown, &changed) {
            self.by_skill.remove(&skill.path);
        }
    }
}

/// From the results on screen, or else from the saved run.
fn past_of(case: &str, shown: Option<&SkillResults>, skill: &Skill, root: &Path) -> Past {
    let known = shown.and_then(|shown| {
        let position = shown.tested.trials().position(|old| old.case == case)?;
        shown.pasts.get(position)
    });
    match known {
        Some(past) if past.last.is_some() => past.clone(),
        _ => Past {
            last: store::last_trial(root, skill, case)
                .filter(Trial::has_verdict)
                .map(Arc::new),
            before: None,
        },
    }
}

impl App {
    pub fn add_test_results(&mut self, tested: Vec<TestedSkill>) {
        let shared = &mut self.shared;
        shared.test_results.add(tested, &shared.analysis.snapshot);
        self.refresh_suites();
    }

    /// Shows a finished run's results, and saves them.
    pub fn take_in_tests(&mut self, outcome: Outcome) {
        // Taken in twice: before the last run's outputs are replaced, to show what has changed, and
        // after, for the history to include this run.
        self.add_test_results(outcome.tested.clone());
        self.attempt(outcome.save_outputs());
        let skills = outcome.tested.iter();
        self.survey
            .tested(skills.map(|tested| tested.skill.path.to_path_buf()));
        self.add_test_results(outcome.tested);
    }

    pub fn reload_marks(&mut self, skill: &Skill) {
        let marks = marks::load(self.snapshot().root(), skill);
        if let Some(marks) = self.attempt(marks)
            && let Some(results) = self.shared.test_results.by_skill.get_mut(&skill.path)
        {
            results.marks = marks;
        }
    }

    pub fn set_suites_as_last_run(&mut self, suites: Suites) {
        self.shared.test_results.as_last_run = Some(suites);
        self.refresh_suites();
    }

    fn refresh_suites(&mut self) {
        self.shared.status.suites = self.shared.test_results.suites();
        self.shared.note_change();
    }

    pub fn replay_all_tests(&mut self) {
        self.shared.test_results.unreplayed = Unreplayed::Everything;
        self.restart_replay();
    }

    pub fn replay_tests_affected_by(&mut self, changed: Vec<PathBuf>) {
        let results = &mut self.shared.test_results;
        // No replay will replace them, and results from before a change must not pass for current.
        if results.is_untrusted {
            results.forget_affected(&changed, &self.shared.analysis.snapshot);
            self.shared.status.suites = results.suites();
        }
        if let Unreplayed::Files(files) = &mut results.unreplayed {
            files.extend(changed);
        }
        self.restart_replay();
    }

    /// Replays whatever has not been, in place of any replay under way.
    fn restart_replay(&mut self) {
        let config = Arc::new(self.config.clone());
        let job = JobSettings::default().start(&self.home, config, drop);
        let cancel = job.cancel.clone();
        let results = &mut self.shared.test_results;
        results.replay = Some(cancel.clone().drop_guard());
        let changed = match &results.unreplayed {
            Unreplayed::Everything => None,
            Unreplayed::Files(files) => Some(files.clone()),
        };
        let work = replay::run(job, self.snapshot().clone(), changed);
        self.in_background(work, move |app, outcome| {
            if !cancel.is_cancelled()
                && let Some(tested) = app.attempt(outcome)
            {
                app.replay_ended(tested);
            }
        });
    }

    /// `tested` is `None` if the folder is not trusted.
    fn replay_ended(&mut self, tested: Option<Vec<TestedSkill>>) {
        let results = &mut self.shared.test_results;
        results.is_untrusted = tested.is_none();
        results.unreplayed = match tested {
            Some(_) => Unreplayed::Files(Vec::new()),
            None => Unreplayed::Everything,
        };
        let tested = tested.unwrap_or_default();
        if !tested.is_empty() || !results.by_skill.is_empty() {
            self.add_test_results(tested);
        }
    }

    pub fn toggle_trust(&mut self) {
        let changed = Permissions::change(&self.home, self.snapshot().root(), |permissions| {
            permissions.trusted = !permissions.trusted;
        });
        let Some(permissions) = self.attempt(changed) else {
            return;
        };
        if !permissions.trusted {
            self.shared.live_tests = None;
        }
        self.say(if permissions.trusted {
            "Trusted: this folder's test cases now run on every save."
        } else {
            "No longer trusted: saving runs none of this folder's code."
        });
        self.replay_all_tests();
    }
}
