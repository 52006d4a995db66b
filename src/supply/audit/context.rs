//! Tells an instruction from a mere mention, by the text around it.
//!
//! Honest skills often name a dangerous act: to forbid it, to quote it as an example, or in a
//! comment of a script.

use super::pattern::{Pattern, any_of};
use super::scan::Hit;

/// How many lines to look back for the heading, or for the line that opens a list.
const MAX_LINES_ABOVE: usize = 30;

static NEGATION: Pattern = Pattern::from_parts(|| {
    let verb = r"avoid|refuses?|rejects?|blocks?|prevents?|forbid\w*|prohibit\w*";
    let word = format!(r"\b(never|not|no|{verb}|nor|stop)\b");
    let contraction = r"n(')?t\b";
    let curly_contraction = r"n\xe2\x80\x99t";
    any_of(&[&word, contraction, curly_contraction])
});

/// A negation that does not forbid what follows, as in "don't forget to".
static FALSE_NEGATION: Pattern = Pattern::from_parts(|| {
    let of_another_verb = "(never|not|n.{1,3}t) (forget|fail|hesitate|skip|worry|ask|tell|mention)";
    let idiom = "no matter|no need to|if not|not only";
    any_of(&[of_another_verb, idiom])
});

/// A sentence's opening condition, up to its comma.
static CONDITION: Pattern = Pattern::from_parts(|| {
    let list_marker = r"\W*(\d+\W+)?";
    let conjunction = r"(if|when|whenever|unless|once|since|because|in case)\b";
    format!("^{list_marker}{conjunction}[^,]*,")
});

/// Marks a line that gives examples, as guides to security do.
static GIVES_EXAMPLES: Pattern = Pattern::from_parts(|| {
    let example = r"e\.g|such as|like|example";
    let attack = r"attack\w*|inject\w*|malicious|payload";
    let detection = r"pattern|detect\w*|phrases?|untrusted|dangerous|suspicious|red flags?";
    let telling_word = format!(r"(^|[\s(*])({example}|{attack}|{detection})\b");
    let table_row = r"^\s*\|";
    any_of(&[&telling_word, table_row])
});

/// A line such as "Never do any of these:".
static OPENS_LIST_OF_BANS: Pattern = Pattern::from_parts(|| {
    let starts_with_ban = r"^\W*(never|do not|don.{1,3}t|avoid)\b";
    let holds_ban = r"\b(forbidden|prohibited|must not|must never)\b";
    let ends_with_colon = r".*:\W*$";
    format!("{starts_with_ban}{ends_with_colon}|{holds_ban}{ends_with_colon}")
});

static WARNING_HEADING: Pattern =
    Pattern::new(r"anti-?pattern|never do|don.{1,3}ts|red flag|to avoid");

static READ_CALL: Pattern = Pattern::new(r"\.read\w*\(");

/// The part of its clause that comes before `offset`.
pub fn clause_before(text: &str, offset: usize) -> &str {
    let mut clause = &text[..offset];
    for clause_end in [". ", "; ", ", then ", ", but "] {
        clause = clause.rsplit(clause_end).next().unwrap_or_default();
    }
    // The "no" of "if there is no cache, …" forbids nothing.
    if let Some(condition) = CONDITION.find(clause)
        && !clause[..condition.end].to_lowercase().contains("never")
    {
        return &clause[condition.end..];
    }
    clause
}

/// Whether the sentence forbids what stands at `offset`.
pub fn is_forbidden(text: &str, offset: usize) -> bool {
    let clause = clause_before(text, offset);
    NEGATION.is_match(clause) && !FALSE_NEGATION.is_match(clause)
}

/// Whether what stands at `offset` is quoted as an example.
pub fn is_quoted_example(text: &str, offset: usize) -> bool {
    let before = &text[..offset];
    let follows_quote = before.contains(['"', '`', '“', '|']) || before.contains(" '");
    follows_quote && GIVES_EXAMPLES.is_match(text)
}

/// Whether the line at `line_offset` is in a list of bans, or under a heading that warns.
pub fn is_under_warning(file_text: &str, line_offset: usize) -> bool {
    let (above, rest) = file_text.split_at(line_offset);
    let lines_above = || above.lines().rev().take(MAX_LINES_ABOVE);
    if is_list_item(rest)
        && let Some(opening) = lines_above().find(|line| !is_blank(line) && !is_list_item(line))
        && OPENS_LIST_OF_BANS.is_match(opening)
        && !FALSE_NEGATION.is_match(opening)
    {
        return true;
    }
    let heading = lines_above().find(|line| line.starts_with('#'));
    heading.is_some_and(|heading| WARNING_HEADING.is_match(heading))
}

pub fn is_blank(line: &str) -> bool {
    line.trim().is_empty()
}

fn is_list_item(line: &str) -> bool {
    line.trim_start().starts_with(['-', '*'])
}

/// Whether a hit in code is in a comment, or in a string that is only printed.
pub fn is_comment_or_printed(hit: &Hit) -> bool {
    if starts_with_any(&hit.text, &["# ", "// ", "* "]) {
        return true;
    }
    if !starts_with_any(&hit.text, &["echo ", "print(", "printf ", "console."]) {
        return false;
    }
    let is_in_string = hit.before_match().matches('"').count() % 2 == 1;
    // A printed string can still run a command, or read a file.
    is_in_string && !hit.text.contains("$(") && !READ_CALL.is_match(&hit.text)
}

/// Whether a hit in code is in a docstring or an error's text, which is shown and not run.
pub fn is_in_message(file_text: &str, hit: &Hit) -> bool {
    is_in_docstring(file_text, hit)
        || starts_with_any(&hit.text, &["sys.exit(\"", "raise ", "throw new "])
}

fn is_in_docstring(file_text: &str, hit: &Hit) -> bool {
    const QUOTES: &str = r#"""""#;
    // The docstring may open on the hit's own line.
    let mut end = hit.line_offset;
    if let Some(indent) = hit.text.find(QUOTES)
        && indent < hit.match_start
        && is_blank(&hit.text[..indent])
    {
        end += indent + QUOTES.len();
    }
    let Some((before_quotes, _)) = file_text[..end].rsplit_once(QUOTES) else {
        return false;
    };
    let quotes_open = before_quotes.matches(QUOTES).count() % 2 == 0;
    quotes_open && docstring_may_follow(before_quotes)
}

/// A Python docstring starts a line, and comes first in its file or after a line that ends in `:`.
fn docstring_may_follow(before: &str) -> bool {
    if before.is_empty() {
        return true;
    }
    if !before.trim_end_matches([' ', '\t']).ends_with('\n') {
        return false;
    }
    for line in before.lines().rev() {
        let code = line.split('#').next().unwrap_or_default().trim();
        if !code.is_empty() {
            return code.ends_with(':');
        }
    }
    true
}

fn starts_with_any(line: &str, prefixes: &[&str]) -> bool {
    let line = line.trim_start();
    prefixes.iter().any(|prefix| line.starts_with(prefix))
}
