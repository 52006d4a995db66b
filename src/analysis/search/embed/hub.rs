//! Finds a model in the standard Hugging Face cache, or downloads it there.
//!
//! In the cache, `models--OWNER--NAME/refs/main` names a commit, and `snapshots/COMMIT` beside it
//! holds the files. A file appears only when it is whole, and `refs/main` is written last.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::Response;
use tempfile::NamedTempFile;
use tokio::time::timeout;

use crate::base::event::{Events, Speaker};
use crate::base::failure::{Failure, Kind, Result};
use crate::base::{config, disk};
use crate::model::http::{client, root_cause};

/// How long the server may send nothing.
const STALL_TIMEOUT: Duration = Duration::from_secs(300);
const MEBIBYTE: usize = 1 << 20;
const BRANCH: &str = "main";

pub struct Hub {
    endpoint: String,
    cache: PathBuf,
}

impl Hub {
    /// Follows the same variables as Hugging Face's own clients.
    pub fn from_env() -> Self {
        Self {
            endpoint: std::env::var("HF_ENDPOINT")
                .unwrap_or_else(|_| "https://huggingface.co".into()),
            cache: cache_folder(),
        }
    }

    /// The folder that holds a model's `files`. `id` is a repository, or a folder of the user's.
    pub async fn model_folder(&self, id: &str, files: &[&str], events: &Events) -> Result<PathBuf> {
        let own_folder = config::expand_home(Path::new(id));
        if own_folder.is_absolute() {
            return Ok(own_folder);
        }
        let repository = Repository {
            id,
            url: format!("{}/{id}", self.endpoint.trim_end_matches('/')),
            folder: self
                .cache
                .join(format!("models--{}", id.replace('/', "--"))),
        };
        if let Some(folder) = repository.cached_snapshot()
            && files.iter().all(|name| folder.join(name).exists())
        {
            return Ok(folder);
        }
        repository.download(files, events).await
    }
}

fn cache_folder() -> PathBuf {
    if let Some(cache) = path_variable("HF_HUB_CACHE") {
        return cache;
    }
    if let Some(home) = path_variable("HF_HOME") {
        return home.join("hub");
    }
    let caches = path_variable("XDG_CACHE_HOME").unwrap_or_else(|| {
        let home = std::env::home_dir().unwrap_or_else(std::env::temp_dir);
        home.join(".cache")
    });
    caches.join("huggingface").join("hub")
}

fn path_variable(name: &str) -> Option<PathBuf> {
    let value = std::env::var_os(name).filter(|value| !value.is_empty());
    value.map(PathBuf::from)
}

/// One model's repository on the hub, and its folder in the cache.
struct Repository<'a> {
    id: &'a str,
    url: String,
    folder: PathBuf,
}

impl Repository<'_> {
    fn ref_file(&self) -> PathBuf {
        self.folder.join("refs").join(BRANCH)
    }

    fn snapshot(&self, commit: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit.trim())
    }

    fn cached_snapshot(&self) -> Option<PathBuf> {
        let commit = std::fs::read_to_string(self.ref_file()).ok()?;
        Some(self.snapshot(&commit))
    }

    async fn download(&self, files: &[&str], events: &Events) -> Result<PathBuf> {
        let notice = format!(
            "downloading {} to {}",
            self.id,
            config::abbreviate(&self.folder)
        );
        events.say(Speaker::Notice, &notice);
        // The first answer names the commit, so that all the files come from the same one.
        let mut revision = BRANCH.to_owned();
        for (number, name) in files.iter().enumerate() {
            let response = self.request(&revision, name).await?;
            if number == 0
                && let Some(commit) = commit_of(&response)
            {
                revision = commit.to_owned();
            }
            self.save(response, &self.snapshot(&revision), name, events)
                .await?;
        }
        disk::write_atomic(&self.ref_file(), revision.as_bytes())?;
        Ok(self.snapshot(&revision))
    }

    async fn request(&self, revision: &str, name: &str) -> Result<Response> {
        let client = client(&self.url).map_err(|why| self.failure(&why))?;
        let request = client.get(format!("{}/resolve/{revision}/{name}", self.url));
        let Ok(response) = timeout(STALL_TIMEOUT, request.send()).await else {
            return Err(self.failure("no answer"));
        };
        response
            .and_then(Response::error_for_status)
            .map_err(|error| self.failure(&root_cause(&error)))
    }

    /// Writes the body to a temporary file, which gets its name only at the end.
    async fn save(
        &self,
        mut response: Response,
        folder: &Path,
        name: &str,
        events: &Events,
    ) -> Result<()> {
        let unwritable = |error| Failure::io("write in", folder, &error);
        std::fs::create_dir_all(folder).map_err(unwritable)?;
        let mut file = NamedTempFile::new_in(folder).map_err(unwritable)?;
        let total = response.content_length().unwrap_or(0) as usize;
        let mut done = 0;
        loop {
            let bytes = match timeout(STALL_TIMEOUT, response.chunk()).await {
                Ok(Ok(Some(bytes))) => bytes,
                Ok(Ok(None)) => break,
                Ok(Err(error)) => return Err(self.failure(&root_cause(&error))),
                Err(_) => return Err(self.failure("it stalled")),
            };
            file.write_all(&bytes).map_err(unwritable)?;
            let mebibytes_before = done / MEBIBYTE;
            done += bytes.len();
            if done / MEBIBYTE > mebibytes_before {
                events.progress(mebibytes_before, total / MEBIBYTE);
            }
        }
        file.persist(folder.join(name))
            .map_err(|error| unwritable(error.error))?;
        Ok(())
    }

    fn failure(&self, why: &str) -> Failure {
        Kind::Provider.because(format!(
            "cannot download {}: {why}; without --embedder, search needs no download",
            self.id
        ))
    }
}

