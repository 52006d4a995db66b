//! The files in which a test run is reported.

use std::path::{Path, PathBuf};

use crate::base::doc::Doc;
use crate::base::failure::Result;
use crate::base::{config, text};
use crate::eval::compare::Comparison;
use crate::eval::destination;
use crate::eval::report::{self, LabelledTrial, Verbosity};
use crate::eval::suite::TestedSkill;

/// Where the user wants reports. Relative paths start at the project.
#[derive(Clone, Default)]
pub struct ReportFiles {
    pub junit: Option<PathBuf>,
    pub html: Option<PathBuf>,
    /// For `grading.json`, `timing.json`, `benchmark.json` and the outputs.
    pub folder: Option<PathBuf>,
}

impl ReportFiles {
    /// A report that cannot be written should show before the run is paid for.
    pub fn check(&self, root: &Path) -> Result<()> {
        for file in self.junit.iter().chain(&self.html) {
            destination::check_file(root, file)?;
        }
        if let Some(folder) = &self.folder {
            destination::check_folder(root, folder)?;
        }
        Ok(())
    }

    pub(super) fn write_tests(&self, root: &Path, tested: &[TestedSkill]) -> Result<()> {
        if let Some(file) = &self.junit {
            let results: Vec<_> = tested.iter().flat_map(TestedSkill::results).collect();
            destination::write(root, file, report::junit(&results).as_bytes())?;
        }
        if let Some(folder) = &self.folder {
            for one in tested {
                report::write_tests(root, folder, one)?;
            }
        }
        Ok(())
    }

    pub(super) fn write_comparisons(&self, root: &Path, all: &[Comparison]) -> Result<()> {
        if let Some(folder) = &self.folder {
            for comparison in all {
                report::write_comparison(root, folder, comparison)?;
            }
        }
        Ok(())
    }

    /// One page may cover several operations, as with several harnesses, so the caller writes it.
    pub fn write_html(&self, root: &Path, summary: &Doc, trials: &[LabelledTrial]) -> Result<()> {
        match &self.html {
            Some(file) => write_page(root, file, summary, trials),
            None => Ok(()),
        }
    }
}

fn write_page(root: &Path, file: &Path, summary: &Doc, trials: &[LabelledTrial]) -> Result<()> {
    destination::write(root, file, report::html_page(summary, trials).as_bytes())
}

/// Every trial, named by its skill and its case.
pub fn labelled_trials(tested: &[TestedSkill]) -> Vec<LabelledTrial> {
    let trials = tested.iter().flat_map(TestedSkill::trials);
    trials
        .map(|trial| LabelledTrial {
            label: format!("{} · {}", trial.skill, trial.case),
            trial: trial.clone(),
        })
        .collect()
}

/// Writes results that are at hand as a new page in `.skilldeck/tests`, and gives its path.
pub fn save_html(root: &Path, tested: &[TestedSkill]) -> Result<PathBuf> {
    let summary = report::summary(tested, Verbosity::Brief);
    let file =
        config::state_folder(root, "tests")?.join(text::timestamped_name("report") + ".html");
    write_page(root, &file, &summary, &labelled_trials(tested))?;
    Ok(file)
}
