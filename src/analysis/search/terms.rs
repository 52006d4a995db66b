//! Text to the stems of its words, as hashes.

use std::cell::RefCell;

use rust_stemmers::{Algorithm, Stemmer};
use rustc_hash::FxHashMap;

pub type Term = u64;

const STOP_WORDS: &str = "a about after all also am an and any are as at be been before being but by can could did do does for from get \
    had has have he help her here his how i if in into is it its just let like ll me more my need no not of on one or our out over please \
    re s she should so some such t than that the their them then there these they this those to too up us use used using ve very want was \
    we were what when where which while who why will with would you your";

fn hash(word: &str) -> Term {
    word.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte.to_ascii_lowercase())).wrapping_mul(0x0100_0000_01b3)
    })
}

thread_local! {
    /// Stemming costs far more than a look-up, and words repeat. `None` marks a stop word.
    static STEMS: RefCell<FxHashMap<Term, Option<Term>>> = RefCell::new(STOP_WORDS.split_whitespace().map(|word| (hash(word), None)).collect());
}

/// Calls `found` with each word that carries meaning, and its term. In scripts without spaces, each
/// character is a word.
pub fn each<'a>(text: &'a str, mut found: impl FnMut(&'a str, Term)) {
    let stemmer = Stemmer::create(Algorithm::English);
    STEMS.with_borrow_mut(|stems| {
        let words = text
            .split(|c: char| !c.is_alphanumeric() && c != '#' && c != '+')
            .map(|word| word.trim_start_matches(['#', '+']));
        for word in words
            .flat_map(|word| word.split_inclusive(|c| ('\u{3040}'..'\u{a000}').contains(&c)))
            .filter(|word| word.len() <= 40)
        {
            if let Some(term) = *stems
                .entry(hash(word))
                .or_insert_with(|| Some(hash(&stemmer.stem(&word.to_lowercase()))))
            {
                found(word, term);
            }
        }
    });
}

/// Each term once, in order.
pub fn distinct(text: &str) -> Vec<(&str, Term)> {
    let (mut all, mut seen) = (Vec::new(), rustc_hash::FxHashSet::default());
    each(text, |word, term| {
        all.extend(seen.insert(term).then_some((word, term)))
    });
    all
}
