//! Add to what `skilldeck.toml` ignores or excludes, keeping its comments and layout.

use std::path::{Path, PathBuf};
use std::slice;

use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, Value};

use crate::analysis::project::{Snapshot, is_in_project, settings};
use crate::base::diagnostic::Rule;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::stage::{Change, Proposal};
use crate::base::{config, disk};

#[derive(Clone)]
pub enum Request {
    /// Report nothing of this rule in these files and folders, or with none of them anywhere.
    Ignore {
        rule: &'static Rule,
        places: Vec<PathBuf>,
    },
    /// Treat a file or a folder as no part of the project.
    Exclude { place: PathBuf },
}

pub fn propose(snapshot: &Snapshot, request: &Request) -> Result<Proposal> {
    let places = match request {
        Request::Ignore { places, .. } => places,
        Request::Exclude { place } => slice::from_ref(place),
    };
    if let Some(place) = places.iter().find(|place| !is_in_project(place)) {
        let message = format!("{} lies outside the project", place.display());
        return Err(Kind::Usage.because(message));
    }
    let file = snapshot.root().join(settings::FILE);
    disk::refuse_outside(snapshot.root(), &file)?;
    let old = config::read_text(&file)?.unwrap_or_default();
    let mut document: DocumentMut = old.text.parse().map_err(|_| mend_first())?;
    let title = match request {
        Request::Exclude { place } => {
            let list = document.entry("exclude").or_insert(Array::new().into());
            list.as_array_mut()
                .ok_or_else(mend_first)?
                .push(glob_for(place));
            format!("exclusion of {}", disk::slashed(place))
        }
        Request::Ignore { rule, places } => {
            add_ignore(&mut document, rule, places)?;
            format!("setting to ignore {}", rule.name)
        }
    };
    let new = old.encode(&document.to_string());
    Ok(Proposal {
        title,
        notes: Vec::new(),
        changes: vec![Change::to(snapshot.root(), settings::FILE, new)],
        ..Proposal::default()
    })
}

fn add_ignore(document: &mut DocumentMut, rule: &Rule, places: &[PathBuf]) -> Result<()> {
    let mut entry = Table::new();
    entry["rules"] = Array::from_iter([rule.name]).into();
    if !places.is_empty() {
        entry["paths"] = list_of(places).into();
    }
    match document
        .entry("ignore")
        .or_insert(ArrayOfTables::new().into())
    {
        Item::ArrayOfTables(entries) => entries.push(entry),
        Item::Value(Value::Array(entries)) => entries.push(entry.into_inline_table()),
        _ => return Err(mend_first()),
    }
    Ok(())
}

/// Several get a line each.
fn list_of(places: &[PathBuf]) -> Array {
    let mut list: Array = places.iter().map(|place| glob_for(place)).collect();
    if places.len() > 1 {
        for glob in list.iter_mut() {
            glob.decor_mut().set_prefix("\n  ");
        }
        list.set_trailing_comma(true);
        list.set_trailing("\n");
    }
    list
}

/// With no slash in it, a pattern would match at any depth.
fn glob_for(place: &Path) -> String {
    let glob = globset::escape(&disk::slashed(place));
    if glob.contains('/') {
        glob
    } else {
        format!("/{glob}")
    }
}

fn mend_first() -> Failure {
    Kind::Config.because(format!("{} does not read; mend it first", settings::FILE))
}
