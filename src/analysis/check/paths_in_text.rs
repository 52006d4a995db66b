//! Finds the paths of files in any text, by their extensions.

use std::ops::Range;

const VARIABLES: [(&str, Base); 3] = [
    ("{baseDir}", Base::SkillFolder),
    ("${CLAUDE_SKILL_DIR}", Base::SkillFolder),
    ("${CLAUDE_PLUGIN_ROOT}", Base::PluginRoot),
];

/// Where a path starts from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Base {
    /// The skill's folder, or the project that the skill works on.
    Unstated,
    SkillFolder,
    PluginRoot,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    Markdown,
    Script,
    Data,
}

impl FileKind {
    fn of_extension(extension: &[u8]) -> Option<Self> {
        match extension {
            b"md" | b"MD" => Some(Self::Markdown),
            b"py" | b"sh" | b"bash" | b"js" | b"mjs" | b"cjs" | b"ts" | b"ps1" | b"rb" | b"pl"
            | b"php" | b"R" | b"swift" | b"go" | b"bat" => Some(Self::Script),
            b"json" | b"yaml" | b"yml" | b"toml" | b"txt" | b"csv" | b"xml" | b"html" | b"css"
            | b"sql" | b"png" | b"jpg" | b"svg" | b"pdf" | b"docx" | b"xlsx" | b"pptx" => {
                Some(Self::Data)
            }
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Mention<'a> {
    /// In the body.
    pub offset: usize,
    pub path: &'a str,
    pub base: Base,
    pub kind: FileKind,
}

/// In order. One pass over the dots finds them all.
pub fn mentions(body: &str) -> impl Iterator<Item = Mention<'_>> {
    let mut previous_end = 0;
    memchr::memchr_iter(b'.', body.as_bytes()).filter_map(move |dot| {
        let after = &body.as_bytes()[dot + 1..];
        let length = after
            .iter()
            .take_while(|it| it.is_ascii_alphanumeric())
            .count();
        let kind = FileKind::of_extension(&after[..length])?;
        match after[length..] {
            [b'/' | b'_' | b'(' | b'*', ..] if !after[length..].starts_with(b"**") => return None,
            [b'.' | b'-', next, ..] if next.is_ascii_alphanumeric() => return None,
            // As in a compiler's `file.py:12`.
            [b':', next, ..] if next.is_ascii_digit() => return None,
            _ => {}
        }
        let end = dot + 1 + length;
        let before = body[previous_end..dot].trim_end_matches(is_path_character);
        let start = previous_end + before.len();
        previous_end = end;
        mention_in(body, start..end, kind)
    })
}

fn is_path_character(c: char) -> bool {
    const COMBINING_MARKS: [Range<char>; 2] = ['\u{300}'..'\u{370}', '\u{3099}'..'\u{309b}'];
    if c.is_ascii() {
        return c.is_ascii_alphanumeric() || matches!(c, '/' | '.' | '_' | '-');
    }
    c.is_alphanumeric() || COMBINING_MARKS.iter().any(|marks| marks.contains(&c))
}

/// `None` if the range is the end of an address, of a pattern or of some other folder's path.
fn mention_in(body: &str, range: Range<usize>, kind: FileKind) -> Option<Mention<'_>> {
    let before = &body[..range.start];
    let mut path = &body[range.clone()];
    let mut base = Base::Unstated;
    if let Some(relative) = path.strip_prefix('/') {
        let before = before.trim_end_matches('"');
        (_, base) = *VARIABLES.iter().find(|(name, _)| before.ends_with(name))?;
        path = relative;
    } else if before.ends_with(['}', '>', ']', '$', '\\', '@', '%'])
        || (before.ends_with('*') && !before.ends_with("**"))
    {
        return None;
    }
    if !path.is_ascii() && !before.ends_with(['`', '"', '\'', '(']) {
        // Chinese and Japanese put no space before a path.
        let top_folder = path.split('/').next().unwrap_or(path);
        let words = top_folder.trim_end_matches(|c: char| c.is_ascii());
        if base == Base::Unstated {
            path = &path[words.len()..];
        }
    }
    if path.starts_with('/') {
        return None;
    }
    Some(Mention {
        offset: range.end - path.len(),
        path,
        base,
        kind,
    })
}
