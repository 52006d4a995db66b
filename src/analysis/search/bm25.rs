//! Ranking by words, with BM25F: each field of a document has its own weight and mean length.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::terms::{self, Term, Word};

/// BM25's `k1`: how soon more uses of a term stop counting.
const SATURATION: f32 = 1.2;
/// BM25's `b`: how much less a term counts in a long field.
const LENGTH_PENALTY: f32 = 0.75;
/// How many documents are counted in parallel, which bounds the memory for their counts.
const BATCH: usize = 512;

pub struct Index {
    /// For each term, the documents that have it, in order.
    postings: FxHashMap<Term, Vec<Posting>>,
    documents: usize,
}

struct Posting {
    document: u32,
    /// How much of the term the document has, from 0 to 1.
    frequency: f32,
}

struct Field {
    weight: f32,
    mean_length: f32,
}

impl Index {
    /// Each document is the text of its `N` fields, in the order of `weights`.
    pub fn new<const N: usize>(documents: &[[&str; N]], weights: [f32; N]) -> Self {
        let fields: [Field; N] = std::array::from_fn(|field| Field {
            weight: weights[field],
            mean_length: mean_length(documents.iter().map(|texts| texts[field])),
        });
        let mut index = Self {
            postings: FxHashMap::default(),
            documents: 0,
        };
        for batch in documents.chunks(BATCH) {
            let counted: Vec<_> = batch
                .par_iter()
                .map(|texts| count_terms(texts, &fields))
                .collect();
            for counts in counted {
                index.add_document(counts);
            }
        }
        index
    }

    fn add_document(&mut self, counts: FxHashMap<Term, f32>) {
        for (term, count) in counts {
            self.postings.entry(term).or_default().push(Posting {
                document: self.documents as u32,
                frequency: count / (count + SATURATION),
            });
        }
        self.documents += 1;
    }

    fn postings(&self, term: Term) -> &[Posting] {
        self.postings.get(&term).map_or(&[], Vec::as_slice)
    }

    /// The term's inverse document frequency: the fewer documents have it, the higher.
    pub fn rarity(&self, term: Term) -> f32 {
        self.rarity_among(self.postings(term).len())
    }

    /// The rarity of a term that one document has.
    pub fn rarity_of_unique_term(&self) -> f32 {
        self.rarity_among(1)
    }

    fn rarity_among(&self, documents_with_term: usize) -> f32 {
        let with = documents_with_term as f32;
        (1.0 + (self.documents as f32 - with + 0.5) / (with + 0.5)).ln()
    }

    pub fn document_has(&self, document: usize, term: Term) -> bool {
        self.postings(term)
            .binary_search_by_key(&(document as u32), |posting| posting.document)
            .is_ok()
    }

    /// Every document's score.
    pub fn scores(&self, query: &[Word]) -> Vec<f32> {
        let mut scores = vec![0.0; self.documents];
        for word in query {
            let rarity = self.rarity(word.term);
            for posting in self.postings(word.term) {
                scores[posting.document as usize] += rarity * posting.frequency;
            }
        }
        scores
    }
}

/// In bytes, of the texts that are not empty.
fn mean_length<'a>(texts: impl Iterator<Item = &'a str>) -> f32 {
    let mut bytes = 0;
    let mut count = 0_usize;
    for text in texts.filter(|text| !text.is_empty()) {
        bytes += text.len();
        count += 1;
    }
    bytes.max(1) as f32 / count.max(1) as f32
}

/// The uses of each term in one document, weighted by the field that they are in.
fn count_terms(texts: &[&str], fields: &[Field]) -> FxHashMap<Term, f32> {
    let mut counts = FxHashMap::<Term, f32>::default();
    for (text, field) in texts.iter().zip(fields) {
        let dilution =
            1.0 - LENGTH_PENALTY + LENGTH_PENALTY * text.len() as f32 / field.mean_length;
        let per_use = field.weight / dilution;
        terms::for_each_word(text, |word| {
            *counts.entry(word.term).or_default() += per_use
        });
    }
    counts
}
