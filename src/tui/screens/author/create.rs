//! Creating a skill or the example project from the workbench.

use std::path::Path;

use clap::ValueEnum;

use super::tree::containing_folder;
use crate::analysis::project::is_within;
use crate::analysis::skill::Scope;
use crate::base::{disk, text};
use crate::ops::scaffold::{self, Files, NewSkill, TIERS, Template};
use crate::tui::actions::Action;
use crate::tui::app::App;
use crate::tui::layers::{Pager, Picker, Prompt};

impl App {
    /// Asks first if the project has skills already.
    pub(super) fn create_example_project(&mut self) {
        let Some(files) = self.attempt(scaffold::example_project(self.snapshot().root())) else {
            return;
        };
        if self.author().is_empty(self.snapshot()) {
            return self.create_example_files(&files);
        }
        let lines = files
            .iter()
            .map(|(path, _)| self.look.theme.plain(disk::slashed(path)).into())
            .collect();
        let pager = Pager::new("Add the example project beside your skills?", lines);
        self.push(pager.choice('y', "create these files", move |app| {
            app.create_example_files(&files)
        }));
    }

    /// Asks for a template, a tier if the template needs one, and a name.
    pub(super) fn ask_new_skill(&mut self) {
        let mut picker = Picker::new("New skill");
        for &template in Template::value_variants() {
            let Some(value) = template.to_possible_value() else {
                continue;
            };
            let about = value
                .get_help()
                .map(ToString::to_string)
                .unwrap_or_default();
            picker.add(value.get_name(), about, move |app| match template {
                Template::Tier => app.ask_tier(),
                _ => app.ask_skill_name(template, None),
            });
        }
        self.push(picker);
    }

    fn ask_tier(&mut self) {
        let use_tier = |app: &mut App, tier: String| app.ask_skill_name(Template::Tier, Some(tier));
        let mut picker = Picker::new("Tier").or_typed(use_tier);
        for tier in TIERS {
            picker.add(tier, "", move |app| use_tier(app, tier.into()));
        }
        self.push(picker);
    }

    fn ask_skill_name(&mut self, template: Template, tier: Option<String>) {
        self.push(Prompt::new(
            "Name",
            "Lower-case letters, digits and hyphens, after any folder.",
            &self.folder_beside_selected().unwrap_or_default(),
            move |typed| {
                let files = files_of_new_skill(Path::new(typed), template, tier.as_deref())?;
                Ok(Box::new(|app| app.create_files(files)))
            },
        ));
    }

    /// The folder that holds the selected skill, with a slash, unless that is the project's root.
    fn folder_beside_selected(&self) -> Option<String> {
        let skill = self.selected_skill()?;
        let folder = disk::slashed(containing_folder(skill));
        if skill.scope != Scope::Project || folder.is_empty() {
            return None;
        }
        Some(folder + "/")
    }

    /// The overview then says where to start.
    fn create_example_files(&mut self, files: &Files) {
        if self.write_new_files(files) {
            self.act(Action::Overview);
        }
    }

    /// Opens the first, once the project has been read again.
    fn create_files(&mut self, files: Files) {
        if self.write_new_files(&files) {
            self.author_mut().expected_file = files.first().map(|(path, _)| Path::new(path).into());
        }
    }

    /// Returns whether it worked.
    fn write_new_files(&mut self, files: &Files) -> bool {
        let created = scaffold::create(self.snapshot().root(), files);
        if self.attempt(created).is_none() {
            return false;
        }
        self.live.rescan();
        self.say(format!("Created {}", text::count(files.len(), "file")));
        true
    }
}

/// `path` is the skill's name, after any folders.
fn files_of_new_skill(
    path: &Path,
    template: Template,
    tier: Option<&str>,
) -> Result<Files, String> {
    let folder = disk::parent(path);
    let is_in_project = is_within(&disk::normalize(path), Path::new(""));
    if !is_in_project || folder.iter().any(disk::is_skipped_folder) {
        return Err(
            "No skill would be found there: it lies outside the project, or in a skipped \
             folder."
                .into(),
        );
    }
    let skill = NewSkill {
        name: &disk::file_name(path),
        template,
        description: None,
        tier,
        folder,
    };
    skill.files().map_err(|failure| failure.message)
}
