//! Finds the frontmatter of a markdown file, and flags fences that other agents would not accept.

use std::ops::RangeInclusive;

use crate::base::diagnostic::{Fault, Findings, Fix, Pos, rules};

const MAX_FRONTMATTER: usize = 256 << 10;

/// The frontmatter's place in a file.
pub struct Frontmatter<'a> {
    /// The lines between the fences.
    pub yaml: Vec<&'a str>,
    preamble: Preamble<'a>,
    opening: Line<'a>,
    closing: Line<'a>,
}

/// What stands before the opening fence: nothing, in a well-formed file.
#[derive(Default)]
struct Preamble<'a> {
    lines: Vec<&'a str>,
    /// A code fence opens here, as when the file was pasted from a chat.
    has_code_fence: bool,
}

#[derive(Clone, Copy)]
struct Line<'a> {
    text: &'a str,
    number: usize,
    /// The offset in the file of the line after it.
    end: usize,
}

fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let mut end = 0;
    let numbered = text.split_inclusive('\n').zip(1..);
    numbered.map(move |(line, number)| {
        end += line.len();
        let text = line.strip_suffix('\n').unwrap_or(line);
        Line { text, number, end }
    })
}

/// The line numbers of a markdown file's two fences, if it has them.
pub fn frontmatter_lines(text: &str) -> Option<RangeInclusive<usize>> {
    let frontmatter = Frontmatter::find(text).ok()?;
    Some(frontmatter.opening.number..=frontmatter.closing.number)
}

impl<'a> Frontmatter<'a> {
    pub fn find(text: &'a str) -> Result<Self, Fault> {
        let mut lines = lines(text);
        let mut preamble = Preamble::default();
        let Some(opening) = find_opening(&mut lines, &mut preamble) else {
            return Err(no_frontmatter(text));
        };
        let mut inside = take_through_closing(&mut lines, opening, text);
        let Some(closing) = inside.pop_if(|last| is_closing(last.text, text)) else {
            return Err(unclosed(opening, &inside));
        };

        let yaml: Vec<_> = inside.iter().map(|line| line.text).collect();
        if yaml.iter().map(|line| line.len() + 1).sum::<usize>() > MAX_FRONTMATTER {
            return Err(too_large(opening));
        }
        let mut body = text[closing.end..].lines();
        if yaml.is_empty() && body.next().is_some_and(is_name_or_description) {
            let message = "no frontmatter: this second `---` closes it before the keys; remove it";
            let at = Pos::line(closing.number);
            return Err(Fault::new(&rules::NO_FRONTMATTER, at, message));
        }
        // Away from the first line, or misspelt, two rules around some prose are just Markdown.
        let opens_properly = opening.number == 1 && is_fence(opening.text);
        if !opens_properly && !yaml.iter().any(|line| is_name_or_description(line)) {
            return Err(no_frontmatter(text));
        }
        Ok(Self {
            yaml,
            preamble,
            opening,
            closing,
        })
    }

    /// The line number of `yaml[0]`.
    pub fn first_line(&self) -> usize {
        self.opening.number + 1
    }

    pub fn body_offset(&self) -> usize {
        self.closing.end
    }

    /// Flags all that [`Self::find`] tolerated in `text`, and that a stricter agent would not.
    pub fn check_fences(&self, text: &str, findings: &mut Findings) {
        if !self.preamble.lines.is_empty() {
            let message = format!(
                "{} stands before the frontmatter; agents look for `---` on the first line",
                self.preamble.description()
            );
            findings.add(&rules::FENCE, Pos::START, message).fix = self.preamble_fix(text);
        }
        for fence in [self.opening, self.closing] {
            if !is_fence(fence.text) {
                let message = format!(
                    "`{}` is read as a fence here; some agents need exactly `---`",
                    fence.text
                );
                let fix = Fix::replace_lines("write `---`", fence.number, &["---".into()]);
                let at = Pos::line(fence.number);
                findings.add(&rules::FENCE, at, message).fix = Some(fix);
            }
        }
        if let Some(index) = swallowed_heading(&self.yaml) {
            let message = format!(
                "this looks like the body, but the frontmatter runs on to line {}, so agents \
                 never see it; add `---` above it",
                self.closing.number
            );
            findings.add(&rules::FENCE, Pos::line(self.first_line() + index), message);
        }
        if let Some(number) = self.second_frontmatter(text) {
            let message =
                "a second frontmatter starts here, and is read as the body; merge the two";
            findings.add(&rules::FENCE, Pos::line(number), message);
        }
    }

