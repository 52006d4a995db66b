//! Brings along the files that a skill links to outside its folder, or names them as lost.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;

use super::Exported;
use crate::analysis::check::markdown::{CodeBlocks, link_targets, link_to};
use crate::analysis::project::{Snapshot, is_in_project, litter};
use crate::analysis::skill::{MAX_FILE, Skill};
use crate::base::disk::RealPath;
use crate::base::failure::Result;
use crate::base::text::count;
use crate::base::{disk, encoding};
use crate::supply::bundle::File;

/// The exported skill's folder for them. Each keeps its path in the project.
const FOLDER: &str = "shared";

/// A path that is no link, and so is not rewritten.
static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$\{CLAUDE_PLUGIN_ROOT\}/[\w./-]*\w|[`\s](\.\./[\w./-]*\w)")
        .expect("a valid pattern")
});

pub fn bring_along(snapshot: &Snapshot, skill: &Skill, exported: &mut Exported) -> Result<()> {
    let mut gatherer = Gatherer {
        snapshot,
        skill,
        wanted: BTreeSet::new(),
        lost: BTreeSet::new(),
    };
    let names = exported
        .bundle
        .files
        .keys()
        .filter(|name| name.ends_with(".md"));
    let own: Vec<_> = names
        .filter(|name| !name.starts_with("evals/"))
        .cloned()
        .collect();
    for name in own {
        let text = encoding::decode_lossy(&exported.bundle.files[&name].bytes);
        let original = skill.folder().join(&name);
        if gatherer.relink(&text, &original, &name) != text {
            exported.adapt(&name, |text| Ok(gatherer.relink(text, &original, &name)))?;
        }
    }
    // What those files link to in turn stays behind, or a README would bring the whole repository.
    let wanted = std::mem::take(&mut gatherer.wanted);
    for path in &wanted {
        let real = snapshot.root().join(path);
        let name = name_in_export(path);
        match disk::read_limited(&real, MAX_FILE) {
            Ok(bytes) if !exported.bundle.files.contains_key(&name) => {
                gatherer.note_onward_links(path, &bytes, &wanted);
                let is_executable = disk::is_executable(&real);
                exported.bundle.files.insert(
                    name.clone(),
                    File {
                        bytes,
                        is_executable,
                    },
                );
                exported.unadapted.insert(name, None);
                exported.brought.push(disk::slashed(path));
            }
            _ => gatherer.lose(&disk::slashed(path)),
        }
    }
    exported.lost.extend(gatherer.lost);
    Ok(())
}

fn name_in_export(path: &Path) -> String {
    let inside = path.strip_prefix(FOLDER).unwrap_or(path);
    format!("{FOLDER}/{}", disk::slashed(inside))
}

struct Gatherer<'a> {
    snapshot: &'a Snapshot,
    skill: &'a Skill,
    wanted: BTreeSet<PathBuf>,
    lost: BTreeSet<String>,
}

impl Gatherer<'_> {
    /// `text` is that of the project's file `original`, which the export has as `name`.
    fn relink(&mut self, text: &str, original: &Path, name: &str) -> String {
        let blocks = CodeBlocks::of(text.as_bytes());
        let mut relinked = String::new();
        let mut copied_to = 0;
        for (offset, target) in link_targets(text.as_bytes()) {
            let target = target.split(['#', '?']).next().unwrap_or(target);
            let is_plain_link = offset >= copied_to && text[offset..].starts_with(target);
            if !target.contains("../") || target.contains(':') || blocks.around(offset).is_some() {
                continue;
            }
            let written = percent_decode_str(target).decode_utf8_lossy();
            let path = disk::normalize(&disk::parent(original).join(&*written));
            if self.is_own(&path) {
                continue;
            }
            if !is_plain_link || !self.may_bring(&path) {
                self.lose(&written);
                continue;
            }
            let up = "../".repeat(name.matches('/').count());
            relinked += &text[copied_to..offset];
            relinked += &link_to(Path::new(&(up + &name_in_export(&path))));
            copied_to = offset + target.len();
            self.wanted.insert(path);
        }
        self.note_mentions(text, original);
        relinked + &text[copied_to..]
    }

    /// Names what a file that is brought along links to, and what stays behind.
    fn note_onward_links(&mut self, path: &Path, bytes: &[u8], brought: &BTreeSet<PathBuf>) {
        let mut behind = BTreeSet::new();
        for (_, target) in link_targets(bytes) {
            let target = target.split(['#', '?']).next().unwrap_or(target);
            let linked = disk::normalize(&disk::parent(path).join(target));
            if self.snapshot.has_file(&linked) && !brought.contains(&linked) {
                behind.insert(disk::slashed(&linked));
            }
        }
        let Some(first) = behind.first() else {
            return;
        };
        let files = count(behind.len(), "file");
        let path = disk::slashed(path);
        self.lost.insert(format!(
            "{files} that {path} links to in turn, such as {first}"
        ));
    }

    fn note_mentions(&mut self, text: &str, original: &Path) {
        for found in MENTION.captures_iter(text) {
            let Some(relative) = found.get(1) else {
                self.lose(&found[0]);
                continue;
            };
            let path = disk::normalize(&disk::parent(original).join(relative.as_str()));
            if !self.is_own(&path) && self.snapshot.has_file(&path) {
                self.lose(relative.as_str());
            }
        }
    }

    fn is_own(&self, path: &Path) -> bool {
        is_in_project(path) && path.starts_with(self.skill.folder())
    }

    /// Another skill's file belongs beside that skill, where the link finds it once both are installed.
    fn may_bring(&self, path: &Path) -> bool {
        let real = self.snapshot.root().join(path);
        is_in_project(path)
            && self.snapshot.has_file(path)
            && self.snapshot.skill_of(path).is_none()
            && real.real_path().is_ok_and(|it| it == real)
            && !litter::is_secret(&real)
            && !path
                .iter()
                .any(|part| part.as_encoded_bytes().starts_with(b"."))
    }

    fn lose(&mut self, path: &str) {
        self.lost
            .insert(format!("{path}, which lies outside its folder"));
    }
}
