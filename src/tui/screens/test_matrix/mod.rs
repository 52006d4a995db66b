//! The Tests screen: every case of the project against the five tiers, with the evidence for the
//! selected one. A case that has not run is listed too, by its prompt. Each skill's trigger queries
//! follow its cases.

mod case_rows;
mod trigger_rows;

use std::collections::BTreeMap;
use std::iter;
use std::path::Path;
use std::sync::Arc;

use crossterm::event::MouseEvent;
use ratatui::layout::Rect;

pub use case_rows::case_label;

use super::{Response, Screen};
use crate::analysis::skill::Skill;
use crate::base::diagnostic::Pos;
use crate::base::doc::{Tone, sparkline};
use crate::eval::verdicts::{KnownCase, Suite};
use crate::ops::status::Topic;
use crate::ops::test::ModelUse;
use crate::tui::actions::{Action, ActionHint};
use crate::tui::app::{App, Look};
use crate::tui::shared::Shared;
use crate::tui::widgets::{Canvas, LazyRows, Split, SplitContent};
use case_rows::CaseRow;
use trigger_rows::TriggerRow;

/// How many of a skill's last runs its sparkline shows.
const HISTORY_RUNS: usize = 16;
const TIER_INITIALS: &str = " P S C A J";
const MAX_LABEL_CHARS: usize = 120;

#[derive(Default)]
pub struct TestMatrix {
    rows: Vec<MatrixRow>,
    /// The revision of the shared state that the rows were made from.
    built_from: Option<u64>,
    split: Split,
}

impl Screen for TestMatrix {
    fn draw(&mut self, canvas: &mut Canvas, area: Rect, shared: &Shared) {
        self.refresh(shared);
        let mut content = SplitContent {
            list_title: "Cases".into(),
            has_long_rows: true,
            empty: empty_text(shared, canvas.look),
            ..SplitContent::default()
        };
        if let Some(selected) = self.selected() {
            let mut facts = shared.overview().facts.iter();
            let totals = facts.find(|fact| fact.topic == Topic::Tests);
            content.head.0.extend(totals.map(|it| it.summary.clone()));
            if shared.test_results.is_untrusted {
                let trust = canvas.look.key(Action::Trust);
                let advice = format!("{trust} trusts this folder, to replay on every save.");
                content.head.text(Tone::Dim, advice);
            }
            if shared.test_results.skills().next().is_some() {
                content.head.text(Tone::Dim, TIER_INITIALS);
            }
            (content.detail_title, content.detail) = match selected {
                MatrixRow::Case(row) => (row.title().to_owned(), row.detail(shared, canvas.look)),
                MatrixRow::Trigger(row) => (row.title(), row.detail(canvas.look)),
            };
        }
        let rows = LazyRows {
            count: self.rows.len(),
            row: &|index, _| match &self.rows[index] {
                MatrixRow::Case(row) => row.cells(shared),
                MatrixRow::Trigger(row) => row.cells(),
            },
        };
        self.split
            .draw_lazily(canvas, area, &content, rows, shared.screen_focus());
    }

    fn hints(&self, shared: &Shared) -> Vec<ActionHint> {
        let mut hints = shared.jobs.stop_hint();
        let counts = shared.status.suites.as_ref().map(|it| it.counts());
        if let Some(MatrixRow::Trigger(row)) = self.selected() {
            hints.extend(row.hints());
        } else if counts.is_some_and(|counts| counts.stale + counts.not_run > 0) {
            hints.push(Action::RecordAll.hint("run and record"));
        }
        if shared.test_results.is_untrusted {
            hints.push(Action::Trust.hint("trust"));
        }
        hints.push(Action::TestAll.hint("test all"));
        if let Some(MatrixRow::Case(row)) = self.selected() {
            hints.extend(row.hints(shared));
        }
        hints.extend([
            Action::NewSkill.hint("new case"),
            Action::LiveTests.hint("live"),
            Action::Compare.hint("with and without"),
            Action::NewFile.hint("new query"),
            Action::Open.hint("open"),
            Action::Results.hint("results"),
            Action::ShowTranscript.hint("transcript"),
        ]);
        hints
    }

