//! Auditing skills, installing them for other agents, and listing the vault.

use std::sync::Arc;

use crate::analysis::agents::{Agent, MODELS};
use crate::analysis::skill::Skill;
use crate::base::sync::blocking;
use crate::ops::install::{self, Destination, Picked};
use crate::ops::{audit, vault};
use crate::supply::install::doc as placements_doc;
use crate::supply::vault::InspectedEntry;
use crate::tui::app::App;
use crate::tui::layers::Picker;

impl App {
    pub(super) fn audit_skill(&mut self, skill: Arc<Skill>) {
        let snapshot = self.snapshot().clone();
        let work = async move { audit::of_skill(&snapshot, &skill).doc() };
        self.in_background(work, |app, doc| app.show_doc("Audit", &doc));
    }

    pub(super) fn install_own_skill(&mut self, skill: Arc<Skill>) {
        self.ask_install(&Picked {
            name: skill.name.clone(),
            path: Some(skill.path.to_path_buf()),
        });
    }

    /// Asks which agent to install the skill for.
    pub fn ask_install(&mut self, skill: &Picked) {
        let mut picker = Picker::new(format!("Install {} for", skill.name));
        for model in MODELS {
            let agent = model.agent;
            let about = format!("{}/skills, in this project", model.project_home);
            let skill = skill.clone();
            picker.add(agent.name(), about, move |app| app.install(skill, agent));
        }
        self.push(picker);
    }

    fn install(&mut self, skill: Picked, agent: Agent) {
        let snapshot = self.snapshot().clone();
        let destination = Destination {
            agents: vec![agent],
            ..Destination::default()
        };
        self.start_job(
            "install",
            |job| async move { install::run_picked(&job, &snapshot, &skill, &destination).await },
            |app, placements| app.show_doc("Installed", &placements_doc(&placements)),
        );
    }

    pub(super) fn show_installed(&mut self) {
        let snapshot = self.snapshot().clone();
        let usual_agents = Destination::default();
        self.start_job(
            "comparing",
            |job| async move { install::status(&job, &snapshot, &[], &usual_agents).await },
            |app, placements| app.show_doc("Skills by agent", &placements_doc(&placements)),
        );
    }

    pub(super) fn show_vault(&mut self) {
        let home = self.home.clone();
        let config = self.config.clone();
        self.try_in_background(
            blocking(move || vault::list(&home, &config)),
            |app, entries| {
                app.show_doc("Vault", &InspectedEntry::table(&entries));
            },
        );
    }
}
