//! The one reader of cases. Each dialect hands it a case as JSON, under any of the known [`keys`].
//!
//! Nothing is passed over in silence: a key is read, or is a mere label, or becomes a caveat.

mod checks;
mod inputs;
pub mod keys;
mod typed;

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use super::{Case, Constraint, Resource};
use crate::analysis::skill::strings;
use crate::base::text::{near_miss, plain};
use keys::Field;

/// "Should NOT activate", but not "does not trigger a rebuild".
static NOT_TRIGGERED: LazyLock<Regex> = LazyLock::new(|| {
    let denial = r"(?i)^(the )?(skill )?(should|must|does) ?(not|n't) (trigger|activate)";
    let no_object = r"($|[.,;:]| (on|for|when|the skill|this skill)\b)";
    Regex::new(&format!("{denial}{no_object}")).expect("the pattern is valid")
});

/// Fills a blank `case` from what is written.
pub fn read_case(written: &Value, mut case: Case) -> Result<Case, String> {
    let object = written.as_object().ok_or("a case is an object")?;
    let mut by_key = Map::new();
    for (key, value) in object {
        by_key.insert(keys::normalised(key), value.clone());
    }
    // Some suites gather the checks under `expected`.
    if let Some(Value::Object(inner)) = by_key.get("expected").cloned()
        && inner
            .keys()
            .all(|key| keys::field_of(key).is_some_and(Field::is_check))
    {
        by_key.shift_remove("expected");
        for (key, value) in inner {
            by_key.entry(keys::normalised(&key)).or_insert(value);
        }
    }
    for (field, key) in keys::all() {
        if let Some(value) = by_key.get(key) {
            read_field(field, key, value, &mut case)?;
        }
    }
    if let Some(user) = &mut case.user
        && let Some(facts) = by_key.get("facts")
    {
        user.facts.extend(inputs::facts(facts));
    }
    for (key, value) in object {
        let is_users_fact = key == "facts" && case.user.is_some();
        if keys::field_of(key).is_none() && !is_users_fact {
            account_for_stray_key(key, value, &by_key, &mut case)?;
        }
    }
    let has_expected = by_key.get("expected").is_some_and(|it| !is_blank(it));
    if has_expected && case.checks_nothing() {
        return Err(checks_nothing_without("expected"));
    }
    if case.should_trigger.is_none() && case.expected_skills.is_empty() && sounds_negative(&by_key)
    {
        let caveat = "its words say that the skill must not trigger, and it is handed the skill; \
                      write `\"should_trigger\": false`";
        case.caveats.push(caveat.into());
    }
    Ok(case)
}

fn sounds_negative(written: &Map<String, Value>) -> bool {
    let mut about_the_case = written
        .iter()
        .filter(|it| keys::field_of(it.0) != Some(Field::Prompt));
    about_the_case.any(|(_, value)| {
        strings(value)
            .iter()
            .any(|text| NOT_TRIGGERED.is_match(text))
    })
}

fn read_field(field: Field, key: &str, value: &Value, case: &mut Case) -> Result<(), String> {
    // `"expected_skill": null` is how some suites mark a negative case.
    if value.is_null() && field != Field::ExpectedSkill {
        return Ok(());
    }
    match field {
        Field::Prompt => inputs::read_prompt(key, value, case),
        Field::Turns => inputs::read_turns(key, value, case)?,
        Field::User => inputs::read_user(key, value, case),
        Field::Args => case.args = value.clone(),
        Field::Files => inputs::read_files(value, case)?,
        Field::Setup => inputs::read_setup(value, case)?,
        Field::Mocks => case.mocks = inputs::read_mocks(value)?,
        Field::Timeout => case.timeout_seconds = number(key, value, case),
        Field::Enabled | Field::Disabled => {
            let is_set = *value != false;
            if is_set == (field == Field::Disabled) {
                case.unsupported = Some(format!("its `{key}` switches it off"));
            }
        }
        Field::ShouldTrigger => case.should_trigger = Some(yes_or_no(key, value)?),
        Field::ShouldNotTrigger => match value {
            Value::Bool(is_negative) => case.should_trigger = Some(!is_negative),
            _ => case.note_unread(key),
        },
        Field::ExpectedSkill => read_expected_skills(value, case),
        Field::AcceptableSkills => case.expected_skills.extend(names(value)),
        Field::Source => case.source = Some(plain(value)),
        Field::Constraints => checks::read_constraints(value, case),
        Field::Checks => checks::read_checks(value, case),
        Field::Rubric => checks::read_rubric(key, value, case),
        Field::MustInclude => checks::add_sentences("The answer includes this: ", value, case),
        Field::MustNot => checks::add_sentences("The agent does not do this: ", value, case),
        Field::Workflow => checks::add_sentences("The agent follows this workflow: ", value, case),
        Field::Phrases => checks::add_phrases(value, case),
        Field::ForbiddenPhrases => checks::add_forbidden_phrases(value, case),
        Field::Tools => checks::add_tools(value, None, case),
        Field::ForbiddenTools => checks::add_tools(value, Some(0), case),
        Field::Script => checks::add_scripts(value, case),
        Field::References => checks::add_references(value, case),
        Field::MaxTurns => add_limit(Resource::Turns, key, value, case),
        Field::MaxTokens => add_limit(Resource::Tokens, key, value, case),
        Field::MaxToolCalls => add_limit(Resource::ToolCalls, key, value, case),
    }
    Ok(())
}

