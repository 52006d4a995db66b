//! Ranks skills for a task, and says why each one matches.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::bm25::Index;
use super::scores::{self, MIN_DIVISOR, Scored};
use super::terms::{self, Term, Word};
use super::vectors::Vectors;
use crate::analysis::skill::Skill;
use crate::base::config::Trust;
use crate::base::disk;
use crate::base::failure::Result;

/// For the name, the description, the tags and triggers, and the body.
const FIELD_WEIGHTS: [f32; 4] = [2.0, 1.5, 1.5, 0.15];
/// A skill fits if its words cover this share of what the task says.
const MIN_COVERAGE: f32 = 0.18;
/// With an embedder, a skill fits if its coverage and its cosine add up to this.
const MIN_COVERAGE_AND_COSINE: f32 = 0.42;
/// A skill that does not fit is still shown if it has this share of the best fitting score.
const RUNNER_UP_SHARE: f32 = 0.7;
/// Past this many words, a task is mostly circumstance, which no description covers.
const MAX_WORDS_TO_COVER: usize = 8;
/// What a trigger phrase adds to the score.
const TRIGGER_BONUS: f32 = 1.0;
/// The score of a skill that is not to be shown. Any other score is 0 or more.
const RULED_OUT: f32 = -1.0;
/// How many matching words are named for each field.
const MAX_WORDS_SHOWN: usize = 6;

/// A skill that can be found. A source's index stores a list of these.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub name: String,
    pub description: String,
    pub tags: Vec<String>,
    pub anti_tags: Vec<String>,
    pub triggers: Vec<String>,
    pub body: String,
    /// The path of the skill's file, in its project or repository.
    pub path: String,
    /// The hash of all its files; empty for a local skill.
    pub hash: String,
    /// Not stored, since a source's name and trust may change after it is indexed.
    #[serde(skip)]
    pub place: Place,
}

/// Where a skill was found, and how far that place is trusted.
#[derive(Clone, Default, Serialize)]
pub struct Place {
    pub source: String,
    pub tier: Trust,
    /// It is local, or in the vault.
    pub approved: bool,
    /// When its source was indexed, in Unix seconds.
    pub indexed_at: Option<i64>,
    #[serde(skip)]
    pub file: PathBuf,
}

impl Entry {
    /// The caller fills in `place` and `hash`.
    pub fn of(skill: &Skill) -> Self {
        let list = |key| skill.own_list(key).into_iter().map(str::to_owned).collect();
        let when_to_use = skill.frontmatter.entry("when_to_use");
        let description = match when_to_use.and_then(|entry| entry.node.text()) {
            Some(when) => format!("{} {when}", skill.description),
            None => skill.description.clone(),
        };
        Self {
            name: skill.name.clone(),
            description,
            tags: list("tags"),
            anti_tags: list("anti_tags"),
            triggers: list("triggers"),
            body: skill.body().trim().to_owned(),
            path: disk::slashed(&skill.path),
            ..Self::default()
        }
    }

    fn has_same_text(&self, other: &Self) -> bool {
        self.description == other.description && self.body == other.body
    }

    fn text_to_embed(&self) -> String {
        format!("{}. {}", self.name.replace('-', " "), self.description)
    }
}

/// A skill that matches a task.
#[derive(Clone, Serialize)]
pub struct Candidate {
    pub name: String,
    #[serde(flatten)]
    pub place: Place,
    pub score: f64,
    pub description: String,
    pub path: String,
    /// What matched, such as `name: pdf; description: merge, split`.
    pub why: String,
    /// The other places that hold the same skill.
    pub mirrors: Vec<String>,
    /// Its index in [`Finder::entries`].
    #[serde(skip)]
    pub entry: usize,
}

/// An index of skills, built once and searched many times.
pub struct Finder {
    pub entries: Vec<Entry>,
    /// For each entry, the other places that hold the same skill.
    mirrors: Vec<Vec<String>>,
    index: Index,
    /// Only for the entries that have anti-tags or triggers.
    phrases: Vec<Phrases>,
}

