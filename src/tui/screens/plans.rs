//! The Plans screen: a plan from architect or compose, to read, change, approve and watch.

use serde_json::{Value, json};

use super::{Screen, View};
use crate::analysis::project::Snapshot;
use crate::base::doc::{Doc, Row, Tone, row};
use crate::base::event::AgentState;
use crate::base::stage::preview::{Preview, to_yaml};
use crate::base::stage::{Change, Proposal};
use crate::base::text::count;
use crate::tui::actions::Action;
use crate::tui::app::{App, Look};
use crate::tui::author::Author;
use crate::tui::layers::{Picker, Prompt, Sheet};
use crate::tui::session::callback;
use crate::tui::widgets::{Panes, Split};
use crate::workflows::compose::run::{Outcome, Status};
use crate::workflows::generate::{Options, architect, blueprint};
use crate::workflows::plan_file;
use crate::workflows::plan_file::Part;

#[derive(Default)]
pub struct Plans {
    split: Split,
    /// Every version of the plan; the last is under review.
    versions: Vec<Value>,
    preview: Preview,
    /// The file that it was opened from or saved to, and what that holds.
    file: Option<(std::path::PathBuf, Value)>,
    /// Tells its journal from other plans'.
    pub(super) name: String,
    pub(super) pause: tokio::sync::watch::Sender<bool>,
    pub(super) is_unfinished: bool,
    pub(super) outcomes: Vec<Outcome>,
}

/// The key of the plan's list of items.
fn list_key(plan: &Value) -> &'static str {
    if has_steps(plan) { "steps" } else { "files" }
}

fn has_steps(plan: &Value) -> bool {
    plan.get("files").is_none()
}

impl Plans {
    pub fn refresh(&mut self, snapshot: &Snapshot) {
        self.preview = self
            .versions
            .last()
            .map(|plan| {
                if has_steps(plan) {
                    crate::workflows::compose::preview(snapshot, plan)
                } else {
                    blueprint::preview(snapshot, plan)
                }
            })
            .unwrap_or_default();
    }

    fn unsaved(&self) -> Option<&Value> {
        self.versions
            .last()
            .filter(|plan| self.file.as_ref().is_none_or(|(_, saved)| saved != *plan))
    }

    /// The first row is the plan as a whole.
    fn item(&self) -> Option<usize> {
        self.split.list.selected.checked_sub(1)
    }
}

impl View for Plans {
    fn split(&mut self) -> &mut Split {
        &mut self.split
    }

    fn panes(&self, author: &Author, look: &Look) -> Panes {
        let empty = format!(
            "No plan is open. {} has architect design skills from a description, {} plans a task across the skills that you have, and {} opens a saved plan.",
            look.key(Action::Architect),
            look.key(Action::Compose),
            look.key(Action::OpenRun)
        );
        let Some(plan) = self.versions.last() else {
            return Panes {
                titles: ["Plan".into(), String::new()],
                empty,
                ..Panes::default()
            };
        };
        let is_running = self.is_unfinished && author.session.active.is_some();
        let state = match self.preview.errors.len() {
            0 if is_running => (Tone::Accent, "running".into()),
            0 if self.is_unfinished => (Tone::Warning, "stopped".into()),
            0 => (Tone::Good, "ready".into()),
            errors => (Tone::Bad, count(errors, "error")),
        };
        let first = row![Strong: "The plan  ", [state.0]: state.1];
        let id = |item: usize| crate::base::text::plain(&plan["steps"][item]["id"]);
        let outcome = |item: usize| self.outcomes.iter().find(|outcome| outcome.id == id(item));

        let step = |(item, (row, _)): (usize, &(Row, Doc))| {
            let mut row = row.clone();
            // A run that was stopped has no outcomes, but its agents still tell what it finished.
            let agent = author
                .session
                .agents
                .get(&id(item))
                .filter(|_| self.is_unfinished && (is_running || self.outcomes.is_empty()));
            let (tone, mark, state) = match (agent, outcome(item).map(|outcome| outcome.status)) {
                (Some((_, AgentState::Completed)), _) | (_, Some(Status::Done)) => {
                    (Tone::Good, "✓ ", "done".into())
                }
                (Some((_, AgentState::Failed)), _) | (None, Some(Status::Failed)) => {
                    (Tone::Bad, "✗ ", "failed".into())
                }
                (Some((agent, state)), _) if is_running => (
                    Tone::Accent,
                    "▸ ",
                    format!("{} {agent}", crate::base::text::plain(&json!(state))),
                ),
                _ => (Tone::Dim, "○ ", String::new()),
            };
            // Beside a step, the preview's tick would read as done.
            if has_steps(plan) && (row[0].0 == Tone::Good || !state.is_empty()) {
                row[0] = (tone, mark.into());
            }
            [row, row![[tone]: format!(" {state}")]].concat()
        };
        let rows = [first]
            .into_iter()
            .chain(self.preview.items.iter().enumerate().map(step));
        let mut detail = Doc::default();
        match self.item().and_then(|item| self.preview.items.get(item)) {
            Some((_, doc)) => detail.append(doc.clone()),
            None => match self.versions.iter().rev().nth(1) {
                Some(before) => detail
                    .append(self.preview.overview.clone())
                    .row(Vec::new())
                    .append(plan_file::changes(before, plan)),
                None => detail.append(self.preview.overview.clone()),
            },
        };
        if let Some(outcome) = self
            .item()
            .and_then(outcome)
            .filter(|outcome| outcome.status != Status::Pending)
        {
            detail.heading("Result").text(
                Tone::Plain,
                outcome.error.as_ref().map_or_else(
                    || crate::base::text::pretty(&outcome.result),
                    ToString::to_string,
                ),
            );
        }
        let titles = [
            format!(
                "Plan, version {}{}",
                self.versions.len(),
                if self.unsaved().is_some() { " ●" } else { "" }
            ),
            if self.item().is_some() {
                "Details"
            } else {
                "Overview"
            }
            .into(),
        ];
        Panes {
            titles,
            rows: rows.collect(),
            detail,
            ..Panes::default()
        }
    }

