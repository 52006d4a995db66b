//! BM25F: each field has its own weight and its own usual length.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::terms::{self, Term};

const SATURATION: f32 = 1.2;
const LENGTH_PENALTY: f32 = 0.75;

pub struct Index {
    /// For each term, the documents that have it, in order, each with how much, from 0 to 1.
    postings: FxHashMap<Term, Vec<(u32, f32)>>,
    len: usize,
}

impl Index {
    pub fn new<T: AsRef<str> + Sync, const N: usize>(
        documents: &[[T; N]],
        weights: [f32; N],
    ) -> Self {
        let usual: [f32; N] = std::array::from_fn(|field| {
            let lengths: Vec<_> = documents
                .iter()
                .map(|fields| fields[field].as_ref().len())
                .filter(|length| *length > 0)
                .collect();
            lengths.iter().sum::<usize>().max(1) as f32 / lengths.len().max(1) as f32
        });
        let count = |fields: &[T; N]| {
            let mut counts = FxHashMap::<Term, f32>::default();
            for ((text, weight), usual) in fields.iter().map(AsRef::as_ref).zip(weights).zip(usual)
            {
                let each =
                    weight / (1.0 - LENGTH_PENALTY + LENGTH_PENALTY * text.len() as f32 / usual);
                terms::each(text, |_, term| *counts.entry(term).or_default() += each);
            }
            counts
        };
        let mut postings = FxHashMap::<_, Vec<_>>::default();
        for (batch, first) in documents.chunks(512).zip((0..).step_by(512)) {
            for (counts, document) in batch
                .par_iter()
                .map(count)
                .collect::<Vec<_>>()
                .into_iter()
                .zip(first..)
            {
                counts.into_iter().for_each(|(term, count)| {
                    postings
                        .entry(term)
                        .or_default()
                        .push((document, count / (count + SATURATION)))
                });
            }
        }
        Self {
            postings,
            len: documents.len(),
        }
    }

    /// How much a term tells: more, the rarer it is.
    pub fn rarity(&self, term: Term) -> f32 {
        let with = self.postings.get(&term).map_or(0, Vec::len) as f32;
        (1.0 + (self.len as f32 - with + 0.5) / (with + 0.5)).ln()
    }

    /// The rarity of a term that one document has.
    pub fn rarest(&self) -> f32 {
        (1.0 + (self.len as f32 - 0.5) / 1.5).ln()
    }

    /// How much of the term a document has, from 0 to 1.
    pub fn presence(&self, term: Term, document: usize) -> f32 {
        let list = self.postings.get(&term).map_or(&[][..], Vec::as_slice);
        list.binary_search_by_key(&(document as u32), |posting| posting.0)
            .map_or(0.0, |found| list[found].1)
    }

    /// Every document's score.
    pub fn scores(&self, query: &[(&str, Term)]) -> Vec<f32> {
        let mut scores = vec![0.0; self.len];
        for (_, term) in query {
            let rarity = self.rarity(*term);
            self.postings
                .get(term)
                .into_iter()
                .flatten()
                .for_each(|&(document, presence)| scores[document as usize] += rarity * presence);
        }
        scores
    }
}
