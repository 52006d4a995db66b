//! Opening and saving plans.

use std::path::{Path, PathBuf};

use super::PlanFile;
use crate::base::disk;
use crate::base::stage::{Change, Proposal};
use crate::tui::actions::Action;
use crate::tui::app::App;
use crate::tui::layers::Picker;
use crate::workflows::plan_file::PlanDocument;

/// The most files that the picker lists.
const MAX_PLAN_FILES: usize = 500;

fn looks_like_plan(path: &Path) -> bool {
    let is_yaml = path
        .extension()
        .is_some_and(|end| end == "yaml" || end == "yml");
    is_yaml && path.to_string_lossy().to_lowercase().contains("plan")
}

impl App {
    pub(super) fn choose_plan_file(&mut self) {
        let root = self.snapshot().root();
        let in_project = self.snapshot().project_files();
        let kept_folder = root.join(".skilldeck/plans");
        let mut kept: Vec<_> = disk::plain_files(&kept_folder).collect();
        // Their names begin with the time.
        kept.reverse();
        let files = in_project
            .filter(|path| looks_like_plan(path))
            .map(|path| root.join(path))
            .chain(kept);
        let mut picker = Picker::new("Open a plan").or_typed(|app, typed| {
            app.open_plan_file(app.snapshot().root().join(typed));
        });
        for file in files.take(MAX_PLAN_FILES) {
            let label = disk::slashed(file.strip_prefix(root).unwrap_or(&file));
            picker.add(label, "", |app| app.open_plan_file(file));
        }
        self.push(picker);
    }

    fn open_plan_file(&mut self, path: PathBuf) {
        let Some(content) = self.attempt(PlanDocument::read(&path)) else {
            return;
        };
        self.show_new_plan(content.clone());
        // Undo must not bring back another plan, for a save to write into this file.
        let plans = self.plans_mut();
        if plans.versions.len() == 1 {
            plans.file = Some(PlanFile { path, content });
        }
    }

    /// Does `then` once the open plan is on disk, or the user has agreed to lose it.
    pub fn keep_plan_then(&mut self, then: fn(&mut App)) {
        if self.keep_unsaved_plan() {
            return then(self);
        }
        let text = "It cannot be written to .skilldeck/plans, and would be lost.";
        let pager = self.text_pager("Unsaved plan", text);
        self.push(pager.choice('d', "discard it", then));
    }

    /// Puts a copy among the saved plans if the plan is not on disk. Returns whether it now is.
    pub(super) fn keep_unsaved_plan(&mut self) -> bool {
        let plans = self.plans();
        let Some(plan) = plans.unsaved_plan() else {
            return true;
        };
        // A save that went through a review has written the file without this screen knowing.
        let file = plans.file.as_ref();
        let on_disk = file.and_then(|file| self.plan_on_disk(&file.path));
        on_disk.as_ref() == Some(plan) || self.save_plan_copy(plan.clone())
    }

    fn plan_on_disk(&self, path: &Path) -> Option<PlanDocument> {
        PlanDocument::read(&self.snapshot().root().join(path)).ok()
    }

    /// Returns whether it could be written.
    fn save_plan_copy(&mut self, plan: PlanDocument) -> bool {
        let Some(path) = self.attempt(plan.save(self.snapshot().root(), None)) else {
            return false;
        };
        self.say(format!(
            "The plan is kept in .skilldeck/plans; {} on the Plans screen opens it.",
            self.look.key(Action::OpenPlan)
        ));
        self.plans_mut().file = Some(PlanFile {
            path: path.into(),
            content: plan,
        });
        true
    }

    /// Writes the plan to its file. If that would lose anything there, the user reviews it first.
    pub(super) fn save_plan(&mut self, plan: PlanDocument) {
        let Some(file) = self.plans().file.clone() else {
            self.save_plan_copy(plan);
            return;
        };
        let root = self.snapshot().root();
        let path = file
            .path
            .strip_prefix(root)
            .unwrap_or(&file.path)
            .to_owned();
        let change = Change::to(root, path.clone(), plan.text_for(&path).into_bytes());
        // Comments are not part of a plan's value, so they would be lost.
        let has_comments = change.old.as_ref().is_some_and(|old| old.contains(&b'#'));
        let was_edited = change.old.is_some() && !self.holds_known_plan(&file);
        let mut proposal = Proposal {
            title: "plan".into(),
            notes: Vec::new(),
            changes: vec![change],
            ..Proposal::default()
        };
        if was_edited {
            let note = "The file was edited since it was opened, and saving replaces those edits.";
            proposal.notes.push(note.into());
        }
        if has_comments || was_edited {
            self.review(proposal);
        } else {
            self.apply(&proposal);
        }
        if self.plan_on_disk(&path).as_ref() == Some(&plan) {
            self.plans_mut().file = Some(PlanFile {
                path,
                content: plan,
            });
        }
    }

    /// Whether the file holds what it did, or another version that has been on this screen.
    fn holds_known_plan(&self, file: &PlanFile) -> bool {
        self.plan_on_disk(&file.path)
            .is_some_and(|now| now == file.content || self.plans().versions.contains(&now))
    }
}
