//! File events for exactly the folders that the project has.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use notify::{EventKindMask, PathOp, RecommendedWatcher, Watcher as _};

pub enum Notice {
    /// Real paths that were written, made, renamed or removed.
    Touched(Vec<PathBuf>),
    /// Events were lost, so anything may have changed.
    Overflow,
}

pub struct Watcher {
    inner: RecommendedWatcher,
    watched: HashSet<PathBuf>,
}

/// inotify watches one folder at a time anyway, so choosing them keeps `node_modules` and `.git` from
/// using up the limit. The other systems watch a whole tree for the price of one folder.
const FOLDER_BY_FOLDER: bool = cfg!(target_os = "linux");

impl Watcher {
    pub fn new(notify: impl Fn(Notice) + Send + 'static) -> Result<Self, String> {
        let handler = move |event: notify::Result<notify::Event>| match event {
            Ok(event) if !event.need_rescan() => notify(Notice::Touched(event.paths)),
            _ => notify(Notice::Overflow),
        };
        let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
        Ok(Self {
            inner: RecommendedWatcher::new(handler, config).map_err(|error| explain(&error))?,
            watched: HashSet::new(),
        })
    }

    /// Forgets folders that were removed or replaced: their watches went with them.
    pub fn forget<'a>(&mut self, touched: impl IntoIterator<Item = &'a PathBuf>) {
        let folders: Vec<_> = touched
            .into_iter()
            .filter(|path| FOLDER_BY_FOLDER && self.watched.contains(*path))
            .collect();
        if !folders.is_empty() {
            let folders: HashSet<_> = folders.into_iter().map(PathBuf::as_path).collect();
            for gone in self
                .watched
                .extract_if(|path| path.ancestors().any(|above| folders.contains(above)))
            {
                let _ = self.inner.unwatch(&gone);
            }
        }
    }

    /// Watches just these folders. Gives those that are new: they may have changed before their watch began.
    pub fn cover(&mut self, mut folders: HashSet<PathBuf>) -> Result<BTreeSet<PathBuf>, String> {
        if !FOLDER_BY_FOLDER {
            let all = folders.clone();
            folders.retain(|folder| !folder.ancestors().skip(1).any(|above| all.contains(above)));
        }
        for gone in self.watched.extract_if(|folder| !folders.contains(folder)) {
            let _ = self.inner.unwatch(&gone);
        }
        let fresh: Vec<_> = folders
            .into_iter()
            .filter(|folder| !self.watched.contains(folder))
            .collect();
        let watch = if FOLDER_BY_FOLDER {
            PathOp::watch_non_recursive::<PathBuf>
        } else {
            PathOp::watch_recursive::<PathBuf>
        };
        let mut pending: Vec<_> = fresh.iter().cloned().map(watch).collect();
        let mut failed = HashSet::new();
        while let Err(error) = self.inner.update_paths(pending) {
            if matches!(error.source.kind, notify::ErrorKind::MaxFilesWatch) {
                return Err(explain(&error.source));
            }
            // A folder that vanished or cannot be read must not keep the rest from being watched.
            failed.extend(error.origin.map(PathOp::into_path));
            pending = error.remaining;
        }
        let added: BTreeSet<_> = fresh
            .into_iter()
            .filter(|folder| !failed.contains(folder))
            .collect();
        self.watched.extend(added.iter().cloned());
        Ok(added)
    }
}

fn explain(error: &notify::Error) -> String {
    match error.kind {
        notify::ErrorKind::MaxFilesWatch => {
            "the system's watch limit ran out (raise fs.inotify.max_user_watches)".into()
        }
        _ => format!("files cannot be watched ({error})"),
    }
}
