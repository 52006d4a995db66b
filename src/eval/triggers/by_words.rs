//! A free estimate of which skill a request would go to: the one whose name and description share
//! the most telling words with it. A model reads meaning, so this is only a hint.

use crate::analysis::search::bm25::Index;
use crate::analysis::search::terms;
use crate::eval::plain_agent::ListedSkill;

/// Of the name, and of the description.
const FIELD_WEIGHTS: [f32; 2] = [1.5, 1.0];

pub struct WordMatcher<'a> {
    listed: &'a [ListedSkill],
    index: Index,
}

impl<'a> WordMatcher<'a> {
    pub fn new(listed: &'a [ListedSkill]) -> Self {
        let fields = listed.iter().map(|it| [&*it.name, &*it.description]);
        let documents: Vec<_> = fields.collect();
        Self {
            listed,
            index: Index::new(&documents, FIELD_WEIGHTS),
        }
    }

    /// How well each of the listed skills fits, in their order.
    pub fn scores(&self, request: &str) -> Vec<f32> {
        self.index.scores(&terms::distinct_words(request))
    }

    /// `None` if no skill shares a word with it. Of several that fit alike, the first.
    pub fn best_for(&self, request: &str) -> Option<&'a str> {
        let scores = self.scores(request);
        let mut best = None;
        let mut best_score = 0.0;
        for (skill, score) in self.listed.iter().zip(scores) {
            if score > best_score {
                best = Some(skill.name.as_str());
                best_score = score;
            }
        }
        best
    }
}
