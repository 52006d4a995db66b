//! Find what is wrong with skills.

use std::path::{Path, PathBuf};

use super::select;
use crate::analysis::agents::Agent;
use crate::analysis::check::agents;
use crate::analysis::check::suppress::Baseline;
use crate::analysis::check::{self, Tally};
use crate::analysis::project::{Snapshot, is_within};
use crate::base::config;
use crate::base::diagnostic::rules::{self, Rule};
use crate::base::diagnostic::{Diagnostic, Severity};
use crate::base::failure::{Kind, Result};
use crate::base::text::did_you_mean;

#[derive(Default)]
pub struct Request {
    /// Skills, files or folders. With none, the whole project is checked.
    pub paths: Vec<PathBuf>,
    /// The agents whose quirks count as warnings and errors.
    pub targets: Vec<Agent>,
    /// The names of rules to leave out.
    pub ignored_rules: Vec<String>,
}

pub struct Outcome {
    pub diagnostics: Vec<Diagnostic>,
    pub skill_count: usize,
}

pub fn run(snapshot: &Snapshot, request: &Request) -> Result<Outcome> {
    let skills = select::skills(snapshot, &request.paths)?;
    let mut diagnostics = check::project(snapshot, &skills);
    diagnostics.extend(outside_skills(snapshot, &request.paths));
    Diagnostic::sort_and_dedup(&mut diagnostics);
    agents::apply_targets(&mut diagnostics, &request.targets);
    for rule in &request.ignored_rules {
        diagnostics.retain(|found| found.rule.name != rule);
    }
    Ok(Outcome {
        diagnostics,
        skill_count: skills.len(),
    })
}

/// The findings at these paths that belong to no skill: about manifests, settings and links.
pub(super) fn outside_skills(snapshot: &Snapshot, paths: &[PathBuf]) -> Vec<Diagnostic> {
    let mut diagnostics = check::outside_skills(snapshot);
    diagnostics.extend(check::manifests::all(snapshot));
    if !paths.is_empty() {
        let places: Vec<_> = paths.iter().map(|path| snapshot.locate(path)).collect();
        diagnostics.retain(|found| {
            // Faulty settings bear on every finding.
            found.rule == &rules::BAD_SETTINGS || places.iter().any(|it| is_within(&found.path, it))
        });
    }
    diagnostics
}

impl Outcome {
    pub fn tally(&self) -> Tally {
        Tally::of(&self.diagnostics)
    }

    /// Writes the errors and warnings as a baseline, and gives their number.
    pub fn write_baseline(mut self, snapshot: &Snapshot, file: &Path) -> Result<usize> {
        self.diagnostics
            .retain(|found| found.severity > Severity::Info);
        write_baseline(snapshot, file, &Baseline::of(&self.diagnostics))?;
        Ok(self.diagnostics.len())
    }

    /// Leaves out the findings that the baseline in this file knows.
    pub fn subtract_baseline(&mut self, snapshot: &Snapshot, file: &Path) -> Result<()> {
        read_baseline(snapshot, file)?.remove_known(&mut self.diagnostics);
        Ok(())
    }
}

pub(super) fn write_baseline(snapshot: &Snapshot, file: &Path, baseline: &Baseline) -> Result<()> {
    let absolute = snapshot.output_path(file)?;
    let has_content = std::fs::read(&absolute).is_ok_and(|old| !old.trim_ascii().is_empty());
    if has_content && config::read_json::<Baseline>(&absolute).is_err() {
        return Err(Kind::Usage.because(format!(
            "{} is no baseline, and is left as it is; delete it, or name another file",
            file.display()
        )));
    }
    config::write_json(&absolute, baseline)
}

pub(super) fn read_baseline(snapshot: &Snapshot, file: &Path) -> Result<Baseline> {
    config::read_json(&snapshot.root().join(file))?.ok_or_else(|| {
        Kind::NotFound.because(format!(
            "there is no {}; --write-baseline makes it",
            file.display()
        ))
    })
}

pub fn find_rule(name: &str) -> Result<&'static Rule> {
    rules::all().find(|rule| rule.name == name).ok_or_else(|| {
        let hint = did_you_mean(name, rules::all().map(|rule| rule.name));
        Kind::NotFound.because(format!("there is no rule `{name}`{hint}"))
    })
}
