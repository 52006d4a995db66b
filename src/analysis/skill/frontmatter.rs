//! Finds the frontmatter of a markdown file.

use crate::base::diagnostic::{Fault, Findings, Fix, Pos, rules};

const MAX_FRONTMATTER: usize = 256 << 10;

pub struct Split<'a> {
    pub yaml: Vec<&'a str>,
    /// The line number of `yaml[0]`.
    pub first_line: usize,
    pub body_offset: usize,
}

/// `---`, or what a slip or an editor's autocorrection makes of it.
fn looks_like_fence(line: &str) -> bool {
    let line = line.trim_matches(|c: char| c.is_whitespace() || c == '\u{200b}');
    line.chars().all(|c| matches!(c, '-' | '–' | '—')) && (line.len() >= 3)
}

fn is_fence(line: &str) -> bool {
    line.trim_end_matches([' ', '\t']) == "---"
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

fn is_key_line(line: &str) -> bool {
    line.trim_start()
        .split_once(':')
        .is_some_and(|(key, _)| matches!(key.to_lowercase().as_str(), "name" | "description"))
}

pub fn split<'a>(text: &'a str, findings: &mut Findings) -> Result<Split<'a>, Fault> {
    let mut lines = text
        .split_inclusive('\n')
        .zip(1..)
        .scan(0, |end, (line, number)| {
            *end += line.len();
            Some((line.strip_suffix('\n').unwrap_or(line), number, *end))
        });

    let (mut in_comment, mut preamble, mut wrapped) = (false, Vec::new(), false);
    let (opening, open_at) = loop {
        let Some((line, number, _)) = lines.next() else {
            return Err(no_frontmatter(text));
        };
        let trimmed = line.trim();
        if in_comment || trimmed.starts_with("<!--") {
            in_comment = !trimmed.ends_with("-->");
        } else if looks_like_fence(line) {
            break (line, number);
        } else if matches!(
            trimmed.trim_start_matches('`'),
            "" | "markdown" | "md" | "yaml" | "skill"
        ) && trimmed.starts_with("```")
        {
            wrapped = true;
        } else if !trimmed.is_empty() {
            return Err(no_frontmatter(text));
        }
        preamble.push(line);
    };

    // An indented `---` belongs to a block scalar, unless the whole block is indented.
    let margin = indent(opening);
    // `...` closes only if no `---` follows it among more keys.
    let later = || {
        text.split("\n...\n")
            .nth(1)
            .unwrap_or_default()
            .lines()
            .find(|line| !line.contains(':') && !line.starts_with(' '))
    };
    let closes = |line: &str| {
        looks_like_fence(line) || (line.trim() == "..." && !later().is_some_and(is_fence))
    };
    let rest: Vec<_> = {
        let mut rest = Vec::new();
        for entry in lines {
            rest.push(entry);
            if (indent(entry.0) <= margin && closes(entry.0)) || entry.2 > 2 * MAX_FRONTMATTER {
                break;
            }
        }
        rest
    };
    let Some((&(closing, close_at, body_offset), inner)) =
        rest.split_last().filter(|(last, _)| closes(last.0))
    else {
        if rest.last().is_some_and(|last| last.2 > MAX_FRONTMATTER) {
            return Err(too_large(open_at));
        }
        let hint = match rest
            .iter()
            .find(|(line, ..)| line.trim().starts_with("--") || line.trim_end().ends_with("---"))
        {
            Some((_, number, _)) => {
                format!("; on line {number}, `---` must stand alone at the start of the line")
            }
            None => "; add a `---` line after the last key".into(),
        };
        let message = format!("the frontmatter that opens here has no closing fence{hint}");
        return Err(Fault::new(
            &rules::UNCLOSED_FRONTMATTER,
            Pos::line(open_at),
            message,
        ));
    };
    let yaml: Vec<_> = inner.iter().map(|(line, ..)| *line).collect();
    if yaml.iter().map(|line| line.len() + 1).sum::<usize>() > MAX_FRONTMATTER {
        return Err(too_large(open_at));
    }
    if yaml.is_empty() && text[body_offset..].lines().next().is_some_and(is_key_line) {
        return Err(Fault::new(
            &rules::NO_FRONTMATTER,
            Pos::line(close_at),
            "no frontmatter: this second `---` closes it before the keys; remove it",
        ));
    }
    // Away from the first line, or misspelt, two rules around some prose are just Markdown.
    if (open_at > 1 || !is_fence(opening)) && !yaml.iter().any(|line| is_key_line(line)) {
        return Err(no_frontmatter(text));
    }

    if open_at > 1 {
        let before = if wrapped {
            "a code fence"
        } else if preamble.iter().all(|l| l.trim().is_empty()) {
            "a blank line"
        } else {
            "a comment"
        };
        let message = format!(
            "{before} stands before the frontmatter; agents look for `---` on the first line"
        );
        findings.add(&rules::FENCE, Pos::START, message).fix =
            move_preamble(text, &preamble, wrapped, close_at);
    }
    for (line, number) in [(opening, open_at), (closing, close_at)] {
        if !is_fence(line) {
            findings
                .add(
                    &rules::FENCE,
                    Pos::line(number),
                    format!("`{line}` is read as a fence here; agents need exactly `---`"),
                )
                .fix = Some(Fix::replace_lines("write `---`", number, &["---".into()]));
        }
    }
    if let Some(index) = swallowed_heading(&yaml) {
        let message = format!(
            "this looks like the body, but the frontmatter runs on to line {close_at}, so agents never see it; add `---` above it"
        );
        findings.add(&rules::FENCE, Pos::line(open_at + 1 + index), message);
    }
    let mut body = text[body_offset..]
        .lines()
        .zip(close_at + 1..)
        .filter(|(line, _)| !line.trim().is_empty());
    if let (Some((first, number)), Some((second, _))) = (body.next(), body.next())
        && is_fence(first)
        && is_key_line(second)
    {
        findings.add(
            &rules::FENCE,
            Pos::line(number),
            "a second frontmatter starts here, and is read as the body; merge the two",
        );
    }
    Ok(Split {
        yaml,
        first_line: open_at + 1,
        body_offset,
    })
}

