//! Files in a skill's folder that must not be exported or installed with it, whether git ignores
//! them or not: litter, and secrets.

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

const SYSTEM_FILES: [&str; 3] = [".DS_Store", "Thumbs.db", "desktop.ini"];
const TEMPORARY_PREFIXES: [&str; 3] = [disk::TEMP_PREFIX, ".#", "._"];
const TEMPORARY_ENDINGS: [&str; 3] = ["~", ".pyc", ".swp"];

/// A folder that holds one of these is a virtual environment or a cache, whatever its name.
const CACHE_MARKERS: [&str; 2] = ["pyvenv.cfg", "CACHEDIR.TAG"];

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

/// `.env.example` and `example.env` show what to fill in, and hold nothing.
const SAMPLE_ENDINGS: [&str; 5] = [".example", ".sample", ".template", ".dist", ".defaults"];
const SAMPLE_STEMS: [&str; 3] = ["example", "sample", "template"];

/// A larger file is not searched for a key.
const MAX_KEY_FILE: u64 = 1 << 20;

/// A cache, a virtual environment, or something that an editor, the system or skilldeck left.
pub fn is_litter(real: &Path) -> bool {
    let name = &*disk::file_name(real);
    CACHE_FOLDERS.contains(&name)
        || SYSTEM_FILES.contains(&name)
        || TEMPORARY_PREFIXES.iter().any(|text| name.starts_with(text))
        || ends_with_any(name, &TEMPORARY_ENDINGS)
        || CACHE_MARKERS.iter().any(|file| real.join(file).exists())
}

/// Whether this path in a skill is something that merely using the skill leaves behind.
pub fn is_left_by_use(path: &str) -> bool {
    let is_left = |name: &str| {
        ["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"].contains(&name)
            || SYSTEM_FILES.contains(&name)
            || name.ends_with(".pyc")
    };
    path.split('/').any(is_left)
}

/// A file of secrets, or a private key.
pub fn is_secret(real: &Path) -> bool {
    let name = &*disk::file_name(real);
    if name.starts_with(".env.") {
        return !ends_with_any(name, &SAMPLE_ENDINGS);
    }
    match name.rsplit_once('.') {
        Some((stem, "env")) => !ends_with_any(stem, &SAMPLE_STEMS),
        // Certificates, Keynote decks and settings have these endings too, so the content decides.
        Some((_, "pem" | "key" | "p8")) => holds(real, "PRIVATE KEY-----"),
        Some((_, "json")) => holds(real, "\"private_key\"") && holds(real, "PRIVATE KEY-----"),
        Some(("", "npmrc")) => holds(real, "_auth") || holds(real, "_password"),
        _ => SECRET_FILES.contains(&name),
    }
}

fn ends_with_any(name: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| name.ends_with(ending))
}

fn holds(real: &Path, text: &str) -> bool {
    let bytes = disk::read_limited(real, MAX_KEY_FILE).unwrap_or_default();
    memchr::memmem::find(&bytes, text.as_bytes()).is_some()
}
