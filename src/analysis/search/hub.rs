//! Finds a model in the standard Hugging Face cache, or downloads it there.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::base::disk;
use crate::base::event::{Events, Speaker};
use crate::base::failure::{Failure, Kind, Result};
use crate::model::http::{client, root_cause};

const SILENCE: Duration = Duration::from_secs(300);

fn cache() -> PathBuf {
    let variable = |name| {
        std::env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let caches = || {
        variable("XDG_CACHE_HOME").unwrap_or_else(|| {
            std::env::home_dir()
                .unwrap_or_else(std::env::temp_dir)
                .join(".cache")
        })
    };
    variable("HF_HUB_CACHE").unwrap_or_else(|| {
        variable("HF_HOME")
            .unwrap_or_else(|| caches().join("huggingface"))
            .join("hub")
    })
}

/// The folder with these files. `id` is a repository, or a folder of the user's.
pub async fn model(id: &str, files: &[&str], events: &Events) -> Result<PathBuf> {
    let (own, repository) = (
        crate::base::config::expand_home(Path::new(id)),
        cache().join(format!("models--{}", id.replace('/', "--"))),
    );
    let snapshot = |commit: &str| repository.join("snapshots").join(commit.trim());
    let cached = std::fs::read_to_string(repository.join("refs/main"))
        .ok()
        .map(|commit| snapshot(&commit));
    if let Some(folder) = own
        .is_absolute()
        .then_some(own)
        .or(cached.filter(|folder| files.iter().all(|name| folder.join(name).exists())))
    {
        return Ok(folder);
    }
    let failed = |why: String| {
        Kind::Provider.because(format!(
            "cannot download {id}: {why}; without --embedder, search needs no download"
        ))
    };
    let host = std::env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
    events.say(
        Speaker::Notice,
        &format!(
            "downloading {id} to {}",
            crate::base::config::abbreviate(&repository)
        ),
    );
    let mut commit = None;
    for name in files {
        let url = format!(
            "{}/{id}/resolve/{}/{name}",
            host.trim_end_matches('/'),
            commit.as_deref().unwrap_or("main")
        );
        let sent = tokio::time::timeout(SILENCE, client().map_err(failed)?.get(url).send())
            .await
            .map_err(|_| failed("no answer".into()))?;
        let mut response = sent
            .and_then(reqwest::Response::error_for_status)
            .map_err(|error| failed(root_cause(&error)))?;
        let named = response
            .headers()
            .get("x-repo-commit")
            .and_then(|value| value.to_str().ok())
            .filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let folder = snapshot(commit.get_or_insert_with(|| named.unwrap_or("main").to_owned()));
        let unwritable = |error| Failure::io("write in", &folder, &error);
        let mut file = std::fs::create_dir_all(&folder)
            .and_then(|()| tempfile::NamedTempFile::new_in(&folder))
            .map_err(unwritable)?;
        let (total, mut done) = (response.content_length().unwrap_or(0) as usize, 0);
        while let Some(bytes) = tokio::time::timeout(SILENCE, response.chunk())
            .await
            .map_err(|_| failed("it stalled".into()))?
            .map_err(|error| failed(root_cause(&error)))?
        {
            file.write_all(&bytes).map_err(unwritable)?;
            if (done + bytes.len()) >> 20 > done >> 20 {
                events.progress(done >> 20, total >> 20);
            }
            done += bytes.len();
        }
        file.persist(folder.join(name))
            .map_err(|error| unwritable(error.error))?;
    }
    let commit = commit.unwrap_or_default();
    disk::write_atomic(&repository.join("refs/main"), commit.as_bytes()).map(|()| snapshot(&commit))
}
