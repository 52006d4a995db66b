//! What the interview settles.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::config;
use crate::base::failure::{Kind, Result};
use crate::base::text::plain;
use crate::eval::triggers;

/// Shorter than this, a case's text could stand in any file by chance.
const TELLING_LENGTH: usize = 12;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Gold {
    /// A request in words, or a map of arguments.
    pub input: Value,
    pub reference: Value,
    #[serde(default)]
    pub files: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a weight, or `weight` and `about`")]
pub enum Dimension {
    Weight(f64),
    Described {
        weight: f64,
        #[serde(default)]
        about: String,
    },
}

impl Dimension {
    pub fn weight(&self) -> f64 {
        match self {
            Self::Weight(weight) | Self::Described { weight, .. } => *weight,
        }
    }

    pub fn about(&self) -> &str {
        if let Self::Described { about, .. } = self {
            about
        } else {
            ""
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    pub experiments: usize,
    pub max_tokens: Option<u64>,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            experiments: 20,
            max_tokens: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    Build,
    /// No research, draft or panel.
    Autoresearch,
    /// That loop too, but the cases are trigger queries, and only the description changes.
    TuneDescription,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Brief {
    pub version: u32,
    pub name: String,
    pub purpose: String,
    /// Files and folders of the project.
    pub materials: Vec<PathBuf>,
    pub cases: Vec<Gold>,
    pub rubric: IndexMap<String, Dimension>,
    pub target: f64,
    pub budget: Budget,
    pub seed: u64,
    /// How often the draft is measured, to learn the noise.
    pub repeats: usize,
    /// A script that prints METRIC lines, in place of the judge.
    pub evaluate: Option<PathBuf>,
    pub mode: Mode,
}

impl Default for Brief {
    fn default() -> Self {
        Self {
            version: config::FORMAT_VERSION,
            name: String::new(),
            purpose: String::new(),
            materials: Vec::new(),
            cases: Vec::new(),
            rubric: IndexMap::new(),
            target: 0.85,
            budget: Budget::default(),
            seed: 1,
            repeats: 3,
            evaluate: None,
            mode: Mode::Build,
        }
    }
}

/// The skill's cases that say what a good result is.
pub fn existing_cases(snapshot: &Snapshot, skill: &Skill) -> Vec<Gold> {
    let gold = |case: crate::analysis::cases::Case| {
        let reference = case
            .rubric
            .iter()
            .chain(&case.assertions)
            .cloned()
            .chain(case.constraints.iter().map(ToString::to_string))
            .collect::<Vec<_>>()
            .join("\n");
        let files = case.files.iter().map(|path| path.as_str().into()).chain(
            case.inline_files
                .iter()
                .map(|(path, content)| serde_json::json!({"path": path, "content": content})),
        );
        let input = match (case.prompt.clone(), case.args.clone()) {
            (prompt, Value::Null) => prompt?.into(),
            (None, args) => args,
            (prompt, args) => serde_json::json!([prompt, args]),
        };
        (case.faults().next().is_none() && case.plugin.is_none() && !reference.is_empty()).then(
            || Gold {
                input,
                reference: reference.into(),
                files: files.collect(),
            },
        )
    };
    crate::analysis::cases::of(snapshot, skill)
        .into_iter()
        .filter_map(gold)
        .collect()
}

pub fn refuse_unbuildable(snapshot: &Snapshot, name: &str) -> Result<()> {
    let is_usable = |skill: &Skill| {
        skill.kind() == crate::analysis::skill::Kind::Markdown
            && skill.broken.is_none()
            && crate::analysis::project::is_within(&skill.path, Path::new(""))
    };
    let fault = match snapshot.namesakes(name).first() {
        Some(skill) => (!is_usable(skill))
            .then(|| format!("`{name}` is not a readable markdown skill of this project")),
        None => crate::analysis::check::spec::name_fault(name)
            .map(|fault| format!("the name `{name}` {fault}")),
    };
    fault.map_or(Ok(()), |fault| Err(Kind::Usage.because(fault)))
}

impl Brief {
    pub fn is_loop_only(&self) -> bool {
        self.mode != Mode::Build
    }

    pub fn tunes_description(&self) -> bool {
        self.mode == Mode::TuneDescription
    }

    pub fn read(file: &Path) -> Result<Self> {
        let brief: Self = crate::analysis::skill::typed::parse_yaml(
            &crate::base::disk::file_name(file),
            &crate::workflows::plan_file::read_text(file)?,
        )?;
        config::refuse_newer(file, brief.version).map(|()| brief)
    }

    pub fn for_description(
        snapshot: &Snapshot,
        skill: &Skill,
        queries: Option<&Path>,
    ) -> Result<Self> {
        let cases = triggers::read(snapshot, skill, queries)?
            .into_iter()
            .map(|query| Gold {
                input: query.query.into(),
                reference: query.should_trigger.into(),
                files: Value::Null,
            });
        let rubric = [("triggering".to_owned(), Dimension::Weight(1.0))].into();
        Ok(Self {
            name: skill.name.clone(),
            cases: cases.collect(),
            rubric,
            target: 0.95,
            mode: Mode::TuneDescription,
            ..Self::default()
        })
    }

    /// Adds what an existing skill already says, and refuses a brief that cannot be built from.
    pub fn completed(mut self, snapshot: &Snapshot) -> Result<Self> {
        let skill = snapshot.namesakes(&self.name).first();
        if let Some(skill) = skill {
            self.purpose = if self.purpose.is_empty() {
                skill.description.clone()
            } else {
                self.purpose
            };
            let more: Vec<_> = existing_cases(snapshot, skill)
                .into_iter()
                .filter(|gold| {
                    !self.tunes_description()
                        && self.cases.iter().all(|own| own.input != gold.input)
                })
                .collect();
            self.cases.extend(more);
        }
        if self.rubric.is_empty() {
            self.rubric.insert(
                "quality".into(),
                Dimension::Described {
                    weight: 1.0,
                    about: "It is as correct and complete as the reference.".into(),
                },
            );
        }
        let absent = self
            .materials
            .iter()
            .chain(&self.evaluate)
            .find(|path| !snapshot.has(&snapshot.locate(path)));
        let evals = skill
            .map(|skill| crate::analysis::cases::file(skill, "evals.json"))
            .unwrap_or_default();
        let bases = skill.map_or([Path::new(""); 3], |skill| {
            crate::analysis::cases::file_bases(skill, &evals)
        });
        let mut files = self
            .cases
            .iter()
            .flat_map(|gold| crate::analysis::skill::strings(&gold.files));
        let absent_file = files
            .find(|file| {
                bases
                    .iter()
                    .all(|base| !snapshot.root().join(base).join(file).exists())
            })
            .map(str::to_owned);
        refuse_unbuildable(snapshot, &self.name)?;
        let fault = match () {
            () if skill.is_none() && self.is_loop_only() => {
                format!("there is no skill `{}` to improve", self.name)
            }
            () if self.purpose.trim().is_empty() => "it has no purpose".into(),
            () if self.cases.len() < 3 => format!(
                "it needs at least three gold cases, and has {}; give more in the interview (--elicit) or in --brief FILE",
                self.cases.len()
            ),
            () if self
                .rubric
                .values()
                .any(|dimension| dimension.weight() <= 0.0 || !dimension.weight().is_finite()) =>
            {
                "every weight of the rubric must be above 0".into()
            }
            () if !(0.0..=1.0).contains(&self.target) => {
                format!("`target` is {}, and must lie between 0 and 1", self.target)
            }
            () if self.repeats < 2 => "`repeats` must be at least 2, to measure the noise".into(),
            () if let Some(path) = absent_file => {
                format!("a case's file {path} is not in the project")
            }
            () if let Some(path) = absent => format!("{} is not in the project", path.display()),
            () => return Ok(self),
        };
        Err(Kind::Usage.because(format!("cannot build `{}`: {fault}", self.name)))
    }

    /// Those of `cases` whose input or reference a text quotes, as it is or as JSON would, however it is indented. A
    /// reference that several cases share is a label, and gives none of them away.
    pub fn quoted_in(&self, text: &str, cases: &[usize]) -> Vec<usize> {
        let squeezed = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let text = squeezed(text);
        let is_quoted = |&case: &usize| {
            let Gold {
                input, reference, ..
            } = &self.cases[case];
            let is_label = self
                .cases
                .iter()
                .filter(|other| other.reference == *reference)
                .count()
                > 1;
            let parts = [input]
                .into_iter()
                .chain((!is_label).then_some(reference))
                .map(plain);
            let forms = parts.flat_map(|part| {
                [
                    Value::from(&*part).to_string().trim_matches('"').to_owned(),
                    part,
                ]
            });
            forms
                .map(|form| squeezed(&form))
                .any(|form| form.len() >= TELLING_LENGTH && text.contains(&form))
        };
        cases.iter().copied().filter(is_quoted).collect()
    }

    /// The weighted mean of one score for each dimension.
    pub fn weigh(&self, score: impl Fn(&str) -> f64) -> f64 {
        self.rubric
            .iter()
            .map(|(name, dimension)| dimension.weight() * score(name))
            .sum::<f64>()
            / self.rubric.values().map(Dimension::weight).sum::<f64>()
    }
}

impl Gold {
    pub fn text(&self) -> String {
        format!(
            "Input: {}\nReference: {}",
            plain(&self.input),
            plain(&self.reference)
        )
    }
}
