//! The Changes screen: what differs from a git revision, skill by skill, and what that affects.
//! Committing stays git's job.

use std::path::Path;
use std::sync::Arc;
use std::{iter, mem, slice};

use crossterm::event::MouseEvent;
use ratatui::layout::Rect;

use super::{Place, Response, Screen};
use crate::base::diagnostic::Pos;
use crate::base::disk::{self, slashed};
use crate::base::doc::{self, Doc, Tone, row};
use crate::base::git::Commit;
use crate::base::stage::{ChangeKind, Proposal};
use crate::base::sync::blocking;
use crate::base::text::count;
use crate::eval::state::CaseCounts;
use crate::ops::changes::{ChangeSet, HEAD, Impact, SkillChange};
use crate::ops::live::Analysis;
use crate::tui::actions::{Action, ActionHint};
use crate::tui::app::{App, Outbox};
use crate::tui::layers::Picker;
use crate::tui::shared::Shared;
use crate::tui::widgets::{Canvas, LazyRows, Split, SplitContent, ellipsize_start};
use crate::tui::worker::Worker;

/// How many of a skill's files have their diff under its own row.
const MAX_DIFFS: usize = 10;

#[derive(Clone, PartialEq)]
struct Row {
    /// An index into the impact's skills.
    skill: Option<usize>,
    /// `None` for the row of the whole skill.
    file: Option<Arc<Path>>,
}

pub struct Changes {
    impact: Option<Impact>,
    rows: Vec<Row>,
    /// The revision of the shared state that the impact was last asked for.
    asked_for: Option<u64>,
    /// The selected row's details, which take reading files.
    detail: Option<(Row, Doc)>,
    split: Split,
    worker: Worker<(Analysis, ChangeSet)>,
}

impl Screen for Changes {
    fn draw(&mut self, canvas: &mut Canvas, area: Rect, shared: &Shared) {
        let changes = shared.status.change_set();
        if let Some(changes) = changes
            && self.asked_for.replace(shared.revision) != Some(shared.revision)
        {
            self.worker
                .request((shared.analysis.clone(), changes.clone()));
        }
        let revision = changes.map_or(HEAD, |changes| &changes.revision);
        let content = SplitContent {
            list_title: format!("Changes since {revision}"),
            detail_title: "Diff".into(),
            head: self.head(shared),
            empty: match (&shared.status.changes, &self.impact) {
                (Some(Err(why)), _) => format!("Nothing to compare with: {why}."),
                (Some(Ok(_)), Some(_)) => format!(
                    "Nothing has changed since {revision}. {} compares with another revision.",
                    canvas.look.key(Action::ChooseRevision)
                ),
                _ => "Asking git…".into(),
            },
            detail: self.detail(shared),
            ..SplitContent::default()
        };
        // Taken out, since it changes while it reads the rows from `self`.
        let mut split = mem::take(&mut self.split);
        let rows = LazyRows {
            count: changes.map_or(0, |_| self.rows.len()),
            row: &|index, width| self.row(&self.rows[index], width, shared),
        };
        split.draw_lazily(canvas, area, &content, rows, shared.screen_focus());
        self.split = split;
    }

    fn hints(&self, _: &Shared) -> Vec<ActionHint> {
        vec![
            Action::Open.hint("open"),
            Action::Revert.hint("revert"),
            Action::ChooseRevision.hint("revision"),
            Action::NextPane.hint("scroll the diff"),
            Action::Back.hint("back"),
        ]
    }

    fn act(&mut self, action: Action, shared: &Shared) -> Response {
        if self.split.act(action) {
            return Response::Done;
        }
        let Some(changes) = shared.status.change_set() else {
            return Response::Ignored;
        };
        let files = self.selected_files();
        match action {
            Action::Open | Action::Edit if files.is_empty() => Response::Done,
            Action::Open | Action::Edit => open_first(&files, shared),
            Action::Revert if self.is_on_moved_skill() => {
                Response::say("Rename it back instead, which also mends what refers to it.")
            }
            Action::Revert if files.is_empty() => Response::say("There is nothing to revert."),
            Action::Revert => revert(files, changes.clone()),
            _ => Response::Ignored,
        }
    }