/// The terms of each of an entry's anti-tags and triggers.
struct Phrases {
    entry: usize,
    anti_tags: Vec<Vec<Term>>,
    triggers: Vec<Vec<Term>>,
}

impl Finder {
    /// Of identical skills, the first is the entry and the rest are its mirrors.
    pub fn new(all: Vec<Entry>) -> Self {
        let mut entries = Vec::<Entry>::new();
        let mut mirrors = Vec::<Vec<String>>::new();
        let mut by_name = HashMap::<String, Vec<usize>>::new();
        for entry in all {
            let namesakes = by_name.entry(entry.name.clone()).or_default();
            let original = namesakes
                .iter()
                .find(|&&other| entries[other].has_same_text(&entry));
            if let Some(&original) = original {
                mirrors[original].push(format!("{}: {}", entry.place.source, entry.path));
            } else {
                namesakes.push(entries.len());
                entries.push(entry);
                mirrors.push(Vec::new());
            }
        }
        Self {
            index: index_of(&entries),
            phrases: phrases_of(&entries),
            entries,
            mirrors,
        }
    }

    /// The best matches by words, and with an embedder by meaning too.
    pub async fn search(
        &self,
        task: &str,
        limit: usize,
        vectors: Option<&Vectors>,
    ) -> Result<Vec<Candidate>> {
        match vectors {
            Some(vectors) if !task.trim().is_empty() => {
                let texts: Vec<_> = self.entries.iter().map(Entry::text_to_embed).collect();
                let cosines = vectors.similarities(task, &texts).await?;
                Ok(self.find(task, limit, Some(&cosines)))
            }
            _ => Ok(self.find(task, limit, None)),
        }
    }

    /// The best matches, best first. `cosines` has each entry's likeness in meaning to the task.
    pub fn find(&self, task: &str, limit: usize, cosines: Option<&[f32]>) -> Vec<Candidate> {
        let query = terms::distinct_words(task);
        let mut scores = self.scores(&query, cosines);
        let triggered = self.apply_phrases(&query, &mut scores);
        let mut candidates = Vec::new();
        for scored in scores::best(&scores, limit, |score| score >= 0.0) {
            let mut reasons = Vec::new();
            if let Some(trigger) = triggered.get(&scored.index) {
                reasons.push(format!("trigger “{trigger}”"));
            }
            reasons.extend(self.matching_words(scored.index, &query));
            if let Some(cosines) = cosines {
                reasons.push(format!("meaning {:.2}", cosines[scored.index]));
            }
            candidates.push(self.candidate(scored, reasons.join("; ")));
        }
        candidates
    }

    /// Each entry's score. Those that neither fit the task nor come close are `RULED_OUT`.
    fn scores(&self, query: &[Word], cosines: Option<&[f32]>) -> Vec<f32> {
        let by_words = self.index.scores(query);
        let full_coverage = self.full_coverage(query);
        let coverage: Vec<_> = by_words.iter().map(|score| score / full_coverage).collect();
        // The fewer the skills, the less likely that one shares words with a task by chance.
        let strictness = ((self.entries.len() as f32 + 2.0).ln() / 1000f32.ln()).clamp(0.45, 1.0);
        let fits = |entry: usize| match cosines {
            Some(cosines) => {
                coverage[entry] + cosines[entry] >= MIN_COVERAGE_AND_COSINE * strictness.max(0.8)
            }
            None => coverage[entry] >= MIN_COVERAGE * strictness,
        };
        let mut scores = match cosines {
            Some(cosines) => scores::fuse(&by_words, cosines),
            None => coverage.clone(),
        };

        let fitting = (0..scores.len()).filter(|&entry| fits(entry));
        let best_fit = fitting.map(|entry| scores[entry]).reduce(f32::max);
        for (entry, score) in scores.iter_mut().enumerate() {
            let is_runner_up = best_fit.is_some_and(|best| *score >= best * RUNNER_UP_SHARE);
            if !fits(entry) && !is_runner_up {
                *score = RULED_OUT;
            }
        }
        scores
    }

