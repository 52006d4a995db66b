//! The Discover screen: type a task, read a skill beside its findings, approve it, install it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crossterm::event::{KeyCode, KeyEvent};

use super::{Screen, View};
use crate::analysis::search::discover::{Candidate, Finder};
use crate::analysis::search::vectors::Vectors;
use crate::base::doc::{Doc, Tone, row};
use crate::base::text::{count, excerpt};
use crate::supply::bundle::Bundle;
use crate::supply::vault::{Applicant, Decision, Inspected, Vault};
use crate::supply::{self, audit, install, sources};
use crate::tui::actions::Action;
use crate::tui::app::{App, Look};
use crate::tui::author::Author;
use crate::tui::layers::{Input, Pager, Picker};
use crate::tui::session::callback;
use crate::tui::widgets::{Field, Panes, Split};

const SHOWN: usize = 30;

#[derive(Default)]
pub struct Discover {
    split: Split,
    finder: Option<Arc<Finder>>,
    task: Field,
    pub is_typing: bool,
    candidates: Vec<Candidate>,
    /// By the skill's file; `None` while it is being read.
    audits: HashMap<PathBuf, Option<Doc>>,
}

impl Discover {
    pub fn task(&self) -> &str {
        self.task.text()
    }

    fn selected(&self) -> Option<&Candidate> {
        self.candidates.get(self.split.list.selected)
    }

    fn rank(&mut self) {
        self.candidates = self
            .finder
            .iter()
            .flat_map(|finder| finder.find(self.task.text(), SHOWN, None))
            .collect();
        self.split.select(0);
    }
}

impl View for Discover {
    fn split(&mut self) -> &mut Split {
        &mut self.split
    }

    fn field(&self) -> Option<(&Field, bool)> {
        Some((&self.task, self.is_typing))
    }

    fn panes(&self, _: &Author, look: &Look) -> Panes {
        let (mut rows, mut detail) = (Doc::default(), Doc::default());
        rows.table(self.candidates.iter().map(|candidate| {
            // The origin matters more than the end of a long name.
            let mut row = supply::row(candidate);
            row[0] = (Tone::Plain, excerpt(&candidate.name, 24));
            row
        }));
        let empty = match &self.finder {
            None => "Reading the skills…".into(),
            Some(finder) => {
                let is_indexed = finder
                    .entries
                    .iter()
                    .any(|entry| entry.place.indexed_at.is_some());
                let more = if is_indexed {
                    String::new()
                } else {
                    let first = if self.is_typing { "esc, then " } else { "" };
                    format!(
                        " No source is indexed yet; {first}{} fetches them.",
                        look.key(Action::Refresh)
                    )
                };
                format!(
                    "{} {}.{more}",
                    if self.task.text().is_empty() {
                        "Describe a task to search"
                    } else {
                        "Nothing fits among"
                    },
                    count(finder.entries.len(), "skill")
                )
            }
        };
        if let Some((candidate, finder)) = self.selected().zip(self.finder.as_ref()) {
            detail
                .text(Tone::Plain, &candidate.description)
                .text(Tone::Dim, format!("Why: {}", candidate.why))
                .table(
                    candidate
                        .mirrors
                        .iter()
                        .take(3)
                        .map(|mirror| row![Dim: format!("also in {mirror}")]),
                );
            match self.audits.get(&candidate.place.file) {
                Some(Some(audit)) => detail.heading("Audit").append(audit.clone()),
                _ => detail.heading("Audit…"),
            };
            detail
                .heading(&candidate.path)
                .text(Tone::Plain, &finder.entries[candidate.entry].body);
        }
        Panes {
            titles: [
                "Discover".into(),
                self.selected()
                    .map(|candidate| candidate.name.clone())
                    .unwrap_or_default(),
            ],
            rows: rows.0,
            empty,
            detail,
            ..Panes::default()
        }
    }

    fn hints(&self) -> Vec<(Action, &'static str)> {
        let next = self.selected().map(|candidate| {
            if candidate.place.approved {
                (Action::Install, "install")
            } else {
                (Action::Approve, "approve")
            }
        });
        [(Action::Filter, "new task")]
            .into_iter()
            .chain(next)
            .chain([
                (Action::NextPane, "read"),
                (Action::Dispatch, "dispatch"),
                (Action::Refresh, "refresh"),
            ])
            .collect()
    }
}

