//! The entries about coding agents: how each takes the skill, in the Cascade pane, and what Claude
//! Code runs around it, in the Middleware pane.

use super::Place;
use super::entries::{Entry, EntryBuilder, MARK_WIDTH};
use crate::analysis::agents::claude_code::lifecycle::AgentStep;
use crate::analysis::agents::listing::State;
use crate::base::config::abbreviate;
use crate::base::text::{count, excerpt};
use crate::ops::live::agent_view::{AgentView, ContextCost, Verdict};
use crate::tui::widgets::column;

/// Fits "Claude Code" and "Antigravity", with a margin on each side.
const LABEL_WIDTH: usize = 13;
const MAX_COMMAND_CHARS: usize = 200;

impl EntryBuilder<'_> {
    pub fn agents(self, view: &AgentView) -> Vec<Entry> {
        let mut entries = Vec::new();
        let mut verdicts: Vec<_> = view.verdicts.iter().enumerate().collect();
        verdicts.sort_by_key(|(_, verdict)| !verdict.row.candidate.is_installed);
        let mut has_heading = false;
        for (index, verdict) in verdicts {
            if !verdict.row.candidate.is_installed && !has_heading {
                entries.push(self.note("If it were installed:"));
                has_heading = true;
            }
            let mut entry = self.verdict(verdict);
            let winner = verdict.row.shadowed_by.as_ref();
            match winner.and_then(|winner| winner.path.as_ref()) {
                Some(path) => entry.place = Some(Place::start_of(path)),
                None => entry.verdict = Some(index),
            }
            entries.push(entry);
        }
        if !entries.is_empty() {
            entries.push(self.cost(&view.cost));
        }
        entries
    }

    /// The state and the name to type. Trouble is explained at once, and the rest under the cursor.
    fn verdict(self, verdict: &Verdict) -> Entry {
        let theme = self.theme;
        let row = &verdict.row;
        let state = match row.state {
            State::Listed if row.is_misread() => "misread",
            state => state.words(),
        };
        let is_measured = verdict.model.checked_against.is_some();
        let mut spans = vec![column(
            theme.plain(format!(" {}", verdict.model.title)),
            LABEL_WIDTH,
        )];
        if is_measured {
            spans.push(theme.toned(row.tone(), state));
        } else {
            spans.push(theme.dim(format!("{state}, by its docs")));
        }
        if let Some(invocation) = verdict.invocation() {
            spans.push(theme.accent(format!(" {invocation}")));
        }
        let mut entry = self.paragraph(spans, MARK_WIDTH);
        let why = row.explanation();
        if row.needs_attention() {
            entry.lines.extend(self.detail(&why));
        } else if !why.is_empty() {
            entry.details.extend(self.detail(&why));
        }
        let opens = if row.shadowed_by.is_some() {
            "that copy"
        } else {
            "what it is sent"
        };
        entry
            .details
            .extend(self.detail(&format!("Enter opens {opens}.")));
        entry
    }

    fn cost(self, cost: &ContextCost) -> Entry {
        let theme = self.theme;
        let mut text = format!("list {} · body {}", short(cost.listed), short(cost.body));
        if cost.file_count > 0 {
            text += &format!(" · +{}", short(cost.files));
        }
        let label = theme.plain(" Context ");
        let mut entry = self.paragraph(vec![label, theme.dim(text)], MARK_WIDTH);
        entry.details = self.detail(&format!(
            "Estimated tokens: in every request, when it is loaded, and in {} to read on demand.",
            count(cost.file_count, "text file")
        ));
        entry
    }

    pub fn agent_steps(self, steps: &[AgentStep]) -> Vec<Entry> {
        let theme = self.theme;
        let mut entries = Vec::new();
        if !steps.is_empty() {
            entries.push(Entry::row(vec![theme.strong(" In Claude Code")]));
        }
        for (index, step) in steps.iter().enumerate() {
            let when = match &step.matcher {
                Some(matcher) => format!("{}({matcher})", step.when),
                None => step.when.clone(),
            };
            let runs = step.runs.replace("${CLAUDE_PLUGIN_ROOT}/", "");
            let mut entry = Entry::row(vec![
                theme.dim(format!(" {} ", index + 1)),
                theme.plain(when),
                theme.accent(format!(" {}", excerpt(&runs, MAX_COMMAND_CHARS))),
                theme.dim(format!("  {}", step.source.words())),
            ]);
            entry.details = self.detail(&step.runs);
            let source = format!("{}: {}", step.source.words(), abbreviate(&step.path));
            entry.details.extend(self.detail(&source));
            entries.push(entry.leading_to(Place::new(&step.path, step.at)));
        }
        entries
    }
}

/// `42`, `1.2k` or `18k`.
fn short(number: usize) -> String {
    match number {
        0..1000 => number.to_string(),
        1000..10_000 => format!("{:.1}k", number as f64 / 1000.0),
        _ => format!("{}k", number / 1000),
    }
}