    /// The line on which the body opens with another frontmatter.
    fn second_frontmatter(&self, text: &str) -> Option<usize> {
        let mut body = text[self.body_offset()..]
            .lines()
            .zip(self.closing.number + 1..)
            .filter(|(line, _)| !is_blank(line));
        let (first, number) = body.next()?;
        let (second, _) = body.next()?;
        if is_fence(first) && is_name_or_description(second) {
            return Some(number);
        }
        None
    }

    /// Blank lines go, comments move below the frontmatter, and a code fence goes with its end.
    fn preamble_fix(&self, text: &str) -> Option<Fix> {
        let title = "start the file with the frontmatter";
        let mut fix = Fix::remove_lines(title, 1..self.opening.number);
        let mut written = self.preamble.lines.clone();
        written.retain(|line| !is_blank(line));

        if self.preamble.has_code_fence {
            if written.len() > 1 {
                return None;
            }
            let end = self.code_fence_end(text)?;
            let line = Pos::line(end)..Pos::line(end + 1);
            fix.add_edit(line, "");
        } else if !written.is_empty() {
            let end = Pos::end_of_line(self.closing.number);
            let comments = format!("\n{}", written.join("\n"));
            fix.add_edit(end..end, comments);
        }
        Some(fix)
    }

    /// The line that ends a code fence around the frontmatter, or around the whole file.
    fn code_fence_end(&self, text: &str) -> Option<usize> {
        let lines: Vec<_> = text.trim_end().lines().collect();
        let candidates = [self.closing.number + 1, lines.len()];
        candidates.into_iter().find(|number| {
            let line = lines.get(number - 1).map_or("", |line| line.trim());
            line.starts_with("```") && line.chars().all(|c| c == '`')
        })
    }
}

impl Preamble<'_> {
    fn description(&self) -> &'static str {
        if self.has_code_fence {
            "a code fence"
        } else if self.lines.iter().all(|line| is_blank(line)) {
            "a blank line"
        } else {
            "a comment"
        }
    }
}

/// Passes over blank lines, HTML comments and a code fence. Anything else means that there is no
/// frontmatter.
fn find_opening<'a>(
    lines: &mut impl Iterator<Item = Line<'a>>,
    preamble: &mut Preamble<'a>,
) -> Option<Line<'a>> {
    let mut in_comment = false;
    for line in lines {
        let trimmed = line.text.trim();
        if in_comment || trimmed.starts_with("<!--") {
            in_comment = !trimmed.ends_with("-->");
        } else if looks_like_fence(line.text) {
            return Some(line);
        } else if is_wrapping_code_fence(trimmed) {
            preamble.has_code_fence = true;
        } else if !trimmed.is_empty() {
            return None;
        }
        preamble.lines.push(line.text);
    }
    None
}

/// The lines up to and including the closing fence; without one, a bounded number of them.
fn take_through_closing<'a>(
    lines: &mut impl Iterator<Item = Line<'a>>,
    opening: Line,
    file: &str,
) -> Vec<Line<'a>> {
    // An indented `---` belongs to a block scalar, unless the whole frontmatter is indented.
    let margin = indent(opening.text);
    let mut taken = Vec::new();
    for line in lines {
        taken.push(line);
        let closes = indent(line.text) <= margin && is_closing(line.text, file);
        if closes || line.end > 2 * MAX_FRONTMATTER {
            break;
        }
    }
    taken
}

fn is_closing(line: &str, file: &str) -> bool {
    looks_like_fence(line) || (line.trim() == "..." && !has_fence_after_dots(file))
}

/// Whether more keys and then a `---` follow the first `...`, which then does not close anything.
fn has_fence_after_dots(file: &str) -> bool {
    let after_dots = file.split("\n...\n").nth(1).unwrap_or_default();
    let mut lines = after_dots.lines();
    let after_keys = lines.find(|line| !line.contains(':') && !line.starts_with(' '));
    after_keys.is_some_and(is_fence)
}

