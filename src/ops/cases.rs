//! Add and change test cases and trigger queries, with no model.

use std::path::Path;

use serde_json::{Map, Value};

use crate::analysis::cases::queries::{self, Query};
use crate::analysis::cases::{self, Case, CaseFields, edit};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::diagnostic::Pos;
use crate::base::disk;
use crate::base::failure::{Kind, Result};
use crate::base::stage::{Change, Proposal};
use crate::base::text::{excerpt, slug};
use crate::eval::{new_case, triggers};

/// A new case with no id is named after this many words of its request.
const ID_WORDS: usize = 4;

/// It fails for a case that is not written in JSON, or cannot be read.
pub fn fields_of(snapshot: &Snapshot, case: &Case) -> Result<CaseFields> {
    let name = disk::slashed(&case.path);
    if case.path.extension().is_none_or(|it| it != "json") || case.fault.is_some() {
        return Err(Kind::Usage.because(format!("this case can be edited only as text, in {name}")));
    }
    let written = snapshot
        .read(&case.path)
        .and_then(|text| edit::item_at(&text, case.at));
    let written = written.map_err(|why| Kind::Config.because(format!("{name}, {why}")))?;
    Ok(CaseFields::of(&written, case))
}

pub fn add(snapshot: &Snapshot, skill: &Skill, mut fields: CaseFields) -> Result<Proposal> {
    if fields.prompt.is_empty() {
        return Err(Kind::Usage.because("a case needs a request"));
    }
    if fields.expected_output.is_empty()
        && fields.assertions.is_empty()
        && fields.phrases.is_empty()
    {
        let why = "a case needs something to check, or it passes whatever the answer is";
        return Err(Kind::Usage.because(why));
    }
    if fields.id.is_empty() {
        let words: Vec<_> = fields.prompt.split_whitespace().take(ID_WORDS).collect();
        let taken = new_case::taken_ids(snapshot, skill);
        fields.id = new_case::unused_id(&slug(&words.join(" ")), &taken);
    }
    check_against_project(snapshot, skill, &fields, &CaseFields::default())?;
    let mut written = Map::new();
    fields
        .write_to(&mut written, &CaseFields::default())
        .map_err(|why| Kind::Usage.because(why))?;
    let change = new_case::add(snapshot, skill, &[written.into()])?;
    Ok(proposal(format!("case {}", fields.id), change))
}

/// `before` is what [`fields_of`] gave.
pub fn change(
    snapshot: &Snapshot,
    skill: &Skill,
    case: &Case,
    before: &CaseFields,
    after: &CaseFields,
) -> Result<Proposal> {
    check_against_project(snapshot, skill, after, before)?;
    let change = change_item(snapshot, &case.path, case.at, |written| {
        if CaseFields::of(&written.clone().into(), case) != *before {
            return Err("the case has changed in its file".into());
        }
        after.write_to(written, before)
    })?;
    Ok(proposal(format!("case {}", after.id), change))
}

pub fn add_assertion(
    snapshot: &Snapshot,
    skill: &Skill,
    case: &Case,
    text: &str,
) -> Result<Proposal> {
    let before = fields_of(snapshot, case)?;
    let mut after = before.clone();
    after.assertions.push(text.to_owned());
    change(snapshot, skill, case, &before, &after)
}

fn check_against_project(
    snapshot: &Snapshot,
    skill: &Skill,
    after: &CaseFields,
    before: &CaseFields,
) -> Result<()> {
    let is_taken = || new_case::taken_ids(snapshot, skill).contains(&after.id);
    if after.id.is_empty() || (after.id != before.id && is_taken()) {
        return Err(Kind::Usage.because("the id must be one that no other case of this skill has"));
    }
    let cases_file = cases::file(skill, cases::EVALS_FILE);
    let bases = cases::file_bases(skill, &cases_file);
    for file in after.files.iter().filter(|it| !before.files.contains(it)) {
        if !bases
            .iter()
            .any(|base| snapshot.root().join(base).join(file).exists())
        {
            return Err(
                Kind::NotFound.because(format!("there is no file {file} in the skill's folder"))
            );
        }
    }
    Ok(())
}

pub fn add_query(snapshot: &Snapshot, skill: &Skill, query: Query) -> Result<Proposal> {
    let title = query_title(&query)?;
    Ok(proposal(title, triggers::add(snapshot, skill, &[query])?))
}

/// `at` is where the query stands in the skill's file of them.
pub fn change_query(
    snapshot: &Snapshot,
    skill: &Skill,
    at: Pos,
    query: &Query,
) -> Result<Proposal> {
    let title = query_title(query)?;
    let file = queries::file(snapshot, skill).unwrap_or_default();
    let change = change_item(snapshot, &file, at, |written| {
        cases::write_query(written, &query.query, query.should_trigger);
        Ok(())
    })?;
    Ok(proposal(title, change))
}

fn query_title(query: &Query) -> Result<String> {
    if query.query.is_empty() {
        return Err(Kind::Usage.because("a query needs a request"));
    }
    Ok(format!("query “{}”", excerpt(&query.query, 30)))
}

fn change_item(
    snapshot: &Snapshot,
    file: &Path,
    at: Pos,
    change: impl FnOnce(&mut Map<String, Value>) -> Result<(), String>,
) -> Result<Change> {
    new_case::edit_file(snapshot, file.to_owned(), |text| {
        let text = text.ok_or("the file is gone")?;
        let mut written = edit::item_at(text, at)?;
        change(written.as_object_mut().ok_or("the item is no object")?)?;
        edit::with_item_replaced(text, at, &written)
    })
}

fn proposal(title: String, change: Change) -> Proposal {
    Proposal {
        title,
        notes: Vec::new(),
        changes: vec![change],
        ..Proposal::default()
    }
}