    fn hints(&self) -> Vec<(Action, &'static str)> {
        match self.versions.is_empty() {
            true => vec![
                (Action::Compose, "compose"),
                (Action::Architect, "architect"),
                (Action::OpenRun, "open"),
            ],
            false if self.is_unfinished => vec![
                (Action::Preview, "pause"),
                (Action::Approve, "resume"),
                (Action::ShowTranscript, "transcript"),
                (Action::Edit, "edit"),
            ],
            false => vec![
                (Action::Approve, "approve"),
                (Action::Save, "save"),
                (Action::Reply, "comment"),
                (Action::Edit, "edit"),
                (Action::Drop, "drop"),
                (Action::NewSkill, "add"),
                (Action::Undo, "undo"),
            ],
        }
    }
}

impl App {
    pub(super) fn show_plan(&mut self, plan: Value, is_new: bool) {
        // A plan that cannot be kept on disk stays as the version before this one.
        let is_kept = is_new && self.keep_unsaved_plan().is_some();
        let plans = &mut self.screens.plans;
        plans.outcomes.clear();
        if is_new {
            let versions = if is_kept {
                Vec::new()
            } else {
                std::mem::take(&mut plans.versions)
            };
            *plans = Plans {
                name: crate::base::text::stamped("plan"),
                versions,
                ..Plans::default()
            };
        }
        plans.versions.push(plan);
        plans.refresh(&self.author.analysis.snapshot);
        if self.author.takes_text() {
            return self.say(format!(
                "The plan is ready; {} shows it.",
                self.look.key(Action::PlansScreen)
            ));
        }
        self.go(Screen::Plans);
        self.author.focus(crate::tui::author::Pane::Tree);
    }

    /// The answer to a comment on the plan `name`. If another has been opened since, it is no version of that one.
    pub(super) fn show_revision(&mut self, name: &str, plan: Value) {
        self.show_plan(plan, self.screens.plans.name != name);
    }

    /// Before the plan leaves the screen. It stays among the saved plans; `None` if it could not be written.
    pub fn keep_unsaved_plan(&mut self) -> Option<()> {
        let on_disk = |(file, _): &(std::path::PathBuf, _)| {
            plan_file::read(&self.snapshot().root().join(file)).ok()
        };
        let unsaved = self.screens.plans.unsaved().cloned();
        if let Some(plan) = unsaved.filter(|plan| {
            self.screens.plans.file.as_ref().and_then(on_disk).as_ref() != Some(plan)
        }) {
            self.save_copy(plan)?;
        }
        Some(())
    }

