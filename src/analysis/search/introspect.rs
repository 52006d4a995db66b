//! Looks things up in skilldeck's own docs, skills and source, and in the project.

use std::path::Path;
use std::sync::Arc;

use include_dir::{Dir, include_dir};
use serde::Deserialize;
use serde_json::{Value, json};

use super::bm25::Index;
use super::chunks::{self, Chunk};
use super::vectors::Vectors;
use super::{best, fuse, terms};
use crate::analysis::project::{Snapshot, exceptions, library, litter};
use crate::base::config::Home;
use crate::base::disk;
use crate::base::doc::{Doc, Tone, row};
use crate::base::encoding::Decoded;
use crate::base::failure::{Kind, Result};
use crate::base::gitignore::EntryKind;
use crate::base::sync::blocking;

static DOCS: Dir = include_dir!("$CARGO_MANIFEST_DIR/docs");
static SOURCE: Dir = include_dir!("$CARGO_MANIFEST_DIR/src");

/// Sets skilldeck's own files apart from the project's.
const OWN: &str = "skilldeck:";
const MAX_FILE: u64 = 512 << 10;

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Request {
    pub query: Option<String>,
    pub file: Option<String>,
    pub start_line: Option<u64>,
    pub end_line: Option<u64>,
    pub limit: Option<usize>,
}

/// Whether the asker may see a file of the project.
pub type Filter = Arc<dyn Fn(&Path) -> bool + Send + Sync>;

/// A page of the docs that is built in.
pub fn page(path: &str) -> Option<&'static str> {
    DOCS.get_file(path)?.contents_utf8()
}

fn own_files() -> Vec<(String, &'static str)> {
    fn collect(prefix: &str, folder: &'static Dir, all: &mut Vec<(String, &'static str)>) {
        let files = folder.files().filter(|file| {
            !file
                .path()
                .iter()
                .any(|part| part == "snapshots" || part == "tests.rs")
        });
        all.extend(files.filter_map(|file| {
            Some((
                format!("{OWN}{prefix}/{}", disk::slashed(file.path())),
                file.contents_utf8()?,
            ))
        }));
        folder.dirs().for_each(|inner| collect(prefix, inner, all));
    }
    let mut all = Vec::new();
    [
        ("docs", &DOCS),
        ("skills/library", &library::FILES),
        ("src", &SOURCE),
    ]
    .into_iter()
    .for_each(|(prefix, folder)| collect(prefix, folder, &mut all));
    all
}

/// The text files that were read, the project's first.
#[derive(Default)]
struct Corpus {
    files: Vec<(String, String)>,
    /// How many of the project's files were passed over, for lack of room.
    omitted: usize,
}

/// How much of the project to read.
#[derive(Clone, Copy)]
struct Room {
    files: usize,
    bytes: usize,
}

const FOR_SEARCH: Room = Room {
    files: 20_000,
    bytes: 32 << 20,
};
const FOR_CONTENTS: Room = Room {
    files: 300,
    bytes: usize::MAX,
};

/// Passages go to a model unasked, so dot files and dot folders, where keys are kept, stay out. The skills in an
/// agent's folder are no secret.
fn is_searchable(path: &Path) -> bool {
    let is_hidden = |part: &std::ffi::OsStr| {
        let part = part.to_string_lossy();
        part.starts_with('.') || part.ends_with("recordings")
    };
    !exceptions::within_agent_skills(path)
        .unwrap_or(path)
        .iter()
        .any(is_hidden)
}

/// For the target of a link, which the walk did not judge.
fn is_ignored(snapshot: &Snapshot, real: &Path) -> bool {
    let is_listed = real
        .strip_prefix(snapshot.root())
        .is_ok_and(|path| snapshot.has(path));
    !is_listed
        && snapshot
            .ignore_rules_in(disk::parent(real))
            .ignores(real, EntryKind::File)
}

