//! Finds the listings that are too full to describe every skill. No single file is at fault, so
//! `check` has no finding for it.

use std::path::Path;
use std::sync::Arc;

use crate::analysis::agents::listing::Group;
use crate::analysis::agents::{self, Lister, Setup, SetupOptions};
use crate::analysis::project::Snapshot;
use crate::base::config::Environment;

/// Past this, working the listings out after each save would cost too much.
const MAX_SKILLS: usize = 2000;

#[derive(Clone, PartialEq)]
pub struct FullListing {
    /// As in a sentence.
    pub agent: &'static str,
    pub group: Group,
    /// The skills that lose some or all of their entry. There is at least one.
    pub cut: Vec<Arc<Path>>,
}

pub fn find(snapshot: &Snapshot, environment: Environment) -> Vec<FullListing> {
    let mut full = Vec::new();
    if snapshot.skills().len() > MAX_SKILLS {
        return full;
    }
    let options = SetupOptions {
        environment,
        includes_user: false,
        context: None,
    };
    for model in agents::in_use(snapshot.root(), environment) {
        let mut lister = Lister::new(Setup::read(model, snapshot, options));
        for catalogue in lister.catalogues(snapshot) {
            let cut_rows = catalogue.own_rows().filter(|row| row.lacks_room);
            let skills = cut_rows.filter_map(|row| row.candidate.skill.as_ref());
            let cut: Vec<_> = skills.map(|skill| skill.path.clone()).collect();
            // Skills that are in no plugin are installed one by one, and seldom all together.
            if !cut.is_empty() && catalogue.group != Group::Loose {
                full.push(FullListing {
                    agent: model.title,
                    group: catalogue.group,
                    cut,
                });
            }
        }
    }
    full
}
