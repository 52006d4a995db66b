//! Keeps the code of a skill from an unknown source away from agents, which have no sandbox.

use std::path::Path;

use crate::base::diagnostic::audit_rules;
use crate::supply::audit;
use crate::supply::bundle::{Bundle, File};
use crate::supply::export::Exported;

/// The extensions of files that an agent reads and does not run.
const DATA_EXTENSIONS: [&str; 12] = [
    "md", "txt", "json", "yaml", "yml", "csv", "png", "jpg", "jpeg", "gif", "pdf", "ttf",
];

/// Anything that is not plainly data counts as a script.
pub fn may_be_run(name: &str, file: &File) -> bool {
    let extension = Path::new(name).extension().unwrap_or_default();
    let is_data = name == "LICENSE" || DATA_EXTENSIONS.iter().any(|data| extension == *data);
    !is_data
        || name.ends_with("package.json")
        || file.is_executable
        || file.bytes.starts_with(b"#!")
}

/// Whether the user has had this skill's scripts installed in `copy` before. That choice stands.
pub fn has_scripts_of(copy: &Path, skill: &Bundle) -> bool {
    let mut scripts = skill
        .files
        .iter()
        .filter(|(name, file)| may_be_run(name, file));
    let installed = Bundle::folder(copy);
    scripts.any(|(name, _)| {
        installed
            .files
            .get(name)
            .is_some_and(|file| may_be_run(name, file))
    })
}

pub fn withhold_scripts(exported: &mut Exported) {
    let files = &mut exported.bundle.files;
    for (name, _) in files.extract_if(.., |name, file| may_be_run(name, file)) {
        exported.lost.push(format!(
            "{name}, withheld: the agent would run it outside the sandbox \
             (--with-scripts allows that)"
        ));
    }
}

/// Whether a command or hook would run as soon as an agent loads the skill.
pub fn runs_at_load(bundle: &Bundle) -> bool {
    let findings = audit::of_bundle("", bundle).findings;
    findings
        .iter()
        .any(|finding| finding.rule == &audit_rules::AT_LOAD)
}
