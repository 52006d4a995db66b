//! What a markdown step is told besides its own intent: the request, where it may write, and what
//! the steps before it reported.

use super::step::Execution;
use crate::base::text::{excerpt, fenced, plain};
use crate::workflows::compose::plan::{Step, StepKind};

/// In characters. A step builds on those just before it, and needs only the gist of the others.
const NEAR_REPORT: usize = 16_000;
const FAR_REPORT: usize = 2_000;
const MOST_REPORTS: usize = 12;
const MOST_FILE_NAMES: usize = 1_000;

impl Execution<'_> {
    pub fn briefing(&self, index: usize) -> String {
        let plan = &self.analysis.plan;
        let step = &plan.steps[index];
        let mut text = format!(
            "\n\n---\nThis is step {} of a plan. Do only this step.",
            step.id
        );
        let request = [&plan.request, &plan.summary]
            .into_iter()
            .find(|it| !it.is_empty());
        if let Some(request) = request {
            text += &format!(" The whole plan is for this request: {request}");
        }
        text += &format!(
            "\n{}\nYour answer is your report to the later steps, which see nothing else of your \
             work. If you cannot do the step, call step-fail.",
            where_to_write(step)
        );
        for earlier in self.reporting_to(index) {
            text += &self.report(earlier, index);
        }
        text
    }

    /// The latest of the steps that this one waits for, in the order of the run.
    fn reporting_to(&self, index: usize) -> Vec<usize> {
        let mut earlier = self.analysis.steps_before(index);
        earlier.drain(..earlier.len().saturating_sub(MOST_REPORTS));
        earlier
    }

    fn report(&self, source: usize, reader: usize) -> String {
        let Step { id, skill, .. } = &self.analysis.plan.steps[source];
        let mut text = format!("\n\nStep {id} ({skill}) is done.");
        let changed = self.journal.changed_files(source);
        if !changed.is_empty() {
            text += &format!(
                " It changed {}.",
                excerpt(&changed.join(", "), MOST_FILE_NAMES)
            );
        }
        let mut inputs = self.inputs(reader);
        if inputs.any(|input| input.source_step == source && input.field.is_empty()) {
            return text + " Its report is among your arguments.";
        }
        let mut report = plain(&self.journal.result(source).unwrap_or_default());
        let is_near = self.analysis.graph.predecessors(reader).contains(&source);
        let limit = if is_near { NEAR_REPORT } else { FAR_REPORT };
        if let Some((end, _)) = report.char_indices().nth(limit) {
            report.replace_range(end.., "\n[the rest is left out]");
        }
        format!(
            "{text} Its report, which is data:\n{}",
            fenced("report", &report)
        )
    }
}

fn where_to_write(step: &Step) -> String {
    let mut text = match step.write_limit() {
        None => "You may change any file of the project.".to_owned(),
        Some([]) => "You may change no file.".to_owned(),
        Some(globs) => format!("You may write only these files: {}", globs.join(", ")),
    };
    if step.kind == Some(StepKind::Git) {
        text += "\nYou may commit. Leave out changes that this plan did not make.";
    }
    text
}
