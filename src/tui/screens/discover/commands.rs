//! The Discover screen's background work: reading and refreshing the sources, searching by meaning,
//! auditing, and approving a skill into the vault.

use std::sync::Arc;

use super::{Audit, Discover, MAX_CANDIDATES};
use crate::analysis::search::discover::Candidate;
use crate::analysis::search::embed;
use crate::base::failure::Result;
use crate::base::sync::blocking;
use crate::ops::discover::{self, Catalog};
use crate::ops::install::Picked;
use crate::ops::{audit, vault};
use crate::supply::quarantine::{Decision, QuarantinedSkill};
use crate::supply::vault::VaultEntry;
use crate::tui::actions::Action;
use crate::tui::app::App;
use crate::tui::layers::Prompt;

impl App {
    fn discover(&mut self) -> &mut Discover {
        self.screens.get_mut()
    }

    pub(super) fn read_catalog(&mut self) {
        let snapshot = self.snapshot().clone();
        let home = self.home.clone();
        let config = self.config.clone();
        let read = blocking(move || Ok(Catalog::read(&snapshot, &home, &config)));
        self.try_in_background(read, |app, catalog| {
            if let Some(problem) = catalog.problems.last() {
                app.warn(problem);
            }
            app.discover().set_catalog(catalog);
            app.audit_candidate();
        });
    }

    /// Audits the selected skill, unless that has been begun already.
    pub(super) fn audit_candidate(&mut self) {
        let discover = self.discover();
        let Some(candidate) = discover.selected() else {
            return;
        };
        let name = candidate.name.clone();
        let file = candidate.place.file.clone();
        if discover.audits.contains_key(&file) {
            return;
        }
        discover.audits.insert(file.clone(), Audit::UnderWay);
        let audited = file.clone();
        let work = blocking(move || Ok(audit::of_file(&name, &audited).doc()));
        self.in_background(work, |app, doc| {
            if let Ok(doc) = doc {
                app.discover().audits.insert(file, Audit::Done(doc));
            }
        });
    }

    /// Ranks the candidates again with the user's embedder, if there is one.
    pub(super) fn rank_by_meaning(&mut self) {
        if embed::chosen(None, &self.config).is_none() {
            return;
        }
        let Some(catalog) = self.discover().catalog.clone() else {
            return;
        };
        let task = self.discover().task.text().to_owned();
        let asked = task.clone();
        let finder = catalog.finder.clone();
        self.start_job(
            "search",
            |job| async move {
                catalog
                    .searcher(&job, None)?
                    .search(&task, MAX_CANDIDATES)
                    .await
            },
            move |app, candidates| {
                // The candidates index the catalog that was searched, and fit only that task.
                let discover = app.discover();
                let current = discover.catalog.as_ref();
                let is_same_catalog = current.is_some_and(|now| Arc::ptr_eq(&now.finder, &finder));
                if is_same_catalog && discover.task.text() == asked {
                    discover.candidates = candidates;
                    app.audit_candidate();
                }
            },
        );
    }

    /// Lists the sources, and fetches them on a key.
    pub fn offer_refresh(&mut self) {
        let work = |job| async move { discover::source_status(&job).await };
        self.start_job("refresh", work, |app, report| {
            app.open_screen(Action::DiscoverScreen);
            let pager = app.doc_pager("Sources", &report.doc());
            app.push(pager.choice('y', "fetch them", App::refresh_sources));
        });
    }

    fn refresh_sources(&mut self) {
        let work = |job| async move { discover::refresh_sources(&job).await };
        self.start_job("refresh", work, |app, report| {
            app.open_screen(Action::DiscoverScreen);
            app.show_doc("Sources", &report.doc());
        });
    }

    pub(super) fn fetch_for_approval(&mut self, candidate: Candidate) {
        self.fetch_for_vault(vault::AddRequest {
            source: format!("{}/{}", candidate.place.source, candidate.name),
            skill: Some(candidate.path),
        });
    }

    pub fn fetch_for_vault(&mut self, request: vault::AddRequest) {
        let home = self.home.clone();
        let config = self.config.clone();
        let root = self.snapshot().root().to_owned();
        let fetch = async move { vault::fetch(&home, &config, &root, &request).await };
        self.try_in_background(fetch, App::decide_on_fetched);
    }

    fn decide_on_fetched(&mut self, skill: QuarantinedSkill) {
        self.notice = None;
        let title = format!("{}: {}", skill.name, skill.concern());
        let findings = self.doc_pager(title, &skill.doc());
        match skill.decision() {
            Decision::Approved => self.add_to_vault(&skill),
            Decision::NeedsConfirmation => {
                self.push(findings.choice('y', "approve it", move |app| app.add_to_vault(&skill)));
            }
            Decision::Blocked => {
                // The vault refuses it, and its error tells the user why.
                self.add_to_vault(&skill);
                self.push(findings.choice('o', "overrule it", |app| app.ask_to_overrule(skill)));
            }
        }
    }

    fn ask_to_overrule(&mut self, skill: QuarantinedSkill) {
        let about = "Why are the passages that failed safe? The vault records your answer.";
        self.push(Prompt::text(
            "Overrule the audit",
            about,
            "",
            move |app, reason| {
                app.show_admission(vault::overrule(&app.home, &skill, &reason));
            },
        ));
    }

    fn add_to_vault(&mut self, skill: &QuarantinedSkill) {
        self.show_admission(vault::add_confirmed(&self.home, skill));
    }

    fn show_admission(&mut self, admitted: Result<VaultEntry>) {
        if let Some(entry) = self.attempt(admitted) {
            let name = entry.name;
            if self.screens.current_action() == Action::DiscoverScreen {
                self.read_catalog();
                let install = self.look.key(Action::Install);
                return self.say(format!("{name} is in the vault; {install} installs it."));
            }
            self.say(format!("{name} is in the vault."));
            self.ask_install(&Picked { name, path: None });
        }
    }
}
