//! Fixing findings and ignoring them, wherever they are listed.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use crate::analysis::check::causes::common_place;
use crate::analysis::project::is_in_project;
use crate::base::diagnostic::{Diagnostic, rules};
use crate::base::disk::slashed;
use crate::ops::files::{self, Original, Subject};
use crate::ops::{fix, ignore};
use crate::tui::actions::Action;
use crate::tui::app::App;
use crate::tui::layers::Picker;

/// More would make `skilldeck.toml` hard to read.
const MAX_LISTED_FILES: usize = 40;

/// What can be done about a finding that has no safe fix, once the user has chosen to.
pub enum Offer<'a> {
    CreateFile(&'a Path),
    Rename,
}

impl<'a> Offer<'a> {
    pub fn for_finding(found: &'a Diagnostic) -> Option<Self> {
        if found.rule == &rules::NAME_MISMATCH {
            return Some(Self::Rename);
        }
        let missing = &found.missing.as_ref()?.path;
        let is_wanted = found.fix.is_none() && found.rule != &rules::BAD_SYMLINK;
        if !is_wanted || !is_in_project(missing) {
            return None;
        }
        Some(Self::CreateFile(missing))
    }

    /// For the bottom line.
    pub fn label(&self) -> &'static str {
        match self {
            Self::CreateFile(_) => "create the file",
            Self::Rename => "rename",
        }
    }
}

/// What the fix key would do about these findings, if anything.
pub fn fix_label<'a>(
    all: impl IntoIterator<Item = &'a Diagnostic> + Clone,
) -> Option<&'static str> {
    if all.clone().into_iter().any(|found| found.fix.is_some()) {
        return Some("fix");
    }
    Some(all.into_iter().find_map(Offer::for_finding)?.label())
}

impl App {
    /// Makes their safe fixes through one diff, or else offers what can be done about the first.
    pub fn fix_findings(&mut self, findings: Vec<Diagnostic>) {
        if findings.iter().any(|found| found.fix.is_some()) {
            return self.propose(move |snapshot| fix::propose(snapshot, &findings));
        }
        let offered = findings
            .iter()
            .find_map(|it| Some((it, Offer::for_finding(it)?)));
        match offered {
            Some((_, Offer::CreateFile(path))) => self.ask_new_file(&slashed(path)),
            Some((found, Offer::Rename)) => {
                let path = found.path.clone();
                self.once_all_is_saved(Box::new(move |app| app.ask_which_name(&path)));
            }
            None => {
                let ignore = self.look.key(Action::Ignore);
                self.say(format!(
                    "This has no safe fix. Edit the file, or ignore it with {ignore}."
                ));
            }
        }
    }

    /// For a skill whose name differs from its folder's.
    fn ask_which_name(&mut self, path: &Path) {
        let Some(skill) = self.snapshot().at(path).cloned() else {
            return;
        };
        let mut picker = Picker::new("Which name should it have?");
        let choices = [
            (&skill.name, "Rename the folder, and mend what refers to it"),
            (&skill.implied_name, "Keep the folder, and change `name`"),
        ];
        for (name, about) in choices {
            let subject = Subject::Skill(skill.clone());
            let typed = name.clone();
            picker.add(name, about, move |app| {
                app.propose(move |it| files::relocate(it, &subject, &typed, Original::Moved));
            });
        }
        self.push(picker);
    }

    /// Offers the narrowest setting that hides all of the findings, and wider ones.
    pub fn ask_ignore(&mut self, findings: &[Diagnostic]) {
        if findings.is_empty() {
            return self.say("Select a problem first.");
        }
        let place = common_place(findings.iter().map(|found| &*found.path));
        let mut picker = Picker::new("Ignore, in skilldeck.toml");
        let mut by_rule = IndexMap::<&str, Vec<&Diagnostic>>::new();
        for found in findings {
            by_rule.entry(found.rule.name).or_default().push(found);
        }
        for of_rule in by_rule.values() {
            let rule = of_rule[0].rule;
            for (reach, places) in reaches(of_rule) {
                let request = ignore::Request::Ignore { rule, places };
                let label = format!("{} {reach}", rule.name);
                picker.add(label, "", move |app| app.ignore(&request));
            }
        }
        // Leaving out one file of a skill would only break the links to it.
        let skill = self
            .snapshot()
            .skill_of(&place)
            .filter(|it| it.form.owns_folder);
        let place = skill.map_or(place.clone(), |skill| skill.folder().to_owned());
        if !place.as_os_str().is_empty() {
            let label = format!("all of {}", slashed(&place));
            let request = ignore::Request::Exclude { place };
            picker.add(label, "Leave it out of the project", move |app| {
                app.ignore(&request)
            });
        }
        self.push(picker);
    }

    fn ignore(&mut self, request: &ignore::Request) {
        if let Some(proposal) = self.attempt(ignore::propose(self.snapshot(), request)) {
            self.apply(&proposal);
        }
    }
}

/// Where a rule could be ignored so as to hide these findings, in words and as paths. The narrowest
/// comes first.
fn reaches(findings: &[&Diagnostic]) -> Vec<(String, Vec<PathBuf>)> {
    let mut files: Vec<_> = findings.iter().map(|it| it.path.to_path_buf()).collect();
    files.sort();
    files.dedup();
    let place = common_place(files.iter().map(PathBuf::as_path));
    let mut all = Vec::new();
    if (2..=MAX_LISTED_FILES).contains(&files.len()) {
        all.push((format!("in these {} files", files.len()), files));
    }
    if !place.as_os_str().is_empty() {
        all.push((format!("in {}", slashed(&place)), vec![place]));
    }
    all.push(("everywhere".into(), Vec::new()));
    all
}
