//! Reads frontmatter that is not valid YAML, where there is one evident meaning.
//!
//! A repair replaces lines one for one, so positions in the repaired text hold for the file, and the
//! repair doubles as the fix. One is kept only if the parser then gets past the lines that it touched.

use super::keys::is_known_key;
use super::yaml::{self, Document};
use crate::base::diagnostic::{Fault, Findings, Fix, Pos, rules};
use crate::base::text::excerpt;

/// With more faults than this, the text is not a slip away from YAML.
const MAX_REPAIRS: usize = 24;

struct Repair {
    /// The index of the first line replaced.
    start: usize,
    lines: Vec<String>,
    problem: String,
    mend: &'static str,
}

/// The document, and the lines that it was read from.
pub fn parse(
    source: &[&str],
    first_line: usize,
    findings: &mut Findings,
) -> Result<(Document, Vec<String>), Fault> {
    let mut lines: Vec<String> = source.iter().map(|&line| line.to_owned()).collect();
    if let Some(index) = lines.iter().position(|line| line.starts_with("<<<<<<< ")) {
        return Err(Fault::new(
            &rules::INVALID_YAML,
            Pos::line(first_line + index),
            "the frontmatter holds an unresolved merge conflict",
        ));
    }
    let read = |lines: &[String]| yaml::parse(&(lines.join("\n") + "\n"), first_line);
    let mut made = Vec::new();
    let mut outcome = read(&lines);

    // These can also give valid YAML with the wrong meaning, so they do not wait for a parser error.
    for spacing in [odd_indentation, missing_spaces] {
        let Some(repair) = spacing(&lines) else {
            continue;
        };
        let repaired = repair.applied_to(&lines);
        let attempt = read(&repaired);
        if attempt.is_ok() || outcome.is_err() {
            made.push((Pos::line(first_line + repair.start), repair));
            (lines, outcome) = (repaired, attempt);
        }
    }

    let document = loop {
        let fault = match outcome {
            Ok(document) => break document,
            Err(fault) if fault.rule != &rules::INVALID_YAML => return Err(fault),
            Err(fault) => fault,
        };
        let index = (fault.at.line - first_line).min(lines.len().saturating_sub(1));
        let accepted = candidates(&lines, index)
            .into_iter()
            .filter(|_| made.len() < MAX_REPAIRS)
            .find_map(|repair| {
                let repaired = repair.applied_to(&lines);
                let attempt = read(&repaired);
                let past = first_line + index.max(repair.start + repair.lines.len() - 1);
                attempt
                    .as_ref()
                    .err()
                    .is_none_or(|next| next.at.line > past)
                    .then_some((repair, repaired, attempt))
            });
        let Some((repair, repaired, attempt)) = accepted else {
            let at = if fault.at.line - first_line > index {
                Pos::line(first_line + index)
            } else {
                fault.at
            };
            return Err(Fault::new(
                fault.rule,
                at,
                format!("invalid YAML: {}", explain(&fault.message, &lines[index])),
            ));
        };
        let touched = (repair.start..repair.start + repair.lines.len()).contains(&index);
        made.push((
            if touched {
                fault.at
            } else {
                Pos::line(first_line + repair.start)
            },
            repair,
        ));
        (lines, outcome) = (repaired, attempt);
    };

    for (at, repair) in made {
        let message = format!(
            "invalid YAML, so strict agents drop this skill: {}",
            repair.problem
        );
        // The fix takes the final lines: two repairs may have touched the same one.
        let mended = &lines[repair.start..repair.start + repair.lines.len()];
        findings.add(&rules::REPAIRED_YAML, at, message).fix = Some(Fix::replace_lines(
            repair.mend,
            first_line + repair.start,
            mended,
        ));
    }
    Ok((document, lines))
}

/// A whole YAML file that only skilldeck reads, so that a slip with one evident meaning needs no remark.
pub fn parse_lenient(text: &str) -> Result<Document, Fault> {
    yaml::parse(text, 1).or_else(|fault| {
        let (lines, unheard) = (
            text.lines().collect::<Vec<_>>(),
            &mut Findings::new(&std::path::Path::new("").into()),
        );
        parse(&lines, 1, unheard)
            .map(|(document, _)| document)
            .map_err(|_| fault)
    })
}

impl Repair {
    fn applied_to(&self, lines: &[String]) -> Vec<String> {
        let mut lines = lines.to_vec();
        lines[self.start..self.start + self.lines.len()].clone_from_slice(&self.lines);
        lines
    }