impl App {
    /// Reads everything afresh, since the project, the vault or an index may have changed.
    pub fn open_discover(&mut self) {
        self.go(Screen::Discover);
        self.screens.discover.is_typing = self.screens.discover.task.text().is_empty();
        let (snapshot, home, config) = (
            self.snapshot().clone(),
            self.home.clone(),
            self.config.clone(),
        );
        self.in_background(
            crate::base::sync::blocking(move || Ok(supply::finder(&snapshot, &home, &config))),
            |app, outcome| {
                let Some((finder, problems)) = app.attempt(outcome) else {
                    return;
                };
                problems.into_iter().for_each(|problem| app.warn(problem));
                let discover = &mut app.screens.discover;
                let was = discover.selected().map(|candidate| candidate.path.clone());
                (discover.finder, discover.audits) = (Some(Arc::new(finder)), HashMap::new());
                discover.rank();
                discover.split.select(
                    discover
                        .candidates
                        .iter()
                        .position(|candidate| Some(&candidate.path) == was.as_ref())
                        .unwrap_or(0),
                );
                app.audit_selected();
            },
        );
    }

    pub fn show_vault(&mut self) {
        let (vault, home, config) = (
            Vault::of(&self.home),
            self.home.clone(),
            self.config.clone(),
        );
        self.in_background(
            crate::base::sync::blocking(move || vault.inspect(vault.current()?, &home, &config)),
            |app, outcome| {
                if let Some(stock) = app.attempt(outcome) {
                    app.page("Vault", &Inspected::table(&stock));
                }
            },
        );
    }

    pub fn audit_selected(&mut self) {
        let discover = &mut self.screens.discover;
        let Some((name, file)) = discover
            .selected()
            .map(|candidate| (candidate.name.clone(), candidate.place.file.clone()))
        else {
            return;
        };
        if !discover.audits.contains_key(&file) {
            discover.audits.insert(file.clone(), None);
            let read = crate::base::sync::blocking(move || {
                Ok((
                    audit::audit(&name, Path::new(""), &Bundle::of_skill(&file), None).doc(),
                    file,
                ))
            });
            self.in_background(read, |app, read| {
                app.screens
                    .discover
                    .audits
                    .extend(read.map(|(doc, file)| (file, Some(doc))))
            });
        }
    }

    /// Takes the key while the task is being typed.
    pub fn discover_input(&mut self, input: Input) -> bool {
        let discover = &mut self.screens.discover;
        if self.screens.current != Screen::Discover || !discover.is_typing {
            return false;
        }
        match input {
            // Someone stepping through the screens has not begun a task.
            Input::Key(_, Some(action))
                if action.is_screen() && discover.task.text().is_empty() =>
            {
                return false;
            }
            Input::Key(
                KeyEvent {
                    code: KeyCode::Esc | KeyCode::Tab,
                    ..
                },
                _,
            )
            | Input::Key(_, Some(Action::Interrupt)) => discover.is_typing = false,
            Input::Key(
                KeyEvent {
                    code: KeyCode::Enter,
                    ..
                },
                _,
            ) => self.rank_by_meaning(),
            _ if let Some(action) = input.action_while_typing() => _ = discover.split.act(action),
            Input::Key(key, _) => _ = discover.task.key(key).then(|| discover.rank()),
            Input::Paste(text) => {
                discover.task.paste(text);
                discover.rank();
            }
            Input::Mouse(_) => {}
        }
        self.audit_selected();
        true
    }

    fn rank_by_meaning(&mut self) {
        self.screens.discover.is_typing = false;
        let Some(finder) = self
            .screens
            .discover
            .finder
            .clone()
            .filter(|_| crate::analysis::search::embed::chosen(None, &self.config).is_some())
        else {
            return;
        };
        let task = self.screens.discover.task.text().to_owned();
        self.start("search", move |job| async move {
            let candidates = finder
                .search(
                    &task,
                    SHOWN,
                    Vectors::open(None, &job.home, &job.config, &job.events)?.as_ref(),
                )
                .await?;
            callback(move |app| {
                let discover = &mut app.screens.discover;
                if discover.task.text() == task
                    && discover
                        .finder
                        .as_ref()
                        .is_some_and(|now| Arc::ptr_eq(now, &finder))
                {
                    discover.candidates = candidates;
                    app.audit_selected();
                }
            })
        });
    }

    pub fn refresh_sources(&mut self, confirmed: bool) {
        self.start("refresh", move |job| async move {
            let doc = sources::refresh(&job, confirmed).await?.doc();
            callback(move |app| {
                app.open_discover();
                let pager = Pager::new("Sources", app.look.theme.doc(&doc));
                app.push(if confirmed {
                    pager
                } else {
                    pager.choice('y', "fetch them", |app| app.refresh_sources(true))
                });
            })
        });
    }

