//! What a set of changes comes to: which skills it reaches, and the tokens that they gain or lose.

use std::collections::HashSet;
use std::fmt;
use std::ops::AddAssign;
use std::path::Path;
use std::sync::Arc;

use super::ChangeSet;
use crate::analysis::agents::claude_code::offered_description;
use crate::analysis::cases;
use crate::analysis::skill::Skill;
use crate::base::stage::ChangeKind;
use crate::base::text::{estimate_tokens, with_commas};
use crate::ops::live::agent_view::{BYTES_PER_TOKEN, is_read_as_text};
use crate::ops::live::{Analysis, draft};

#[derive(Default)]
pub struct Impact {
    /// In order of path.
    pub skills: Vec<SkillChange>,
    /// The changed files that belong to no skill.
    pub other_files: Vec<Arc<Path>>,
    pub tokens: Tokens,
}

pub struct SkillChange {
    /// As it is now, or as it was if it is gone.
    pub skill: Arc<Skill>,
    pub kind: ChangeKind,
    pub files: Vec<Arc<Path>>,
    pub tokens: Tokens,
    /// The skills that have it as a base or as middleware.
    pub dependents: Vec<draft::Affected>,
}

/// Estimated tokens, or the difference between two such estimates.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Tokens {
    /// In every request.
    pub listed: isize,
    /// When the skill is loaded.
    pub body: isize,
    /// In the files that are read on demand.
    pub files: isize,
}

impl Tokens {
    fn of(skill: &Skill) -> Self {
        let mut listed = 0;
        if skill.is_listed() {
            listed = estimate_tokens(&skill.name) + estimate_tokens(&offered_description(skill));
        }
        Self {
            listed: listed.cast_signed(),
            body: estimate_tokens(skill.body()).cast_signed(),
            files: 0,
        }
    }
}

impl AddAssign for Tokens {
    fn add_assign(&mut self, other: Self) {
        self.listed += other.listed;
        self.body += other.body;
        self.files += other.files;
    }
}

impl fmt::Display for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = [
            (self.listed, "in every request"),
            (self.body, "when loaded"),
            (self.files, "on demand"),
        ];
        let mut parts = Vec::new();
        for (tokens, when) in all.into_iter().filter(|(tokens, _)| *tokens != 0) {
            let sign = if tokens > 0 { '+' } else { '-' };
            parts.push(format!(
                "{sign}{} {when}",
                with_commas(tokens.unsigned_abs())
            ));
        }
        if parts.is_empty() {
            return f.write_str("no difference");
        }
        f.write_str(&parts.join(", "))
    }
}

impl Impact {
    pub fn of(analysis: &Analysis, changes: &ChangeSet) -> Self {
        let snapshot = &analysis.snapshot;
        let mut impact = Self::default();
        let origins = changes.files.keys().filter_map(|it| changes.origin_of(it));
        let origins: HashSet<_> = origins.collect();
        // A file that came along with its skill is listed at its new place, and only if it differs.
        let is_listed = |file: &&Arc<Path>| {
            !origins.contains(file) && changes.kind_of(snapshot.root(), file).is_some()
        };
        let left_behind = |old: &Skill| -> Vec<_> {
            let place = if old.form.owns_folder {
                old.folder()
            } else {
                &old.path
            };
            let files = changes.files_within(place).filter(is_listed);
            files
                .filter(|it| snapshot.skill_of(it).is_none())
                .cloned()
                .collect()
        };
        for (path, kind) in &changes.skills {
            let Some(skill) = snapshot.at(path) else {
                continue;
            };
            let mut files: Vec<_> = changes
                .files_of(snapshot, skill)
                .filter(is_listed)
                .cloned()
                .collect();
            if *kind == ChangeKind::Moved {
                files.extend(
                    changes
                        .old_skill(snapshot, path)
                        .iter()
                        .flat_map(left_behind),
                );
            }
            impact.add(analysis, changes, skill.clone(), *kind, files);
        }
        for (path, file) in &changes.files {
            if file.kind == ChangeKind::Deleted
                && !origins.contains(path)
                && let Some(gone) = changes.old_skill(snapshot, path)
            {
                let files = left_behind(&gone);
                impact.add(analysis, changes, Arc::new(gone), file.kind, files);
            }
        }
        (impact.skills).sort_by(|a, b| a.skill.path.cmp(&b.skill.path));
        let owned: HashSet<_> = impact.skills.iter().flat_map(|it| &it.files).collect();
        let others = changes.files.keys().filter(|file| !owned.contains(file));
        impact.other_files = others.filter(is_listed).cloned().collect();
        impact
    }

    fn add(
        &mut self,
        analysis: &Analysis,
        changes: &ChangeSet,
        skill: Arc<Skill>,
        kind: ChangeKind,
        files: Vec<Arc<Path>>,
    ) {
        let snapshot = &analysis.snapshot;
        let mut tokens = Tokens::default();
        if changes.files.contains_key(&skill.path) {
            let now = snapshot.at(&skill.path).map(|it| Tokens::of(it));
            let now = now.unwrap_or_default();
            let old = changes.old_skill(snapshot, &skill.path);
            let old = old.as_ref().map(Tokens::of).unwrap_or_default();
            tokens.listed = now.listed - old.listed;
            tokens.body = now.body - old.body;
        }
        for file in &files {
            if *file != skill.path && is_read_as_text(file) && !cases::is_test_file(&skill, file) {
                let committed = changes.origin_of(file).unwrap_or(file);
                let old = changes.commit.size_of(committed).unwrap_or(0);
                let new = snapshot
                    .root()
                    .join(file)
                    .metadata()
                    .map_or(0, |it| it.len());
                let in_tokens = |bytes: u64| bytes.div_ceil(BYTES_PER_TOKEN) as isize;
                tokens.files += in_tokens(new) - in_tokens(old);
            }
        }
        self.tokens += tokens;
        self.skills.push(SkillChange {
            dependents: draft::affected(analysis, snapshot, &skill.path),
            skill,
            kind,
            files,
            tokens,
        });
    }
}
