//! Checks for links that lead out of the skill, to something that was not audited.

use std::path::{Path, PathBuf};

use super::file_report::FileReport;
use super::scan::Scan;
use super::signatures::{OUTWARD_LINK, SECRET_FILE};
use super::skill_files::is_read_if_linked;
use super::{Place, rules};
use crate::analysis::project::{is_in_project, is_within};
use crate::base::diagnostic::Severity::{Error, Warning};
use crate::base::diagnostic::{Diagnostic, Pos};
use crate::base::disk;
use crate::supply::bundle::UnfollowedLink;

/// `name` is the scanned file's path in its skill.
pub fn check_markdown(scan: &Scan, name: &str, place: Place, report: &mut FileReport) {
    let depth = name.matches('/').count();
    let above_skill = "../".repeat(depth + 1);
    for hit in scan.hits(&OUTWARD_LINK) {
        // The match starts with `](`, `]: ` or `:inline[`.
        let Some((_, rest)) = hit.match_onward().split_once(['(', '[', ' ']) else {
            continue;
        };
        let rest = rest.trim_start_matches("./");
        let stays_in_skill = rest.starts_with("../") && !rest.starts_with(&above_skill);
        let target = rest.split([')', ']']).next().unwrap_or(rest);
        if !stays_in_skill && !leads_to_neighbour(name, target, place) {
            let what = "this points outside the skill";
            report.add(&rules::LINK_OUT, Warning, hit.line, what, target);
        }
    }
}

/// Whether a link stays in the skill's plugin, or leads to another of the project's skills. Either is
/// audited too. One that leads to nothing in the project is for `check` to report.
fn leads_to_neighbour(name: &str, target: &str, place: Place) -> bool {
    let Place::InProject {
        folder, snapshot, ..
    } = place
    else {
        return false;
    };
    let target = target.split(['#', ' ']).next().unwrap_or(target);
    let path = disk::normalize(&disk::parent(&folder.join(name)).join(target));
    let real = snapshot.root().join(&path);
    let mut plugins = snapshot.plugins().holding(folder);
    let is_plugins_folder = real.is_dir() && plugins.any(|it| is_within(&path, &it.folder));
    is_in_project(&path)
        && target.starts_with("../")
        && (is_plugins_folder
            || is_read_if_linked(snapshot, folder, &path)
            || real.symlink_metadata().is_err()
            || snapshot.skill_of(&path).is_some()
            || snapshot.at(&path.join("SKILL.md")).is_some())
}

/// A symbolic link that was not followed warns. It fails if it leaves the project too, or if it
/// leads to credentials.
pub fn symlink_finding(link: &UnfollowedLink, place: Place) -> Diagnostic {
    let path = place.shown_path(&link.name);
    let message = format!(
        "this link leads to {}, which was not read",
        link.target.display()
    );
    let mut finding = Diagnostic::new(&rules::LINK_OUT, &path, Pos::START, message);
    let leads_to_secret = Scan::new(&disk::slashed(&link.target)).has(&SECRET_FILE);
    finding.severity = if stays_in_skill_or_project(link, place) && !leads_to_secret {
        Warning
    } else {
        Error
    };
    finding
}

fn stays_in_skill_or_project(link: &UnfollowedLink, place: Place) -> bool {
    let top = Path::new("");
    if is_within(&destination(link, top), top) {
        return true;
    }
    let Place::InProject { root, folder, .. } = place else {
        return false;
    };
    let real = disk::resolve(&destination(link, &root.join(folder)));
    real.is_ok_and(|real| real.starts_with(root))
}

/// Where the link leads, going by its spelling alone.
fn destination(link: &UnfollowedLink, skill_folder: &Path) -> PathBuf {
    let link_path = skill_folder.join(&link.name);
    disk::normalize(&disk::parent(&link_path).join(&link.target))
}
