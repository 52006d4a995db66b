//! What the unit tests share.

use std::path::Path;

use crate::base::disk;

/// How often a property test runs. `SKILLDECK_FUZZ=100` makes every one a hundred times as long.
pub fn runs(quick: usize) -> usize {
    let factor = std::env::var("SKILLDECK_FUZZ").unwrap_or_default();
    quick * factor.parse().unwrap_or(1)
}

/// A markdown skill with these metadata pairs, in flow style.
pub fn skill(name: &str, metadata: &str) -> String {
    format!(
        "---\nname: {name}\ndescription: Stands for {name}. Use when testing.\n\
         metadata: {{{metadata}}}\n---\nReply.\n"
    )
}

/// Writes a file under `root`, making its folders.
pub fn write(root: &Path, path: &str, text: &str) {
    disk::write_atomic(&root.join(path), text.as_bytes()).unwrap();
}

/// Checks a generated page of the docs. `SKILLDECK_BLESS=1` rewrites it instead.
pub fn assert_page(name: &str, text: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("docs")
        .join(name);
    if std::env::var_os("SKILLDECK_BLESS").is_some() {
        std::fs::write(&path, text).unwrap();
    }
    assert!(
        std::fs::read_to_string(&path).is_ok_and(|page| page == text),
        "docs/{name} is out of date; run the tests with SKILLDECK_BLESS=1"
    );
}

/// Seeded random texts made of these pieces, for a parser to survive.
pub fn jumbles(pieces: &[&str]) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(11);
    let mut texts = Vec::new();
    for _ in 0..runs(2000) {
        let mut text = String::new();
        for _ in 0..random.usize(..14) {
            text.push_str(pieces[random.usize(..pieces.len())]);
        }
        texts.push(text);
    }
    texts
}
