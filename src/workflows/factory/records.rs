//! The process files of a build. They lie in `.skilldeck/factory/NAME`, apart from the skill.

use std::io::Write;
use std::path::Path;

use super::state::{BuildState, Phase};
use crate::base::failure::{Failure, Result};
use crate::base::{config, disk};

impl BuildState {
    /// Where the build stands, for whoever takes it up.
    pub fn handoff(&self) -> String {
        let (name, kept) = (
            &self.brief.name,
            self.experiments
                .iter()
                .filter(|experiment| experiment.outcome == super::state::ExperimentOutcome::Kept)
                .count(),
        );
        let command = format!(
            "`skilldeck factory {}{name}`",
            if self.brief.tunes_description() {
                "tune-description "
            } else {
                ""
            }
        );
        let next = match self.phase {
            Phase::Done if self.is_blocked() => {
                format!("panel.txt says why it was blocked; {command} with --fresh starts over.")
            }
            Phase::Done => format!("{command} shows the report and offers the change."),
            _ => format!("{command} goes on; no finished call is made again."),
        };
        format!(
            "# Handoff: {name}\n\n{}\n\n- Phase: {:?}{}\n- Best score: {:.2}, with a target of {:.2}\n- Experiments: {} of {}, {kept} kept\n- Spent: {}\n- Next: {next}\n\n## The last decisions\n\n{}\n",
            self.brief.purpose,
            self.phase,
            self.stopped
                .as_ref()
                .map(|why| format!(", stopped: {why}"))
                .unwrap_or_default(),
            self.best_scores.mean(),
            self.brief.target,
            self.experiments.len(),
            self.brief.budget.experiments,
            self.spent,
            self.ledger[self.ledger.len().saturating_sub(8)..].join("\n"),
        )
    }
}

pub fn write(folder: &Path, state: &BuildState) -> Result<()> {
    let put = |name: &str, bytes: &[u8]| {
        disk::refuse_outside(folder, &folder.join(name))
            .and_then(|()| disk::write_atomic(&folder.join(name), bytes))
    };
    put("state.json", &config::versioned_json(state)?)?;
    let pages = [
        ("handoff.md", state.handoff()),
        (
            "dossier.md",
            state
                .dossier
                .iter()
                .map(|(subject, notes)| format!("## {subject}\n\n{notes}\n\n"))
                .collect(),
        ),
        (
            "experiments.txt",
            state
                .experiments
                .iter()
                .zip(1..)
                .map(|(experiment, number)| format!("Experiment {number}\n{}\n", experiment.doc()))
                .collect(),
        ),
        (
            "panel.txt",
            state
                .panels
                .iter()
                .map(|panel| format!("{}\n", panel.doc()))
                .collect(),
        ),
        (
            "report.txt",
            if state.phase == Phase::Done {
                state.report().to_string()
            } else {
                String::new()
            },
        ),
    ];
    for (name, text) in pages {
        // A page that is left from an earlier build would pass for this one's.
        if text.is_empty() {
            _ = std::fs::remove_file(folder.join(name))
        } else {
            put(name, text.as_bytes())?
        }
    }
    // Only ever appended to. The state has the entries too, so one that a kill kept out is added next time.
    let (ledger, heading) = (folder.join("ledger.md"), format!("## {}\n", state.id));
    disk::refuse_outside(folder, &ledger)?;
    let written = std::fs::read_to_string(&ledger).unwrap_or_default();
    let (start, known) = written
        .rsplit_once(&heading)
        .map_or((format!("\n{heading}"), 0), |(_, entries)| {
            (String::new(), entries.lines().count())
        });
    let more: String = state
        .ledger
        .iter()
        .skip(known)
        .map(|entry| format!("{entry}\n"))
        .collect();
    let file = std::fs::File::options()
        .create(true)
        .append(true)
        .open(&ledger);
    file.and_then(|mut file| file.write_all((start + &more).as_bytes()))
        .map_err(|error| Failure::io("write", &ledger, &error))
}
