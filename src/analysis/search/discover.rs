//! Ranks skills for a task, and says why.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::bm25::Index;
use super::terms::{self, Term};
use super::vectors::Vectors;
use super::{best, fuse};
use crate::analysis::skill::Skill;
use crate::base::config::Trust;
use crate::base::failure::Result;

/// For the name, the description, the tags and triggers, and the body.
const WEIGHTS: [f32; 4] = [2.0, 1.5, 1.5, 0.15];
/// A skill fits if it accounts for this much of what the task says.
const LEAST_COVERAGE: f32 = 0.18;
/// With an embedder, the least that coverage and cosine must add up to.
const LEAST_EVIDENCE: f32 = 0.42;
const CLOSE: f32 = 0.7;
/// Past this many telling words, a task is mostly circumstance, which no description covers.
const TELLING_WORDS: usize = 8;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub name: String,
    pub description: String,
    pub tags: Vec<String>,
    pub anti_tags: Vec<String>,
    pub triggers: Vec<String>,
    pub body: String,
    /// Of the skill's file, in its project or repository.
    pub path: String,
    /// Of all its files; empty for a local skill.
    pub hash: String,
    /// These come from where it is found now, not from an index.
    #[serde(skip)]
    pub place: Place,
}

#[derive(Clone, Default, Serialize)]
pub struct Place {
    pub source: String,
    pub tier: Trust,
    /// It is local, or in the vault.
    pub approved: bool,
    pub indexed_at: Option<i64>,
    #[serde(skip)]
    pub file: PathBuf,
}

impl Entry {
    pub fn of(skill: &Skill) -> Self {
        let list = |key| {
            skill
                .own_list(key)
                .into_iter()
                .map(str::to_owned)
                .collect::<Vec<_>>()
        };
        let when = skill
            .frontmatter
            .entry("when_to_use")
            .and_then(|entry| entry.node.text());
        Self {
            name: skill.name.clone(),
            description: [skill.description.as_str()]
                .into_iter()
                .chain(when)
                .collect::<Vec<_>>()
                .join(" "),
            tags: list("tags"),
            anti_tags: list("anti_tags"),
            triggers: list("triggers"),
            body: skill.body().trim().to_owned(),
            path: crate::base::disk::slashed(&skill.path),
            ..Self::default()
        }
    }
}

#[derive(Clone, Serialize)]
pub struct Candidate {
    pub name: String,
    #[serde(flatten)]
    pub place: Place,
    pub score: f64,
    pub description: String,
    pub path: String,
    pub why: String,
    /// The other places that hold the same skill.
    pub mirrors: Vec<String>,
    #[serde(skip)]
    pub entry: usize,
}

pub struct Finder {
    pub entries: Vec<Entry>,
    mirrors: Vec<Vec<String>>,
    index: Index,
    /// The entries that have any, with the terms of each anti-tag and of each trigger.
    phrases: Vec<(usize, [Vec<Vec<Term>>; 2])>,
}

impl Finder {
    /// Of identical skills, the first stands for all.
    pub fn new(all: Vec<Entry>) -> Self {
        let (mut entries, mut mirrors, mut seen) = (
            Vec::<Entry>::new(),
            Vec::<Vec<_>>::new(),
            HashMap::<String, Vec<usize>>::new(),
        );
        for entry in all {
            let namesakes = seen.entry(entry.name.clone()).or_default();
            match namesakes.iter().find(|&&other| {
                (&entries[other].description, &entries[other].body)
                    == (&entry.description, &entry.body)
            }) {
                Some(&first) => {
                    mirrors[first].push(format!("{}: {}", entry.place.source, entry.path))
                }
                None => {
                    namesakes.push(entries.len());
                    entries.push(entry);
                    mirrors.push(Vec::new());
                }
            }
        }
        let labels: Vec<_> = entries
            .iter()
            .map(|entry| [&entry.tags[..], &entry.triggers].concat().join(" "))
            .collect();
        let fields: Vec<_> = entries
            .iter()
            .zip(&labels)
            .map(|(entry, labels)| [&entry.name, &entry.description, labels, &entry.body])
            .collect();
        let stems = |phrases: &[String]| {
            phrases
                .iter()
                .map(|phrase| {
                    terms::distinct(phrase)
                        .into_iter()
                        .map(|(_, term)| term)
                        .collect()
                })
                .collect::<Vec<_>>()
        };
        let phrased = entries
            .iter()
            .enumerate()
            .filter(|(_, entry)| entry.anti_tags.len() + entry.triggers.len() > 0);
        let phrases = phrased
            .map(|(number, entry)| (number, [stems(&entry.anti_tags), stems(&entry.triggers)]))
            .collect();
        Self {
            index: Index::new(&fields, WEIGHTS),
            phrases,
            entries,
            mirrors,
        }
    }

