//! What the Plans screen shows: the plan's items, how far each step has come, and its details.

use super::Plans;
use crate::base::disk::slashed;
use crate::base::doc::{Doc, Row, Tone, row};
use crate::base::event::AgentState;
use crate::base::stage::preview::ItemPreview;
use crate::base::text::{count, pretty};
use crate::ops::architect::Unbuilt;
use crate::tui::actions::Action;
use crate::tui::app::Look;
use crate::tui::jobs::{JobState, Jobs};
use crate::tui::widgets::SplitContent;
use crate::workflows::compose::run::{StepOutcome, StepStatus};
use crate::workflows::plan_file::{PlanDocument, PlanKind};

type Cell = (Tone, String);

/// How far a step or a file has come.
enum Progress {
    NotStarted,
    /// The work has begun, and has not come to this item yet.
    Waiting,
    /// With what is being done.
    UnderWay(String),
    Done,
    Failed,
}

impl Progress {
    /// `None` leaves the mark to the preview.
    fn mark(&self) -> Option<Row> {
        match self {
            Self::NotStarted | Self::Waiting => None,
            Self::UnderWay(_) => Some(row![Accent: "▸ "]),
            Self::Done => Some(row![Good: "✓ "]),
            Self::Failed => Some(row![Bad: "✗ "]),
        }
    }

    fn label(&self) -> Option<Cell> {
        Some(match self {
            Self::NotStarted => return None,
            Self::Waiting => (Tone::Dim, "waiting".into()),
            Self::UnderWay(what) => (Tone::Accent, what.clone()),
            Self::Done => (Tone::Good, "done".into()),
            Self::Failed => (Tone::Bad, "failed".into()),
        })
    }
}

impl Plans {
    pub(super) fn content(&self, jobs: &Jobs, look: &Look) -> SplitContent {
        let Some(plan) = self.plan() else {
            return SplitContent {
                list_title: "Plan".into(),
                empty: empty_text(look),
                ..SplitContent::default()
            };
        };
        let job = self.job.and_then(|id| jobs.get(id));
        let mut rows = vec![self.summary_row(plan, job)];
        rows.extend(self.item_rows(plan, job));
        let unsaved = if self.unsaved_plan().is_some() {
            " ●"
        } else {
            ""
        };
        let detail_title = match self.selected_item() {
            Some(_) => "Details",
            None => "Overview",
        };
        SplitContent {
            list_title: format!("Plan, version {}{unsaved}", self.versions.len()),
            detail_title: detail_title.into(),
            has_long_rows: plan.kind() == PlanKind::Blueprint,
            rows,
            detail: self.detail(plan),
            ..SplitContent::default()
        }
    }

    fn summary_row(&self, plan: &PlanDocument, job: Option<&JobState>) -> Row {
        let errors = self.previewing.preview.errors.len();
        let state = if errors > 0 {
            row![Bad: count(errors, "error")]
        } else if job.is_some_and(JobState::is_running) {
            match plan.kind() {
                PlanKind::Steps => row![Accent: "running"],
                PlanKind::Blueprint => row![Accent: "building"],
            }
        } else if !self.unbuilt.is_empty() {
            row![Warning: format!("{} not built", count(self.unbuilt.len(), "file"))]
        } else if self.is_unfinished {
            row![Warning: "stopped"]
        } else if self.previewing.is_ready {
            row![Good: "ready"]
        } else {
            row![Dim: "checking"]
        };
        [row![Strong: "The plan  "], state].concat()
    }

    /// How far the item has come, or else whether it is new or changed.
    fn state_of(&self, name: &str, progress: &Progress) -> Option<Cell> {
        let changes = self.previewing.changes.as_ref();
        let change = changes.and_then(|changes| changes.mark_of(name));
        progress
            .label()
            .or(change.map(|word| (Tone::Accent, word.into())))
    }

    fn item_rows(&self, plan: &PlanDocument, job: Option<&JobState>) -> Vec<Row> {
        let items = &self.previewing.preview.items;
        let mut rows = Vec::new();
        let mut states = Vec::new();
        for (index, item) in items.iter().enumerate() {
            let name = plan.item_name(index);
            let progress = match plan.kind() {
                PlanKind::Steps => self.progress_of_step(&name, job),
                PlanKind::Blueprint => self.progress_of_file(&name, item, job),
            };
            rows.push(
                [
                    progress.mark().unwrap_or_else(|| item.mark()),
                    item.label.clone(),
                ]
                .concat(),
            );
            states.push(self.state_of(&name, &progress));
        }
        if states.iter().all(Option::is_none) {
            return rows;
        }
        for (row, state) in rows.iter_mut().zip(states) {
            let (tone, word) = state.unwrap_or((Tone::Dim, String::new()));
            match plan.kind() {
                PlanKind::Steps => row.push((tone, format!(" {word}"))),
                // After a long path, it would be cut off.
                PlanKind::Blueprint => row.insert(1, (tone, format!("{word:<8}"))),
            }
        }
        rows
    }