    fn mouse(&mut self, mouse: MouseEvent, _: &Shared) -> Response {
        self.split.mouse(mouse);
        Response::Done
    }
}

impl Changes {
    pub fn new(outbox: &Outbox) -> Self {
        let outbox = outbox.clone();
        Self {
            impact: None,
            rows: Vec::new(),
            asked_for: None,
            detail: None,
            split: Split::default(),
            worker: Worker::spawn(move |(analysis, changes), _| {
                let impact = Impact::of(&analysis, &changes);
                outbox.call(|app| app.screens.get_mut::<Self>().receive(impact));
            }),
        }
    }

    fn receive(&mut self, impact: Impact) {
        self.rows.clear();
        for (index, change) in impact.skills.iter().enumerate() {
            let skill = Some(index);
            self.rows.push(Row { skill, file: None });
            let files = change.files.iter().cloned().map(Some);
            self.rows.extend(files.map(|file| Row { skill, file }));
        }
        let others = impact.other_files.iter().cloned().map(Some);
        self.rows
            .extend(others.map(|file| Row { skill: None, file }));
        self.impact = Some(impact);
        self.detail = None;
        let last = self.rows.len().saturating_sub(1);
        self.split.list.selected = self.split.list.selected.min(last);
    }

    fn skill_of(&self, row: &Row) -> Option<&SkillChange> {
        self.impact.as_ref()?.skills.get(row.skill?)
    }

    fn is_on_moved_skill(&self) -> bool {
        let row = self.rows.get(self.split.list.selected);
        let skill = row
            .filter(|row| row.file.is_none())
            .and_then(|row| self.skill_of(row));
        skill.is_some_and(|it| it.kind == ChangeKind::Moved)
    }

    fn selected_files(&self) -> Vec<Arc<Path>> {
        match self.rows.get(self.split.list.selected) {
            Some(Row {
                file: Some(file), ..
            }) => vec![file.clone()],
            Some(row) => self
                .skill_of(row)
                .map(|it| it.files.clone())
                .unwrap_or_default(),
            None => Vec::new(),
        }
    }

    fn head(&self, shared: &Shared) -> Doc {
        let mut doc = Doc::default();
        let Some(impact) = self.impact.as_ref().filter(|it| !it.skills.is_empty()) else {
            return doc;
        };
        let mut skills = count(impact.skills.len(), "skill");
        let stale = cases_of(&impact.skills, shared).stale;
        if stale > 0 {
            skills += &format!(", {}", count(stale, "stale case"));
        }
        doc.text(Tone::Dim, skills)
            .text(Tone::Dim, format!("Tokens: {}", impact.tokens));
        doc
    }

    fn row(&self, row: &Row, width: usize, shared: &Shared) -> doc::Row {
        let skill = self.skill_of(row);
        let Some(file) = &row.file else {
            let name_and_kind = skill.map(|it| (&*it.skill.name, it.kind));
            let (name, kind) = name_and_kind.unwrap_or(("", ChangeKind::Changed));
            return row![[kind.tone()]: format!("{} ", kind.letter()), Strong: name];
        };
        let root = shared.snapshot().root();
        let kind = shared
            .status
            .change_set()
            .and_then(|it| it.kind_of(root, file));
        let kind = kind.unwrap_or(ChangeKind::Changed);
        let (indent, name) = match skill {
            Some(change) => ("  ", disk::relative(change.skill.folder(), file)),
            None => ("", file.to_path_buf()),
        };
        row![
            [kind.tone()]: format!("{indent}{} ", kind.letter()),
            Plain: ellipsize_start(&slashed(&name), width.saturating_sub(indent.len() + 2)),
        ]
    }

