//! Whether a grader's quote is really in the work, and whether a statement needs one.

use unicode_normalization::UnicodeNormalization;

/// A piece with fewer characters could be found in anything, so it must be a whole word.
const MIN_FREE_CHARS: usize = 4;
/// A quote of nothing but these is no evidence.
const FILLER_WORDS: &str = "the a an and or but of to in on at by for from with as is are was were \
    be been it its this that these those there here i you we they he she has have had will";
const NEGATIONS: &str = "not no never none nothing neither nor avoid avoids avoided omit \
    omits omitted refrain refrains cannot";
/// skilldeck's own labels show nothing about the work.
const LABELS: [&str; 5] = [
    "[tool call]",
    "[tool result]",
    "[file]",
    "[user]",
    "[agent]",
];

/// Whether the quote is in the text. Case, spacing, emphasis, the style of dashes and quotation
/// marks, and punctuation at its ends may differ, and `...` may skip text. The words may not.
pub fn is_quoted(quote: &str, text: &str) -> bool {
    let quote = bare(quote);
    let text = bare(text);
    if !quote.is_empty() && trimmed(&quote) == trimmed(&text) {
        return true;
    }
    let mut words = quote.split_whitespace().map(trimmed);
    if words.all(|word| word.is_empty() || is_among(FILLER_WORDS, word)) {
        return false;
    }
    let mut rest = text.as_str();
    for piece in quote.replace("[...]", "...").split("...").map(trimmed) {
        match end_of(piece, rest) {
            Some(end) => rest = &rest[end..],
            None => return false,
        }
    }
    true
}

fn end_of(piece: &str, text: &str) -> Option<usize> {
    let is_free = piece.is_empty() || piece.chars().count() >= MIN_FREE_CHARS;
    let mut starts = text.match_indices(piece).map(|(start, _)| start);
    // A long piece may stop inside a word, but never inside a number.
    let joins = |c: char| c.is_numeric() || (!is_free && c.is_alphabetic());
    let start = starts.find(|&start| {
        let cuts_start = piece.starts_with(joins) && text[..start].ends_with(joins);
        let cuts_end = piece.ends_with(joins) && text[start + piece.len()..].starts_with(joins);
        !cuts_start && !cuts_end
    })?;
    Some(start + piece.len())
}

/// Whether the quote would be there but for its numbers, such as a date or a duration.
pub fn is_quoted_but_for_numbers(quote: &str, text: &str) -> bool {
    let quote = quote.replace(char::is_numeric, "");
    let text = text.replace(char::is_numeric, "");
    is_quoted(&quote, &text) || (!bare(&quote).is_empty() && bare(&text).contains(&bare(&quote)))
}

fn trimmed(text: &str) -> &str {
    text.trim_matches([' ', '.', ',', ';', ':', '!', '?', '。'])
}

fn bare(text: &str) -> String {
    // This also makes `…` three full stops, and a no-break space a plain one.
    let mut text: String = text.nfkc().collect();
    for label in LABELS {
        text = text.replace(label, " ");
    }
    let unmarked = text
        .replace("\\n", " ")
        .replace(['*', '`', '"', '\'', '“', '”', '‘', '’', '\\'], "")
        .replace(['‐', '‒', '–', '—', '―', '−'], "-")
        .replace("--", "-")
        .to_lowercase();
    let spaced = unmarked.split_whitespace().collect::<Vec<_>>().join(" ");
    spaced.replace(" - ", "-")
}

/// Whether its first clause says that something is not there, which no quote could show.
pub fn claims_absence(statement: &str) -> bool {
    let statement = statement.to_lowercase().replace(['’'], "'");
    let mut statement = statement.replace("n't", " not");
    for bound in ["no fewer", "no less", "no more", "not only"] {
        statement = statement.replace(bound, "");
    }
    let mut words = statement.split_whitespace();
    for word in words.by_ref() {
        if is_among(NEGATIONS, word.trim_matches(|c: char| !c.is_alphanumeric())) {
            return true;
        }
        if matches!(word, "and" | "but") || word.ends_with([',', ';']) {
            break;
        }
    }
    false
}

/// Whether it may be about an absence, or may only mention one: "Gives the total without rounding".
pub fn may_claim_absence(statement: &str) -> bool {
    let statement = statement.to_lowercase();
    ["without ", "free of ", "no more than "]
        .iter()
        .any(|it| statement.contains(it))
}

fn is_among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quote_may_differ_in_form_and_not_in_words() {
        let work = "The **total** is\n3 — in all, or -4 at worst\n[tool call] shell";
        for (quote, holds) in [
            ("total  is 3", true),
            ("The total is 3.", true),
            ("the total ... at worst", true),
            ("total is… in all [...] worst", true),
            ("is 3-in all", true),
            ("3 -- in all", true),
            ("3", true),
            ("at worst ... total", false),
            ("total is 4", false),
            ("or 4 at worst", false),
            ("the", false),
            ("The ... is", false),
            ("t", false),
            ("...", false),
            ("", false),
            ("tool call", false),
        ] {
            assert_eq!(is_quoted(quote, work), holds, "{quote}");
        }
        assert!(!is_quoted("The total is 1250", "The total is 12500"));
        assert!(is_quoted("It is", "It is."));
    }

    #[test]
    fn only_a_first_clause_makes_a_claim_of_absence() {
        for (statement, holds) in [
            ("Does not mention the price", true),
            ("It doesn’t apologise", true),
            ("No secret is leaked", true),
            ("Lists no fewer than three teas", false),
            ("Gives the total without rounding", false),
            ("Names the total and does not round it", false),
            ("Notes the price", false),
        ] {
            assert_eq!(claims_absence(statement), holds, "{statement}");
        }
    }
}
