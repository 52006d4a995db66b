//! The Tests screen: every case of the project against the five tiers, with the evidence for the
//! selected one. A case that has not run is listed too, by its prompt.

use std::iter;
use std::path::Path;
use std::sync::Arc;

use crossterm::event::MouseEvent;
use ratatui::layout::Rect;

use super::{Place, Response, Screen};
use crate::analysis::cases::Case;
use crate::base::diagnostic::Pos;
use crate::base::doc::{Doc, Row, Tone, row, sparkline};
use crate::base::text::{excerpt, pretty};
use crate::eval::Tier;
use crate::eval::state::TestState;
use crate::eval::trial::Trial;
use crate::eval::verdicts::{KnownCase, Suite};
use crate::ops::status::Topic;
use crate::ops::test::ModelUse;
use crate::tui::actions::{Action, ActionHint};
use crate::tui::app::{App, Look};
use crate::tui::shared::Shared;
use crate::tui::test_results::SkillResults;
use crate::tui::widgets::{Canvas, LazyRows, Split, SplitContent};

/// How many of a skill's last runs its sparkline shows.
const HISTORY_RUNS: usize = 16;
const TIER_INITIALS: &str = " P S C A J";
const TIER_LEGEND: &str =
    "P S C A J: the parse, structural, constraint, assertion and judge tiers.";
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
            content.detail_title = selected.title().to_owned();
            content.detail = selected.detail(shared, canvas.look);
        }
        let rows = LazyRows {
            count: self.rows.len(),
            row: &|index, _| self.rows[index].cells(shared),
        };
        self.split
            .draw_lazily(canvas, area, &content, rows, shared.screen_focus());
    }

    fn hints(&self, shared: &Shared) -> Vec<ActionHint> {
        let mut hints = shared.jobs.stop_hint();
        let counts = shared.status.suites.as_ref().map(|it| it.counts());
        if counts.is_some_and(|counts| counts.stale + counts.not_run > 0) {
            hints.push(Action::RecordAll.hint("run and record"));
        }
        if shared.test_results.is_untrusted {
            hints.push(Action::Trust.hint("trust"));
        }
        hints.extend([
            Action::TestAll.hint("test all"),
            Action::Compare.hint("with and without"),
            Action::Open.hint("open"),
            Action::Results.hint("results"),
            Action::ShowTranscript.hint("transcript"),
        ]);
        hints
    }

    fn act(&mut self, action: Action, shared: &Shared) -> Response {
        self.refresh(shared);
        match action {
            _ if self.split.act(action) => Response::Done,
            Action::TestAll => Response::then(|app| app.test_project(ModelUse::Never)),
            Action::RecordAll => Response::then(|app| app.test_project(ModelUse::WhereStale)),
            _ => match self.selected() {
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
    fn refresh(&mut self, shared: &Shared) {
        if self.built_from.replace(shared.revision) == Some(shared.revision) {
            return;
        }
        self.rows.clear();
        for suite in shared.status.suites.iter().flat_map(|it| it.iter()) {
            let indices = iter::once(None).chain((0..suite.cases.len()).map(Some));
            self.rows.extend(indices.map(|case_index| MatrixRow {
                suite: suite.clone(),
                case_index,
            }));
        }
    }

    fn selected(&self) -> Option<&MatrixRow> {
        self.rows.get(self.split.list.selected).or(self.rows.last())
    }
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
            .position(|row| row.case().is_some_and(is_it));
        screen.split.select(index.unwrap_or(0));
    }
}

fn empty_text(shared: &Shared, look: &Look) -> String {
    if shared.status.suites.is_none() {
        return "Reading the cases…".into();
    }
    format!(
        "No skill has cases yet. They lie in a skill's evals/evals.json. To get the first, run a \
         skill with {} and save that with {}, or let `: baseline` write some.",
        look.key(Action::Run),
        look.key(Action::SaveCase)
    )
}

/// A skill's own row, or that of one of its cases.
struct MatrixRow {
    suite: Arc<Suite>,
    case_index: Option<usize>,
}

impl MatrixRow {
    fn case(&self) -> Option<&KnownCase> {
        self.suite.cases.get(self.case_index?)
    }

    /// `None` unless the skill's cases have run since the workbench started, and since any edit.
    fn results<'a>(&self, shared: &'a Shared) -> Option<&'a SkillResults> {
        shared.test_results.of(&self.suite.skill.path)
    }

    fn trial<'a>(&self, shared: &'a Shared) -> Option<&'a Trial> {
        let trials = &self.results(shared)?.tested.case_trials;
        Some(&trials.get(self.case_index?)?.trial)
    }

    fn title(&self) -> &str {
        match self.case() {
            Some(known) => &known.case.id,
            None => &self.suite.skill.name,
        }
    }

    fn cells(&self, shared: &Shared) -> Row {
        let Some(known) = self.case() else {
            return self.skill_cells(shared);
        };
        let mut cells = match (self.trial(shared), self.results(shared)) {
            (Some(trial), Some(results)) => tier_cells(trial, results),
            _ => {
                let state = format!(" {} {}", known.state.symbol(), state_word(known.state));
                row![[known.state.tone()]: format!("{state:<10}")]
            }
        };
        cells.extend(row![Plain: format!("  {}", case_label(&known.case))]);
        if self.trial(shared).is_some() && known.state == TestState::Stale {
            cells.insert(cells.len() - 1, (Tone::Warning, "  stale".into()));
        }
        cells
    }

    fn skill_cells(&self, shared: &Shared) -> Row {
        let counts = self.suite.counts;
        let rates = self.results(shared).map_or(&[][..], |it| &it.pass_rates);
        let recent = &rates[rates.len().saturating_sub(HISTORY_RUNS)..];
        row![
            Strong: self.suite.skill.name,
            [counts.state().tone()]: format!("  {}  ", counts.label()),
            Accent: sparkline(recent),
        ]
    }

    fn detail(&self, shared: &Shared, look: &Look) -> Doc {
        let Some(known) = self.case() else {
            return self.skill_detail(shared);
        };
        if let (Some(trial), Some(index)) = (self.trial(shared), self.case_index)
            && !trial.is_stale
        {
            let previous = self
                .results(shared)
                .and_then(|it| it.previous_outputs.get(index));
            return trial.doc(previous.and_then(Option::as_ref));
        }
        let mut doc = Doc::default();
        for fault in known.case.faults() {
            doc.text(Tone::Bad, fault);
        }
        if doc.0.is_empty() {
            doc.text(known.state.tone(), advice(known, self.trial(shared), look));
        }
        doc.append(as_written(&known.case));
        doc
    }

    fn skill_detail(&self, shared: &Shared) -> Doc {
        let mut doc = Doc::default();
        doc.row(self.suite.counts.in_words());
        let Some(results) = self.results(shared) else {
            doc.heading("Description");
            doc.text(Tone::Plain, &self.suite.skill.description);
            return doc;
        };
        let rows = results.tested.results().into_iter().map(|result| {
            let about = excerpt(result.case.as_deref().unwrap_or("the skill"), 20);
            row![
                [result.status.tone()]: result.status.symbol(),
                Strong: about,
                Dim: result.tier,
                Plain: result.message,
            ]
        });
        doc.text(Tone::Dim, TIER_LEGEND).table(rows);
        doc
    }

    fn act(&self, action: Action, shared: &Shared) -> Response {
        let path = self.suite.skill.path.clone();
        match action {
            Action::ShowTranscript if !shared.jobs.foreground().is_running() => {
                let Some(trial) = self.trial(shared) else {
                    return Response::Ignored;
                };
                let events = trial.events.clone();
                Response::then(|app| app.show_events(events))
            }
            Action::Open | Action::Edit => {
                let place = match self.case() {
                    Some(KnownCase { case, .. }) => Place::new(&case.path, case.at),
                    None => Place::start_of(&path),
                };
                Response::then(|app| app.jump_to(place))
            }
            // These work on the selected skill, so this row's is selected first.
            Action::Compare
            | Action::RecordAfresh
            | Action::TestInHarness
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

/// As wide as the five tiers, at most.
fn state_word(state: TestState) -> &'static str {
    match state {
        TestState::Untested => "not run",
        TestState::Passing => "passed",
        TestState::Stale => "stale",
        TestState::Failing => "failed",
    }
}

/// A case's prompt says more than its id, which is often just a number.
pub fn case_label(case: &Case) -> String {
    excerpt(case.prompt.as_ref().unwrap_or(&case.id), MAX_LABEL_CHARS)
}

fn tier_cells(trial: &Trial, results: &SkillResults) -> Row {
    let mut cells = Row::new();
    for tier in Tier::ALL {
        // The tiers that need no run are the skill's, and the same for each of its cases.
        let mut static_results = results.tested.static_results.iter();
        let of_skill = static_results.find(|result| result.tier == tier);
        cells.extend(match trial.tier(tier).or(of_skill.map(|it| it.status)) {
            Some(status) => row![[status.tone()]: format!(" {}", status.symbol())],
            None => row![Dim: " ·"],
        });
    }
    cells
}

/// `trial` is a replay that found no recording to match.
fn advice(known: &KnownCase, trial: Option<&Trial>, look: &Look) -> String {
    let test = look.key(Action::TestAll);
    let record = look.key(Action::RecordAll);
    match known.state {
        TestState::Passing | TestState::Failing => {
            let word = state_word(known.state);
            format!("It {word} when it last ran, and nothing has changed. {test} shows the run.")
        }
        TestState::Stale if trial.is_some() => {
            format!("The skill or the case has changed since it was recorded. {record} records it.")
        }
        TestState::Stale => format!("Something has changed since it last ran. {test} tries it."),
        TestState::Untested if known.has_recording => format!("{test} replays it, for free."),
        TestState::Untested => format!("It has not run yet. {record} runs it with a model."),
    }
}

fn as_written(case: &Case) -> Doc {
    let mut doc = Doc::default();
    if let Some(prompt) = &case.prompt {
        doc.heading("Prompt").text(Tone::Plain, prompt);
    }
    if !case.args.is_null() {
        doc.heading("Arguments")
            .text(Tone::Plain, pretty(&case.args));
    }
    let item = |text: &dyn ToString| row![Dim: "·", Plain: text.to_string()];
    doc.section("Files", case.files.iter().map(|it| item(it)));
    doc.section("Constraints", case.constraints.iter().map(|it| item(it)));
    doc.section("Assertions", case.assertions.iter().map(|it| item(it)));
    doc.section("Expected", case.rubric.iter().map(|it| item(it)));
    doc
}