/// The files whose path holds `part`.
fn corpus(snapshot: &Snapshot, part: &str, room: Room, may_see: &Filter) -> Corpus {
    let home = Home::find();
    let own_folders: Vec<_> = [home.config, home.data]
        .iter()
        .filter_map(|folder| folder.canonicalize().ok())
        .collect();
    let read = |path: &Path| {
        let real = snapshot.root().join(path).canonicalize().ok()?;
        // A link is judged by where it leads, too.
        let is_open = is_searchable(real.strip_prefix(snapshot.root()).ok()?)
            && !own_folders
                .iter()
                .any(|folder| real.starts_with(folder) && !snapshot.root().starts_with(folder))
            && !litter::is_secret(&real)
            && (real == snapshot.root().join(path) || !is_ignored(snapshot, &real));
        if !is_open || !may_see(&real) {
            return None;
        }
        let text = Decoded::new(disk::read_limited(&real, MAX_FILE).ok()?).text;
        if text.contains('\0') {
            None
        } else {
            Some(text)
        }
    };

    let all = snapshot.files_within(Path::new(""));
    let mut paths: Vec<_> = all
        .filter(|path| is_searchable(path) && disk::slashed(path).contains(part))
        .collect();
    // Where room is short, the very file that was asked for and the skills' own files get it.
    paths.sort_by_cached_key(|path| {
        (
            ***path != *Path::new(part),
            snapshot.owners(path).is_empty(),
        )
    });
    let mut corpus = Corpus::default();
    let mut bytes = 0;
    for path in paths {
        if corpus.files.len() >= room.files || bytes >= room.bytes {
            corpus.omitted += 1;
        } else if let Some(text) = read(path) {
            bytes += text.len();
            corpus.files.push((disk::slashed(path), text));
        }
    }
    corpus
        .files
        .sort_by(|a, b| Path::new(&a.0).cmp(Path::new(&b.0)));
    for (name, text) in own_files() {
        if name.contains(part) {
            corpus.files.push((name, text.to_owned()));
        }
    }
    corpus
}

fn for_embedding(chunk: &Chunk) -> String {
    format!("{}\n{}", chunk.title, chunk.text)
}

fn cut(files: &[(String, String)]) -> Vec<Chunk> {
    files
        .iter()
        .flat_map(|(name, text)| chunks::cut(name, text))
        .collect()
}

/// Embeds every passage that has no vector yet. Gives how many there are, and how many were new.
pub async fn index(snapshot: &Snapshot, vectors: &Vectors) -> Result<(usize, usize)> {
    let texts: Vec<_> = cut(&corpus(
        snapshot,
        "",
        FOR_SEARCH,
        &(Arc::new(|_: &Path| true) as Filter),
    )
    .files)
    .iter()
    .map(for_embedding)
    .collect();
    Ok((texts.len(), vectors.of(&texts).await?.1))
}

pub async fn answer(
    snapshot: &Snapshot,
    request: &Request,
    vectors: Option<&Vectors>,
    may_see: Filter,
) -> Result<Value> {
    let (project, part) = (
        snapshot.clone(),
        request
            .file
            .as_deref()
            .unwrap_or_default()
            .trim_start_matches("./")
            .to_owned(),
    );
    let wanted = part.clone();
    let query = request
        .query
        .as_deref()
        .filter(|query| !query.trim().is_empty());
    let room = if query.is_some() {
        FOR_SEARCH
    } else {
        FOR_CONTENTS
    };
    let Corpus { files, omitted } =
        blocking(move || Ok(corpus(&project, &wanted, room, &may_see))).await?;
    let with_omitted = |mut answer: Value| {
        if omitted > 0 {
            answer["omitted_files"] = omitted.into();
        }
        answer
    };
    if files.is_empty() {
        return Err(Kind::NotFound.because(format!(
            "no text file of up to 512 KiB has `{part}` in its path; introspect with no arguments lists them"
        )));
    }
    if let Some(query) = query {
        return search(files, query, request.limit.unwrap_or(5), vectors)
            .await
            .map(with_omitted);
    }
    let exact = files
        .iter()
        .find(|(name, _)| *name == part || name.strip_prefix(OWN) == Some(&part));
    if let Some((name, text)) = exact.or(files.first().filter(|_| files.len() == 1)) {
        let text = crate::base::text::line_range(text, request.start_line, request.end_line)
            .map_err(|why| Kind::InvalidArgs.because(format!("{name} {why}")))?;
        return Ok(
            json!({"file": name, "start_line": request.start_line.unwrap_or(1), "text": text}),
        );
    }
    let entry = |(name, text): &(String, String)| {
        let title = text.lines().find_map(|line| {
            ["description: ", "# ", "//! "]
                .iter()
                .find_map(|mark| line.strip_prefix(mark))
        });
        json!({"file": name, "lines": text.lines().count(), "title": crate::base::text::excerpt(title.unwrap_or_default(), 80)})
    };
    Ok(with_omitted(
        json!({"contents": files.iter().map(entry).collect::<Value>()}),
    ))
}

