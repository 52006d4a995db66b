//! The paths of a project's files, in `Path`'s order.
//!
//! Comparing paths parses them into components each time, which would be a quarter of all that
//! `check` does. So each is parsed once, into a key whose bytes sort the same way.

use std::ops::Bound::{Included, Unbounded};
use std::path::{Component, Path};
use std::sync::Arc;

use imbl::OrdMap;

#[derive(Clone, Debug, Default)]
pub struct FileSet(OrdMap<Arc<[u8]>, Arc<Path>>);

/// The first byte of a component in a key. The variants sort as those of [`Component`] do.
enum Tag {
    Prefix = 1,
    RootDir,
    CurDir,
    ParentDir,
    Name,
}

/// Each component becomes its tag, its bytes and a NUL. So a folder's key starts the keys of all
/// that is in it.
fn key(path: &Path) -> Vec<u8> {
    let mut key = Vec::with_capacity(path.as_os_str().len() + 16);
    for component in path.components() {
        let tag = match component {
            Component::Prefix(_) => Tag::Prefix,
            Component::RootDir => Tag::RootDir,
            Component::CurDir => Tag::CurDir,
            Component::ParentDir => Tag::ParentDir,
            Component::Normal(_) => Tag::Name,
        };
        key.push(tag as u8);
        key.extend(component.as_os_str().as_encoded_bytes());
        key.push(0);
    }
    key
}

impl FileSet {
    pub fn insert(&mut self, path: Arc<Path>) {
        self.0.insert(key(&path).into(), path);
    }

    pub fn remove(&mut self, path: &Path) {
        self.0.remove(&key(path)[..]);
    }

    pub fn get(&self, path: &Path) -> Option<&Arc<Path>> {
        self.0.get(&key(path)[..])
    }

    pub fn contains(&self, path: &Path) -> bool {
        self.get(path).is_some()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Path>> {
        self.0.values()
    }

    /// The file itself, or those in the folder, as [`super::is_within`] means it.
    pub fn within<'a>(&'a self, folder: &Path) -> impl Iterator<Item = &'a Arc<Path>> + use<'a> {
        let prefix = key(folder);
        let next_tag = prefix.len();
        self.with_prefix(prefix)
            .filter(move |(key, _)| key.get(next_tag).is_none_or(|&tag| tag == Tag::Name as u8))
            .map(|(_, path)| path)
    }

    /// All that lies at or below those entries of the folder whose names start with `beginning`.
    pub fn starting_with<'a>(
        &'a self,
        folder: &Path,
        beginning: &str,
    ) -> impl Iterator<Item = &'a Arc<Path>> + use<'a> {
        let mut prefix = key(folder);
        prefix.push(Tag::Name as u8);
        prefix.extend(beginning.as_bytes());
        self.with_prefix(prefix).map(|(_, path)| path)
    }

    fn with_prefix(&self, prefix: Vec<u8>) -> impl Iterator<Item = (&Arc<[u8]>, &Arc<Path>)> {
        let onwards = self.0.range::<_, [u8]>((Included(&prefix[..]), Unbounded));
        onwards.take_while(move |(key, _)| key.starts_with(&prefix))
    }
}

impl FromIterator<Arc<Path>> for FileSet {
    fn from_iter<I: IntoIterator<Item = Arc<Path>>>(paths: I) -> Self {
        let mut files = Self::default();
        for path in paths {
            files.insert(path);
        }
        files
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::analysis::project::is_within;

    fn random_path(random: &mut fastrand::Rng) -> Arc<Path> {
        const NAMES: [&str; 8] = ["a", "a-b", "a.md", "ab", "..", ".", "", "é"];
        let depth = random.usize(0..4);
        let names: Vec<_> = (0..depth).map(|_| random.choice(NAMES).unwrap()).collect();
        Path::new(&names.join("/")).into()
    }

    #[test]
    fn order_and_containment_are_those_of_paths() {
        let mut random = fastrand::Rng::with_seed(7);
        let all: BTreeSet<_> = (0..300).map(|_| random_path(&mut random)).collect();
        let files: FileSet = all.iter().cloned().collect();
        assert!(files.iter().eq(&all));
        for _ in 0..200 {
            let folder = random_path(&mut random);
            let expected = all.iter().filter(|file| is_within(file, &folder));
            assert!(files.within(&folder).eq(expected), "{folder:?}");
        }
    }
}
