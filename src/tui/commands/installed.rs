//! The view of skills by agents, from which a skill is updated, installed, switched or removed.

use std::sync::{Arc, Mutex};

use crate::base::doc::{Doc, Row, Tone};
use crate::base::event::Speaker;
use crate::base::sync::lock;
use crate::ops::consent::Consent;
use crate::ops::install::{self, Destination, Picked};
use crate::ops::switch::{self, Position};
use crate::ops::update::{self, UninstallRequest};
use crate::runtime::Job;
use crate::supply::install::{Placement, State, doc as placements_doc};
use crate::tui::actions::Action;
use crate::tui::app::App;
use crate::tui::layers::{Browser, Picker};

impl App {
    pub(super) fn show_installed(&mut self) {
        let snapshot = self.snapshot().clone();
        let job = self.side_job();
        let work =
            async move { install::status(&job, &snapshot, &[], &Destination::default()).await };
        self.try_in_background(work, |app, placements| {
            if placements.is_empty() {
                let key = app.look.key(Action::NewSkill);
                return app.say(format!(
                    "There is no markdown skill here or in the vault; {key} creates one."
                ));
            }
            let by_skill: Vec<_> = placements
                .chunk_by(|one, other| one.name == other.name)
                .collect();
            let mut table = Doc::default();
            table.table(by_skill.iter().map(|it| cells(it)));
            let agents: Vec<_> = by_skill[0].iter().map(|it| it.agent.name()).collect();
            let mut browser = Browser::new(format!("Skills in {}", agents.join(", ")));
            for (row, placements) in table.0.into_iter().zip(by_skill) {
                let name = placements[0].name.clone();
                browser.add(row, placements_doc(placements), move |app| {
                    app.offer_changes_to(&name)
                });
            }
            app.push(browser);
        });
    }

    fn offer_changes_to(&mut self, name: &str) {
        let mut picker = Picker::new(name);
        let skill = name.to_owned();
        picker.add(
            "update",
            "Bring every copy up to date with its source",
            |app| app.update_skills(vec![skill]),
        );
        let own = self
            .snapshot()
            .named(name)
            .filter(|it| !self.snapshot().is_installed_copy(it));
        let picked = Picked {
            name: name.to_owned(),
            path: own.map(|it| it.path.to_path_buf()),
        };
        picker.add("install", "Give it to an agent", move |app| {
            app.ask_install(&picked)
        });
        for (label, position) in [("switch off", Position::Off), ("switch on", Position::On)] {
            let skill = name.to_owned();
            picker.add(
                label,
                "In one agent's settings; its files stay",
                move |app| app.ask_switch(&skill, position),
            );
        }
        let request = UninstallRequest {
            references: vec![name.to_owned()],
            agents: Vec::new(),
            is_global: false,
        };
        picker.add(
            "uninstall",
            "Remove the project's copies, and keep the source",
            |app| {
                let home = app.home.clone();
                app.propose(move |snapshot| update::uninstall(&home, snapshot, &request));
            },
        );
        self.push(picker);
    }

    fn ask_switch(&mut self, name: &str, position: Position) {
        let mut picker = Picker::new(format!("Switch {name} for"));
        for agent in switch::AGENTS {
            let request = switch::Request {
                reference: name.to_owned(),
                agents: vec![agent],
                position,
                is_global: false,
            };
            picker.add(agent.name(), "", |app| {
                let home = app.home.clone();
                app.propose(move |snapshot| switch::propose(&home, snapshot, &request));
            });
        }
        self.push(picker);
    }

    /// With no names, it updates all.
    pub fn update_skills(&mut self, references: Vec<String>) {
        let snapshot = self.snapshot().clone();
        let work = |job: Job| async move {
            let audits = Arc::new(Mutex::new(Vec::new()));
            let request = update::Request {
                references: &references,
                includes_global: false,
                consent: job
                    .approver
                    .clone()
                    .map_or(Consent::NobodyToAsk, Consent::Ask),
                show_audit: &|fetched| {
                    job.events.say(Speaker::Notice, &fetched.doc().to_string());
                    let gained = fetched.new_capabilities().join(", ");
                    if !gained.is_empty() {
                        lock(&audits).push(format!("{} can now do more: {gained}.", fetched.name));
                    }
                },
            };
            let mut proposal = update::propose(&job, &snapshot, &request).await?.proposal;
            proposal.notes.append(&mut lock(&audits));
            Ok(proposal)
        };
        self.start_job("update", work, App::review);
    }
}

/// A mark for each agent, and then the name.
fn cells(placements: &[Placement]) -> Row {
    let mut cells = Row::new();
    for Placement { state, .. } in placements {
        let (tone, mark) = match state {
            State::Same => (Tone::Good, '✓'),
            State::Different => (Tone::Warning, '!'),
            State::Missing => (Tone::Dim, '·'),
        };
        cells.push((tone, mark.to_string()));
    }
    cells.push((Tone::Plain, placements[0].name.clone()));
    cells
}
