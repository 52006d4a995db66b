//! The Plans screen: a plan from the architect or from compose, to read, change, approve and watch.
//!
//! A plan is paid for, so it never leaves the screen unless it is on disk. Each change makes a new
//! version, which Undo takes back.

mod files;
mod planning;
mod previewing;
mod running;
mod view;

use std::path::PathBuf;

use crossterm::event::MouseEvent;
use ratatui::layout::Rect;
use tokio::sync::watch;

use self::previewing::Previewing;
use super::{ProjectChange, Response, Screen};
use crate::base::text::timestamped_name;
use crate::ops::architect::Unbuilt;
use crate::tui::actions::{Action, ActionHint};
use crate::tui::app::{App, Outbox};
use crate::tui::commands::Start;
use crate::tui::jobs::{JobId, Jobs};
use crate::tui::layers::MultilinePrompt;
use crate::tui::shared::Shared;
use crate::tui::widgets::{Canvas, Split};
use crate::workflows::compose::run::StepOutcome;
use crate::workflows::plan_file::{Part, PlanDocument};

/// The titles of this screen's jobs.
const DESIGNING: &str = "architect";
const PLANNING: &str = "planning";
const BUILDING: &str = "writing";
const RUNNING: &str = "plan";

/// The file that a plan was opened from or saved to.
#[derive(Clone)]
struct PlanFile {
    path: PathBuf,
    /// What it held then.
    content: PlanDocument,
}

pub struct Plans {
    outbox: Outbox,
    split: Split,
    /// Tells this plan, and its journal, from others.
    name: String,
    /// Every version of the plan; the last is under review.
    versions: Vec<PlanDocument>,
    /// Of the last version.
    previewing: Previewing,
    file: Option<PlanFile>,

    /// The job that last ran or built the plan.
    job: Option<JobId>,
    /// While it holds `true`, no step starts.
    pause: watch::Sender<bool>,
    /// A run has begun, and not every step is done.
    is_unfinished: bool,
    /// Of the last run that came to its end, even with failures.
    outcomes: Vec<StepOutcome>,
    /// Of the last build that came to its end.
    unbuilt: Vec<Unbuilt>,
}

impl Screen for Plans {
    fn draw(&mut self, canvas: &mut Canvas, area: Rect, shared: &Shared) {
        let content = self.content(&shared.jobs, canvas.look);
        self.split
            .draw(canvas, area, content, shared.screen_focus());
    }

    fn hints(&self, shared: &Shared) -> Vec<ActionHint> {
        let mut hints = shared.jobs.stop_hint();
        if self.plan().is_none() {
            hints.extend([
                Action::Compose.hint("compose"),
                Action::Architect.hint("architect"),
                Action::OpenPlan.hint("open"),
            ]);
        } else if !self.unbuilt.is_empty() {
            hints.extend([
                Action::Approve.hint("retry the rest"),
                Action::Edit.hint("edit"),
                Action::Drop.hint("drop"),
                Action::CommentOnPlan.hint("comment"),
                Action::ShowTranscript.hint("transcript"),
            ]);
        } else if self.is_unfinished {
            hints.extend([
                Action::PausePlan.hint("pause"),
                Action::Approve.hint("resume"),
                Action::ShowTranscript.hint("transcript"),
                Action::Edit.hint("edit"),
            ]);
        } else {
            hints.extend([
                Action::Approve.hint("approve"),
                Action::Save.hint("save"),
                Action::CommentOnPlan.hint("comment"),
                Action::Edit.hint("edit"),
                Action::Drop.hint("drop"),
                Action::AddToPlan.hint("add"),
                Action::Undo.hint("undo"),
            ]);
        }
        hints
    }

    fn act(&mut self, action: Action, shared: &Shared) -> Response {
        if self.split.act(action) {
            return Response::Done;
        }
        match (action, self.plan().cloned()) {
            (Action::OpenPlan | Action::RunPlan | Action::Open, None) => {
                Response::then(App::choose_plan_file)
            }
            (_, Some(plan)) => self.act_on_plan(action, plan, shared),
            (_, None) => Response::Ignored,
        }
    }

    fn mouse(&mut self, mouse: MouseEvent, _: &Shared) -> Response {
        self.split.mouse(mouse);
        Response::Done
    }

    fn project_changed(&mut self, _: &ProjectChange, _: &Shared) {
        if self.plan().is_some() {
            self.outbox.call(App::refresh_plan_preview);
        }
    }
}

/// Whether the action runs or changes the plan, and so must wait for a running job.
fn needs_idle_plan(action: Action) -> bool {
    matches!(
        action,
        Action::Approve
            | Action::OpenPlan
            | Action::RunPlan
            | Action::Edit
            | Action::Open
            | Action::Drop
            | Action::AddToPlan
            | Action::Undo
    )
}

/// Whether a job is making, changing or carrying out a plan.
fn is_busy(jobs: &Jobs) -> bool {
    let titles = [DESIGNING, PLANNING, BUILDING, RUNNING];
    jobs.running()
        .any(|job| job.chat.is_none() && titles.contains(&job.title.as_str()))
}

