//! Looks for danger in a skill's files.
//!
//! An audit reads every file to its end, and runs none. It can show danger, but never prove safety.
//!
//! `scan` finds the lines of a file that match one of the `signatures`. The checks weigh those
//! lines: `hidden`, `instructions`, `links`, `commands`, `data_flow` and `at_load`, in the order in
//! which `file` calls them. `intents` reads sentences instead, and `review` adds a model's opinion.

mod at_load;
mod commands;
mod context;
mod data_flow;
mod file;
mod file_report;
mod hidden;
mod instructions;
mod intents;
mod links;
mod passages;
mod pattern;
mod phrases;
mod report;
pub mod review;
mod scan;
mod shell;
mod signatures;
mod skill_files;

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

pub use commands::USES_THE_NETWORK;
pub use report::{Audit, Capability, Verdict};

use super::bundle::Bundle;
use super::reader::BundleReader;
use crate::analysis::profile::tools;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{Form, Location, Scope, Skill};
use crate::base::diagnostic::{Diagnostic, Pos, audit_rules as rules};

/// Where the audited files lie.
#[derive(Clone, Copy)]
enum Place<'a> {
    InProject {
        root: &'a Path,
        /// The skill's folder, relative to `root`.
        folder: &'a Path,
        /// The skill's neighbours, for a link that leads to one.
        snapshot: &'a Snapshot,
    },
    Standalone,
}

impl Place<'_> {
    /// The path by which findings name one of the skill's files.
    fn shown_path(self, name: &str) -> Arc<Path> {
        match self {
            Self::InProject { folder, .. } => folder.join(name).into(),
            Self::Standalone => Path::new(name).into(),
        }
    }
}

/// Audits several of a project's skills.
pub fn of_skills(snapshot: &Snapshot, skills: &[&Arc<Skill>]) -> Vec<Audit> {
    let reader = BundleReader::default();
    skills
        .par_iter()
        .map(|skill| audit_project_skill(&reader, snapshot, skill))
        .collect()
}

/// Audits one of a project's skills.
pub fn of_skill(snapshot: &Snapshot, skill: &Skill) -> Audit {
    audit_project_skill(&BundleReader::default(), snapshot, skill)
}

/// Audits files that belong to no project, such as a skill that was just fetched.
pub fn of_bundle(name: &str, bundle: &Bundle) -> Audit {
    audit_bundle(name, bundle, Place::Standalone)
}

fn audit_project_skill(reader: &BundleReader, snapshot: &Snapshot, skill: &Skill) -> Audit {
    let root = snapshot.root();
    let bundle = skill_files::read(reader, snapshot, skill);
    let place = Place::InProject {
        root,
        folder: skill.folder(),
        snapshot,
    };
    let mut audit = audit_bundle(&skill.name, &bundle, place);
    // A file from outside the skill's folder is in the bundle under its absolute path.
    for finding in &mut audit.findings {
        if let Ok(relative) = finding.path.strip_prefix(root) {
            finding.path = relative.into();
        }
    }
    audit
}

fn audit_bundle(name: &str, bundle: &Bundle, place: Place) -> Audit {
    let reports: Vec<_> = bundle
        .files
        .par_iter()
        .map(|(name, file)| file::check(name, &file.bytes, place))
        .collect();
    let mut audit = Audit {
        name: name.to_owned(),
        verdict: Verdict::Pass,
        capabilities: Vec::new(),
        declared: declared_tools(bundle, place),
        findings: Vec::new(),
        files: bundle.files.len(),
        left_out: bundle.left_out.clone(),
        ignored: 0,
        reasons: Vec::new(),
    };
    for report in reports {
        report.merge_into(&mut audit);
    }
    for link in &bundle.links {
        audit.findings.push(links::symlink_finding(link, place));
    }
    for unread in &bundle.unread {
        let path = place.shown_path(&unread.name);
        let message = format!("this was not read: {}", unread.why);
        let finding = Diagnostic::new(&rules::BINARY, &path, Pos::START, message);
        audit.findings.push(finding);
    }
    audit.update_verdict();
    tracing::debug!(skill = name, files = audit.files, verdict = %audit.verdict, "audited");
    audit
}

/// The tools that the skill's frontmatter lists.
fn declared_tools(bundle: &Bundle, place: Place) -> Vec<String> {
    let Some(skill) = parse_skill_file(bundle, place) else {
        return Vec::new();
    };
    let mut declared = skill.allowed_tools.clone();
    if let Some(lists) = skill.own("tools") {
        declared.extend(tools::entries(&lists["required"]));
        declared.extend(tools::entries(&lists["optional"]));
    }
    declared
}

/// Parses the first skill file at the top of the bundle.
fn parse_skill_file(bundle: &Bundle, place: Place) -> Option<Skill> {
    for (name, file) in &bundle.files {
        if !name.contains('/')
            && let Some(form) = Form::of(Path::new(name))
        {
            let location = Location {
                // No such folder exists, so the skill can import nothing from the disk.
                root: Path::new("/nowhere"),
                path: place.shown_path(name),
                form,
                scope: Scope::Project,
            };
            return Some(Skill::from_bytes(&location, file.bytes.clone()));
        }
    }
    None
}
