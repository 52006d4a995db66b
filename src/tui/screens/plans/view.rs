//! What the Plans screen shows: the plan's items, how far each step has come, and its details.

use super::Plans;
use crate::base::doc::{Doc, Row, Tone, row};
use crate::base::event::AgentState;
use crate::base::text::{count, pretty};
use crate::tui::actions::Action;
use crate::tui::app::Look;
use crate::tui::jobs::{AgentStatus, JobState, Jobs};
use crate::tui::widgets::SplitContent;
use crate::workflows::compose::run::{StepOutcome, StepStatus};
use crate::workflows::plan_file::{PlanDocument, PlanKind};

enum StepProgress<'a> {
    NotStarted,
    UnderWay(&'a AgentStatus),
    Done,
    Failed,
}

impl StepProgress<'_> {
    fn tone(&self) -> Tone {
        match self {
            Self::NotStarted => Tone::Dim,
            Self::UnderWay(_) => Tone::Accent,
            Self::Done => Tone::Good,
            Self::Failed => Tone::Bad,
        }
    }

    fn mark(&self) -> &'static str {
        match self {
            Self::NotStarted => "○ ",
            Self::UnderWay(_) => "▸ ",
            Self::Done => "✓ ",
            Self::Failed => "✗ ",
        }
    }

    fn label(&self) -> String {
        match self {
            Self::NotStarted => String::new(),
            Self::UnderWay(status) => {
                // In capitals, as the run's log has it.
                let state = format!("{:?}", status.state).to_uppercase();
                format!("{state} {}", status.agent)
            }
            Self::Done => "done".into(),
            Self::Failed => "failed".into(),
        }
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
        let mut rows = vec![self.summary_row(job)];
        for (index, (cells, _)) in self.preview.items.iter().enumerate() {
            let progress = self.progress(&plan.step_id(index), job);
            rows.push(item_row(cells.clone(), &progress, plan.kind()));
        }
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
            rows,
            detail: self.detail(plan),
            ..SplitContent::default()
        }
    }

    fn summary_row(&self, job: Option<&JobState>) -> Row {
        let errors = self.preview.errors.len();
        let state = if errors > 0 {
            row![Bad: count(errors, "error")]
        } else if job.is_some_and(JobState::is_running) {
            row![Accent: "running"]
        } else if self.is_unfinished {
            row![Warning: "stopped"]
        } else {
            row![Good: "ready"]
        };
        [row![Strong: "The plan  "], state].concat()
    }

    fn outcome(&self, step_id: &str) -> Option<&StepOutcome> {
        self.outcomes.iter().find(|outcome| outcome.id == step_id)
    }

    fn progress<'a>(&self, step_id: &str, job: Option<&'a JobState>) -> StepProgress<'a> {
        let is_running = job.is_some_and(JobState::is_running);
        // A run that was stopped has no outcomes, but its agents still tell what it finished.
        let are_agents_current = self.is_unfinished && (is_running || self.outcomes.is_empty());
        let agent = match job {
            Some(job) if are_agents_current => job.agents.get(step_id),
            _ => None,
        };
        let status = self.outcome(step_id).map(|outcome| outcome.status);
        match agent {
            _ if status == Some(StepStatus::Done) => StepProgress::Done,
            Some(agent) if agent.state == AgentState::Completed => StepProgress::Done,
            Some(agent) if agent.state == AgentState::Failed => StepProgress::Failed,
            Some(agent) if is_running => StepProgress::UnderWay(agent),
            None if status == Some(StepStatus::Failed) => StepProgress::Failed,
            _ => StepProgress::NotStarted,
        }
    }

    fn detail(&self, plan: &PlanDocument) -> Doc {
        let item = self.selected_item();
        let mut doc = match item.and_then(|item| self.preview.items.get(item)) {
            Some((_, details)) => details.clone(),
            None => self.overview(),
        };
        if let Some(item) = item
            && let Some(outcome) = self.outcome(&plan.step_id(item))
            && outcome.status != StepStatus::Pending
        {
            let result = match &outcome.error {
                Some(error) => error.to_string(),
                None => pretty(&outcome.result),
            };
            doc.heading("Result").text(Tone::Plain, result);
        }
        doc
    }

    /// The plan as a whole, and what has changed since the version before.
    fn overview(&self) -> Doc {
        let mut doc = self.preview.overview.clone();
        if let [.., before, plan] = &self.versions[..] {
            doc.row(Row::new()).append(plan.changes_since(before));
        }
        doc
    }
}

/// The preview's row for an item, whose first cell is a mark, with the item's progress.
fn item_row(mut cells: Row, progress: &StepProgress, kind: PlanKind) -> Row {
    let tone = progress.tone();
    let (preview_tone, _) = cells[0];
    let has_started = !matches!(progress, StepProgress::NotStarted);
    // The preview ticks an item with no problems, which beside a step would read as done.
    if kind == PlanKind::Steps && (preview_tone == Tone::Good || has_started) {
        cells[0] = (tone, progress.mark().into());
    }
    cells.extend(row![[tone]: format!(" {}", progress.label())]);
    cells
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
