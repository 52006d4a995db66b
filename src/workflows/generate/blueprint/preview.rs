//! What the real engine makes of a blueprint, for the user to review.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexSet;

use super::{Item, describe, read_items};
use crate::analysis::agents::{Lister, Setup, SetupOptions};
use crate::analysis::cascade::Cascade;
use crate::analysis::cases;
use crate::analysis::check::{self, spec, structure};
use crate::analysis::project::{Snapshot, is_within};
use crate::analysis::skill::Skill;
use crate::base::diagnostic::Severity;
use crate::base::disk::{self, slashed};
use crate::base::doc::{Doc, Row, Tone, row};
use crate::base::stage::preview::{ItemPreview, Preview};
use crate::base::text::count;
use crate::eval::estimate::Estimate;
use crate::runtime::Job;
use crate::workflows::generate::portability;
use crate::workflows::plan_file::PlanDocument;

/// What writing one file takes, over about three turns. A skill has the longer briefing.
const SKILL_TOKENS: FileTokens = FileTokens {
    input: 9_000,
    output: 1_500,
};
const OTHER_FILE_TOKENS: FileTokens = FileTokens {
    input: 5_000,
    output: 900,
};

struct FileTokens {
    input: u64,
    output: u64,
}

/// What keeps the plan from being built.
pub fn errors(snapshot: &Snapshot, plan: &PlanDocument) -> Vec<String> {
    Review::new(snapshot, plan).errors()
}

/// `built` are the files that an earlier build has written.
pub fn preview(job: &Job, snapshot: &Snapshot, plan: &PlanDocument, built: &[PathBuf]) -> Preview {
    let review = Review::new(snapshot, plan);
    let options = SetupOptions {
        environment: job.home.environment,
        includes_user: true,
        context: None,
    };
    let agents = portability::target_agents(snapshot);
    let models = agents.iter().filter_map(|agent| agent.model());
    let setups = models.map(|model| Setup::read(model, &review.planned, options));
    let mut listers: Vec<_> = setups.map(Lister::new).collect();

    let mut preview = Preview {
        errors: review.errors(),
        ..Preview::default()
    };
    let mut estimate = Estimate::default();
    let is_plain_project = portability::is_plain_project(snapshot);
    for (index, item) in review.items.iter().enumerate() {
        let outline = review.outlines[index].as_ref();
        let is_done = built.contains(&item.path);
        let mut problems = review.problems(index);
        if let Some(skill) = outline
            && is_plain_project
        {
            problems.extend(review.portability_problems(skill, &problems));
        }
        if snapshot.has(&item.path) && !is_done {
            problems.push(Problem::warning("the file exists, and would be rewritten"));
        }
        let mut details = Doc::default();
        details.text(Tone::Plain, &item.purpose);
        if is_done {
            details.text(
                Tone::Dim,
                "An earlier build wrote it, and it is not paid for again.",
            );
        } else {
            let tokens = outline.map_or(OTHER_FILE_TOKENS, |_| SKILL_TOKENS);
            estimate.add(job, 1, tokens.input, tokens.output);
        }
        let rows = problems
            .iter()
            .map(|it| row![[it.severity.into()]: it.severity, Plain: it.message]);
        details.section("Problems", rows);
        if let Some(skill) = outline {
            let cascade = Cascade::resolve(&review.planned, skill);
            details.row(Row::new()).append(describe::skill(
                item,
                &review.planned,
                &cascade,
                &mut listers,
            ));
        }
        preview.items.push(ItemPreview {
            label: label(item, outline),
            details,
            severity: problems.iter().map(|problem| problem.severity).max(),
            is_done,
        });
    }
    preview.overview = overview(plan, estimate, &preview.errors);
    preview
}

fn overview(plan: &PlanDocument, estimate: Estimate, errors: &[String]) -> Doc {
    let mut doc = Doc::default();
    doc.text(Tone::Plain, plan.summary().unwrap_or_default());
    doc.section("Problems", errors.iter().map(|error| row![Bad: error]));
    if estimate.conversations > 0 {
        let files = count(estimate.conversations, "file");
        doc.heading("Cost of building").text(
            Tone::Plain,
            format!(
                "Roughly {} to write {files}, if each passes at once.",
                estimate.usage
            ),
        );
    }
    doc
}

fn label(item: &Item, outline: Option<&Arc<Skill>>) -> Row {
    let path = slashed(&item.path);
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    let role = outline.and_then(|skill| skill.own_text("role"));
    let role = role.map_or(String::new(), |role| format!("  {role}"));
    row![Dim: folder, Plain: name, Dim: role]
}

struct Problem {
    severity: Severity,
    message: String,
}

impl Problem {
    fn error(message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            message: message.into(),
        }
    }

    fn warning(message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Warning,
            message: message.into(),
        }
    }
}

