//! The Factory screen: a build's phases, chart and spending, each experiment, and the panel.
//!
//! It shows one build at a time. The build's job sends its state after every step.

mod commands;

use crossterm::event::MouseEvent;
use ratatui::layout::Rect;

use super::{Response, Screen};
use crate::base::doc::{Doc, Row, Tone, row};
use crate::tui::actions::{Action, ActionHint};
use crate::tui::app::{App, Look};
use crate::tui::jobs::{JobId, Jobs};
use crate::tui::shared::Shared;
use crate::tui::widgets::{Canvas, Split, SplitContent};
use crate::workflows::factory::panel::Panel;
use crate::workflows::factory::state::{BuildState, Experiment, Phase};

#[derive(Default)]
pub struct FactoryScreen {
    split: Split,
    build: Option<BuildState>,
    /// The last job that set out to fill the screen with a build.
    job: Option<JobId>,
}

impl Screen for FactoryScreen {
    fn draw(&mut self, canvas: &mut Canvas, area: Rect, shared: &Shared) {
        let content = match &self.build {
            Some(build) => self.content(build, self.split.detail_width(area)),
            None => SplitContent {
                list_title: "Factory".into(),
                empty: self.empty_text(&shared.jobs, canvas.look),
                ..SplitContent::default()
            },
        };
        self.split
            .draw(canvas, area, content, shared.screen_focus());
    }

    fn hints(&self, shared: &Shared) -> Vec<ActionHint> {
        let mut hints = shared.jobs.stop_hint();
        if let Some(build) = &self.build
            && !build.is_blocked()
        {
            hints.push(match build.phase {
                Phase::Done => Action::Approve.hint("review the result"),
                _ => Action::ContinueBuild.hint("go on"),
            });
        }
        hints.extend([
            Action::Build.hint("new build"),
            Action::OpenBuild.hint("open"),
            Action::ShowTranscript.hint("transcript"),
        ]);
        hints
    }

    fn act(&mut self, action: Action, _: &Shared) -> Response {
        if self.split.act(action) {
            return Response::Done;
        }
        match (action, &self.build) {
            (Action::Build, _) | (Action::ContinueBuild, None) => Response::then(App::ask_build),
            (Action::OpenBuild, _) => Response::then(App::choose_build),
            (Action::ContinueBuild, Some(build)) => {
                let build = build.clone();
                Response::then(|app| app.continue_build(build))
            }
            (Action::Approve, Some(build)) if build.phase == Phase::Done => {
                let build = build.clone();
                Response::then(move |app| app.review_build(&build))
            }
            _ => Response::Ignored,
        }
    }

    fn open(&mut self) -> Response {
        match self.build {
            Some(_) => Response::Done,
            None => Response::then(App::show_latest_build),
        }
    }

    fn mouse(&mut self, mouse: MouseEvent, _: &Shared) -> Response {
        self.split.mouse(mouse);
        Response::Done
    }
}

impl FactoryScreen {
    fn empty_text(&self, jobs: &Jobs, look: &Look) -> String {
        if self.job.is_some_and(|job| jobs.is_running(job)) {
            return "The build starts after the interview. Each answer is kept as you give it."
                .into();
        }
        format!(
            "The factory builds or improves a skill against gold cases, and measures the gain. {} \
             starts a build; {} opens an earlier one.",
            look.key(Action::Build),
            look.key(Action::OpenBuild)
        )
    }

    fn content(&self, build: &BuildState, width: usize) -> SplitContent {
        let sections = sections(build);
        let mut content = SplitContent {
            list_title: format!("Factory: {}", build.brief.name),
            rows: sections.iter().map(Section::cells).collect(),
            ..SplitContent::default()
        };
        if let Some(selected) = sections.get(self.split.list.selected) {
            content.detail_title = selected.title().into();
            content.detail = selected.detail(build, width);
        }
        content
    }
}

/// A row of the list.
enum Section<'a> {
    Overview,
    Dossier,
    Ledger,
    Experiment {
        number: usize,
        experiment: &'a Experiment,
    },
    Panel(&'a Panel),
}

fn sections(build: &BuildState) -> Vec<Section<'_>> {
    let mut sections = vec![Section::Overview, Section::Dossier, Section::Ledger];
    for (number, experiment) in (1..).zip(&build.experiments) {
        sections.push(Section::Experiment { number, experiment });
    }
    sections.extend(build.panels.iter().map(Section::Panel));
    sections
}

impl Section<'_> {
    fn title(&self) -> &'static str {
        match self {
            Self::Overview => "Overview",
            Self::Dossier => "Dossier",
            Self::Ledger => "Ledger",
            Self::Experiment { .. } | Self::Panel(_) => "Details",
        }
    }

    fn cells(&self) -> Row {
        match self {
            Self::Overview | Self::Dossier | Self::Ledger => row![Strong: self.title()],
            Self::Experiment { number, experiment } => experiment_cells(*number, experiment),
            Self::Panel(panel) => row![Strong: "Panel  ", Plain: panel.verdict],
        }
    }

    fn detail(&self, build: &BuildState, width: usize) -> Doc {
        match self {
            Self::Overview => build.report_in(width),
            Self::Dossier => build.dossier_doc(),
            Self::Ledger => {
                let mut doc = Doc::default();
                doc.text(Tone::Plain, build.ledger.join("\n"))
                    .row(Row::new());
                doc
            }
            Self::Experiment { experiment, .. } => experiment.doc(),
            Self::Panel(panel) => panel.doc(),
        }
    }
}

fn experiment_cells(number: usize, experiment: &Experiment) -> Row {
    let score = match experiment.score {
        Some(score) => format!("{score:.2}"),
        None => "    ".into(),
    };
    row![
        [experiment.tone()]: experiment.symbol(),
        Dim: format!(" {number:>2} "),
        Plain: score,
        Plain: format!("  {}", experiment.hypothesis),
    ]
}
