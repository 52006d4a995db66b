//! Decides which of a skill's files are read, and why the others are left out.

use std::path::Path;

use super::bundle::LeftOutReason;
use crate::analysis::project::litter;
use crate::base::disk;
use crate::base::gitignore::{EntryKind, IgnoreRules};

/// Which of a skill's files to read. The ignore rules are those that apply in the skill's folder,
/// after its links are resolved.
#[derive(Clone)]
pub enum Selection {
    /// All but `.git`.
    Everything,
    NotIgnored(IgnoreRules),
    /// What may be given to others: nothing ignored, no caches or temporary files, no secrets.
    Shareable(IgnoreRules),
}

impl Selection {
    /// Outside a repository everything is read, so that a downloaded `.gitignore` cannot hide a
    /// file from the audit.
    pub fn for_audit(rules: IgnoreRules) -> Self {
        if rules.is_in_repository() {
            Self::NotIgnored(rules)
        } else {
            Self::Everything
        }
    }

    /// The selection for a subfolder, which may have a `.gitignore` of its own.
    pub fn inside(&self, folder: &Path) -> Self {
        self.with_rules(|rules| rules.inside(folder))
    }

    /// Lets in a skill that git ignores as a whole, since the user asked for it. Files that are
    /// ignored for another reason stay out.
    pub fn sparing_skill(&self, skill_file: &Path) -> Self {
        self.with_rules(|rules| {
            if !rules.ignores(skill_file, EntryKind::File) {
                return rules.clone();
            }
            rules
                .sparing_folder(disk::parent(skill_file))
                .sparing(skill_file, EntryKind::File)
        })
    }

    fn with_rules(&self, change: impl FnOnce(&IgnoreRules) -> IgnoreRules) -> Self {
        match self {
            Self::Everything => Self::Everything,
            Self::NotIgnored(rules) => Self::NotIgnored(change(rules)),
            Self::Shareable(rules) => Self::Shareable(change(rules)),
        }
    }

    pub fn reason_to_omit(&self, real: &Path, kind: EntryKind) -> Option<LeftOutReason> {
        let rules = match self {
            Self::Everything => return None,
            Self::Shareable(_) if litter::is_secret(real) => return Some(LeftOutReason::Secret),
            Self::Shareable(_) if litter::is_litter(real) => return Some(LeftOutReason::Litter),
            Self::NotIgnored(rules) | Self::Shareable(rules) => rules,
        };
        if rules.ignores(real, kind) {
            Some(LeftOutReason::Ignored)
        } else if kind == EntryKind::Folder && rules.is_other_checkout(real) {
            Some(LeftOutReason::OtherCheckout)
        } else {
            None
        }
    }

    /// Why a file, or a folder on the way to it, is left out. This selection applies in `top`.
    pub fn reason_to_omit_below(&self, top: &Path, file: &Path) -> Option<LeftOutReason> {
        let mut selection = self.clone();
        let mut folder = top.to_owned();
        for step in disk::parent(file).strip_prefix(top).ok()? {
            folder.push(step);
            if let Some(reason) = selection.reason_to_omit(&folder, EntryKind::Folder) {
                return Some(reason);
            }
            selection = selection.inside(&folder);
        }
        selection.reason_to_omit(file, EntryKind::File)
    }
}
