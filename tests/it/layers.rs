//! Holds the imports to the table in `docs/architecture.md`.

use std::collections::HashMap;
use std::path::Path;

#[test]
fn no_module_imports_from_above() {
    let table = include_str!("../../docs/architecture.md")
        .lines()
        .filter_map(|line| line.strip_prefix("| `")?.split(" |").next());
    let rows: HashMap<_, _> = table
        .enumerate()
        .flat_map(|(row, names)| {
            names
                .split(['`', ' '])
                .filter(|name| !name.is_empty())
                .map(move |name| (name, row))
        })
        .collect();
    let (source, imports) = (
        Path::new(env!("CARGO_MANIFEST_DIR")).join("src"),
        regex::Regex::new(r"crate::(\w+|\{[^}]*\})").unwrap(),
    );
    let mut upward = Vec::new();
    for file in walkdir::WalkDir::new(&source)
        .into_iter()
        .flatten()
        .filter(|file| file.path().extension().is_some_and(|end| end == "rs"))
    {
        let path = file
            .path()
            .strip_prefix(&source)
            .unwrap()
            .with_extension("");
        if ["main", "testing", "tests"]
            .iter()
            .any(|name| path.ends_with(name))
            && !path.starts_with("toolbox")
        {
            continue;
        }
        let (own, text) = (
            rows[path.iter().next().unwrap().to_str().unwrap()],
            std::fs::read_to_string(file.path()).unwrap(),
        );
        let named = imports
            .find_iter(text.split("#[test]").next().unwrap())
            .flat_map(|found| found.as_str().split(|c: char| !c.is_alphanumeric()));
        upward.extend(
            named
                .filter(|name| rows.get(name).is_some_and(|row| *row < own))
                .map(|name| format!("{} imports {name}", path.display())),
        );
    }
    assert_eq!(upward, [""; 0]);
}
