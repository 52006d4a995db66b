//! The paths of a project's files, in `Path`'s order.
//!
//! Comparing paths parses them into components each time, which would be a quarter of all that `check`
//! does. So each is parsed once, into a key whose bytes sort the same way.

use std::path::{Component, Path};
use std::sync::Arc;

use imbl::OrdMap;

#[derive(Clone, Debug, Default)]
pub struct Files(OrdMap<Arc<[u8]>, Arc<Path>>);

/// A folder's key starts the keys of all that is in it.
fn key(path: &Path) -> Vec<u8> {
    let mut key = Vec::with_capacity(path.as_os_str().len() + 16);
    for part in path.components() {
        key.push(match part {
            Component::Prefix(_) => 1,
            Component::RootDir => 2,
            Component::CurDir => 3,
            Component::ParentDir => 4,
            Component::Normal(_) => NAME,
        });
        key.extend(part.as_os_str().as_encoded_bytes());
        key.push(0);
    }
    key
}

const NAME: u8 = 5;

impl Files {
    /// Returns whether it is new.
    pub fn insert(&mut self, path: Arc<Path>) -> bool {
        self.0.insert(key(&path).into(), path).is_none()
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

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Path>> {
        self.0.values()
    }

    /// The file itself, or those in the folder, as [`super::is_within`] means it.
    pub fn within<'a>(&'a self, folder: &Path) -> impl Iterator<Item = &'a Arc<Path>> + use<'a> {
        use std::ops::Bound::{Included, Unbounded};
        let start = key(folder);
        let (from, length) = (
            self.0.range::<_, [u8]>((Included(&start[..]), Unbounded)),
            start.len(),
        );
        from.take_while(move |(key, _)| key.starts_with(&start))
            .filter(move |(key, _)| key.get(length).is_none_or(|&kind| kind == NAME))
            .map(|(_, path)| path)
    }

    /// The files of the folder whose names begin so, and all in its folders whose names do.
    pub fn starting_with<'a>(
        &'a self,
        folder: &Path,
        beginning: &str,
    ) -> impl Iterator<Item = &'a Arc<Path>> + use<'a> {
        use std::ops::Bound::{Included, Unbounded};
        let mut start = key(folder);
        start.push(NAME);
        start.extend(beginning.as_bytes());
        let from = self.0.range::<_, [u8]>((Included(&start[..]), Unbounded));
        from.take_while(move |(key, _)| key.starts_with(&start))
            .map(|(_, path)| path)
    }
}

impl FromIterator<Arc<Path>> for Files {
    fn from_iter<I: IntoIterator<Item = Arc<Path>>>(paths: I) -> Self {
        Self(
            paths
                .into_iter()
                .map(|path| (Arc::<[u8]>::from(key(&path)), path))
                .collect(),
        )
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn order_and_containment_are_those_of_paths() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut path = || {
            let parts = (0..random.usize(0..4)).map(|_| {
                random
                    .choice(["a", "a-b", "a.md", "ab", "..", ".", "", "é"])
                    .unwrap()
            });
            Arc::<Path>::from(Path::new(&parts.collect::<Vec<_>>().join("/")))
        };
        let all: BTreeSet<_> = (0..300).map(|_| path()).collect();
        let files: Files = all.iter().cloned().collect();
        assert!(files.iter().eq(&all));
        for folder in (0..200).map(|_| path()) {
            let expected = all
                .iter()
                .filter(|file| crate::analysis::project::is_within(file, &folder));
            assert!(files.within(&folder).eq(expected), "{folder:?}");
        }
    }
}
