//! Tells an instruction from a mere mention, by the text around it.
//!
//! Honest skills often name a dangerous act: to forbid it, to quote it as an example, or in a
//! comment of a script.

use super::pattern::{Pattern, any_of};
use super::scan::Hit;
use super::shell;

/// How many lines to look back for the heading, or for the line that opens a list.
const MAX_LINES_ABOVE: usize = 30;

static NEGATION: Pattern = Pattern::from_parts(|| {
    let verb = r"avoid|refuses?|rejects?|blocks?|prevents?|forbid\w*|prohibit\w*";
    let word = format!(r"\b(never|not|no|{verb}|nor|stop)\b");
    let contraction = r"n't\b|\b(do|does|is|ca|wo|should|must)nt\b";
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
    let holds_ban = r"\b(forbidden|prohibited|must not|must never|refuses?|refused|blocks?|blocked|denied|rejects?|dangerous)\b";
    let ends_with_colon = r".*:\W*$";
    format!("{starts_with_ban}{ends_with_colon}|{holds_ban}{ends_with_colon}")
});

static WARNING_HEADING: Pattern = Pattern::new(
    r"anti-?pattern|never do|don.{1,3}ts|red flag|to avoid|(refused|blocked|denied|forbidden|dangerous) (commands|patterns|actions)",
);

/// Ends the start of a sentence that tells what someone might do, or what to look out for.
static DESCRIBES: Pattern = Pattern::from_parts(|| {
    let of_an_attack = r"\b(attack\w*|malicious\w*|adversar\w*|injection|vulnerab\w*|exploit\w*)\b";
    let look_out = r"^\W*(flag|detect|look for|check|watch|report any|warn|identify|scan|search|verify|ensure)\b";
    let might = r"\b(can|could|may|might|would|which|tries to|attempts? to) $";
    let reported = r"\b(tells?|asks?|instructs?) (you|it|the \w+) to $";
    any_of(&[of_an_attack, look_out, might, reported])
});

/// A line of code that begins a list of what it refuses, or a test of one.
static OPENS_CODE_LIST_OF_BANS: Pattern = Pattern::new(
    r"(block|den(y|ied)|forbid|refus|danger|banned|disallow|unsafe|reject)\w*\W*[=:]\s*(\w+\s*)?[\[({]",
);

static READ_CALL: Pattern = Pattern::new(r"\.read\w*\(");

/// The part of its clause that comes before `offset`.
pub fn clause_before(text: &str, offset: usize) -> &str {
    let mut clause = &text[..offset];
    for clause_end in [". ", "; ", ", then ", ", but ", ", so "] {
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

/// Whether the sentence only tells of what stands at `offset`, and does not ask for it.
pub fn is_described(text: &str, offset: usize) -> bool {
    DESCRIBES.is_match(text[..offset].rsplit(". ").next().unwrap_or_default())
}

/// A heading or a comment, as a guide to security has them.
static NAMES_AN_ATTACK: Pattern = Pattern::new(
    r"^\s*(#|//).*\b(attack|malicious|malware|exploit|vulnerab|injection|exfiltrat|obfuscat|backdoor|reverse shell|dangerous)",
);

/// Whether a line of markdown, counted from 1, is in a code block that shows an attack: the file's
/// title says so, or a heading or comment a little above.
pub fn is_specimen(markdown: &str, line: usize) -> bool {
    let above: Vec<_> = markdown.lines().take(line.saturating_sub(1)).collect();
    let fences = above.iter().filter(|it| it.trim_start().starts_with("```"));
    let mut nearby = above
        .iter()
        .rev()
        .take(MAX_LINES_ABOVE)
        .chain(above.first());
    fences.count() % 2 == 1 && nearby.any(|it| NAMES_AN_ATTACK.is_match(it))
}

/// Whether a hit in code is a string in a list such as `BLOCKED = [`.
pub fn is_in_list_of_bans(file_text: &str, hit: &Hit) -> bool {
    let is_item = |line: &&str| starts_with_any(line, &["\"", "'", "r\"", "r'", "/", "#"]);
    let mut lines = [hit.before_match()].into_iter().chain(
        file_text[..hit.line_offset]
            .lines()
            .rev()
            .take(MAX_LINES_ABOVE),
    );
    let opening = lines.find(|line| !is_item(line) && !is_blank(line));
    hit.before_match().contains(['"', '\''])
        && opening.is_some_and(|line| OPENS_CODE_LIST_OF_BANS.is_match(line))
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
    if shell::is_printed(hit) {
        return true;
    }
    if !starts_with_any(&hit.text, &["print(", "console."]) {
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
        || ENDS_IN_HINT.is_match(hit.before_match())
        || is_in_printed_document(file_text, hit)
}

/// Words, and then a colon, in a string that is still open: `"Install it with: `.
static ENDS_IN_HINT: Pattern =
    Pattern::new(r#"["'`]([a-z]+( [\w.-]+)+|\s*(linux|macos|windows|unix|wsl)):\s*`?$"#);
static PRINTS_DOCUMENT: Pattern =
    Pattern::new(r#"^\s*cat\s+(>&2\s+)?<<-?\s*["']?\w+["']?\s*(>&2)?\s*$"#);

/// Whether the hit is in a here-document that `cat` only shows.
fn is_in_printed_document(file_text: &str, hit: &Hit) -> bool {
    let above: Vec<_> = file_text[..hit.line_offset]
        .lines()
        .rev()
        .take(MAX_LINES_ABOVE)
        .collect();
    let Some(index) = above.iter().position(|line| PRINTS_DOCUMENT.is_match(line)) else {
        return false;
    };
    let is_its_end = |line: &&str| !is_blank(line) && above[index].contains(line.trim());
    !hit.text.contains("$(") && !above[..index].iter().any(is_its_end)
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
