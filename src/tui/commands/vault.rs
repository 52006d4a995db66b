//! Listing the vault, adding to it by address, and removing from it.

use crate::base::sync::blocking;
use crate::base::text::count;
use crate::ops::vault::{self, AddRequest};
use crate::supply::vault::InspectedEntry;
use crate::tui::app::App;
use crate::tui::layers::{Picker, Prompt};

impl App {
    fn with_vault_entries(&mut self, then: fn(&mut App, Vec<InspectedEntry>)) {
        let home = self.home.clone();
        let config = self.config.clone();
        self.try_in_background(blocking(move || vault::list(&home, &config)), then);
    }

    pub(super) fn show_vault(&mut self) {
        self.with_vault_entries(|app, all| app.show_doc("Vault", &InspectedEntry::table(&all)));
    }

    pub(super) fn ask_vault_add(&mut self) {
        let about = "A git URL or a folder. If it holds several skills, add a space and the name.";
        self.push(Prompt::text("Add to the vault", about, "", |app, typed| {
            let is_folder = app.snapshot().root().join(&typed).exists();
            let request = match typed.rsplit_once(' ') {
                Some((source, skill)) if !is_folder => AddRequest {
                    source: source.trim().to_owned(),
                    skill: Some(skill.to_owned()),
                },
                _ => AddRequest {
                    source: typed,
                    skill: None,
                },
            };
            app.say("Fetching…");
            app.fetch_for_vault(request);
        }));
    }

    pub(super) fn ask_vault_remove(&mut self) {
        self.with_vault_entries(|app, all| {
            if all.is_empty() {
                return app.say("The vault is empty; `: vault-add` adds a skill.");
            }
            let mut picker = Picker::new("Remove from the vault");
            for name in all.into_iter().map(|inspected| inspected.entry.name) {
                picker.add(name.clone(), "", |app| app.confirm_vault_remove(name));
            }
            app.push(picker);
        });
    }

    fn confirm_vault_remove(&mut self, name: String) {
        let pager = self.text_pager(format!("Remove {name}?"), "Every version goes, for good.");
        self.push(pager.choice('y', "remove it", move |app| {
            match app.attempt(vault::remove(&app.home, &name)).as_deref() {
                Some([]) => app.say(format!("Removed {name}.")),
                Some(links) => {
                    let links = count(links.len(), "installed link");
                    app.say(format!("Removed {name}, which leaves {links} dead."));
                }
                None => {}
            }
        }));
    }
}
