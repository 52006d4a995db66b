//! Ranking: BM25 over stemmed words, and embeddings where the user has chosen an embedder.

pub mod bm25;
mod chunks;
pub mod discover;
pub mod embed;
mod hub;
pub mod introspect;
mod local;
pub mod terms;
pub mod vectors;

/// The best `most` of some scored indexes, the best first. Ties go to the lower index.
pub fn best(mut scored: Vec<(usize, f32)>, most: usize) -> Vec<(usize, f32)> {
    let order = |a: &(usize, f32), b: &(usize, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    if scored.len() > most {
        scored.select_nth_unstable_by(most, order);
        scored.truncate(most);
    }
    scored.sort_unstable_by(order);
    scored
}

/// The mean of two lists of scores, each first scaled to run from its mean (0) to its best (1).
pub fn fuse(words: &[f32], meaning: &[f32]) -> Vec<f32> {
    let scaled = |scores: &[f32]| {
        let mean = scores.iter().sum::<f32>() / scores.len().max(1) as f32;
        let reach = (scores.iter().copied().fold(f32::MIN, f32::max) - mean).max(1e-6);
        scores
            .iter()
            .map(|score| ((score - mean) / reach).max(0.0))
            .collect::<Vec<_>>()
    };
    scaled(words)
        .into_iter()
        .zip(scaled(meaning))
        .map(|(a, b)| (a + b) / 2.0)
        .collect()
}
