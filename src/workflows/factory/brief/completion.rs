//! Fills a brief in from an existing skill, and refuses one that cannot be built from.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::{Brief, Dimension, FEWEST_CASES, GoldCase};
use crate::analysis::cases::{self, Case};
use crate::analysis::check::spec;
use crate::analysis::project::{Snapshot, is_within};
use crate::analysis::skill::{self, Skill, strings};
use crate::base::failure::{Kind, Result};

impl Brief {
    /// Adds what an existing skill already says, and refuses a brief that cannot be built from.
    pub fn completed(mut self, snapshot: &Snapshot) -> Result<Self> {
        let skill = snapshot.namesakes(&self.name).first().map(|skill| &**skill);
        if let Some(skill) = skill {
            self.add_from(snapshot, skill);
        }
        if self.rubric.is_empty() {
            let quality = Dimension::Described {
                weight: 1.0,
                about: "It is as correct and complete as the reference.".into(),
            };
            self.rubric.insert("quality".into(), quality);
        }
        refuse_unbuildable(snapshot, &self.name)?;
        match self.first_fault(snapshot, skill) {
            Some(fault) => {
                Err(Kind::Usage.because(format!("cannot build `{}`: {fault}", self.name)))
            }
            None => Ok(self),
        }
    }

    fn add_from(&mut self, snapshot: &Snapshot, skill: &Skill) {
        if self.purpose.is_empty() {
            self.purpose = skill.description.clone();
        }
        if !self.tunes_description() {
            let mut more = existing_cases(snapshot, skill);
            more.retain(|case| self.cases.iter().all(|own| own.input != case.input));
            self.cases.extend(more);
        }
    }

    fn first_fault(&self, snapshot: &Snapshot, skill: Option<&Skill>) -> Option<String> {
        if skill.is_none() && self.is_loop_only() {
            return Some(format!("there is no skill `{}` to improve", self.name));
        }
        if self.purpose.trim().is_empty() {
            return Some("it has no purpose".into());
        }
        if self.cases.len() < FEWEST_CASES {
            return Some(format!(
                "it needs at least three gold cases, and has {}; give more in the interview \
                 (--elicit) or in --brief FILE, or have some drafted with --draft",
                self.cases.len()
            ));
        }
        let mut weights = self.rubric.values().map(Dimension::weight);
        if weights.any(|weight| weight <= 0.0 || !weight.is_finite()) {
            return Some("every weight of the rubric must be above 0".into());
        }
        if !(0.0..=1.0).contains(&self.target) {
            let target = self.target;
            return Some(format!(
                "`target` is {target}, and must lie between 0 and 1"
            ));
        }
        if self.repeats < 2 {
            return Some("`repeats` must be at least 2, to measure the noise".into());
        }
        if let Some(file) = self.missing_case_file(snapshot, skill) {
            return Some(format!("a case's file {file} is not in the project"));
        }
        let mut paths = self.materials.iter().chain(&self.evaluate);
        let missing = paths.find(|path| !snapshot.has(&snapshot.locate(path)))?;
        Some(format!("{} is not in the project", missing.display()))
    }

    /// A case's files are looked for where those of the skill's `evals.json` would be.
    fn missing_case_file(&self, snapshot: &Snapshot, skill: Option<&Skill>) -> Option<&str> {
        let mut folders = vec![snapshot.root().to_owned()];
        if let Some(skill) = skill {
            let evals_file = cases::file(skill, "evals.json");
            let bases = cases::file_bases(skill, &evals_file);
            folders = bases.map(|base| snapshot.root().join(base)).into();
        }
        let mut files = self.cases.iter().flat_map(|case| strings(&case.files));
        files.find(|file| !folders.iter().any(|folder| folder.join(file).exists()))
    }
}

/// The name must be that of a markdown skill that can be edited, or fit for a new one.
pub fn refuse_unbuildable(snapshot: &Snapshot, name: &str) -> Result<()> {
    let Some(skill) = snapshot.namesakes(name).first() else {
        return match spec::name_fault(name) {
            Some(fault) => Err(Kind::Usage.because(format!("the name `{name}` {fault}"))),
            None => Ok(()),
        };
    };
    let is_editable = skill.kind() == skill::Kind::Markdown
        && skill.broken.is_none()
        && is_within(&skill.path, Path::new(""));
    if !is_editable {
        let message = format!("`{name}` is not a readable markdown skill of this project");
        return Err(Kind::Usage.because(message));
    }
    Ok(())
}

/// Those of a skill's test cases that can serve as gold cases.
pub fn existing_cases(snapshot: &Snapshot, skill: &Skill) -> Vec<GoldCase> {
    let cases = cases::of(snapshot, skill);
    cases.into_iter().filter_map(gold_case).collect()
}

/// The ids of the others.
pub fn unusable_cases(snapshot: &Snapshot, skill: &Skill) -> Vec<String> {
    let cases = cases::of(snapshot, skill).into_iter();
    let unusable = cases.filter(|case| gold_case(case.clone()).is_none());
    unusable.map(|case| case.id).collect()
}

/// What the case checks becomes its reference. `None` if it has no input, checks nothing, or needs
/// more than the skill and the user's written messages.
fn gold_case(case: Case) -> Option<GoldCase> {
    let mut checks = [&case.rubric[..], &case.assertions].concat();
    checks.extend(case.constraints.iter().map(ToString::to_string));
    let reference = checks.join("\n");
    let can_run = !case.lets_model_choose()
        && case.user.is_none()
        && case.unsupported.is_none()
        && case.faults().next().is_none();
    if reference.is_empty() || !can_run {
        return None;
    }

    let mut files: Vec<Value> = case.files.iter().map(|path| path.as_str().into()).collect();
    for file in &case.inline_files {
        files.push(json!({"path": file.path, "content": file.content}));
    }
    for copy in &case.copies {
        files.push(json!({"path": copy.to, "source": copy.from}));
    }
    let mut setting = Map::new();
    if !case.replies.is_empty() {
        let turns: Vec<_> = case.prompt.iter().chain(&case.replies).collect();
        setting.insert("turns".into(), json!(turns));
    }
    if !case.mocks.is_empty() {
        setting.insert("mocks".into(), case.mocks.into());
    }
    if !case.setup.is_empty() {
        setting.insert("setup".into(), json!({"commands": case.setup}));
    }
    let input: Value = match (case.prompt, case.args) {
        (prompt, Value::Null) => prompt?.into(),
        (None, args) => args,
        (Some(prompt), args) => vec![prompt.into(), args].into(),
    };
    Some(GoldCase {
        files: files.into(),
        setting,
        source: case.source,
        ..GoldCase::new(input, reference)
    })
}
