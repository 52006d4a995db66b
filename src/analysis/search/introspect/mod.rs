//! Looks things up in the project, and in skilldeck's own docs, skills and source.
//!
//! An answer may go to a model unasked, so `corpus` never reads a hidden, ignored or secret file.

mod answer;
mod chunks;
mod corpus;

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

pub use self::answer::{Answer, Indexed, ListedFile, Passage};
use self::chunks::Chunk;
pub use self::corpus::page;
use self::corpus::{BUILT_IN_PREFIX, Corpus, Limits, TextFile};
use super::bm25::Index;
use super::vectors::Vectors;
use super::{scores, terms};
use crate::analysis::project::Snapshot;
use crate::base::failure::{Kind, Result};
use crate::base::sync::blocking;
use crate::base::text::{excerpt, line_range};

const DEFAULT_LIMIT: usize = 5;
/// For a passage's file name, title and text.
const FIELD_WEIGHTS: [f32; 3] = [1.0, 2.0, 1.0];
/// The source and the agents' prompts repeat the docs' words many times over and answer fewer
/// questions, so their scores are halved.
const DEMOTED_FOLDERS: [&str; 3] = ["src", "skills/library/agents", "skills/library/roles"];
/// How many of the best passages by words are embedded, even if they are skilldeck's source.
const ALWAYS_EMBEDDED: usize = 40;

/// With a query it is a search. Without one it reads the file, or lists those that match.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Request {
    pub query: Option<String>,
    /// Only the files with this in their path.
    pub file: Option<String>,
    pub start_line: Option<u64>,
    pub end_line: Option<u64>,
    /// The most passages to give.
    pub limit: Option<usize>,
}

/// Whether the asker may see a file of the project, given its real path.
pub type Filter = Arc<dyn Fn(&Path) -> bool + Send + Sync>;

/// The filter for an asker with no limits of its own, such as the user.
pub fn unfiltered() -> Filter {
    Arc::new(|_| true)
}

/// Embeds every passage that has no vector yet.
pub async fn index(snapshot: &Snapshot, vectors: &Vectors) -> Result<Indexed> {
    let chunks = Corpus::read(snapshot, "", Limits::SEARCH, &unfiltered()).chunks();
    let texts: Vec<_> = chunks.iter().map(Chunk::text_to_embed).collect();
    let embedded = vectors.add(&texts).await?;
    Ok(Indexed::new(vectors.model(), texts.len(), embedded))
}

pub async fn answer(
    snapshot: &Snapshot,
    request: &Request,
    vectors: Option<&Vectors>,
    may_see: Filter,
) -> Result<Answer> {
    let path_part = request
        .file
        .as_deref()
        .unwrap_or_default()
        .trim_start_matches("./");
    let query = request.query.as_deref().unwrap_or_default();
    if !query.trim().is_empty() {
        let corpus = read_corpus(snapshot, path_part, Limits::SEARCH, may_see).await?;
        return search(
            corpus,
            query,
            request.limit.unwrap_or(DEFAULT_LIMIT),
            vectors,
        )
        .await;
    }
    let corpus = read_corpus(snapshot, path_part, Limits::LISTING, may_see).await?;
    let Some(file) = named_file(&corpus.files, path_part) else {
        return Ok(Answer::Listing {
            contents: corpus.files.iter().map(listed).collect(),
            omitted_files: corpus.omitted,
        });
    };
    let text = line_range(&file.text, request.start_line, request.end_line)
        .map_err(|why| Kind::InvalidArgs.because(format!("{} {why}", file.name)))?;
    Ok(Answer::File {
        file: file.name.clone(),
        start_line: request.start_line.unwrap_or(1),
        text,
    })
}

/// Fails if no file matches.
async fn read_corpus(
    snapshot: &Snapshot,
    path_part: &str,
    limits: Limits,
    may_see: Filter,
) -> Result<Corpus> {
    let snapshot = snapshot.clone();
    let path_part = path_part.to_owned();
    blocking(move || {
        let corpus = Corpus::read(&snapshot, &path_part, limits, &may_see);
        if corpus.files.is_empty() {
            return Err(Kind::NotFound.because(format!(
                "no text file of up to 512 KiB has `{path_part}` in its path; \
                 introspect with no arguments lists them"
            )));
        }
        Ok(corpus)
    })
    .await
}