    fn save_copy(&mut self, plan: Value) -> Option<()> {
        let file = self.attempt(plan_file::save(self.snapshot().root(), None, &plan))?;
        self.say(format!(
            "The plan is kept in .skilldeck/plans; {} on the Plans screen opens it.",
            self.look.key(Action::OpenRun)
        ));
        self.screens.plans.file = Some((file.into(), plan));
        Some(())
    }

    fn save_plan(&mut self, plan: Value) {
        let Some((file, last_saved)) = self.screens.plans.file.clone() else {
            self.save_copy(plan);
            return;
        };
        let root = self.snapshot().root().to_owned();
        let (file, text) = (
            file.strip_prefix(&root).unwrap_or(&file).to_owned(),
            plan_file::to_text(&file, &plan),
        );
        let change = Change::to(&root, file.clone(), text.into_bytes());
        // Comments are not part of a plan's value, so their loss is for the user to accept.
        let has_comments = change.old.as_ref().is_some_and(|old| old.contains(&b'#'));
        let is_known = plan_file::read(&root.join(&file))
            .is_ok_and(|now| now == last_saved || self.screens.plans.versions.contains(&now));
        let mut notes = Vec::new();
        if change.old.is_some() && !is_known {
            notes.push(
                "The file was edited since it was opened, and saving replaces those edits."
                    .to_owned(),
            );
        }
        let proposal = Proposal {
            title: "plan".into(),
            notes,
            changes: vec![change],
        };
        if has_comments || !proposal.notes.is_empty() {
            self.review(proposal)
        } else {
            _ = self.apply(&proposal)
        }
        if plan_file::read(&root.join(&file)).is_ok_and(|saved| saved == plan) {
            self.screens.plans.file = Some((file, plan));
        }
    }

    pub fn ask_architect(&mut self) {
        self.with_model(|app| {
            app.push(Prompt::text(
                "Architect",
                "What should the new skills do? You review the plan before any file is written.",
                "",
                |app, request| {
                    let snapshot = app.snapshot().clone();
                    app.start("architect", move |job| async move {
                        let plan =
                            architect::plan(&job, &snapshot, &request, None, &Options::default())
                                .await?
                                .into_plan();
                        callback(|app| app.show_plan(plan, true))
                    });
                },
            ))
        });
    }

    fn open_plan(&mut self) {
        let root = self.snapshot().root().to_owned();
        let is_plan = |path: &std::path::Path| {
            path.extension()
                .is_some_and(|end| end == "yaml" || end == "yml")
                && path.to_string_lossy().to_lowercase().contains("plan")
        };
        let own = self
            .snapshot()
            .project_files()
            .filter(|path| is_plan(path))
            .map(|path| root.join(path));
        let open = |app: &mut App, file: &std::path::Path| {
            if let Some(plan) = app.attempt(plan_file::read(file)) {
                app.show_plan(plan.clone(), true);
                // Undo must not bring back another plan, for a save to write into this file.
                app.screens.plans.file =
                    Some((file.to_owned(), plan)).filter(|_| app.screens.plans.versions.len() == 1);
            }
        };
        let mut picker = Picker::new("Open a plan")
            .or_typed(move |app, typed| open(app, &app.snapshot().root().join(typed)));
        for file in own
            .chain(crate::base::disk::plain_files(
                &root.join(".skilldeck/plans"),
            ))
            .take(500)
        {
            picker.add(
                crate::base::disk::slashed(file.strip_prefix(&root).unwrap_or(&file)),
                "",
                move |app| open(app, &file),
            );
        }
        self.push(picker);
    }

    fn edit_plan(&mut self, plan: Value, part: Part) {
        let key = list_key(&plan);
        let blank = if has_steps(&plan) {
            json!({"id": "new", "skill": "", "intent": "", "after": []})
        } else {
            json!({"path": "name/SKILL.md", "purpose": "", "frontmatter": {"name": "name", "description": ""}})
        };
        // Said now, and not after the item has been typed.
        if self
            .attempt(plan_file::edited(&plan, key, part, Value::Null))
            .is_none()
        {
            return;
        }
        let text = to_yaml(match part {
            Part::Whole => &plan,
            Part::Item(index) => plan[key].get(index).unwrap_or(&blank),
            Part::NewItem => &blank,
        });
        let name = self.screens.plans.name.clone();
        self.push(Sheet::new("Edit", &text, move |text| {
            let written = plan_file::parse("line", text).map_err(|failure| failure.message)?;
            let next =
                plan_file::edited(&plan, key, part, written).map_err(|failure| failure.message)?;
            let name = name.clone();
            Ok(Box::new(move |app| app.show_revision(&name, next)))
        }));
    }