/// With the closing fence forgotten, the first rule of the body stands in for it, and headings pass for comments.
fn swallowed_heading(yaml: &[&str]) -> Option<usize> {
    let is_heading = |line: &str| {
        let title = line.trim_start_matches('#');
        title != line
            && title.strip_prefix(' ').is_some_and(|title| {
                title.starts_with(char::is_uppercase)
                    && !title.ends_with('.')
                    && !title.contains(": ")
            })
    };
    // Prose such as `Usage: run it` starts with a capital, and a key does not.
    let is_key = |line: &&str| {
        line.trim_start().split_once(':').is_some_and(|(key, _)| {
            !key.starts_with(char::is_uppercase)
                && key
                    .chars()
                    .all(|c| c.is_alphanumeric() || "-_$".contains(c))
        })
    };
    let last_key = yaml.iter().rposition(is_key)?;
    let is_blank = |index: usize| yaml.get(index).is_some_and(|line| line.trim().is_empty());
    (last_key + 1..yaml.len())
        .find(|&index| is_heading(yaml[index]) && is_blank(index - 1) && is_blank(index + 1))
}

/// Blank lines go, comments move below the frontmatter, and a code fence around the whole file goes.
fn move_preamble(text: &str, preamble: &[&str], wrapped: bool, close_at: usize) -> Option<Fix> {
    let mut fix = Fix::remove_lines("start the file with the frontmatter", 1..preamble.len() + 1);
    let kept: Vec<_> = preamble
        .iter()
        .copied()
        .filter(|line| !line.trim().is_empty())
        .collect();
    if wrapped {
        let is_end = |line: &str| {
            kept.len() == 1 && line.trim().len() >= 3 && line.trim().chars().all(|c| c == '`')
        };
        let lines: Vec<_> = text.trim_end().lines().collect();
        let end = [close_at + 1, lines.len()]
            .into_iter()
            .find(|n| lines.get(n - 1).is_some_and(|line| is_end(line)))?;
        fix.edits
            .push((Pos::line(end)..Pos::line(end + 1), String::new()));
    } else if !kept.is_empty() {
        let end = Pos {
            line: close_at,
            column: usize::MAX,
        };
        fix.edits.push((end..end, format!("\n{}", kept.join("\n"))));
    }
    Some(fix)
}

fn too_large(line: usize) -> Fault {
    Fault::new(
        &rules::UNREADABLE,
        Pos::line(line),
        "the frontmatter is larger than the limit of 256 KiB, or never closes",
    )
}

fn no_frontmatter(text: &str) -> Fault {
    let head: Vec<_> = text.lines().take(12).collect();
    let late = head
        .windows(2)
        .position(|pair| is_fence(pair[0]) && is_key_line(pair[1]));
    let cause = match (head.first().map(|line| line.trim()), late) {
        _ if text.trim().is_empty() => "the file is empty".into(),
        (Some("+++"), _) => "the frontmatter is TOML; skills need YAML between `---` lines".into(),
        (Some(line), _) if line.starts_with("version https://git-lfs") => {
            "this is a Git LFS pointer; run `git lfs pull`".into()
        }
        (_, Some(index)) => {
            format!(
                "the block on line {} is not frontmatter, because other text stands before it",
                index + 1
            )
        }
        (Some(line), _) if is_key_line(line) => {
            "the keys need a `---` line above and below them".into()
        }
        _ => "start the file with `name` and `description` between two `---` lines".into(),
    };
    Fault::new(
        &rules::NO_FRONTMATTER,
        Pos::START,
        format!("no frontmatter: {cause}"),
    )
}
