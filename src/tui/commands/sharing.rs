//! Auditing skills, exporting and installing them, and asking an agent what it lists.

use std::sync::Arc;

use crate::analysis::agents::{Agent, AgentModel, MODELS, SetupOptions};
use crate::analysis::skill::Skill;
use crate::base::doc::row;
use crate::base::sync::blocking;
use crate::ops::install::{self, Destination, Picked};
use crate::ops::{audit, export, listing, manifests};
use crate::runtime::Job;
use crate::supply::install::{Placement, doc as placements_doc};
use crate::tui::app::App;
use crate::tui::layers::{Browser, Picker, Prompt};

impl App {
    pub(super) fn audit_skill(&mut self, skill: Arc<Skill>) {
        let snapshot = self.snapshot().clone();
        let title = format!("Audit: {}", skill.name);
        let work = blocking(move || audit::run(&snapshot, &[skill.path.to_path_buf()]));
        self.try_in_background(work, |app, outcome| app.show_result(title, outcome.doc()));
    }

    pub(super) fn review_skill(&mut self, skill: Arc<Skill>) {
        self.with_model(move |app| {
            let snapshot = app.snapshot().clone();
            let title = format!("Audit and review: {}", skill.name);
            let work = |job| async move {
                let mut outcome = audit::run(&snapshot, &[skill.path.to_path_buf()])?;
                outcome.review(&job, &snapshot).await?;
                Ok(outcome)
            };
            app.start_job("review", work, |app, outcome| {
                app.show_result(title, outcome.doc())
            });
        });
    }

    pub(super) fn ask_probe(&mut self) {
        let mut picker = Picker::new("Ask which agent? It costs no tokens");
        for model in MODELS.into_iter().filter(|it| it.checked_against.is_some()) {
            picker.add(model.agent.name(), model.title, |app| app.probe(model));
        }
        self.push(picker);
    }

    /// Of a marketplace's plugins, only the selected skill's is probed, since each takes a start.
    fn probe(&mut self, model: &'static AgentModel) {
        let snapshot = self.snapshot().clone();
        let plugin = self
            .selected_skill()
            .and_then(|it| snapshot.plugins().of(it));
        let request = listing::Request {
            agent: model.agent,
            options: SetupOptions {
                environment: self.home.environment,
                includes_user: true,
                context: None,
            },
            plugin: plugin.map(|plugin| plugin.name.clone()),
        };
        let work = |job: Job| async move {
            let mut listing = listing::run(&snapshot, &request)?;
            listing.probe(&job.config, |_| {}).await?;
            Ok(listing.doc())
        };
        let title = format!("What {} lists", model.title);
        self.start_job("probe", work, |app, doc| app.show_result(title, doc));
    }

    pub(super) fn ask_export(&mut self, skill: Arc<Skill>) {
        let mut picker = Picker::new(format!("Export {} for", skill.name));
        for target in Agent::ALL {
            let skill = skill.clone();
            picker.add(target.name(), "", move |app| {
                let about = "The folder to put the skill's folder in.";
                app.push(Prompt::text("Export to", about, "dist", move |app, out| {
                    let out = out.into();
                    let packing = if target == Agent::ClaudeAi {
                        export::Packing::Zip
                    } else {
                        export::Packing::Folder
                    };
                    app.export(export::Request {
                        skill,
                        target,
                        out,
                        packing,
                    });
                }));
            });
        }
        self.push(picker);
    }

    fn export(&mut self, request: export::Request) {
        let snapshot = self.snapshot().clone();
        let job = self.side_job();
        let work = async move { export::prepare(&job, &snapshot, &request).await };
        self.try_in_background(work, |app, prepared| {
            let Some(diff) = &prepared.replaces else {
                return app.write_export(prepared);
            };
            let pager = app.doc_pager(format!("Replace {}?", prepared.shown_path), diff);
            app.push(pager.choice('y', "replace it", |app| app.write_export(prepared)));
        });
    }

    fn write_export(&mut self, prepared: export::Prepared) {
        if let Some(outcome) = self.attempt(prepared.write(self.snapshot())) {
            self.show_doc("Exported", &outcome.doc());
        }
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
            picker.add(agent.name(), about, move |app| {
                app.install(skill, Destination::for_agent(agent))
            });
        }
        self.push(picker);
    }

    fn install(&mut self, skill: Picked, destination: Destination) {
        let snapshot = self.snapshot().clone();
        self.start_job(
            "install",
            |job| async move { install::run_picked(&job, &snapshot, &skill, &destination).await },
            |app, placements| app.show_doc("Installed", &placements_doc(&placements)),
        );
    }

    /// How each outdated copy differs from its source.
    pub fn show_outdated(&mut self) {
        let mut browser = Browser::new("Outdated copies; enter updates the skill");
        for copy in &self.shared.status.outdated {
            let Placement {
                name, path, diff, ..
            } = &copy.placement;
            let name = name.clone();
            browser.add(row![Plain: path], diff.clone(), |app| {
                app.update_skills(vec![name])
            });
        }
        self.push(browser);
    }

    pub(super) fn write_manifests(&mut self) {
        self.propose(|snapshot| manifests::propose(snapshot, &manifests::Request::default()));
    }
}