    fn comment_on(&mut self, plan: Value) {
        self.push(Prompt::text(
            "Comment on the plan",
            "It goes back, with your edits, for a new plan.",
            "",
            |app, comment| {
                if has_steps(&plan) {
                    let request =
                        crate::base::text::plain(plan.get("request").unwrap_or(&plan["summary"]));
                    return app.compose(request, Some((plan, comment)));
                }
                let snapshot = app.snapshot().clone();
                let name = app.screens.plans.name.clone();
                app.start("planning", move |job| async move {
                    let next = architect::plan(
                        &job,
                        &snapshot,
                        plan["request"].as_str().unwrap_or_default(),
                        Some((&plan, &comment)),
                        &Options::default(),
                    )
                    .await?
                    .into_plan();
                    callback(move |app| {
                        app.show_revision(&name, next);
                        app.screens.plans.split.select(0);
                    })
                });
            },
        ));
    }

    fn approve(&mut self, plan: Value) {
        if let Some(error) = self.screens.plans.preview.errors.first() {
            return self.warn(format!("Mend this first: {error}"));
        }
        if has_steps(&plan) {
            return self.confirm_plan(plan);
        }
        let snapshot = self.snapshot().clone();
        self.with_model(move |app| {
            app.start("writing", move |job| async move {
                let proposal =
                    architect::build(&job, &snapshot, &plan, &Options::default()).await?;
                callback(|app| app.review(proposal))
            })
        });
    }

    pub(super) fn plans_act(&mut self, action: Action) -> bool {
        let (plans, item) = (&self.screens.plans, self.screens.plans.item());
        match (action, plans.versions.last().cloned()) {
            (Action::OpenRun, _) | (Action::Run | Action::Open, None) => self.open_plan(),
            (Action::Preview, Some(_)) if self.author.session.active.is_some() => {
                let was_paused = *plans.pause.borrow();
                plans.pause.send_replace(!was_paused);
                self.say(if was_paused {
                    "Going on."
                } else {
                    "Paused: the steps under way finish, and no other starts."
                });
            }
            (Action::ShowTranscript, Some(plan)) if let Some(item) = item => {
                self.author
                    .session
                    .transcript
                    .show_task(&crate::base::text::plain(&plan["steps"][item]["id"]));
                self.show_transcript();
            }
            (
                Action::Approve
                | Action::Run
                | Action::Edit
                | Action::Open
                | Action::Drop
                | Action::NewSkill
                | Action::Undo,
                Some(_),
            ) if self.author.session.active.is_some() => {
                self.say(format!(
                    "Something is still running; {} stops it.",
                    self.look.key(Action::Back)
                ));
            }
            (Action::Approve | Action::Run, Some(plan)) => self.approve(plan),
            (Action::Reply, Some(plan)) => self.with_model(|app| app.comment_on(plan)),
            (Action::Edit | Action::Open, Some(plan)) => {
                self.edit_plan(plan, item.map_or(Part::Whole, Part::Item))
            }
            (Action::NewSkill, Some(plan)) => self.edit_plan(plan, Part::NewItem),
            (Action::Drop, Some(mut plan)) if let Some(item) = item => {
                let key = list_key(&plan);
                if let Some(Value::Array(items)) = plan.get_mut(key)
                    && item < items.len()
                {
                    items.remove(item);
                    self.show_plan(plan, false);
                }
            }
            (Action::Save, Some(plan)) => self.save_plan(plan),
            (Action::Drop, Some(_)) => {
                if self.keep_unsaved_plan().is_some() {
                    self.screens.plans = Plans::default();
                }
            }
            (Action::Undo, Some(_)) if plans.versions.len() > 1 => {
                self.screens.plans.versions.pop();
                self.screens.plans.outcomes.clear();
                self.screens.plans.refresh(&self.author.analysis.snapshot);
            }
            _ => return false,
        }
        true
    }
}
