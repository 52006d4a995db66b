//! The files that record a build. They lie in `.skilldeck/factory/NAME`, apart from the skill.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use super::state::{self, BuildState, Phase, ResearchNotes};
use crate::base::failure::{Failure, Result};
use crate::base::{config, disk};

const DECISIONS_IN_HANDOFF: usize = 8;

/// Saves the state, and makes the pages for people from it.
pub fn write(folder: &Path, state: &BuildState) -> Result<()> {
    write_inside(folder, state::FILE, &config::versioned_json(state)?)?;
    write_page(folder, "handoff.md", &state.handoff())?;
    write_page(folder, "dossier.md", &dossier_page(state))?;
    write_page(folder, "experiments.txt", &experiments_page(state))?;
    write_page(folder, "panel.txt", &panel_page(state))?;
    write_page(folder, "report.txt", &report_page(state))?;
    append_to_ledger(folder, state)
}

fn write_inside(folder: &Path, name: &str, bytes: &[u8]) -> Result<()> {
    let file = folder.join(name);
    disk::refuse_outside(folder, &file)?;
    disk::write_atomic(&file, bytes)
}

/// An empty page is removed, since one that is left from an earlier build would pass for this
/// one's.
fn write_page(folder: &Path, name: &str, text: &str) -> Result<()> {
    if text.is_empty() {
        let _ = fs::remove_file(folder.join(name));
        return Ok(());
    }
    write_inside(folder, name, text.as_bytes())
}

fn dossier_page(state: &BuildState) -> String {
    let mut page = String::new();
    for ResearchNotes { subject, notes } in &state.dossier {
        page += &format!("## {subject}\n\n{notes}\n\n");
    }
    page
}

fn experiments_page(state: &BuildState) -> String {
    let mut page = String::new();
    for (experiment, number) in state.experiments.iter().zip(1..) {
        page += &format!("Experiment {number}\n{}\n", experiment.doc());
    }
    page
}

fn panel_page(state: &BuildState) -> String {
    let panels = state.panels.iter();
    panels.map(|panel| format!("{}\n", panel.doc())).collect()
}

fn report_page(state: &BuildState) -> String {
    match state.phase {
        Phase::Done => state.report().to_string(),
        _ => String::new(),
    }
}

/// The ledger has a section for each build, and is only ever appended to. The state has the entries
/// too, so one that a kill kept out is added next time.
fn append_to_ledger(folder: &Path, state: &BuildState) -> Result<()> {
    let ledger = folder.join("ledger.md");
    disk::refuse_outside(folder, &ledger)?;
    let written = fs::read_to_string(&ledger).unwrap_or_default();
    let heading = format!("## {}\n", state.id);

    let mut addition = String::new();
    let mut entries_written = 0;
    match written.rsplit_once(&heading) {
        Some((_, section)) => entries_written = section.lines().count(),
        None => addition = format!("\n{heading}"),
    }
    for entry in state.ledger.iter().skip(entries_written) {
        addition += &format!("{entry}\n");
    }
    let file = File::options().create(true).append(true).open(&ledger);
    file.and_then(|mut file| file.write_all(addition.as_bytes()))
        .map_err(|error| Failure::io("write", &ledger, &error))
}

impl BuildState {
    /// Where the build stands, in markdown, for whoever takes it up.
    pub fn handoff(&self) -> String {
        let name = &self.brief.name;
        let purpose = &self.brief.purpose;
        let phase = match &self.stopped {
            Some(why) => format!("{}, stopped: {why}", self.phase),
            None => self.phase.to_string(),
        };
        let score = self.best_scores.mean();
        let target = self.brief.target;
        let made = self.experiments.len();
        let allowed = self.brief.budget.experiments;
        let kept = self.experiments.iter().filter(|one| one.is_kept()).count();
        let spent = self.spent;
        let next = self.next_action();
        let first_shown = self.ledger.len().saturating_sub(DECISIONS_IN_HANDOFF);
        let decisions = self.ledger[first_shown..].join("\n");
        format!(
            "# Handoff: {name}\n\n\
             {purpose}\n\n\
             - Phase: {phase}\n\
             - Best score: {score:.2}, with a target of {target:.2}\n\
             - Experiments: {made} of {allowed}, {kept} kept\n\
             - Spent: {spent}\n\
             - Next: {next}\n\n\
             ## The last decisions\n\n\
             {decisions}\n"
        )
    }

    fn next_action(&self) -> String {
        let name = &self.brief.name;
        let command = if self.brief.tunes_description() {
            format!("`skilldeck factory tune-description {name}`")
        } else {
            format!("`skilldeck factory {name}`")
        };
        match self.phase {
            Phase::Done if self.is_blocked() => {
                format!("panel.txt says why it was blocked; {command} with --fresh starts over.")
            }
            Phase::Done => format!("{command} shows the report and offers the change."),
            _ => format!("{command} goes on; no finished call is made again."),
        }
    }
}