    /// The repair that `mend_line` makes across the frontmatter, leaving the text of block scalars alone.
    fn of_lines(
        lines: &[String],
        problem: &str,
        mend: &'static str,
        mend_line: impl Fn(&str, bool) -> Option<String>,
    ) -> Option<Self> {
        let mut block_indent = None;
        let mended: Vec<_> = lines
            .iter()
            .map(|line| {
                let in_block = block_indent
                    .is_some_and(|outer| line.trim().is_empty() || indent(line) > outer);
                if !in_block {
                    block_indent = Assignment::of(line)
                        .filter(|a| is_block_header(a.value))
                        .map(|_| indent(line));
                }
                mend_line(line, in_block)
            })
            .collect();
        let (start, last) = (
            mended.iter().position(Option::is_some)?,
            mended.iter().rposition(Option::is_some)?,
        );
        let lines = (start..=last)
            .map(|i| mended[i].clone().unwrap_or_else(|| lines[i].clone()))
            .collect();
        Some(Self {
            start,
            lines,
            problem: problem.into(),
            mend,
        })
    }
}

fn explain(cause: &str, line: &str) -> String {
    match cause {
        _ if cause.contains("simple key") => {
            format!(
                "`{}` is no `key: value` pair; indent it, or close the frontmatter above it",
                excerpt(line, 40)
            )
        }
        _ if cause.contains("mapping values are not allowed") => {
            "a `key:` stands where the line above still has a value open; check the indentation"
                .into()
        }
        _ if cause.contains("trailing content") => {
            "text follows a closed quote; move it inside the quotes".into()
        }
        _ => cause.to_owned(),
    }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

fn is_block_header(value: &str) -> bool {
    let header = value.split(" #").next().unwrap_or_default().trim_end();
    header.starts_with(['|', '>'])
        && header[1..]
            .chars()
            .all(|c| matches!(c, '+' | '-' | '1'..='9'))
}

/// Tabs, and the no-break and ideographic spaces that come with text pasted from a page.
fn odd_indentation(lines: &[String]) -> Option<Repair> {
    let with_tabs_of = |tab: usize| {
        Repair::of_lines(
            lines,
            "a line is indented with a tab or a special space",
            "indent with spaces",
            |line, in_block| {
                let text = line.trim_start();
                let margin = &line[..line.len() - text.len()];
                let odd = !in_block && !text.is_empty() && margin.contains(|c| c != ' ');
                odd.then(|| {
                    " ".repeat(
                        margin
                            .chars()
                            .map(|c| {
                                if matches!(c, '\t' | '\u{3000}') {
                                    tab
                                } else {
                                    1
                                }
                            })
                            .sum(),
                    ) + text
                })
            },
        )
    };
    // Among spaces, a tab is as wide as it takes to put a line under the bare key above it.
    let empty_keys = |lines: Vec<String>| {
        lines
            .windows(2)
            .filter(|pair| {
                pair[0].trim_end().ends_with(':') && indent(&pair[1]) <= indent(&pair[0])
            })
            .count()
    };
    [2, 4, 8]
        .into_iter()
        .filter_map(with_tabs_of)
        .min_by_key(|repair| empty_keys(repair.applied_to(lines)))
}

/// `name:value`, and a no-break space or a full-width colon after the key.
fn missing_spaces(lines: &[String]) -> Option<Repair> {
    Repair::of_lines(
        lines,
        "a key must be followed by a colon and a plain space",
        "put `: ` after the key",
        |line, in_block| {
            let (key, value) = line.split_once([':', '：'])?;
            let well_formed = line[key.len()..].starts_with(':')
                && (value.is_empty() || value.starts_with([' ', '\t']));
            let is_word = !key.trim_start().is_empty()
                && key
                    .trim_start()
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "-_$".contains(c));
            let is_key = is_known_key(key) || (is_word && value.starts_with('\u{a0}'));
            (!in_block && !well_formed && is_key).then(|| {
                format!("{key}: {}", value.trim_start())
                    .trim_end()
                    .to_owned()
            })
        },
    )
}

/// A line cut where its value starts: `key: value`, `- value` or `- key: value`.
struct Assignment<'a> {
    head: &'a str,
    key: Option<&'a str>,
    value: &'a str,
}

