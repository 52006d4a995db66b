//! The placeholders of a markdown body, such as `$ARGUMENTS` and `:arg[name]`, and the commands
//! that run as it loads. Nothing here runs a command.

mod arguments;
mod load_commands;
mod words;

use std::ops::Range;
use std::path::Path;

use serde_json::Value;

pub use self::arguments::argument_names;
pub use self::load_commands::{LoadCommand, find_load_commands, find_possible_inline_commands};
pub use self::words::{Words, split_words};
use super::Skill;
use crate::base::text::plain;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Directive<'a> {
    /// `$ARGUMENTS`
    Arguments,
    /// `$ARGUMENTS[N]` or `$N`: a word of the request, counted from 0.
    Word(usize),
    /// `$NAME`, for the name at this index of the frontmatter's `arguments`.
    NamedWord { name: &'a str, index: usize },
    /// The `\$` of an escaped placeholder, such as `\$1`.
    EscapedDollar,
    /// `:arg[NAME]`
    Arg(&'a str),
    /// `:config[KEY]`
    Config(&'a str),
    /// `:inline[FILE]`
    Inline(&'a str),
    /// `{baseDir}` or `${CLAUDE_SKILL_DIR}`
    SkillFolder,
    /// `${CLAUDE_PLUGIN_ROOT}`
    PluginRoot,
    /// `${CLAUDE_PROJECT_DIR}`
    ProjectFolder,
    /// `${CLAUDE_SESSION_ID}`
    SessionId,
    /// `${CLAUDE_EFFORT}`
    Effort,
}

impl Directive<'_> {
    /// Whether it stands for the request, or for a word of it.
    pub fn is_argument(self) -> bool {
        matches!(
            self,
            Self::Arguments | Self::Word(_) | Self::NamedWord { .. }
        )
    }
}

/// A directive, and the bytes of the text that spell it.
pub struct Occurrence<'a> {
    pub range: Range<usize>,
    pub directive: Directive<'a>,
}

/// The directives that take no argument.
const FIXED: [(&str, Directive); 6] = [
    ("{baseDir}", Directive::SkillFolder),
    ("${CLAUDE_SKILL_DIR}", Directive::SkillFolder),
    ("${CLAUDE_PLUGIN_ROOT}", Directive::PluginRoot),
    ("${CLAUDE_PROJECT_DIR}", Directive::ProjectFolder),
    ("${CLAUDE_SESSION_ID}", Directive::SessionId),
    ("${CLAUDE_EFFORT}", Directive::Effort),
];

/// Whether the skill's body has a place for the request, or for a word of it.
pub fn takes_request(skill: &Skill) -> bool {
    let names = argument_names(&skill.frontmatter);
    occurrences_with_names(skill.body(), &names).any(|found| found.directive.is_argument())
}

/// The directives of a text in order, but for named arguments.
pub fn occurrences(text: &str) -> impl Iterator<Item = Occurrence<'_>> {
    occurrences_with_names(text, &[])
}

/// All the directives of a text in order, given the skill's [`argument_names`].
pub fn occurrences_with_names<'a>(
    text: &'a str,
    names: &[&'a str],
) -> impl Iterator<Item = Occurrence<'a>> {
    let mut previous_end = 0;
    memchr::memchr3_iter(b'$', b'{', b':', text.as_bytes()).filter_map(move |start| {
        if start < previous_end {
            return None;
        }
        let found = fixed_at(text, start)
            .or_else(|| arguments::placeholder_at(text, start, names))
            .or_else(|| bracketed_at(text, start))?;
        // An argument's name can end in the backslash that the next one takes for its escape.
        if found.range.start < previous_end {
            return None;
        }
        previous_end = found.range.end;
        Some(found)
    })
}

fn fixed_at(text: &str, start: usize) -> Option<Occurrence<'_>> {
    let rest = &text[start..];
    let &(word, directive) = FIXED.iter().find(|(word, _)| rest.starts_with(word))?;
    let range = start..start + word.len();
    Some(Occurrence { range, directive })
}

fn bracketed_at(text: &str, start: usize) -> Option<Occurrence<'_>> {
    let rest = text[start..].strip_prefix(':')?;
    let (keyword, inside) = rest.split_at(rest.find(|c: char| !c.is_ascii_lowercase())?);
    let inside = inside.strip_prefix('[')?;
    let make = match keyword {
        "arg" => Directive::Arg,
        "config" => Directive::Config,
        "inline" => Directive::Inline,
        _ => return None,
    };
    // After a backslash or a second colon, as in `ns::arg[0]`, it is plain text.
    if text[..start].ends_with([':', '\\']) {
        return None;
    }
    let length = inside.find([']', '\n', '['])?;
    let after = inside[length..].strip_prefix(']')?;
    if length == 0 {
        return None;
    }
    Some(Occurrence {
        range: start..text.len() - after.len(),
        directive: make(inside[..length].trim()),
    })
}

/// Replaces each directive by what `value` gives for it; `None` leaves it as it is. There is one
/// pass, so substituted text is never expanded again.
pub fn expand<E>(
    text: &str,
    mut value: impl FnMut(Directive) -> Result<Option<String>, E>,
) -> Result<String, E> {
    let mut expanded = String::new();
    let mut copied_to = 0;
    for Occurrence { range, directive } in occurrences(text) {
        if let Some(value) = value(directive)? {
            expanded.push_str(&text[copied_to..range.start]);
            expanded.push_str(&value);
            copied_to = range.end;
        }
    }
    expanded.push_str(&text[copied_to..]);
    Ok(expanded)
}

/// The nearest folder that holds a plugin's manifest, or else the project.
pub fn plugin_root<'a>(skill_folder: &'a Path, project: &'a Path) -> &'a Path {
    skill_folder
        .ancestors()
        .find(|above| above.join(".claude-plugin").is_dir())
        .unwrap_or(project)
}

/// The value at a key or a dotted path, as text for a prompt: a string as it is, nothing for an
/// absent value, and JSON otherwise.
pub fn look_up(values: &Value, path: &str) -> String {
    let nested = || values.pointer(&format!("/{}", path.replace('.', "/")));
    match values.get(path).or_else(nested) {
        None | Some(Value::Null) => String::new(),
        Some(value) => plain(value),
    }
}

/// Whether leaving out this part of a body would break a sentence. It would not at the end of a line
/// that is otherwise empty or only a label.
pub fn is_inside_sentence(body: &str, range: &Range<usize>) -> bool {
    let before = body[..range.start].rsplit('\n').next().unwrap_or_default();
    let after = body[range.end..].split('\n').next().unwrap_or_default();
    let has_words = |text: &str| text.contains(char::is_alphanumeric);
    let follows_label = before
        .trim_end_matches([' ', '*', '`', '"'])
        .ends_with([':', '：']);
    has_words(after) || (has_words(before) && !follows_label)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::testing::jumbles;

    #[test]
    fn any_text_survives_expansion() {
        let pieces = [
            ":arg[",
            ":config[",
            ":inline[",
            "]",
            "[",
            "$ARGUMENTS",
            "$",
            "1",
            "{baseDir}",
            "${",
            ":",
            "\\",
            "é",
            "\n",
            "x",
            " ",
        ];
        for text in jumbles(&pieces) {
            assert_eq!(expand(&text, |_| Ok::<_, ()>(None)), Ok(text.clone()));

            let marked = expand(&text, |_| Ok::<_, ()>(Some("\0".into()))).unwrap();
            assert_eq!(marked.matches('\0').count(), occurrences(&text).count());
        }
    }
}
