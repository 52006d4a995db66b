//! Combines and orders the scores of documents.

/// The least that a score is divided by.
pub const MIN_DIVISOR: f32 = 1e-6;

/// The score of the document at `index` in some list.
#[derive(Clone, Copy)]
pub struct Scored {
    pub index: usize,
    pub score: f32,
}

impl Scored {
    /// The score to three decimal places, as output shows it.
    pub fn rounded(self) -> f64 {
        f64::from((self.score * 1000.0).round()) / 1000.0
    }
}

/// The highest `limit` of the scores that `keep` accepts, best first. Ties go to the lower index.
pub fn best(scores: &[f32], limit: usize, keep: fn(f32) -> bool) -> Vec<Scored> {
    let mut kept = Vec::new();
    for (index, &score) in scores.iter().enumerate() {
        if keep(score) {
            kept.push(Scored { index, score });
        }
    }
    let best_first =
        |a: &Scored, b: &Scored| b.score.total_cmp(&a.score).then(a.index.cmp(&b.index));
    if kept.len() > limit {
        kept.select_nth_unstable_by(limit, best_first);
        kept.truncate(limit);
    }
    kept.sort_unstable_by(best_first);
    kept
}

/// One score for each document, in which words and meaning count equally.
pub fn fuse(by_words: &[f32], by_meaning: &[f32]) -> Vec<f32> {
    let by_words = rescaled(by_words);
    let by_meaning = rescaled(by_meaning);
    let pairs = by_words.into_iter().zip(by_meaning);
    pairs.map(|(a, b)| (a + b) / 2.0).collect()
}

/// 0 for no scores.
pub fn mean(scores: &[f32]) -> f32 {
    scores.iter().sum::<f32>() / scores.len().max(1) as f32
}

/// The best score becomes 1, and the mean and all below it become 0.
fn rescaled(scores: &[f32]) -> Vec<f32> {
    let mean = mean(scores);
    let highest = scores.iter().copied().fold(f32::MIN, f32::max);
    let range = (highest - mean).max(MIN_DIVISOR);
    scores
        .iter()
        .map(|score| ((score - mean) / range).max(0.0))
        .collect()
}
