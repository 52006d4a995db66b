//! Holds the imports in `src/` to the tables in `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use syn::visit::{self, Visit};
use syn::{ItemMod, ItemUse, UseTree};

const ARCHITECTURE: &str = include_str!("../../docs/architecture.md");

/// A screen and the workbench that holds it know each other.
const MAY_HAVE_CYCLES: [&str; 1] = ["tui"];

/// A path from the crate's root, such as `["base", "disk"]`.
type ModulePath = Vec<String>;

struct Import {
    from: ModulePath,
    to: ModulePath,
}

/// For each module directly in one folder, the others there that it imports from.
type Graph = BTreeMap<String, BTreeSet<String>>;

/// Each module's row, counted from the top.
type Rows = BTreeMap<String, usize>;

#[test]
fn no_folder_imports_from_its_own_row_or_above() {
    let cells = table("## The folders");
    let rows = rows_of(cells.iter().map(|row| row[0]));
    Source::read().assert_layers(&[], &rows);
}

#[test]
fn no_module_imports_from_its_own_row_or_above() {
    let source = Source::read();
    let cells = table("## Inside the folders");
    assert_eq!(cells.len(), 3);
    for row in cells {
        let folder = [row[0].trim_matches('`').to_owned()];
        source.assert_layers(&folder, &rows_of(row[1].split('›')));
    }
}

#[test]
fn the_modules_of_a_folder_form_no_cycle() {
    let source = Source::read();
    for folder in source.graph(&[]).into_keys() {
        if MAY_HAVE_CYCLES.contains(&folder.as_str()) {
            continue;
        }
        let graph = source.graph(std::slice::from_ref(&folder));
        assert_eq!(cycles(graph), Graph::new(), "in {folder}");
    }
}

#[test]
fn every_way_to_write_an_import_is_seen() {
    let mut source = Source::default();
    let code = "use crate::{a::B, c::{self, d::*}};
        use super::e as f;
        fn g() { super::super::h::i(); }
        mod j { use super::k; }";
    source.add(vec!["x".into(), "y".into()], code);
    let found: Vec<_> = source.imports.iter().map(|it| it.to.join("::")).collect();
    assert_eq!(
        found,
        ["a::B", "c::self", "c::d", "x::e", "h::i", "x::y::k"]
    );
}

/// The cells of the first table under a heading, without its header.
fn table(heading: &str) -> Vec<Vec<&'static str>> {
    let (_, section) = ARCHITECTURE.split_once(heading).unwrap();
    let lines = section
        .lines()
        .skip_while(|line| !line.starts_with("| `"))
        .take_while(|line| line.starts_with('|'));
    lines
        .map(|line| line.split('|').skip(1).map(str::trim).collect())
        .collect()
}

fn rows_of<'a>(cells: impl Iterator<Item = &'a str>) -> Rows {
    let mut rows = Rows::new();
    for (row, cell) in cells.enumerate() {
        for name in cell.split_whitespace() {
            rows.insert(name.trim_matches('`').to_owned(), row);
        }
    }
    rows
}

/// What is left after taking away, again and again, the modules that import from none of the rest.
fn cycles(mut graph: Graph) -> Graph {
    loop {
        let left: BTreeSet<_> = graph.keys().cloned().collect();
        graph.retain(|_, imported| !imported.is_disjoint(&left));
        if graph.len() == left.len() {
            return graph;
        }
    }
}

#[derive(Default)]
struct Source {
    modules: BTreeSet<ModulePath>,
    imports: Vec<Import>,
    /// The module that is being read.
    current: ModulePath,
}

impl Source {
    fn read() -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let mut source = Self::default();
        for entry in walkdir::WalkDir::new(&root) {
            let file = entry.unwrap().into_path();
            let relative = file.strip_prefix(&root).unwrap().to_str().unwrap();
            let Some(stem) = relative.strip_suffix(".rs") else {
                continue;
            };
            let names = stem.split(['/', '\\']).filter(|name| *name != "mod");
            let code = std::fs::read_to_string(&file).unwrap();
            source.add(names.map(str::to_owned).collect(), &code);
        }
        source.modules.remove(&vec!["main".to_owned()]);
        source
    }

    fn add(&mut self, module: ModulePath, code: &str) {
        self.modules.insert(module.clone());
        self.current = module;
        self.visit_file(&syn::parse_file(code).unwrap());
    }

    fn assert_layers(&self, folder: &[String], rows: &Rows) {
        let graph = self.graph(folder);
        let modules: Vec<_> = graph.keys().collect();
        let listed: Vec<_> = rows.keys().collect();
        assert_eq!(modules, listed, "the table must list each module");
        let mut wrong = Vec::new();
        for (module, imported) in &graph {
            for other in imported {
                if rows[other] <= rows[module] {
                    wrong.push(format!("{module} imports from {other}"));
                }
            }
        }
        assert_eq!(wrong, [""; 0], "in {folder:?}");
    }

    fn graph(&self, folder: &[String]) -> Graph {
        let child = |path: &ModulePath| path.strip_prefix(folder)?.first().cloned();
        let mut graph = Graph::new();
        for name in self.modules.iter().filter_map(child) {
            graph.entry(name).or_default();
        }
        graph.remove("tests");
        for import in &self.imports {
            // A test may use anything in its own top-level folder.
            if !folder.is_empty() && import.from.iter().any(|name| name == "tests") {
                continue;
            }
            if let (Some(from), Some(to)) = (child(&import.from), child(&import.to))
                && from != to
                && graph.contains_key(&to)
                && let Some(imported) = graph.get_mut(&from)
            {
                imported.insert(to);
            }
        }
        graph
    }

    /// Notes a path that starts with `crate` or `super`. No other can leave its module.
    fn note(&mut self, path: &[String]) {
        if !matches!(path[0].as_str(), "crate" | "super") {
            return;
        }
        let mut to = self.current.clone();
        for name in path {
            match name.as_str() {
                "crate" => to.clear(),
                "super" => drop(to.pop()),
                _ => to.push(name.clone()),
            }
        }
        let from = self.current.clone();
        self.imports.push(Import { from, to });
    }

    fn note_tree(&mut self, prefix: &[String], tree: &UseTree) {
        let with = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.note_tree(&with(&path.ident), &path.tree),
            UseTree::Name(name) => self.note(&with(&name.ident)),
            UseTree::Rename(rename) => self.note(&with(&rename.ident)),
            UseTree::Glob(_) => self.note(prefix),
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.note_tree(prefix, tree);
                }
            }
        }
    }
}

impl Visit<'_> for Source {
    fn visit_item_mod(&mut self, module: &ItemMod) {
        self.current.push(module.ident.to_string());
        visit::visit_item_mod(self, module);
        self.current.pop();
    }

    fn visit_item_use(&mut self, item: &ItemUse) {
        self.note_tree(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let names: Vec<_> = path
            .segments
            .iter()
            .map(|it| it.ident.to_string())
            .collect();
        self.note(&names);
        visit::visit_path(self, path);
    }
}
