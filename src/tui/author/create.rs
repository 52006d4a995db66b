//! Creating a skill or the starter project from the workbench.

use std::path::{Path, PathBuf};

use clap::ValueEnum;

use crate::analysis::skill::Scope;
use crate::base::disk;
use crate::ops::scaffold::{self, Files, NewSkill, TIERS, Template};
use crate::tui::app::App;
use crate::tui::layers::{Pager, Picker, Prompt};

impl App {
    pub fn init(&mut self) {
        let Some(files) = self.attempt(scaffold::starter(self.snapshot().root())) else {
            return;
        };
        if self.author.is_empty() {
            return self.create(files);
        }
        let lines = files
            .iter()
            .map(|(path, _)| self.look.theme.plain(disk::slashed(path)).into())
            .collect();
        self.push(
            Pager::new("Add the starter project beside your skills?", lines).choice(
                'y',
                "create these files",
                |app| app.create(files),
            ),
        );
    }

    pub fn new_skill(&mut self) {
        let mut picker = Picker::new("New skill");
        for (&template, value) in Template::value_variants()
            .iter()
            .filter_map(|template| Some((template, template.to_possible_value()?)))
        {
            picker.add(
                value.get_name(),
                value
                    .get_help()
                    .map(ToString::to_string)
                    .unwrap_or_default(),
                move |app| match template {
                    Template::Tier => app.ask_tier(),
                    _ => app.ask_name(template, None),
                },
            );
        }
        self.push(picker);
    }

    fn ask_tier(&mut self) {
        let mut picker =
            Picker::new("Tier").or_typed(|app, tier| app.ask_name(Template::Tier, Some(tier)));
        for tier in TIERS {
            picker.add(tier, "", |app| {
                app.ask_name(Template::Tier, Some(tier.into()))
            });
        }
        self.push(picker);
    }

    fn ask_name(&mut self, template: Template, tier: Option<String>) {
        let beside = self
            .author
            .subject
            .path
            .as_ref()
            .and_then(|path| self.snapshot().at(path))
            .filter(|skill| skill.scope == Scope::Project);
        let folder = beside
            .map(|skill| {
                if skill.form.owns_folder {
                    disk::parent(skill.folder())
                } else {
                    skill.folder()
                }
            })
            .map(disk::slashed);
        let initial = folder
            .filter(|folder| !folder.is_empty())
            .map(|folder| folder + "/")
            .unwrap_or_default();
        self.push(Prompt::new(
            "Name",
            "Lower-case letters, digits and hyphens, after any folder.",
            &initial,
            move |typed| {
                let typed = PathBuf::from(typed);
                if !crate::analysis::project::is_within(&disk::normalize(&typed), Path::new(""))
                    || disk::parent(&typed).iter().any(disk::is_skipped_folder)
                {
                    return Err(
                        "No skill would be found there: it lies outside the project, or in a skipped folder.".into()
                    );
                }
                let skill = NewSkill {
                    name: &disk::file_name(&typed),
                    template,
                    description: None,
                    tier: tier.as_deref(),
                    folder: disk::parent(&typed),
                };
                let files = skill.files().map_err(|failure| failure.message)?;
                Ok(Box::new(|app| app.create(files)))
            },
        ));
    }

    fn create(&mut self, files: Files) {
        if self
            .attempt(scaffold::create(self.snapshot().root(), &files))
            .is_some()
        {
            self.author.expected = files.first().map(|(path, _)| Path::new(path).into());
            self.live.rescan();
            self.say(format!(
                "Created {}",
                crate::base::text::count(files.len(), "file")
            ));
        }
    }
}