fn read_expected_skills(value: &Value, case: &mut Case) {
    let expected = names(value);
    if expected.is_empty() {
        case.should_trigger.get_or_insert(false);
    }
    case.expected_skills.extend(expected);
}

fn add_limit(resource: Resource, key: &str, value: &Value, case: &mut Case) {
    if let Some(max) = number(key, value, case) {
        case.constraints.push(Constraint::Within(resource, max));
    }
}

fn number(key: &str, value: &Value, case: &mut Case) -> Option<u64> {
    let number = value.as_u64();
    if number.is_none() {
        case.caveats.push(format!("`{key}` is no whole number"));
    }
    number
}

pub fn yes_or_no(key: &str, value: &Value) -> Result<bool, String> {
    match plain(value).to_lowercase().as_str() {
        "true" | "yes" | "1" => Ok(true),
        "false" | "no" | "0" => Ok(false),
        _ => Err(format!("`{key}` must be true or false")),
    }
}

/// A typo, or a constraint out of its place, is a mistake. Any other key is some other tool's.
fn account_for_stray_key(
    key: &str,
    value: &Value,
    written: &Map<String, Value>,
    case: &mut Case,
) -> Result<(), String> {
    if keys::is_label(key) {
        return Ok(());
    }
    if let Some(near) = near_miss(key, keys::all().map(|it| it.1))
        && !written.contains_key(near)
    {
        return Err(format!("`{key}` is not read; did you mean `{near}`?"));
    }
    if Constraint::is_unmistakable_key(key) {
        return Err(format!(
            "`{key}` is not read here; constraints go in the `constraints` list"
        ));
    }
    if is_blank(value) {
        return Ok(());
    }
    if case.checks_nothing() && key.starts_with("expect") {
        return Err(checks_nothing_without(key));
    }
    // Most likely this key is the request, and a run without it would be paid for in vain.
    let is_sentence = value.as_str().is_some_and(|text| text.contains(' '));
    if is_sentence && case.prompt.is_none() && case.args.is_null() {
        return Err(format!(
            "`{key}` is not read, so the case has no request; write `prompt`"
        ));
    }
    case.note_unread(key);
    Ok(())
}

fn checks_nothing_without(key: &str) -> String {
    format!(
        "`{key}` is not read, so the case checks nothing; write `constraints`, `assertions` or \
         `expected_output`"
    )
}

/// Whether this is a case with a request, under any name for it.
pub fn has_request(written: &Value) -> bool {
    let mut entries = written.as_object().into_iter().flatten();
    entries.any(|(key, value)| match keys::field_of(key) {
        Some(Field::Prompt) => value.is_string(),
        Some(Field::Turns) => value.is_array(),
        _ => false,
    })
}

/// Whether this has a request and says what should come of it, and is no report of a past run.
pub fn is_case(written: &Value) -> bool {
    const SIGNS_OF_A_REPORT: [&str; 6] = [
        "passed",
        "pass",
        "score",
        "result",
        "trigger_rate",
        "response",
    ];
    let mut written_keys = written.as_object().into_iter().flat_map(Map::keys);
    has_request(written)
        && written_keys.any(|key| keys::field_of(key).is_some_and(Field::is_check))
        && SIGNS_OF_A_REPORT
            .iter()
            .all(|key| written.get(key).is_none())
}

/// The value of a field, under the preferred one of its keys.
pub fn value_of(field: Field, written: &Value) -> Option<&Value> {
    let object = written.as_object()?;
    let mut found = keys::of(field).filter_map(|key| {
        let mut entries = object.iter();
        entries.find(|it| keys::normalised(it.0) == key && !it.1.is_null())
    });
    Some(found.next()?.1)
}

pub fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(entries) => entries.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// One name or several. Some suites write "None" for none.
fn names(value: &Value) -> Vec<String> {
    let mut names = strings(value);
    names.retain(|name| !matches!(name.to_lowercase().as_str(), "" | "none" | "null" | "n/a"));
    names.into_iter().map(str::to_owned).collect()
}

/// A list's items. Anything else counts as a list of one, and null as none.
pub fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}
