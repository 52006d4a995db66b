//! Splits text into words, and turns each into a term: the hash of its English stem.

use std::cell::RefCell;

use rust_stemmers::{Algorithm, Stemmer};
use rustc_hash::{FxHashMap, FxHashSet};

use super::east_asian;

/// The hash of a stem, so that "tests" and "Testing" are the same term.
pub type Term = u64;

/// A word as it was written, and its term.
#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub text: &'a str,
    pub term: Term,
}

const STOP_WORDS: &str = "a about after all also am an and any are as at be been before being but \
    by can could did do does for from get had has have he help her here his how i if in into is it \
    its just let like ll me more my need no not of on one or our out over please re s she should \
    so some such t than that the their them then there these they this those to too up us use used \
    using ve very want was we were what when where which while who why will with would you your";

/// Anything longer is a hash or encoded data.
const MAX_WORD_BYTES: usize = 40;

thread_local! {
    /// From the hash of a word to its term, or to `None` for a stop word. Stemming costs far more
    /// than a look-up, and words repeat.
    static TERMS: RefCell<FxHashMap<u64, Option<Term>>> = RefCell::new(stop_words());
}

fn stop_words() -> FxHashMap<u64, Option<Term>> {
    let words = STOP_WORDS.split_whitespace();
    words.map(|word| (hash(word), None)).collect()
}

/// FNV-1a, ignoring ASCII case.
fn hash(word: &str) -> u64 {
    const OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
    const PRIME: u64 = 0x0100_0000_01b3;
    word.bytes().fold(OFFSET_BASIS, |hash, byte| {
        (hash ^ u64::from(byte.to_ascii_lowercase())).wrapping_mul(PRIME)
    })
}

/// `#` and `+` may end a word, as in C# and C++.
fn split_words<'a>(text: &'a str, mut visit: impl FnMut(&'a str)) {
    for word in text.split(|c: char| !c.is_alphanumeric() && c != '#' && c != '+') {
        let word = word.trim_start_matches(['#', '+']);
        if word.is_ascii() {
            visit(word);
        } else {
            east_asian::split(word, &mut visit);
        }
    }
}

/// Calls `visit` with each word of the text that is not a stop word.
pub fn for_each_word<'a>(text: &'a str, mut visit: impl FnMut(Word<'a>)) {
    let stemmer = Stemmer::create(Algorithm::English);
    TERMS.with_borrow_mut(|terms| {
        split_words(text, |word| {
            if word.is_empty() || word.len() > MAX_WORD_BYTES {
                return;
            }
            let term = *terms
                .entry(hash(word))
                .or_insert_with(|| Some(hash(&stemmer.stem(&word.to_lowercase()))));
            if let Some(term) = term {
                visit(Word { text: word, term });
            }
        });
    });
}

/// The first word for each term, in the text's order.
pub fn distinct_words(text: &str) -> Vec<Word<'_>> {
    let mut words = Vec::new();
    let mut seen = FxHashSet::default();
    for_each_word(text, |word| {
        if seen.insert(word.term) {
            words.push(word);
        }
    });
    words
}

/// Each term once, in the text's order.
pub fn distinct_terms(text: &str) -> Vec<Term> {
    let words = distinct_words(text).into_iter();
    words.map(|word| word.term).collect()
}