    /// By words, and with an embedder by meaning too.
    pub async fn search(
        &self,
        task: &str,
        most: usize,
        vectors: Option<&Vectors>,
    ) -> Result<Vec<Candidate>> {
        let Some(vectors) = vectors.filter(|_| !task.trim().is_empty()) else {
            return Ok(self.find(task, most, None));
        };
        let texts: Vec<_> = self
            .entries
            .iter()
            .map(|entry| format!("{}. {}", entry.name.replace('-', " "), entry.description))
            .collect();
        Ok(self.find(task, most, Some(&vectors.similarities(task, &texts).await?)))
    }

    pub fn find(&self, task: &str, most: usize, cosines: Option<&[f32]>) -> Vec<Candidate> {
        let query = terms::distinct(task);
        let words = self.index.scores(&query);
        // In a small project every word is rare, and one that no skill has would outweigh the rest.
        let ceiling = self.index.rarest();
        let information: f32 = query
            .iter()
            .map(|(_, term)| self.index.rarity(*term).min(ceiling))
            .sum();
        let whole = (information * (TELLING_WORDS as f32 / query.len() as f32).min(1.0)).max(1e-6);
        // The fewer the skills, the less likely that one shares words with a task by chance.
        let strictness = ((self.entries.len() as f32 + 2.0).ln() / 1000f32.ln()).clamp(0.45, 1.0);
        let fits = |entry: usize| match cosines {
            Some(cosines) => {
                words[entry] / whole + cosines[entry] >= LEAST_EVIDENCE * strictness.max(0.8)
            }
            None => words[entry] / whole >= LEAST_COVERAGE * strictness,
        };
        let mut scores = cosines.map_or_else(
            || words.iter().map(|score| score / whole).collect(),
            |cosines| fuse(&words, cosines),
        );
        // Once something fits, those that come close to it are worth a look too.
        let close = scores
            .iter()
            .enumerate()
            .filter(|(entry, _)| fits(*entry))
            .map(|(_, score)| score * CLOSE)
            .reduce(f32::max)
            .unwrap_or(f32::MAX);
        scores
            .iter_mut()
            .enumerate()
            .filter(|(entry, score)| !fits(*entry) && **score < close)
            .for_each(|(_, score)| *score = -1.0);
        let said = |phrases: &[Vec<Term>]| {
            phrases.iter().position(|phrase| {
                !phrase.is_empty()
                    && phrase
                        .iter()
                        .all(|term| query.iter().any(|(_, own)| own == term))
            })
        };
        let mut triggered = HashMap::new();
        for (entry, [anti_tags, triggers]) in &self.phrases {
            match (said(anti_tags), said(triggers)) {
                (Some(_), _) => scores[*entry] = -1.0,
                (None, Some(trigger)) => {
                    scores[*entry] = scores[*entry].max(0.0) + 1.0;
                    triggered.insert(*entry, trigger);
                }
                _ => {}
            }
        }
        let candidate = |(number, score): (usize, f32)| {
            let entry = &self.entries[number];
            let mut why: Vec<_> = triggered
                .get(&number)
                .map(|&trigger| format!("trigger “{}”", entry.triggers[trigger]))
                .into_iter()
                .collect();
            why.extend(self.reasons(number, &query));
            why.extend(cosines.map(|cosines| format!("meaning {:.2}", cosines[number])));
            Candidate {
                name: entry.name.clone(),
                place: entry.place.clone(),
                score: f64::from((score * 1000.0).round()) / 1000.0,
                description: entry.description.clone(),
                path: entry.path.clone(),
                why: why.join("; "),
                mirrors: self.mirrors[number].clone(),
                entry: number,
            }
        };
        best(
            scores
                .into_iter()
                .enumerate()
                .filter(|(_, score)| *score >= 0.0)
                .collect(),
            most,
        )
        .into_iter()
        .map(candidate)
        .collect()
    }

    /// Each word of the task under the first field that has it.
    fn reasons(&self, number: usize, query: &[(&str, Term)]) -> Vec<String> {
        let (entry, mut left) = (&self.entries[number], query.to_vec());
        left.retain(|(_, term)| self.index.presence(*term, number) > 0.0);
        let fields = [
            ("name", Some(&entry.name)),
            ("tags", Some(&entry.tags.join(" "))),
            ("description", Some(&entry.description)),
            ("elsewhere", None),
        ];
        let reason = |(field, text): (&str, Option<&String>)| {
            let own = text.map(|text| terms::distinct(text));
            let words: Vec<_> = left
                .extract_if(.., |(_, term)| {
                    own.as_ref()
                        .is_none_or(|own| own.iter().any(|(_, other)| other == term))
                })
                .map(|(word, _)| word)
                .take(6)
                .collect();
            (!words.is_empty()).then(|| format!("{field}: {}", words.join(", ")))
        };
        fields.into_iter().filter_map(reason).collect()
    }
}