    fn unbuilt_file(&self, path: &str) -> Option<&Unbuilt> {
        self.unbuilt.iter().find(|file| slashed(&file.path) == path)
    }

    fn progress_of_file(&self, path: &str, item: &ItemPreview, job: Option<&JobState>) -> Progress {
        if let Some(unbuilt) = self.unbuilt_file(path) {
            return if unbuilt.waits {
                Progress::Waiting
            } else {
                Progress::Failed
            };
        }
        let is_running = job.is_some_and(JobState::is_running);
        let agent = job.and_then(|job| job.agents.get(path));
        match agent.map(|agent| agent.state) {
            Some(AgentState::Completed) => Progress::Done,
            Some(AgentState::Failed) => Progress::Failed,
            Some(AgentState::Executing) if is_running => Progress::UnderWay("writing".into()),
            Some(AgentState::Reporting) if is_running => Progress::UnderWay("testing".into()),
            _ if item.is_done => Progress::Done,
            _ if is_running => Progress::Waiting,
            _ => Progress::NotStarted,
        }
    }

    fn outcome(&self, step_id: &str) -> Option<&StepOutcome> {
        self.outcomes.iter().find(|outcome| outcome.id == step_id)
    }

    fn progress_of_step(&self, step_id: &str, job: Option<&JobState>) -> Progress {
        let is_running = job.is_some_and(JobState::is_running);
        // A run that was stopped has no outcomes, but its agents still tell what it finished.
        let are_agents_current = self.is_unfinished && (is_running || self.outcomes.is_empty());
        let agent = match job {
            Some(job) if are_agents_current => job.agents.get(step_id),
            _ => None,
        };
        let status = self.outcome(step_id).map(|outcome| outcome.status);
        match agent {
            _ if status == Some(StepStatus::Done) => Progress::Done,
            Some(agent) if agent.state == AgentState::Completed => Progress::Done,
            Some(agent) if agent.state == AgentState::Failed => Progress::Failed,
            Some(agent) if is_running => {
                // In capitals, as the run's log has it.
                let state = format!("{:?}", agent.state).to_uppercase();
                Progress::UnderWay(format!("{state} {}", agent.agent))
            }
            None if status == Some(StepStatus::Failed) => Progress::Failed,
            _ => Progress::NotStarted,
        }
    }

    fn detail(&self, plan: &PlanDocument) -> Doc {
        let items = &self.previewing.preview.items;
        let Some(index) = self.selected_item().filter(|index| *index < items.len()) else {
            return self.overview();
        };
        let name = plan.item_name(index);
        let mut doc = Doc::default();
        if let Some(unbuilt) = self.unbuilt_file(&name) {
            doc.heading("Not built")
                .text(Tone::Bad, &unbuilt.reason)
                .row(Row::new());
        }
        let changes = self.previewing.changes.iter();
        for change in changes.flat_map(|changes| changes.details_of(&name)) {
            doc.text(Tone::Accent, format!("Changed: {change}"));
        }
        doc.append(items[index].details.clone());
        if let Some(outcome) = self.outcome(&name)
            && outcome.status != StepStatus::Pending
        {
            let result = match &outcome.error {
                Some(error) => error.to_string(),
                None => pretty(&outcome.result),
            };
            doc.heading("Result").text(Tone::Plain, result);
            doc.section(
                "Changed",
                outcome.changed.iter().map(|file| row![Plain: file]),
            );
        }
        doc
    }

    /// The plan as a whole, and what has changed since the version before.
    fn overview(&self) -> Doc {
        let mut doc = self.previewing.preview.overview.clone();
        if let Some(changes) = &self.previewing.changes {
            doc.row(Row::new()).append(changes.doc());
        }
        doc
    }
}

fn empty_text(look: &Look) -> String {
    format!(
        "No plan is open. {} has architect design skills from a description, {} plans a task \
         across the skills that you have, and {} opens a saved plan.",
        look.key(Action::Architect),
        look.key(Action::Compose),
        look.key(Action::OpenPlan)
    )
}