async fn search(
    files: Vec<(String, String)>,
    query: &str,
    most: usize,
    vectors: Option<&Vectors>,
) -> Result<Value> {
    let words = query.to_owned();
    let (chunks, mut scores) = blocking(move || {
        let chunks = cut(&files);
        let fields: Vec<_> = chunks
            .iter()
            .map(|chunk| {
                [
                    chunk.file.trim_start_matches(OWN),
                    &chunk.title,
                    &chunk.text,
                ]
            })
            .collect();
        let scores = Index::new(&fields, [1.0, 2.0, 1.0]).scores(&terms::distinct(&words));
        Ok((chunks, scores))
    })
    .await?;
    if let Some(vectors) = vectors {
        scores = fuse(&scores, &meanings(&chunks, &scores, query, vectors).await?);
    }
    let scored = scores
        .iter()
        .zip(&chunks)
        .map(|(score, chunk)| score * weight(chunk))
        .enumerate()
        .filter(|(_, score)| *score > 0.0);
    let results = best(scored.collect(), most)
        .into_iter()
        .map(|(index, score)| {
            let mut result = json!(chunks[index]);
            result["score"] = (f64::from((score * 1000.0).round()) / 1000.0).into();
            result
        });
    Ok(json!({"results": results.collect::<Value>(), "embedder": vectors.map(Vectors::model)}))
}

/// The source and the agents' prompts repeat the docs' words many times over, and answer fewer questions.
fn weight(chunk: &Chunk) -> f32 {
    match chunk.file.strip_prefix(OWN) {
        Some(own)
            if ["src", "skills/library/agents", "skills/library/roles"]
                .iter()
                .any(|part| own.starts_with(part)) =>
        {
            0.5
        }
        _ => 1.0,
    }
}

/// Each passage's cosine with the query. Embedding all of skilldeck's source would hold the first answer up for
/// minutes, so until `--index` has done that, only its best passages by words are embedded.
async fn meanings(
    chunks: &[Chunk],
    words: &[f32],
    query: &str,
    vectors: &Vectors,
) -> Result<Vec<f32>> {
    let by_words: Vec<_> = best(words.iter().copied().enumerate().collect(), 40)
        .into_iter()
        .map(|(index, _)| index)
        .collect();
    let (places, texts): (Vec<_>, Vec<_>) = chunks
        .iter()
        .map(for_embedding)
        .enumerate()
        .filter(|(index, text)| {
            !chunks[*index].file.starts_with("skilldeck:src")
                || by_words.contains(index)
                || vectors.has(text)
        })
        .unzip();
    let cosines = vectors.similarities(query, &texts).await?;
    let mut all = vec![cosines.iter().sum::<f32>() / cosines.len().max(1) as f32; chunks.len()];
    places
        .into_iter()
        .zip(cosines)
        .for_each(|(index, cosine)| all[index] = cosine);
    Ok(all)
}

/// Any of the three kinds of answer, for people.
pub fn doc(answer: &Value) -> Doc {
    let (mut doc, text) = (Doc::default(), crate::base::text::plain);
    doc.text(Tone::Plain, answer["text"].as_str().unwrap_or_default());
    doc.table(
        answer["contents"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|entry| row![Plain: text(&entry["file"]), Dim: text(&entry["title"])]),
    );
    for result in answer["results"].as_array().into_iter().flatten() {
        doc.heading(format!(
            "{}:{}-{}",
            text(&result["file"]),
            result["start_line"],
            result["end_line"]
        ))
        .text(Tone::Plain, text(&result["text"]).trim());
    }
    if let Some(omitted) = answer["omitted_files"].as_u64() {
        doc.text(
            Tone::Dim,
            format!("{omitted} more files were not read; --file narrows it to a folder."),
        );
    }
    if answer["results"] == json!([]) {
        doc.text(Tone::Dim, "Nothing matches; try other words.");
    }
    doc
}