/// A plan, laid over the project.
struct Review<'a> {
    snapshot: &'a Snapshot,
    /// The project as it will be.
    planned: Snapshot,
    items: Vec<Item>,
    /// For each item that is a skill.
    outlines: Vec<Option<Arc<Skill>>>,
    /// Why the items could not be read.
    unreadable: Option<String>,
}

impl<'a> Review<'a> {
    fn new(snapshot: &'a Snapshot, plan: &PlanDocument) -> Self {
        let read = read_items(plan);
        let unreadable = read.as_ref().err().map(ToString::to_string);
        let items = read.unwrap_or_default();
        let outlines = items.iter().map(|item| item.outline(snapshot.root()));
        let outlines: Vec<_> = outlines.map(|outline| outline.map(Arc::new)).collect();
        let mut planned = snapshot.clone();
        for outline in outlines.iter().flatten() {
            planned = planned.with(outline.clone());
        }
        Self {
            snapshot,
            planned,
            items,
            outlines,
            unreadable,
        }
    }

    fn errors(&self) -> Vec<String> {
        let mut errors = Vec::from_iter(self.unreadable.clone());
        for (index, item) in self.items.iter().enumerate() {
            for problem in self.problems(index) {
                if problem.severity == Severity::Error {
                    errors.push(format!("{}: {}", slashed(&item.path), problem.message));
                }
            }
        }
        errors.extend(broken_skills(self.snapshot, &self.planned, &self.items));
        errors
    }

    fn problems(&self, index: usize) -> Vec<Problem> {
        let item = &self.items[index];
        let path = &item.path;
        let mut problems = Vec::new();
        if path.as_os_str().is_empty()
            || !is_within(path, Path::new(""))
            || path.iter().any(disk::is_skipped_folder)
        {
            let message = "the path must lie in the project, outside its skipped folders";
            problems.push(Problem::error(message));
        }
        if self.items[..index].iter().any(|other| other.path == *path) {
            problems.push(Problem::error("the path is planned twice"));
        }
        match &self.outlines[index] {
            Some(skill) => problems.extend(self.skill_problems(item, skill)),
            None if !item.tests.is_empty() || !item.queries.is_empty() => {
                problems.push(Problem::warning(
                    "it is no skill, so its cases and queries are left out",
                ));
            }
            None => {}
        }
        problems
    }

    fn skill_problems(&self, item: &Item, skill: &Arc<Skill>) -> Vec<Problem> {
        let cascade = Cascade::resolve(&self.planned, skill);
        let mut problems = Vec::new();
        for found in check::skill(&self.planned, &cascade).diagnostics {
            if found.severity > Severity::Info {
                problems.push(Problem {
                    severity: found.severity,
                    message: found.message,
                });
            }
        }
        for case in item.cases(skill) {
            for fault in case.faults() {
                problems.push(Problem::error(format!("case {}: {fault}", case.id)));
            }
            let bases = cases::file_bases(skill, &case.path);
            for file in case.fixtures() {
                if !bases.iter().any(|base| self.will_exist(&base.join(file))) {
                    let expected = slashed(&disk::normalize(&skill.folder().join(file)));
                    let message = format!("case {} needs {expected}; plan it as a file", case.id);
                    problems.push(Problem::error(message));
                }
            }
        }
        problems
    }

    fn will_exist(&self, path: &Path) -> bool {
        let path = disk::normalize(path);
        self.items.iter().any(|item| item.path.starts_with(&path))
            || self.snapshot.root().join(&path).exists()
    }

    /// What the project's agents would mind, beyond the `known` problems. The user may want it so,
    /// so these are never errors.
    fn portability_problems(&self, skill: &Skill, known: &[Problem]) -> Vec<Problem> {
        if !spec::is_portable(skill) {
            if self.snapshot.skills().len() == 0 {
                return Vec::new();
            }
            let message = "its neighbours are plain skills, and only skilldeck runs this form";
            return vec![Problem::warning(message)];
        }
        let findings = portability::findings_for_agents(&self.planned, &skill.path)
            .into_iter()
            .chain(portability::findings_for_format(&self.planned, &skill.path));
        let mut messages: IndexSet<_> = findings.map(|found| found.message).collect();
        messages.retain(|message| known.iter().all(|problem| problem.message != *message));
        messages.into_iter().map(Problem::warning).collect()
    }
}

/// An error for each skill outside the plan whose cascade resolves now, and would not afterwards.
fn broken_skills(snapshot: &Snapshot, planned: &Snapshot, items: &[Item]) -> Vec<String> {
    let mut errors = Vec::new();
    for skill in snapshot.skills() {
        if items.iter().any(|item| *item.path == *skill.path) {
            continue;
        }
        let faults_in = |snapshot| structure::faults(&Cascade::resolve(snapshot, skill));
        if let Some(fault) = faults_in(planned).first()
            && faults_in(snapshot).is_empty()
        {
            let path = slashed(&skill.path);
            errors.push(format!("{path} would break: {}", fault.message));
        }
    }
    errors
}
