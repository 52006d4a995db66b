//! What a case gives to the run: its messages, its user, its files and its mocks.

use serde_json::{Map, Value};

use super::keys::{self, Field};
use super::{is_blank, items, value_of};
use crate::analysis::cases::{Case, FileCopy, InlineFile, SimulatedUser};
use crate::base::text::{near_miss, plain};

pub fn read_prompt(key: &str, value: &Value, case: &mut Case) {
    let text = plain(value);
    match &case.prompt {
        None => case.prompt = Some(text),
        Some(prompt) if *prompt == text || is_blank(value) => {}
        Some(_) => case.note_unread(key),
    }
}

/// Without a `prompt`, the first of the turns is the request.
pub fn read_turns(key: &str, turns: &Value, case: &mut Case) -> Result<(), String> {
    for turn in items(turns) {
        let Some(message) = user_message(key, turn, case)? else {
            continue;
        };
        match &case.prompt {
            None => case.prompt = Some(message),
            Some(prompt) if *prompt == message && case.replies.is_empty() => {}
            Some(_) => case.replies.push(message),
        }
    }
    Ok(())
}

/// A turn is text, `{role, content}`, or an object with a request in it.
fn user_message(key: &str, turn: &Value, case: &mut Case) -> Result<Option<String>, String> {
    const TEXT_KEYS: [&str; 3] = ["content", "text", "user"];
    let Value::Object(object) = turn else {
        return match turn.as_str() {
            Some(text) => Ok(Some(text.to_owned())),
            None => Err(format!("`{key}` lists {turn}, which is no message")),
        };
    };
    if let Some(role) = object.get("role").filter(|role| *role != "user") {
        case.unsupported = Some(format!(
            "`{key}` has a message from the {}, and only the user's can be given",
            plain(role)
        ));
        return Ok(None);
    }
    for (inner, value) in object {
        let is_read = inner == "role"
            || TEXT_KEYS.contains(&inner.as_str())
            || keys::field_of(inner) == Some(Field::Prompt);
        if !is_read && !keys::is_label(inner) && !is_blank(value) {
            case.note_unread(&format!("{key}.{inner}"));
        }
    }
    let text = TEXT_KEYS.iter().find_map(|key| object.get(*key));
    match text.or(value_of(Field::Prompt, turn)) {
        Some(Value::String(text)) => Ok(Some(text.clone())),
        _ => Err(format!("one of the `{key}` has no text")),
    }
}

/// A user is a persona in words, or `{persona, facts, max_replies}`.
pub fn read_user(key: &str, written: &Value, case: &mut Case) {
    let Value::Object(settings) = written else {
        case.user = Some(SimulatedUser::new(plain(written)));
        return;
    };
    let mut user = SimulatedUser::new(String::new());
    for (setting, value) in settings {
        match (keys::normalised(setting).as_str(), value.as_u64()) {
            ("persona", _) => user.persona = plain(value),
            ("facts", _) => user.facts = facts(value),
            ("max_replies" | "max_turns", Some(max)) => user.max_replies = max as usize,
            _ => case.note_unread(&format!("{key}.{setting}")),
        }
    }
    case.user = Some(user);
}

/// A list of sentences, or a map such as `{"cups": 6}`.
pub fn facts(written: &Value) -> Vec<String> {
    match written {
        Value::Object(facts) => {
            let facts = facts.iter();
            facts
                .map(|it| format!("{}: {}", it.0, plain(it.1)))
                .collect()
        }
        _ => items(written).iter().map(plain).collect(),
    }
}

/// `files` maps paths to their text, or lists paths, `{path, content}` and `{path, source}`.
pub fn read_files(files: &Value, case: &mut Case) -> Result<(), String> {
    if let Value::Object(files) = files {
        for (path, content) in files {
            add_inline_file(case, path, content);
        }
        return Ok(());
    }
    for file in items(files) {
        let Some(path) = file.get("path").unwrap_or(file).as_str() else {
            return Err(format!("`files` lists {file}, which is no path"));
        };
        if let Some(content) = file.get("content") {
            add_inline_file(case, path, content);
        } else if let Some(source) = file.get("source") {
            case.copies.push(FileCopy {
                from: plain(source),
                to: path.to_owned(),
            });
        } else {
            case.files.push(path.to_owned());
        }
    }
    Ok(())
}

fn add_inline_file(case: &mut Case, path: &str, content: &Value) {
    case.inline_files.push(InlineFile {
        path: path.to_owned(),
        content: plain(content),
    });
}

/// `{files, commands}`. Bare text may be a command or prose, so it is not run.
pub fn read_setup(setup: &Value, case: &mut Case) -> Result<(), String> {
    let Value::Object(setup) = setup else {
        if !is_blank(setup) {
            case.note_unread("setup");
        }
        return Ok(());
    };
    for (key, value) in setup {
        match key.as_str() {
            "files" => read_files(value, case)?,
            "commands" => case.setup.extend(items(value).iter().map(plain)),
            _ => case.note_unread(&format!("setup.{key}")),
        }
    }
    Ok(())
}

pub fn read_mocks(mocks: &Value) -> Result<Map<String, Value>, String> {
    let Value::Object(mocks) = mocks else {
        return Err("`mocks` maps each tool's name to its result".into());
    };
    for mock in mocks.values() {
        for answer in mock.get("$sequence").map(items).unwrap_or_default() {
            refuse_misspelt_marker(answer)?;
        }
        refuse_misspelt_marker(mock)?;
    }
    Ok(mocks.clone())
}

/// `{"$eror": …}` would be handed to the skill as a successful result.
fn refuse_misspelt_marker(answer: &Value) -> Result<(), String> {
    let Value::Object(answer) = answer else {
        return Ok(());
    };
    for key in answer.keys().filter(|key| key.starts_with('$')) {
        if let Some(near) = near_miss(key, ["$error", "$sequence", "$template"]) {
            return Err(format!("a mock has `{key}`; did you mean `{near}`?"));
        }
    }
    Ok(())
}