impl<'a> Assignment<'a> {
    fn of(line: &'a str) -> Option<Self> {
        let text = line.trim_start_matches(' ');
        let item = text.strip_prefix("- ").map(str::trim_start);
        let rest = item.unwrap_or(text);
        let pair = rest
            .split_once(": ")
            .or_else(|| rest.strip_suffix(':').map(|key| (key, "")));
        let is_key = |key: &str| {
            !key.is_empty()
                && key
                    .trim()
                    .trim_matches(['"', '\''])
                    .chars()
                    .all(|c| c.is_alphanumeric() || "-_$.".contains(c))
        };
        let (key, value) = match pair.filter(|(key, _)| is_key(key)) {
            Some((key, value)) => (Some(key), value.trim_start()),
            None => (None, item?),
        };
        Some(Self {
            head: &line[..line.len() - value.len()],
            key,
            value: value.trim_end(),
        })
    }
}

/// The repairs worth trying for a fault on `lines[index]`, the likeliest first.
fn candidates(lines: &[String], index: usize) -> Vec<Repair> {
    let mut repairs: Vec<_> = stray_indent(lines, index).into_iter().collect();
    // The fault may lie in a value that starts on an earlier line, or show only on the line after it.
    let starts = (0..=index)
        .rev()
        .filter(|&i| Assignment::of(&lines[i]).is_some())
        .take(4);
    repairs.extend(starts.filter_map(|start| requote(lines, start)));
    repairs
}

/// A well-known top-level key, a space or two too far in.
fn stray_indent(lines: &[String], index: usize) -> Option<Repair> {
    // If the first key is the indented one, the parser only notices at the second.
    let index = [index, 0].into_iter().find(|&i| indent(&lines[i]) > 0)?;
    let key = Assignment::of(&lines[index])?
        .key
        .filter(|key| is_known_key(key))?;
    let above = lines[..index].iter().rfind(|line| !line.trim().is_empty());
    let follows_a_value = above.is_none_or(|line| {
        indent(line) == 0 && Assignment::of(line).is_some_and(|a| !a.value.is_empty())
    });
    follows_a_value.then(|| Repair {
        start: index,
        lines: vec![lines[index].trim_start().to_owned()],
        problem: format!("`{key}` is indented under a value"),
        mend: "remove the indentation",
    })
}

/// Quotes the value that starts at `lines[start]`, with its indented continuation.
fn requote(lines: &[String], start: usize) -> Option<Repair> {
    let first = Assignment::of(&lines[start])?;
    let margin = first.key.map_or(indent(&lines[start]), |key| {
        first.head.find(key).unwrap_or(0)
    });
    let more = lines[start + 1..]
        .iter()
        .take_while(|line| line.trim().is_empty() || indent(line) > margin);
    let mut parts = vec![(first.head, first.value)];
    parts.extend(more.map(|line| (&line[..indent(line)], line.trim())));
    while parts.len() > 1
        && parts
            .last()
            .is_some_and(|(_, text)| text.is_empty() || text.starts_with("# "))
    {
        parts.pop();
    }
    // Below a bare key stands a nested map, unless the key is one that holds prose.
    let open = parts.iter().position(|(_, text)| !text.is_empty())?;
    let (opening, closing) = (parts[open].1, parts[parts.len() - 1].1);
    let is_prose = matches!(
        first.key,
        Some("description" | "when_to_use" | "compatibility")
    );
    let nests = parts[1..]
        .iter()
        .any(|(_, text)| Assignment::of(text).is_some());
    if is_block_header(opening) || ((open > 0 || nests) && !is_prose) {
        return None;
    }
    let whole = parts
        .iter()
        .map(|(_, text)| *text)
        .collect::<Vec<_>>()
        .join(" ");
    if yaml::parse(&format!("k: {whole}"), 1).is_ok() && !nests {
        return None;
    }

    let subject = first
        .key
        .map_or("a list item".to_owned(), |key| format!("`{key}`"));
    let repair = |lines, problem: &str| {
        Some(Repair {
            start,
            lines,
            problem: format!("{subject} {problem}"),
            mend: "quote the value",
        })
    };
    let mark = opening.chars().next()?;
    let on_one_line =
        |value: String, problem| repair(vec![format!("{}{value}", first.head)], problem);
    if parts.len() == 1
        && let Some((value, problem)) = borrowed_syntax(first.key, opening)
    {
        return on_one_line(value, problem);
    }
    let mut strip = false;
    let problem = match mark {
        '"' | '\'' if whole.trim().len() > 1 && closing.ends_with(mark) => {
            // `"a" or "b"` may be two quoted phrases, or one with quotes inside: the inner ones tell.
            let inner = &whole.trim()[1..whole.trim().len() - 1];
            strip = inner.split_once(mark).is_none_or(|(before, after)| {
                before.ends_with([' ', '('])
                    || after.starts_with(char::is_alphanumeric)
                    || inner.matches(mark).count() % 2 == 1
            });
            "has a quote or a backslash that is not escaped"
        }
        // Never closed, or closed with lines left over: what belongs to the value would be a guess.
        '"' | '\'' if !opening[1..].contains(mark) || opening.ends_with(mark) => return None,
        '"' | '\'' => "has text after a closing quote",
        '[' if parts.len() == 1
            && !is_prose
            && first.key != Some("argument-hint")
            && let Some(items) = flow_items(opening) =>
        {
            let items: Vec<_> = items.iter().map(|item| quote_unless_plain(item)).collect();
            return repair(
                vec![format!("{}[{}]", first.head, items.join(", "))],
                "has a list item with a bracket or a special character",
            );
        }
        '[' | '{'
            if !is_prose
                && (whole.matches(['[', '{']).count() != whole.matches([']', '}']).count()
                    || whole.contains(": ")) =>
        {
            return None;
        }
        _ if whole.contains(": ") || whole.ends_with(':') => "has `: ` in an unquoted value",
        _ => "starts with a character that YAML treats specially",
    };
    let last = parts.len() - 1;
    let quoted = parts.iter().enumerate().map(|(i, &(head, mut text))| {
        if strip {
            text = if i == open { &text[1..] } else { text };
            text = if i == last {
                text.strip_suffix(mark).unwrap_or(text)
            } else {
                text
            };
        }
        let text = if strip && mark == '"' {
            text.replace("\\\"", "\"")
        } else if strip {
            text.replace("''", "'").replace("\\'", "'")
        } else {
            text.to_owned()
        };
        format!(
            "{head}{}{}{}",
            if i == open { "\"" } else { "" },
            yaml::escape(&text),
            if i == last { "\"" } else { "" }
        )
    });
    repair(quoted.collect(), problem)
}