fn is_fence(line: &str) -> bool {
    line.trim_end_matches([' ', '\t']) == "---"
}

/// `---`, or what a typo or an editor's autocorrection makes of it.
fn looks_like_fence(line: &str) -> bool {
    let line = line.trim_matches(|c: char| c.is_whitespace() || c == '\u{200b}');
    // The length is in bytes, so that one long dash is enough.
    line.len() >= 3 && line.chars().all(|c| matches!(c, '-' | '–' | '—'))
}

fn is_wrapping_code_fence(line: &str) -> bool {
    let language = line.trim_start_matches('`');
    line.starts_with("```") && matches!(language, "" | "markdown" | "md" | "yaml" | "skill")
}

fn is_name_or_description(line: &str) -> bool {
    line.trim_start()
        .split_once(':')
        .is_some_and(|(key, _)| matches!(key.to_lowercase().as_str(), "name" | "description"))
}

fn is_blank(line: &str) -> bool {
    line.trim().is_empty()
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

/// The index of a Markdown heading after the last key. If the closing fence is forgotten, the first
/// rule of the body stands in for it, and the headings before that pass for YAML comments.
fn swallowed_heading(yaml: &[&str]) -> Option<usize> {
    let last_key = yaml.iter().rposition(|line| looks_like_key(line))?;
    (last_key + 1..yaml.len()).find(|&index| {
        looks_like_heading(yaml[index])
            && is_blank(yaml[index - 1])
            && yaml.get(index + 1).is_some_and(|next| is_blank(next))
    })
}

fn looks_like_key(line: &str) -> bool {
    let Some((key, _)) = line.trim_start().split_once(':') else {
        return false;
    };
    // Prose such as `Usage: run it` starts with a capital, and a key does not.
    let is_key_character = |c: char| c.is_alphanumeric() || "-_$".contains(c);
    !key.starts_with(char::is_uppercase) && key.chars().all(is_key_character)
}

fn looks_like_heading(line: &str) -> bool {
    let Some(title) = line.trim_start_matches('#').strip_prefix(' ') else {
        return false;
    };
    line.starts_with('#')
        && title.starts_with(char::is_uppercase)
        && !title.ends_with('.')
        && !title.contains(": ")
}

fn unclosed(opening: Line, inside: &[Line]) -> Fault {
    if inside.last().is_some_and(|last| last.end > MAX_FRONTMATTER) {
        return too_large(opening);
    }
    let misplaced_fence = inside.iter().find(|line| {
        let text = line.text.trim();
        text.starts_with("--") || text.ends_with("---")
    });
    let hint = match misplaced_fence {
        Some(Line { number, .. }) => {
            format!("on line {number}, `---` must stand alone at the start of the line")
        }
        None => "add a `---` line after the last key".into(),
    };
    let message = format!("the frontmatter that opens here has no closing fence; {hint}");
    let at = Pos::line(opening.number);
    Fault::new(&rules::UNCLOSED_FRONTMATTER, at, message)
}

fn too_large(opening: Line) -> Fault {
    let message = "the frontmatter is larger than the limit of 256 KiB, or never closes";
    Fault::new(&rules::UNREADABLE, Pos::line(opening.number), message)
}

fn no_frontmatter(text: &str) -> Fault {
    const LINES_SEARCHED: usize = 12;
    let head: Vec<_> = text.lines().take(LINES_SEARCHED).collect();
    let first_line = head.first().map_or("", |line| line.trim());
    let late_fence = head
        .windows(2)
        .position(|pair| is_fence(pair[0]) && is_name_or_description(pair[1]));

    let cause = if is_blank(text) {
        "the file is empty"
    } else if first_line == "+++" {
        "the frontmatter is TOML; skills need YAML between `---` lines"
    } else if first_line.starts_with("version https://git-lfs") {
        "this is a Git LFS pointer; run `git lfs pull`"
    } else if let Some(index) = late_fence {
        &format!(
            "the block on line {} is not frontmatter, because other text stands before it",
            index + 1
        )
    } else if is_name_or_description(first_line) {
        "the keys need a `---` line above and below them"
    } else {
        "start the file with `name` and `description` between two `---` lines"
    };
    let message = format!("no frontmatter: {cause}");
    Fault::new(&rules::NO_FRONTMATTER, Pos::START, message)
}
