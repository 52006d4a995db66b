//! The rows of a skill's trigger queries: one for all of them, and one for each.

use std::sync::Arc;

use super::{MAX_LABEL_CHARS, history, on_skill};
use crate::base::doc::{Doc, Row, Tone, row};
use crate::base::text::excerpt;
use crate::eval::state::TestState;
use crate::eval::triggers::QueryOutcome;
use crate::ops::status::KnownTriggers;
use crate::tui::actions::{Action, ActionHint};
use crate::tui::app::Look;
use crate::tui::screens::{Place, Response};

pub struct TriggerRow {
    triggers: Arc<KnownTriggers>,
    query_index: Option<usize>,
}

impl TriggerRow {
    /// A query that stands for a case has a row already, until it has a result of its own.
    pub fn all_of(triggers: &Arc<KnownTriggers>) -> Vec<Self> {
        let mut indices = vec![None];
        let outcomes = triggers.report.iter().flat_map(|report| &report.queries);
        for (index, outcome) in outcomes.enumerate() {
            if outcome.query.at.is_some() || outcome.state() != TestState::Untested {
                indices.push(Some(index));
            }
        }
        let row = |query_index| Self {
            triggers: triggers.clone(),
            query_index,
        };
        indices.into_iter().map(row).collect()
    }

    fn outcome(&self) -> Option<&QueryOutcome> {
        self.triggers
            .report
            .as_ref()
            .ok()?
            .queries
            .get(self.query_index?)
    }

    pub fn title(&self) -> String {
        format!("Triggers of {}", self.triggers.skill.name)
    }

    pub fn cells(&self) -> Row {
        if let Some(outcome) = self.outcome() {
            let state = outcome.state();
            let should = if outcome.query.should_trigger {
                "should"
            } else {
                "not"
            };
            return row![
                [state.tone()]: format!("   {} ", state.symbol()),
                Dim: format!("{should:<7}"),
                Plain: excerpt(&outcome.query.query, MAX_LABEL_CHARS),
            ];
        }
        let Ok(report) = &self.triggers.report else {
            return row![Plain: " triggers  ", Bad: "unreadable"];
        };
        let counts = report.counts();
        row![
            Plain: " triggers",
            [counts.state().tone()]: format!("  {}  ", counts.label()),
            Accent: history(&self.triggers.rates),
        ]
    }

    pub fn detail(&self, look: &Look) -> Doc {
        let mut doc = Doc::default();
        let report = match &self.triggers.report {
            Ok(report) => report,
            Err(why) => return doc.text(Tone::Bad, why).clone(),
        };
        match self.outcome() {
            Some(outcome) => add_outcome(&mut doc, outcome),
            None if report.counts().state() == TestState::Untested => {
                doc.text(
                    Tone::Dim,
                    format!("{} queries, none run yet.", report.queries.len()),
                );
            }
            None => doc = report.doc(),
        }
        if !report.stale_queries().is_empty() {
            let record = look.key(Action::RecordAll);
            doc.text(
                Tone::Dim,
                format!("{record} on this row runs them with a model."),
            );
        }
        doc
    }

    pub fn hints(&self) -> Vec<ActionHint> {
        vec![
            Action::RecordAll.hint("run and record"),
            Action::Edit.hint("edit"),
        ]
    }

    pub fn act(&self, action: Action) -> Response {
        let skill = self.triggers.skill.clone();
        let query = self.outcome().map(|outcome| outcome.query.clone());
        let at = query.as_ref().and_then(|query| query.at);
        match (action, &self.triggers.file, query) {
            (Action::RecordAll, ..) => on_skill(&skill, Action::Triggers),
            (Action::Edit, Some(file), Some(query))
                if at.is_some() && file.extension().is_some_and(|it| it == "json") =>
            {
                Response::then(|app| app.edit_query(skill, query))
            }
            (Action::Open | Action::Edit, Some(file), _) => {
                let place = at.map_or_else(|| Place::start_of(file), |at| Place::new(file, at));
                Response::then(|app| app.jump_to(place))
            }
            _ => on_skill(&skill, action),
        }
    }
}

fn add_outcome(doc: &mut Doc, outcome: &QueryOutcome) {
    let should = if outcome.query.should_trigger {
        "should"
    } else {
        "should not"
    };
    doc.text(Tone::Plain, &outcome.query.query)
        .heading(format!("It {should} trigger the skill"));
    let state = outcome.state();
    let choices = outcome.choices_in_words();
    match state {
        TestState::Untested => doc.text(Tone::Dim, "It has not run yet."),
        TestState::Stale => doc.text(state.tone(), format!("Old result: {choices}.")),
        _ => doc.text(state.tone(), format!("{} {choices}.", state.symbol())),
    };
    if let Some(source) = &outcome.query.source {
        doc.text(Tone::Dim, source);
    }
}