/// A value written as JSON, Python or a block scalar would have it: that value as YAML, and the problem.
fn borrowed_syntax(key: Option<&str>, value: &str) -> Option<(String, &'static str)> {
    let is_valid = |value: &str| yaml::parse(&format!("k: {value}"), 1).is_ok();
    let list = format!("[{}]", value.trim_end_matches(','));
    match value.split_once(' ') {
        _ if let Some(text) = ["\"\"\"", "'''"]
            .iter()
            .find_map(|mark| value.strip_prefix(mark)?.strip_suffix(mark)) =>
        {
            Some((yaml::quote(text), "stands in triple quotes"))
        }
        Some(("|" | "|-" | ">-", text)) => Some((
            yaml::quote(text.trim_start()),
            "has text on the line of its block mark",
        )),
        _ if !value.starts_with(['"', '\'']) => None,
        _ if let Some(quoted) = value.strip_suffix(',').filter(|quoted| is_valid(quoted)) => {
            Some((quoted.to_owned(), "has a comma after its closing quote"))
        }
        _ if matches!(key, Some("allowed-tools" | "allowedTools" | "tags")) && is_valid(&list) => {
            Some((list, "is a list without brackets"))
        }
        _ => None,
    }
}

/// The items of `[a[b], c]`, if the first bracket closes at the very end.
fn flow_items(value: &str) -> Option<Vec<&str>> {
    let inner = value.strip_prefix('[')?.strip_suffix(']')?;
    let (mut items, mut depth, mut start) = (Vec::new(), 0usize, 0);
    for (i, c) in inner.char_indices() {
        match c {
            '[' | '{' | '(' => depth += 1,
            ']' | '}' | ')' => depth = depth.checked_sub(1)?,
            ',' if depth == 0 => items.push(inner[std::mem::replace(&mut start, i + 1)..i].trim()),
            _ => {}
        }
    }
    items.push(inner[start..].trim());
    items.retain(|item| !item.is_empty());
    (depth == 0).then_some(items)
}

fn quote_unless_plain(item: &str) -> String {
    let alone =
        yaml::parse(&format!("[{item}]"), 1).is_ok_and(|document| document.root.items().len() == 1);
    if alone {
        item.to_owned()
    } else {
        yaml::quote(item)
    }
}

#[deprecated(note = "use repair::parse_lenient")]
pub fn forgiving(text: &str) -> Result<Document, Fault> {
    parse_lenient(text)
}
