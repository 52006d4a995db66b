//! A skill's trigger queries: requests for which an agent should, or should not, choose it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::document::{Document, FileError, Item};
use super::places::Search;
use super::reader::keys::{self, Field};
use super::{Case, TRIGGERS_FILE, reader};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::diagnostic::Pos;
use crate::base::disk;
use crate::base::text::plain;

/// Skilldeck's own name for the file, and then those that other tools use.
const FILE_NAMES: [&str; 10] = [
    TRIGGERS_FILE,
    "eval_queries.json",
    "trigger_queries.json",
    "trigger-eval.json",
    "trigger_eval.json",
    "trigger-evals.json",
    "trigger_evals.json",
    "trigger_tests.json",
    "trigger_tests.yaml",
    "triggers.yaml",
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Query {
    /// A request, as a user would type it.
    pub query: String,
    pub should_trigger: bool,
    /// Says so if a model wrote it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// Where it stands in the file of queries. `None` if it is no item of that file's list.
    #[serde(skip)]
    pub at: Option<Pos>,
}

impl Query {
    pub fn new(query: impl Into<String>, should_trigger: bool) -> Self {
        Self {
            query: query.into(),
            should_trigger,
            source: None,
            at: None,
        }
    }
}

/// Whether it says whether a skill should trigger, and nothing more.
pub(super) fn is_query(item: &Value) -> bool {
    let fields = item
        .as_object()
        .into_iter()
        .flatten()
        .filter_map(|it| keys::field_of(it.0));
    let mut checks = fields.filter(|field| field.is_check()).peekable();
    checks.peek().is_some() && checks.all(|field| field == Field::ShouldTrigger)
}

/// The skill's file of queries, if it has one.
pub fn file(snapshot: &Snapshot, skill: &Skill) -> Option<PathBuf> {
    let search = Search::new(snapshot, skill);
    let mut paths = Vec::new();
    if !skill.form.owns_folder || snapshot.has(&skill.folder().join("evals")) {
        paths.extend(FILE_NAMES.map(|name| super::file(skill, name)));
    }
    for folder in search.own_folders.iter().chain(&search.suite_folders) {
        paths.extend(FILE_NAMES.map(|name| folder.join(name)));
    }
    paths.into_iter().find(|path| snapshot.has(path))
}

/// Those in its file, and then its `cases` that say whether it should trigger.
pub fn of<'a>(
    snapshot: &Snapshot,
    skill: &Skill,
    cases: impl IntoIterator<Item = &'a Case>,
) -> Result<Vec<Query>, String> {
    let mut queries = match file(snapshot, skill) {
        Some(path) => parse(&snapshot.read(&path)?, &path)?,
        None => Vec::new(),
    };
    for case in cases {
        if let (Some(prompt), Some(should_trigger)) = (&case.prompt, case.should_trigger)
            && queries.iter().all(|known| known.query != *prompt)
        {
            queries.push(Query {
                source: case.source.clone(),
                ..Query::new(prompt, should_trigger)
            });
        }
    }
    Ok(queries)
}

/// A list of `{query, should_trigger}`, or one list of requests for each answer.
pub fn parse(text: &str, path: &Path) -> Result<Vec<Query>, String> {
    read_all(text, path).map_err(|FileError { at, message }| {
        let name = disk::slashed(path);
        format!(
            "{name}:{}: {message}; it should be a list of {{query, should_trigger}}",
            at.line
        )
    })
}

fn read_all(text: &str, path: &Path) -> Result<Vec<Query>, FileError> {
    let document = Document::parse(text, path)?;
    let mut queries = Vec::new();
    for Item { value, at } in document.items.iter().flatten() {
        let at = *at;
        let mut query = read_query(value, None).map_err(|message| FileError { at, message })?;
        query.at = Some(at);
        queries.push(query);
    }
    let unplaced = |message| FileError {
        at: Pos::START,
        message,
    };
    for (key, list) in &document.settings {
        let should_trigger = match keys::normalised(key).trim_end_matches("_prompts") {
            "should_trigger" | "positive" => true,
            "should_not_trigger" | "negative" => false,
            _ => continue,
        };
        for item in reader::items(list) {
            queries.push(read_query(item, Some(should_trigger)).map_err(unplaced)?);
        }
    }
    if queries.is_empty() && document.items.is_none() {
        return Err(unplaced("there is no list".into()));
    }
    Ok(queries)
}

/// `listed_as` is the answer, if the list that holds the item gives it.
fn read_query(item: &Value, listed_as: Option<bool>) -> Result<Query, String> {
    let request = reader::value_of(Field::Prompt, item).unwrap_or(item);
    let request = request.as_str().ok_or("an item has no `query`")?;
    let should_trigger = match reader::value_of(Field::ShouldTrigger, item) {
        Some(value) => reader::yes_or_no("should_trigger", value)?,
        None => listed_as.ok_or("an item has no `should_trigger`")?,
    };
    Ok(Query {
        source: reader::value_of(Field::Source, item).map(plain),
        ..Query::new(request, should_trigger)
    })
}
