//! What the unit tests share.

use std::path::Path;

/// How often a property test runs. `SKILLDECK_FUZZ=100` makes every one a hundred times as long.
pub fn runs(quick: usize) -> usize {
    quick
        * std::env::var("SKILLDECK_FUZZ")
            .ok()
            .and_then(|factor| factor.parse().ok())
            .unwrap_or(1)
}

/// A markdown skill with these metadata pairs, in flow style.
pub fn skill(name: &str, metadata: &str) -> String {
    format!(
        "---\nname: {name}\ndescription: Stands for {name}. Use when testing.\nmetadata: {{{metadata}}}\n---\nReply.\n"
    )
}

pub fn write(root: &Path, path: &str, text: &str) {
    crate::base::disk::write_atomic(&root.join(path), text.as_bytes()).unwrap();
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
    (0..runs(2000))
        .map(|_| {
            (0..random.usize(..14))
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect()
        })
        .collect()
}