    fn act(&mut self, action: Action, shared: &Shared) -> Response {
        self.refresh(shared);
        if self.split.act(action) {
            return Response::Done;
        }
        match (action, self.selected()) {
            (Action::TestAll, _) => Response::then(|app| app.test_project(ModelUse::Never)),
            (_, Some(MatrixRow::Trigger(row))) => row.act(action),
            (Action::RecordAll, _) => Response::then(|app| app.test_project(ModelUse::WhereStale)),
            (_, Some(MatrixRow::Case(row))) => row.act(action, shared),
            (Action::NewCase | Action::NewQuery | Action::DraftCases, None) => {
                Response::then(move |app| app.act_on_any_screen(action))
            }
            (_, None) => Response::Ignored,
        }
    }

    fn mouse(&mut self, mouse: MouseEvent, _: &Shared) -> Response {
        self.split.mouse(mouse);
        Response::Done
    }
}

impl TestMatrix {
    fn refresh(&mut self, shared: &Shared) {
        if self.built_from.replace(shared.revision) == Some(shared.revision) {
            return;
        }
        let mut by_skill = BTreeMap::new();
        if let Some(suites) = &shared.status.suites {
            for suite in suites.iter() {
                by_skill.insert(&suite.skill.path, rows_of(suite));
            }
            for triggers in suites.triggers() {
                let heading = || rows_of(&Arc::new(Suite::empty(&triggers.skill)));
                let rows = by_skill.entry(&triggers.skill.path).or_insert_with(heading);
                rows.extend(
                    TriggerRow::all_of(triggers)
                        .into_iter()
                        .map(MatrixRow::Trigger),
                );
            }
        }
        self.rows = by_skill.into_values().flatten().collect();
    }

    fn selected(&self) -> Option<&MatrixRow> {
        self.rows.get(self.split.list.selected).or(self.rows.last())
    }
}

/// The skill's own row, and one for each of its cases.
fn rows_of(suite: &Arc<Suite>) -> Vec<MatrixRow> {
    let indices = iter::once(None).chain((0..suite.cases.len()).map(Some));
    let row = |case_index| CaseRow {
        suite: suite.clone(),
        case_index,
    };
    indices.map(row).map(MatrixRow::Case).collect()
}

impl App {
    /// Goes to the Tests screen, at the case that is written here.
    pub fn show_case(&mut self, file: &Path, at: Pos) {
        self.open_screen(Action::TestsScreen);
        let screen = self.screens.get_mut::<TestMatrix>();
        screen.refresh(&self.shared);
        let is_it = |known: &KnownCase| *known.case.path == *file && known.case.at == at;
        let index = screen
            .rows
            .iter()
            .position(|row| matches!(row, MatrixRow::Case(row) if row.case().is_some_and(is_it)));
        screen.split.select(index.unwrap_or(0));
    }
}

fn empty_text(shared: &Shared, look: &Look) -> String {
    if shared.status.suites.is_none() {
        return "Reading the cases…".into();
    }
    format!(
        "No skill has cases yet. For the selected skill, {} adds one in a form, and {} has a model \
         draft some. Or run it with {}, and save that run with {}.",
        look.key(Action::NewSkill),
        look.key(Action::Architect),
        look.key(Action::Run),
        look.key(Action::SaveCase)
    )
}

fn history(rates: &[f64]) -> String {
    sparkline(&rates[rates.len().saturating_sub(HISTORY_RUNS)..])
}

/// For the actions that work on the selected skill: a row's skill is selected first.
fn on_skill(skill: &Skill, action: Action) -> Response {
    let path = skill.path.clone();
    match action {
        Action::Compare
        | Action::RecordAfresh
        | Action::TestInHarness
        | Action::Triggers
        | Action::WouldTrigger
        | Action::NewCase
        | Action::NewQuery
        | Action::DraftCases
        | Action::Baseline
        | Action::Run
        | Action::RunWith => Response::then(move |app| {
            app.show_file(path);
            app.act_on_any_screen(action);
        }),
        _ => Response::Ignored,
    }
}

enum MatrixRow {
    Case(CaseRow),
    Trigger(TriggerRow),
}