/// The only file, or the one with exactly this path.
fn named_file<'a>(files: &'a [TextFile], path: &str) -> Option<&'a TextFile> {
    if let [only] = files {
        return Some(only);
    }
    files
        .iter()
        .find(|file| file.name == path || file.name.strip_prefix(BUILT_IN_PREFIX) == Some(path))
}

fn listed(file: &TextFile) -> ListedFile {
    let title = file.text.lines().find_map(title_in);
    ListedFile {
        file: file.name.clone(),
        lines: file.text.lines().count(),
        title: excerpt(title.unwrap_or_default(), 80),
    }
}

/// A skill's description, a Markdown title or a Rust module's comment.
fn title_in(line: &str) -> Option<&str> {
    let marks = ["description: ", "# ", "//! "];
    marks.iter().find_map(|mark| line.strip_prefix(mark))
}

async fn search(
    corpus: Corpus,
    query: &str,
    limit: usize,
    vectors: Option<&Vectors>,
) -> Result<Answer> {
    let omitted_files = corpus.omitted;
    let owned_query = query.to_owned();
    let (chunks, mut scores) = blocking(move || {
        let chunks = corpus.chunks();
        let scores = scores_by_words(&chunks, &owned_query);
        Ok((chunks, scores))
    })
    .await?;
    if let Some(vectors) = vectors {
        let by_meaning = scores_by_meaning(&chunks, &scores, query, vectors).await?;
        scores = scores::fuse(&scores, &by_meaning);
    }
    for (score, chunk) in scores.iter_mut().zip(&chunks) {
        if DEMOTED_FOLDERS
            .iter()
            .any(|folder| is_built_in(chunk, folder))
        {
            *score *= 0.5;
        }
    }
    let best = scores::best(&scores, limit, |score| score > 0.0);
    let results = best.into_iter().map(|scored| Passage {
        chunk: chunks[scored.index].clone(),
        score: scored.rounded(),
    });
    Ok(Answer::Search {
        results: results.collect(),
        embedder: vectors.map(|vectors| vectors.model().to_owned()),
        omitted_files,
    })
}

/// Whether the passage comes from this folder of skilldeck's own.
fn is_built_in(chunk: &Chunk, folder: &str) -> bool {
    let path = chunk.file.strip_prefix(BUILT_IN_PREFIX);
    path.is_some_and(|path| path.starts_with(folder))
}

fn scores_by_words(chunks: &[Chunk], query: &str) -> Vec<f32> {
    let documents: Vec<_> = chunks
        .iter()
        .map(|chunk| {
            [
                chunk.file.trim_start_matches(BUILT_IN_PREFIX),
                &chunk.title,
                &chunk.text,
            ]
        })
        .collect();
    Index::new(&documents, FIELD_WEIGHTS).scores(&terms::distinct_words(query))
}

/// Each passage's cosine with the query.
///
/// Embedding all of skilldeck's source would hold the first answer up for minutes. So until
/// `--index` has done that, only its best passages by words are embedded, and the rest get the mean.
async fn scores_by_meaning(
    chunks: &[Chunk],
    by_words: &[f32],
    query: &str,
    vectors: &Vectors,
) -> Result<Vec<f32>> {
    let best_by_words = scores::best(by_words, ALWAYS_EMBEDDED, |_| true);
    let mut embedded = Vec::new();
    let mut texts = Vec::new();
    for (index, chunk) in chunks.iter().enumerate() {
        let text = chunk.text_to_embed();
        if !is_built_in(chunk, "src")
            || best_by_words.iter().any(|best| best.index == index)
            || vectors.is_cached(&text)
        {
            embedded.push(index);
            texts.push(text);
        }
    }
    let cosines = vectors.similarities(query, &texts).await?;
    let mut all = vec![scores::mean(&cosines); chunks.len()];
    for (index, cosine) in embedded.into_iter().zip(cosines) {
        all[index] = cosine;
    }
    Ok(all)
}
