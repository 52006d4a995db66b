//! Files that lie in a skill's folder and must not leave with it, whether git ignores them or not.

use std::path::Path;

use crate::base::disk;

const CACHE_FOLDERS: [&str; 10] = [
    ".cache",
    ".ipynb_checkpoints",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".skilldeck",
    ".tox",
    ".venv",
    "__MACOSX",
    "__pycache__",
];

const SECRET_FILES: [&str; 9] = [
    ".envrc",
    ".git-credentials",
    ".netrc",
    ".pgpass",
    ".pypirc",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    "id_rsa",
];

/// `.env.example` shows what to fill in, and holds nothing.
const SAMPLE_ENDINGS: [&str; 5] = [".example", ".sample", ".template", ".dist", ".defaults"];

/// A cache, a virtual environment, or something that an editor, the system or skilldeck left.
pub fn is_litter(real: &Path) -> bool {
    let name = disk::file_name(real);
    CACHE_FOLDERS.contains(&&*name)
        || [".DS_Store", "Thumbs.db", "desktop.ini"].contains(&&*name)
        || [disk::TEMP_PREFIX, ".#", "._"]
            .iter()
            .any(|start| name.starts_with(start))
        || ["~", ".pyc", ".swp"].iter().any(|end| name.ends_with(end))
        || ["pyvenv.cfg", "CACHEDIR.TAG"]
            .iter()
            .any(|marker| real.join(marker).exists())
}

/// A file of secrets, or a private key.
pub fn is_secret(real: &Path) -> bool {
    let name = disk::file_name(real);
    if name.starts_with(".env.") {
        return !SAMPLE_ENDINGS.iter().any(|end| name.ends_with(end));
    }
    // Certificates, Keynote decks and plain settings have these endings too, so the content decides.
    match name.rsplit_once('.') {
        Some((stem, "env")) => !["example", "sample", "template"]
            .iter()
            .any(|word| stem.ends_with(word)),
        Some((_, "pem" | "key" | "p8")) => holds(real, "PRIVATE KEY-----"),
        Some((_, "json")) => holds(real, "\"private_key\"") && holds(real, "PRIVATE KEY-----"),
        Some(("", "npmrc")) => holds(real, "_auth") || holds(real, "_password"),
        _ => SECRET_FILES.contains(&&*name),
    }
}

fn holds(real: &Path, text: &str) -> bool {
    let bytes = disk::read_limited(real, 1 << 20).unwrap_or_default();
    memchr::memmem::find(&bytes, text.as_bytes()).is_some()
}
