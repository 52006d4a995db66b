//! The placeholders of a markdown body.

use std::ops::Range;
use std::path::Path;

use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Directive<'a> {
    Arguments,
    Arg(&'a str),
    Config(&'a str),
    Inline(&'a str),
    SkillFolder,
    PluginRoot,
}

const FIXED: [(&str, Directive); 4] = [
    ("$ARGUMENTS", Directive::Arguments),
    ("{baseDir}", Directive::SkillFolder),
    ("${CLAUDE_SKILL_DIR}", Directive::SkillFolder),
    ("${CLAUDE_PLUGIN_ROOT}", Directive::PluginRoot),
];

fn at_start(text: &str) -> Option<(usize, Directive<'_>)> {
    if let Some((word, directive)) = FIXED.iter().find(|(word, _)| text.starts_with(word)) {
        return (!text[word.len()..].starts_with('_')).then_some((word.len(), *directive));
    }
    let kinds: [(_, fn(_) -> _); 3] = [
        (":arg[", Directive::Arg),
        (":config[", Directive::Config),
        (":inline[", Directive::Inline),
    ];
    let (opening, make) = kinds
        .into_iter()
        .find(|(opening, _)| text.starts_with(opening))?;
    let rest = &text[opening.len()..];
    let end = rest
        .find([']', '\n', '['])
        .filter(|&end| end > 0 && rest[end..].starts_with(']'))?;
    Some((opening.len() + end + 1, make(rest[..end].trim())))
}

/// Each directive with its bytes. One after a backslash or a second colon (`ns::arg[0]`) is plain text.
pub fn find(text: &str) -> impl Iterator<Item = (Range<usize>, Directive<'_>)> {
    let mut end = 0;
    memchr::memchr3_iter(b'$', b'{', b':', text.as_bytes()).filter_map(move |start| {
        let is_plain =
            start < end || (text[start..].starts_with(':') && text[..start].ends_with([':', '\\']));
        let (length, directive) = at_start(&text[start..]).filter(|_| !is_plain)?;
        end = start + length;
        Some((start..end, directive))
    })
}

/// One pass, so that substituted text is never expanded again. `None` leaves a directive as it is.
pub fn expand<E>(
    text: &str,
    mut value: impl FnMut(Directive) -> Result<Option<String>, E>,
) -> Result<String, E> {
    let (mut expanded, mut done) = (String::new(), 0);
    for (range, directive) in find(text) {
        if let Some(value) = value(directive)? {
            expanded.extend([&text[done..range.start], &value]);
            done = range.end;
        }
    }
    Ok(expanded + &text[done..])
}

/// The nearest folder that holds a plugin's manifest, or else the project.
pub fn plugin_root<'a>(skill_folder: &'a Path, project: &'a Path) -> &'a Path {
    skill_folder
        .ancestors()
        .find(|above| above.join(".claude-plugin").is_dir())
        .unwrap_or(project)
}

/// A key or a dotted path as prompt text: a string as it is, nothing for an absent value, JSON otherwise.
pub fn look_up(values: &Value, path: &str) -> String {
    match values
        .get(path)
        .or_else(|| values.pointer(&format!("/{}", path.replace('.', "/"))))
    {
        None | Some(Value::Null) => String::new(),
        Some(value) => crate::base::text::plain(value),
    }
}

/// Claude Code's !`command`, which it runs as it loads the skill. Gives each with its offset.
pub fn load_commands(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let starts = memchr::memmem::find_iter(text.as_bytes(), "!`")
        .filter(|&at| at == 0 || text[..at].ends_with(char::is_whitespace));
    starts.filter_map(|at| {
        Some((at, text[at + 2..].split_once('`')?.0))
            .filter(|(_, command)| !command.trim().is_empty())
    })
}

#[test]
fn any_text_survives_expansion() {
    for text in crate::base::testing::jumbles(&[
        ":arg[",
        ":config[",
        ":inline[",
        "]",
        "[",
        "$ARGUMENTS",
        "{baseDir}",
        "${",
        ":",
        "\\",
        "é",
        "\n",
        "x",
        "!`",
        "`",
        " ",
    ]) {
        assert_eq!(expand(&text, |_| Ok::<_, ()>(None)), Ok(text.clone()));
        assert_eq!(
            expand(&text, |_| Ok::<_, ()>(Some("\0".into())))
                .unwrap()
                .matches('\0')
                .count(),
            find(&text).count()
        );
        assert!(load_commands(&text).all(|(at, command)| text[at + 2..].starts_with(command)));
    }
}
