//! Divides the gold cases into training, validation and test cases. A case is its index in the
//! brief.

use std::collections::BTreeSet;

use serde_json::Value;

use super::brief::{Brief, GoldCase};
use crate::analysis::project::Snapshot;
use crate::base::text::{plain, short_hash};

/// With fewer cases, none is held out for good, and each experiment leaves out one in turn.
const FEWEST_TO_SPLIT: usize = 10;
const VALIDATION_TENTHS: usize = 2;
const TEST_TENTHS: usize = 1;
/// Shorter than this, a case's text could stand in any file by chance.
const SHORTEST_QUOTE: usize = 12;

pub struct Split {
    pub train: Vec<usize>,
    pub validation: Vec<usize>,
    pub test: Vec<usize>,
    /// How many cases could not be held out, because the skill quotes them.
    pub quoted_by_skill: usize,
}

impl Split {
    /// The builder must read the skill, so a case that one of `skill_texts` quotes is never held
    /// out. One that a material quotes is held out last, since the material would be withheld with
    /// it.
    pub fn new(snapshot: &Snapshot, brief: &Brief, skill_texts: &[&String]) -> Self {
        let total = brief.cases.len();
        let mut cases: Vec<_> = (0..total).collect();
        let mut in_skill = BTreeSet::new();
        for text in skill_texts {
            in_skill.extend(brief.quoted_in(text, &cases));
        }
        let mut in_materials = BTreeSet::new();
        for material in &brief.materials {
            for file in snapshot.files_within(material) {
                if let Ok(text) = snapshot.read(file) {
                    in_materials.extend(brief.quoted_in(&text, &cases));
                }
            }
        }
        // The front is held out. A hash shuffles, so that a seed gives the same split in every
        // release.
        cases.sort_by_cached_key(|case| {
            let shuffled = short_hash(format!("{} {case}", brief.seed).as_bytes());
            (
                in_skill.contains(case),
                in_materials.contains(case),
                shuffled,
            )
        });
        if total < FEWEST_TO_SPLIT {
            return Self {
                train: cases,
                validation: Vec::new(),
                test: Vec::new(),
                quoted_by_skill: 0,
            };
        }

        let available = total - in_skill.len();
        let validation_size = rounded_tenths(total, VALIDATION_TENTHS).min(available);
        let test_size = rounded_tenths(total, TEST_TENTHS).min(available - validation_size);
        let test = cases.drain(..test_size).collect();
        let validation = cases.drain(..validation_size).collect();
        Self {
            train: cases,
            validation,
            test,
            quoted_by_skill: in_skill.len(),
        }
    }
}

fn rounded_tenths(total: usize, tenths: usize) -> usize {
    (total * tenths + 5) / 10
}

impl Brief {
    /// Those of `cases` whose input or reference a text quotes, as it is or escaped as in JSON,
    /// however it is indented.
    pub(super) fn quoted_in(&self, text: &str, cases: &[usize]) -> Vec<usize> {
        let text = collapse_whitespace(text);
        let mut quoted = cases.to_vec();
        quoted.retain(|&case| {
            let GoldCase {
                input, reference, ..
            } = &self.cases[case];
            quotes(&text, input) || (!self.is_shared(reference) && quotes(&text, reference))
        });
        quoted
    }

    /// A reference that several cases have, such as the name of a category, reveals no single case.
    fn is_shared(&self, reference: &Value) -> bool {
        let cases = self.cases.iter();
        cases.filter(|case| case.reference == *reference).count() > 1
    }
}

/// `text` has its whitespace collapsed already.
fn quotes(text: &str, part: &Value) -> bool {
    let as_written = plain(part);
    let in_json = Value::from(as_written.as_str()).to_string();
    [in_json.trim_matches('"'), &as_written].iter().any(|form| {
        let form = collapse_whitespace(form);
        form.len() >= SHORTEST_QUOTE && text.contains(&form)
    })
}

fn collapse_whitespace(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