/// It becomes a folder's name, so nothing but hex digits is taken.
fn commit_of(response: &Response) -> Option<&str> {
    let commit = response.headers().get("x-repo-commit")?.to_str().ok();
    commit.filter(|commit| commit.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::net::TcpListener;
    use std::sync::{Arc, Mutex};

    use super::*;
    use crate::base::sync::lock;

    const FILES: [&str; 2] = ["config.json", "model.safetensors"];
    const NOT_FOUND: &str = "HTTP/1.1 404 Not Found\r\nconnection: close\r\n\r\n";
    const CUT_OFF: &str = "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 100\r\n\r\nwei";

    fn ok(commit: &str, body: &str) -> String {
        format!(
            "HTTP/1.1 200 OK\r\nconnection: close\r\nx-repo-commit: {commit}\r\n\
             content-length: {}\r\n\r\n{body}",
            body.len()
        )
    }

    /// A hub on the loopback interface, and an empty cache.
    struct MockHub {
        hub: Hub,
        cache: tempfile::TempDir,
        requested: Arc<Mutex<Vec<String>>>,
    }

    impl MockHub {
        /// Gives each request the next of the responses.
        fn serving(responses: Vec<String>) -> Self {
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            let cache = tempfile::tempdir().unwrap();
            let hub = Hub {
                endpoint: format!("http://{}/", listener.local_addr().unwrap()),
                cache: cache.path().to_owned(),
            };
            let requested = Arc::new(Mutex::new(Vec::new()));
            let log = requested.clone();
            std::thread::spawn(move || {
                for response in responses {
                    let (mut stream, _) = listener.accept().unwrap();
                    let lines = BufReader::new(&stream).lines().map(Result::unwrap);
                    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                    lock(&log).push(head[0].split(' ').nth(1).unwrap().to_owned());
                    stream.write_all(response.as_bytes()).unwrap();
                }
            });
            Self {
                hub,
                cache,
                requested,
            }
        }

        async fn fetch(&self, id: &str) -> Result<PathBuf> {
            let events = Events::new(Default::default(), |_| {});
            self.hub.model_folder(id, &FILES, &events).await
        }

        fn cached_files(&self) -> Vec<String> {
            let mut files = Vec::new();
            for entry in walkdir::WalkDir::new(self.cache.path()) {
                let path = entry.unwrap().into_path();
                if path.is_file() {
                    files.push(disk::slashed(path.strip_prefix(self.cache.path()).unwrap()));
                }
            }
            files.sort();
            files
        }
    }

    #[tokio::test]
    async fn a_model_is_downloaded_from_one_commit_into_the_standard_layout() {
        let mock = MockHub::serving(vec![ok("abc1", "{}"), ok("def2", "weights")]);
        let folder = mock.fetch("acme/tiny").await.unwrap();
        assert_eq!(
            std::fs::read(folder.join("model.safetensors")).unwrap(),
            b"weights"
        );
        assert_eq!(
            *lock(&mock.requested),
            [
                "/acme/tiny/resolve/main/config.json",
                "/acme/tiny/resolve/abc1/model.safetensors"
            ]
        );
        assert_eq!(
            mock.cached_files(),
            [
                "models--acme--tiny/refs/main",
                "models--acme--tiny/snapshots/abc1/config.json",
                "models--acme--tiny/snapshots/abc1/model.safetensors"
            ]
        );
    }

    #[tokio::test]
    async fn a_second_use_makes_no_request() {
        let mock = MockHub::serving(vec![ok("abc1", "{}"); 4]);
        let first = mock.fetch("acme/tiny").await.unwrap();
        let second = mock.fetch("acme/tiny").await.unwrap();
        assert_eq!(first, second);
        assert_eq!(lock(&mock.requested).len(), FILES.len());
    }

    #[tokio::test]
    async fn an_unknown_model_fails_and_caches_nothing() {
        let mock = MockHub::serving(vec![NOT_FOUND.into()]);
        let message = mock.fetch("acme/absent").await.unwrap_err().message;
        assert!(
            message.starts_with("cannot download acme/absent: "),
            "{message}"
        );
        assert!(message.contains("404"), "{message}");
        assert_eq!(mock.cached_files(), [""; 0]);
    }

    #[tokio::test]
    async fn a_cut_off_body_leaves_no_partial_file_and_the_next_use_recovers() {
        let config = ok("abc1", "{}");
        let mock = MockHub::serving(vec![
            config.clone(),
            CUT_OFF.into(),
            config,
            ok("abc1", "weights"),
        ]);
        let message = mock.fetch("acme/tiny").await.unwrap_err().message;
        assert!(
            message.starts_with("cannot download acme/tiny: "),
            "{message}"
        );
        assert_eq!(
            mock.cached_files(),
            ["models--acme--tiny/snapshots/abc1/config.json"]
        );

        let folder = mock.fetch("acme/tiny").await.unwrap();
        assert_eq!(
            std::fs::read(folder.join("model.safetensors")).unwrap(),
            b"weights"
        );
    }

    #[tokio::test]
    async fn a_commit_that_is_not_hex_names_no_folder() {
        let mock = MockHub::serving(vec![ok("../other", "{}"); 2]);
        let folder = mock.fetch("acme/tiny").await.unwrap();
        assert!(folder.ends_with("models--acme--tiny/snapshots/main"));
    }

    #[tokio::test]
    async fn a_folder_of_the_users_is_used_as_it_is() {
        let mock = MockHub::serving(Vec::new());
        let own = mock.cache.path().join("own-model");
        assert_eq!(mock.fetch(own.to_str().unwrap()).await.unwrap(), own);
    }
}