    fn vet(&mut self, candidate: Candidate) {
        let (home, config, root) = (
            self.home.clone(),
            self.config.clone(),
            self.snapshot().root().to_owned(),
        );
        let fetch = async move {
            let wanted = format!("{}/{}", candidate.place.source, candidate.name);
            Applicant::fetch(&home, &config, &root, &wanted, &[&candidate.path]).await
        };
        self.in_background(fetch, |app, applicant| {
            let Some(applicant) = app.attempt(applicant) else {
                return;
            };
            let (decision, pager) = (
                applicant.decision(),
                Pager::new(
                    format!("{}: {}", applicant.name, applicant.concern()),
                    app.look.theme.doc(&applicant.doc()),
                ),
            );
            let admit = move |app: &mut App| {
                if let Some(kept) = app.attempt(Vault::of(&app.home).admit(&applicant, true)) {
                    app.open_discover();
                    app.say(format!(
                        "{} is in the vault; {} installs it.",
                        kept.name,
                        app.look.key(Action::Install)
                    ));
                }
            };
            match decision {
                Decision::Approved => admit(app),
                Decision::NeedsConfirmation => app.push(pager.choice('y', "approve it", admit)),
                Decision::Blocked => {
                    app.push(pager);
                    admit(app);
                }
            }
        });
    }

    pub fn install(&mut self) {
        let selected = self
            .screens
            .discover
            .selected()
            .filter(|_| self.screens.current == Screen::Discover)
            .cloned();
        let (name, path) = match selected {
            Some(candidate) if candidate.place.source == "vault" => (candidate.name, None),
            Some(candidate) => (candidate.name, Some(PathBuf::from(candidate.path))),
            None => {
                let Some(skill) = self.saved_subject(Self::install) else {
                    return;
                };
                (skill.name.clone(), Some(skill.path.to_path_buf()))
            }
        };
        let mut picker = Picker::new(format!("Install {name} for"));
        for (agent, folder, _) in install::FOLDERS {
            let name = name.clone();
            let path = path.clone();
            picker.add(
                agent.name(),
                format!("{folder}/skills, in this project"),
                move |app| {
                    let snapshot = app.snapshot().clone();
                    app.start("install", move |job| async move {
                        // The row that was selected, and not whichever skill has its name.
                        let subject = match path.and_then(|path| snapshot.at(&path)) {
                            Some(skill) => install::Subject::own(&snapshot, skill)?,
                            None => {
                                let vault = Vault::of(&job.home);
                                install::Subject::vaulted(&vault, vault.find(&name)?)?
                            }
                        };
                        let placed = subject
                            .install(&job, snapshot.root(), &[agent], Default::default())
                            .await?;
                        callback(move |app| app.page("Installed", &install::doc(&placed)))
                    });
                },
            );
        }
        self.push(picker);
    }

    pub fn show_installed(&mut self) {
        let snapshot = self.snapshot().clone();
        self.start("comparing", move |job| async move {
            let rows = install::status(
                &job,
                &snapshot,
                &[],
                &install::usual_agents(snapshot.root()),
                Default::default(),
            )
            .await?;
            callback(move |app| app.page("Skills by agent", &install::doc(&rows)))
        });
    }

    pub fn audit_subject(&mut self) {
        let Some(skill) = self.saved_subject(Self::audit_subject) else {
            return;
        };
        let snapshot = self.snapshot().clone();
        self.in_background(
            async move { audit::of_skill(&snapshot, &skill).0.doc() },
            |app, doc| app.page("Audit", &doc),
        );
    }

    pub(super) fn discover_act(&mut self, action: Action) -> bool {
        match (action, self.screens.discover.selected().cloned()) {
            (Action::Filter, _) => {
                (self.screens.discover.task, self.screens.discover.is_typing) =
                    (Field::default(), true)
            }
            (Action::Edit, _) => self.screens.discover.is_typing = true,
            (Action::Open, _) => _ = self.screens.discover.split.act(Action::Right),
            (Action::Approve, Some(candidate)) if candidate.place.approved => {
                self.say("It needs no approval: it is local, or in the vault.")
            }
            (Action::Approve, Some(candidate)) => self.vet(candidate),
            (Action::Install, Some(candidate)) if !candidate.place.approved => self.vet(candidate),
            _ => return false,
        }
        true
    }
}