    fn detail(&mut self, shared: &Shared) -> Doc {
        let selected = self.rows.get(self.split.list.selected);
        let (Some(row), Some(changes)) = (selected, shared.status.change_set()) else {
            return Doc::default();
        };
        if let Some((_, doc)) = self.detail.as_ref().filter(|(of, _)| of == row) {
            return doc.clone();
        }
        let mut doc = match (self.skill_of(row), &row.file) {
            (Some(change), None) => effects(change, shared),
            _ => Doc::default(),
        };
        for file in self.selected_files().iter().take(MAX_DIFFS) {
            doc.heading(slashed(file));
            match changes.change_of(shared.snapshot().root(), file) {
                Some(change) => doc.0.extend(change.hunks().into_iter().flat_map(|it| it.0)),
                None => doc.0.push(row![Dim: "It is too large to show."]),
            }
        }
        self.detail = Some((row.clone(), doc.clone()));
        doc
    }
}

/// Those of the changed skills, and of the skills that rest on them.
fn cases_of(changed: &[SkillChange], shared: &Shared) -> CaseCounts {
    let mut paths = Vec::new();
    for change in changed {
        paths.push(&change.skill.path);
        paths.extend(change.dependents.iter().map(|it| &it.path));
    }
    paths.sort_by_key(|path| path.as_os_str());
    paths.dedup();
    let mut counts = CaseCounts::default();
    for path in paths {
        counts += shared.case_counts_of(path).unwrap_or_default();
    }
    counts
}

fn effects(change: &SkillChange, shared: &Shared) -> Doc {
    let mut doc = Doc::default();
    if let Some(origin) =
        (shared.status.change_set()).and_then(|it| it.origin_of(&change.skill.path))
    {
        doc.row(row![Dim: "Was      ", Plain: slashed(origin)]);
    }
    doc.row(row![Dim: "Tokens   ", Plain: change.tokens]);
    let counts = cases_of(slice::from_ref(change), shared);
    let mut cases = row![Dim: "Cases    ", Plain: if counts.total() == 0 { "none" } else { "" }];
    cases.extend(counts.in_words());
    doc.row(cases);
    if !change.dependents.is_empty() {
        let names: Vec<_> = change.dependents.iter().map(|it| &*it.name).collect();
        doc.row(row![Dim: "Affects  ", Plain: names.join(", ")]);
    }
    doc
}

fn open_first(files: &[Arc<Path>], shared: &Shared) -> Response {
    let Some(file) = files.iter().find(|file| shared.snapshot().has_file(file)) else {
        return Response::say("It is deleted.");
    };
    let place = Place::new(file, Pos::START);
    Response::then(|app| {
        app.jump_to(place);
        app.go_to_first_change();
    })
}

/// Through a review, in which single hunks can be left out.
fn revert(files: Vec<Arc<Path>>, changes: ChangeSet) -> Response {
    Response::then(|app| {
        app.propose(move |snapshot| {
            let mut proposal = Proposal {
                title: format!("return to {}", changes.revision),
                ..Proposal::default()
            };
            for file in &files {
                match changes.revert(snapshot.root(), file) {
                    Some(change) => proposal.changes.push(change),
                    None => proposal
                        .notes
                        .push(format!("{} is too large.", slashed(file))),
                }
            }
            Ok(proposal)
        });
    })
}

impl App {
    pub fn ask_revision(&mut self) {
        let root = self.snapshot().root().to_owned();
        let listing = blocking(move || Commit::named_revisions(&root));
        self.try_in_background(listing, |app, names| {
            let title = "Compare with a branch, a tag, or any revision that you type";
            let mut picker = Picker::new(title).or_typed(App::compare_with);
            for name in iter::once(HEAD.to_owned()).chain(names) {
                picker.add(name.clone(), "", |app| app.compare_with(name));
            }
            app.push(picker);
        });
    }

    fn compare_with(&mut self, revision: String) {
        let root = self.snapshot().root().to_owned();
        let check = blocking(move || Commit::resolve(&root, &revision).map(|_| revision));
        self.try_in_background(check, |app, revision| {
            app.survey.compare_with(revision);
            app.open_screen(Action::ChangesScreen);
        });
    }
}
