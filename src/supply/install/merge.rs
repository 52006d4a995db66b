//! Carries a person's edits of an installed copy over to its next version.

use std::collections::BTreeSet;

use similar::TextMerge;

use crate::supply::bundle::{Bundle, File, LineEnd};

/// `base` is what was installed. The error has the files in which the edits and the update collide.
pub fn merge(base: &Bundle, edited: &Bundle, next: &Bundle) -> Result<Bundle, Vec<String>> {
    let as_saved = next;
    let [base, edited, next] =
        [base, edited, next].map(|it| it.without_litter().with_line_ends(LineEnd::Lf));
    let names: BTreeSet<_> = [&base, &edited, &next]
        .into_iter()
        .flat_map(|it| it.files.keys())
        .collect();
    let mut merged = Bundle::default();
    let mut conflicts = Vec::new();
    for name in names {
        let versions = [&base, &edited, &next].map(|bundle| bundle.files.get(name));
        let [old, ours, theirs] = versions.map(|file| file.map(|file| &file.bytes));
        let file = if ours == old || ours == theirs {
            versions[2].and(as_saved.files.get(name)).cloned()
        } else if theirs == old {
            versions[1].cloned()
        } else {
            let file = merge_lines(versions);
            if file.is_none() {
                conflicts.push(name.clone());
            }
            file
        };
        merged.files.extend(file.map(|file| (name.clone(), file)));
    }
    if !conflicts.is_empty() {
        return Err(conflicts);
    }
    Ok(merged)
}

fn merge_lines(versions: [Option<&File>; 3]) -> Option<File> {
    let [old, ours, theirs] = versions.map(|file| str::from_utf8(&file?.bytes).ok());
    let merged = TextMerge::from_lines(old?, ours?, theirs?);
    if merged.is_conflicted() {
        return None;
    }
    Some(File {
        bytes: merged.to_string().into_bytes(),
        is_executable: versions[2]?.is_executable,
    })
}