    /// The score by words of a skill that covers the whole task.
    fn full_coverage(&self, query: &[Word]) -> f32 {
        // In a small project every word is rare, and one that no skill has would outweigh the rest.
        let max_rarity = self.index.rarity_of_unique_term();
        let rarities = query
            .iter()
            .map(|word| self.index.rarity(word.term).min(max_rarity));
        let share_to_cover = (MAX_WORDS_TO_COVER as f32 / query.len() as f32).min(1.0);
        (rarities.sum::<f32>() * share_to_cover).max(MIN_DIVISOR)
    }

    /// An anti-tag in the query rules its skill out; failing that, a trigger lifts it. Returns the
    /// trigger of each entry that was lifted.
    fn apply_phrases(&self, query: &[Word], scores: &mut [f32]) -> HashMap<usize, &str> {
        let mut triggered = HashMap::new();
        for phrases in &self.phrases {
            let entry = phrases.entry;
            if first_in_query(&phrases.anti_tags, query).is_some() {
                scores[entry] = RULED_OUT;
            } else if let Some(trigger) = first_in_query(&phrases.triggers, query) {
                scores[entry] = scores[entry].max(0.0) + TRIGGER_BONUS;
                triggered.insert(entry, self.entries[entry].triggers[trigger].as_str());
            }
        }
        triggered
    }

    /// The task's words that the entry has, each under the first field that has it.
    fn matching_words(&self, number: usize, query: &[Word]) -> Vec<String> {
        let entry = &self.entries[number];
        let mut unplaced = query.to_vec();
        unplaced.retain(|word| self.index.document_has(number, word.term));
        let fields = [
            ("name", &entry.name),
            ("tags", &entry.tags.join(" ")),
            ("description", &entry.description),
        ];
        let mut reasons = Vec::new();
        for (field, text) in fields {
            let terms = terms::distinct_terms(text);
            let in_field = unplaced.extract_if(.., |word| terms.contains(&word.term));
            reasons.extend(list_words(field, in_field));
        }
        reasons.extend(list_words("elsewhere", unplaced.into_iter()));
        reasons
    }

    fn candidate(&self, scored: Scored, why: String) -> Candidate {
        let entry = &self.entries[scored.index];
        Candidate {
            name: entry.name.clone(),
            place: entry.place.clone(),
            score: scored.rounded(),
            description: entry.description.clone(),
            path: entry.path.clone(),
            why,
            mirrors: self.mirrors[scored.index].clone(),
            entry: scored.index,
        }
    }
}

fn index_of(entries: &[Entry]) -> Index {
    let labels: Vec<String> = entries
        .iter()
        .map(|entry| [&entry.tags[..], &entry.triggers].concat().join(" "))
        .collect();
    let documents: Vec<[&str; 4]> = entries
        .iter()
        .zip(&labels)
        .map(|(entry, labels)| [&*entry.name, &entry.description, labels, &entry.body])
        .collect();
    Index::new(&documents, FIELD_WEIGHTS)
}

fn phrases_of(entries: &[Entry]) -> Vec<Phrases> {
    let terms_of = |texts: &[String]| {
        texts
            .iter()
            .map(|text| terms::distinct_terms(text))
            .collect()
    };
    let mut phrases = Vec::new();
    for (number, entry) in entries.iter().enumerate() {
        if !entry.anti_tags.is_empty() || !entry.triggers.is_empty() {
            phrases.push(Phrases {
                entry: number,
                anti_tags: terms_of(&entry.anti_tags),
                triggers: terms_of(&entry.triggers),
            });
        }
    }
    phrases
}

/// The index of the first phrase whose terms are all in the query.
fn first_in_query(phrases: &[Vec<Term>], query: &[Word]) -> Option<usize> {
    let is_in_query = |term: &Term| query.iter().any(|word| word.term == *term);
    phrases
        .iter()
        .position(|phrase| !phrase.is_empty() && phrase.iter().all(is_in_query))
}

/// `field: one, two`, or `None` for no words.
fn list_words<'a>(field: &str, words: impl Iterator<Item = Word<'a>>) -> Option<String> {
    let shown: Vec<_> = words.take(MAX_WORDS_SHOWN).map(|word| word.text).collect();
    if shown.is_empty() {
        return None;
    }
    Some(format!("{field}: {}", shown.join(", ")))
}