impl Plans {
    pub fn new(outbox: &Outbox) -> Self {
        Self {
            outbox: outbox.clone(),
            split: Split::default(),
            name: timestamped_name("plan"),
            versions: Vec::new(),
            previewing: Previewing::default(),
            file: None,
            job: None,
            pause: watch::Sender::default(),
            is_unfinished: false,
            outcomes: Vec::new(),
            unbuilt: Vec::new(),
        }
    }

    fn plan(&self) -> Option<&PlanDocument> {
        self.versions.last()
    }

    /// The plan, unless it is as it was when its file was last read or written.
    fn unsaved_plan(&self) -> Option<&PlanDocument> {
        let saved = self.file.as_ref().map(|file| &file.content);
        self.plan().filter(|&plan| Some(plan) != saved)
    }

    /// The step or file under the cursor. The first row is the plan as a whole.
    fn selected_item(&self) -> Option<usize> {
        self.split.list.selected.checked_sub(1)
    }

    fn act_on_plan(&mut self, action: Action, plan: PlanDocument, shared: &Shared) -> Response {
        let is_busy = is_busy(&shared.jobs);
        if is_busy && needs_idle_plan(action) {
            return Response::then(|app| {
                let stop = app.look.key(Action::Interrupt);
                app.say(format!(
                    "A plan is still being worked on; {stop} stops that."
                ));
            });
        }
        let item = self.selected_item();
        match action {
            Action::Approve | Action::RunPlan => {
                Response::then(|app| app.approve_plan(plan, Start::Resume))
            }
            Action::OpenPlan => Response::then(App::choose_plan_file),
            Action::PausePlan if is_busy => self.toggle_pause(),
            Action::ShowTranscript if let Some(item) = item => Response::then(move |app| {
                app.transcript_mut().show_task(&plan.item_name(item));
                app.show_transcript();
            }),
            Action::CommentOnPlan => Response::then(move |app| app.ask_comment(plan, item)),
            Action::Edit | Action::Open => {
                let part = item.map_or(Part::Whole, Part::Item);
                Response::then(move |app| app.edit_plan(plan, part))
            }
            Action::AddToPlan => Response::then(|app| app.edit_plan(plan, Part::NewItem)),
            Action::Drop => match item.map(|item| plan.without_item(item)) {
                Some(Some(shorter)) => Response::then(|app| app.show_plan_version(shorter)),
                Some(None) => Response::Done,
                None => Response::then(App::close_plan),
            },
            Action::Save => Response::then(|app| app.save_plan(plan)),
            Action::Undo if self.versions.len() > 1 => {
                self.versions.pop();
                Response::then(App::plan_version_changed)
            }
            _ => Response::Ignored,
        }
    }

    fn toggle_pause(&self) -> Response {
        let was_paused = *self.pause.borrow();
        self.pause.send_replace(!was_paused);
        Response::say(if was_paused {
            "Going on."
        } else {
            "Paused: the steps under way finish, and no other starts."
        })
    }
}

impl App {
    fn plans(&self) -> &Plans {
        self.screens.get()
    }

    fn plans_mut(&mut self) -> &mut Plans {
        self.screens.get_mut()
    }

    /// Shows a plan in place of the open one.
    fn show_new_plan(&mut self, plan: PlanDocument) {
        let mut new = Plans::new(&self.outbox);
        // A plan that cannot be kept on disk stays as the version before this one.
        if !self.keep_unsaved_plan() {
            new.versions = self.plans().versions.clone();
        }
        *self.plans_mut() = new;
        self.show_plan_version(plan);
    }

    /// Shows a new version of the open plan.
    fn show_plan_version(&mut self, plan: PlanDocument) {
        self.plans_mut().versions.push(plan);
        self.plan_version_changed();
        if self.is_typing() {
            let key = self.look.key(Action::PlansScreen);
            return self.say(format!("The plan is ready; {key} shows it."));
        }
        self.open_screen(Action::PlansScreen);
        self.undock_transcript();
    }

    /// Shows a new version of the plan `name`, or a new plan if another has been opened since.
    fn show_revision(&mut self, name: &str, plan: PlanDocument) {
        if self.plans().name == name {
            self.show_plan_version(plan);
        } else {
            self.show_new_plan(plan);
        }
    }

    fn close_plan(&mut self) {
        if self.keep_unsaved_plan() {
            *self.plans_mut() = Plans::new(&self.outbox);
        }
    }

    fn edit_plan(&mut self, plan: PlanDocument, part: Part) {
        let Some(text) = self.attempt(plan.part_text(part)) else {
            return;
        };
        let name = self.plans().name.clone();
        self.push(MultilinePrompt::new("Edit", &text, move |text| {
            let edited = plan
                .with_part(part, text)
                .map_err(|failure| failure.message)?;
            let name = name.clone();
            Ok(Box::new(move |app| app.show_revision(&name, edited)))
        }));
    }
}
