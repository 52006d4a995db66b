//! The Tests screen: each case against the five tiers, with the evidence for the selected one.

use std::iter;

use crossterm::event::MouseEvent;
use ratatui::layout::Rect;

use super::{Place, Response, Screen};
use crate::base::doc::{Doc, Row, Tone, row, sparkline};
use crate::base::text::excerpt;
use crate::eval::suite::{CaseTrial, TestedSkill};
use crate::eval::trial::Trial;
use crate::eval::{Status, Tier};
use crate::ops::test::ModelUse;
use crate::tui::actions::{Action, ActionHint};
use crate::tui::app::Look;
use crate::tui::shared::Shared;
use crate::tui::test_results::{SkillResults, TestResults};
use crate::tui::widgets::{Canvas, Split, SplitContent};

/// How many of a skill's last runs its sparkline shows.
const HISTORY_RUNS: usize = 16;
const TIER_INITIALS: &str = " P S C A J";
const TIER_LEGEND: &str =
    "P S C A J: the parse, structural, constraint, assertion and judge tiers.";

#[derive(Default)]
pub struct TestMatrix {
    split: Split,
}

impl Screen for TestMatrix {
    fn draw(&mut self, canvas: &mut Canvas, area: Rect, shared: &Shared) {
        let results = &shared.test_results;
        let mut content = SplitContent {
            list_title: "Cases".into(),
            rows: rows(results).map(|row| row.cells()).collect(),
            empty: empty_text(results, canvas.look),
            ..SplitContent::default()
        };
        if let Some(selected) = self.selected(results) {
            content.head.text(Tone::Dim, TIER_INITIALS);
            content.detail_title = selected.title().to_owned();
            content.detail = selected.detail();
        }
        self.split
            .draw(canvas, area, content, shared.screen_focus());
    }

    fn hints(&self, shared: &Shared) -> Vec<ActionHint> {
        let results = &shared.test_results;
        let mut hints = shared.jobs.stop_hint();
        let mut trials = results.skills().flat_map(|skill| skill.tested.trials());
        if trials.any(|trial| trial.is_stale) {
            hints.push(Action::RecordAll.hint("record stale"));
        }
        if results.is_untrusted {
            hints.push(Action::Trust.hint("trust"));
        }
        hints.extend([
            Action::TestAll.hint("test all"),
            Action::Compare.hint("with and without"),
            Action::Open.hint("open"),
            Action::ShowTranscript.hint("transcript"),
        ]);
        hints
    }

    fn act(&mut self, action: Action, shared: &Shared) -> Response {
        match action {
            _ if self.split.act(action) => Response::Done,
            Action::TestAll => Response::then(|app| app.test_project(ModelUse::Never)),
            Action::RecordAll => Response::then(|app| app.test_project(ModelUse::WhereStale)),
            _ => match self.selected(&shared.test_results) {
                Some(row) => row.act(action, shared),
                None => Response::Ignored,
            },
        }
    }

    fn mouse(&mut self, mouse: MouseEvent, _: &Shared) -> Response {
        self.split.mouse(mouse);
        Response::Done
    }
}

impl TestMatrix {
    fn selected<'a>(&self, results: &'a TestResults) -> Option<MatrixRow<'a>> {
        rows(results).nth(self.split.list.selected)
    }
}

fn empty_text(results: &TestResults, look: &Look) -> String {
    let mut text = String::from("No case has run yet. ");
    if results.is_untrusted {
        let trust = look.key(Action::Trust);
        text += &format!("{trust} trusts this folder, so that its cases re-run on every save. ");
    }
    text += &format!(
        "{} runs them once, for free. A skill's cases lie in evals/evals.json; `: baseline` writes \
         the first ones.",
        look.key(Action::TestAll)
    );
    text
}

/// A skill's own row, or that of one of its cases.
struct MatrixRow<'a> {
    skill: &'a SkillResults,
    case_index: Option<usize>,
}

fn rows(results: &TestResults) -> impl Iterator<Item = MatrixRow<'_>> {
    results.skills().flat_map(|skill| {
        let cases = (0..skill.tested.case_trials.len()).map(Some);
        let indices = iter::once(None).chain(cases);
        indices.map(move |case_index| MatrixRow { skill, case_index })
    })
}

impl MatrixRow<'_> {
    fn case(&self) -> Option<&CaseTrial> {
        Some(&self.skill.tested.case_trials[self.case_index?])
    }

    fn title(&self) -> &str {
        match self.case() {
            Some(case) => &case.case.id,
            None => &self.skill.tested.skill.name,
        }
    }

    fn cells(&self) -> Row {
        match self.case() {
            Some(case) => case_cells(&case.trial, &self.skill.tested),
            None => skill_cells(self.skill),
        }
    }

    fn detail(&self) -> Doc {
        let tested = &self.skill.tested;
        if let Some(index) = self.case_index {
            let previous = self.skill.previous_outputs[index].as_ref();
            return tested.case_trials[index].trial.doc(previous);
        }
        let rows = tested.results().into_iter().map(|result| {
            let about = excerpt(result.case.as_deref().unwrap_or("the skill"), 20);
            row![
                [result.status.tone()]: result.status.symbol(),
                Strong: about,
                Dim: result.tier,
                Plain: result.message,
            ]
        });
        let mut doc = Doc::default();
        doc.text(Tone::Dim, TIER_LEGEND).table(rows);
        doc
    }

    fn act(&self, action: Action, shared: &Shared) -> Response {
        let path = self.skill.tested.skill.path.clone();
        match action {
            Action::ShowTranscript if !shared.jobs.foreground().is_running() => {
                let Some(case) = self.case() else {
                    return Response::Ignored;
                };
                let events = case.trial.events.clone();
                Response::then(|app| app.show_events(events))
            }
            Action::Open | Action::Edit => {
                let place = match self.case() {
                    Some(CaseTrial { case, .. }) => Place::new(&case.path, case.at),
                    None => Place::start_of(&path),
                };
                Response::then(|app| app.jump_to(place))
            }
            // These work on the selected skill, so this row's is selected first.
            Action::Compare
            | Action::RecordAfresh
            | Action::Triggers
            | Action::Baseline
            | Action::Run
            | Action::RunWith => Response::then(move |app| {
                app.show_file(path);
                app.act_on_any_screen(action);
            }),
            _ => Response::Ignored,
        }
    }
}

fn skill_cells(results: &SkillResults) -> Row {
    let tested = &results.tested;
    let passed = tested
        .trials()
        .filter(|trial| trial.status() == Status::Pass)
        .count();
    let rates = &results.pass_rates;
    let recent = &rates[rates.len().saturating_sub(HISTORY_RUNS)..];
    row![
        Strong: tested.skill.name,
        Dim: format!("  {passed}/{}  ", tested.case_trials.len()),
        Accent: sparkline(recent),
    ]
}

fn case_cells(trial: &Trial, tested: &TestedSkill) -> Row {
    let mut cells = Row::new();
    for tier in Tier::ALL {
        // The tiers that need no run are the skill's, and the same for each of its cases.
        let of_skill = tested
            .static_results
            .iter()
            .find(|result| result.tier == tier);
        cells.extend(
            match trial.tier(tier).or(of_skill.map(|result| result.status)) {
                Some(status) => row![[status.tone()]: format!(" {}", status.symbol())],
                None => row![Dim: " ·"],
            },
        );
    }
    cells.extend(row![
        Plain: format!("  {}", excerpt(&trial.case, 60)),
        Warning: if trial.is_stale { "  stale" } else { "" },
    ]);
    cells
}
