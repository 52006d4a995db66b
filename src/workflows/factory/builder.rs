//! The roles that work in a copy of the project: researchers and the builder. Held-out cases are not in
//! the copy, and they have no shell.

use std::path::Path;

use serde_json::Value;

use super::Factory;
use super::state::Files;
use crate::base::diagnostic::Severity;
use crate::base::disk::slashed;
use crate::base::failure::{Kind, Result};
use crate::base::text::{excerpt, fenced, json_in, plain};
use crate::runtime::Job;
use crate::runtime::pool::{self, Task};
use crate::workflows::generate::agent_session::AgentSession;

pub(super) const RESEARCHERS: usize = 4;

impl Factory {
    /// A copy with this version of the skill, and no trace of the cases in `hidden`.
    pub(super) async fn agent_session(
        &self,
        job: &Job,
        role: &str,
        files: &Files,
        hidden: &[usize],
    ) -> Result<AgentSession> {
        let (state, cases) = (
            &self.state,
            hidden.iter().map(|&case| &self.state.brief.cases[case]),
        );
        let given: Vec<_> = cases
            .clone()
            .flat_map(|gold| crate::analysis::skill::strings(&gold.files))
            .map(|file| file.trim_start_matches(['.', '/']))
            .collect();
        let is_withheld = |path: &Path| {
            let is_test = self
                .snapshot
                .owners(path)
                .iter()
                .any(|skill| crate::analysis::cases::is_test_file(skill, path));
            let holds_a_case = || {
                self.snapshot
                    .read(path)
                    .is_ok_and(|text| !state.brief.quoted_in(&text, hidden).is_empty())
            };
            is_test
                || Some(slashed(path)) == state.brief_file
                || state.original.contains_key(&slashed(path))
                || given.iter().any(|file| path.ends_with(file))
                || holds_a_case()
        };
        let mut job = job.clone();
        job.denied.extend(
            ["shell", "#run", "#generate"].map(crate::analysis::profile::tools::Selector::parse),
        );
        let shop = AgentSession::open_without(&job, &self.snapshot, role, &is_withheld).await?;
        files
            .iter()
            .try_for_each(|(path, text)| shop.stage.put(path.as_ref(), Some(text.as_bytes())))?;
        Ok(shop)
    }

    async fn role(&self, job: &Job, role: &str, name: &str) -> Result<AgentSession> {
        let mut shop = self
            .agent_session(
                job,
                role,
                &self.state.best,
                &[self.state.folds().1, self.state.test.clone()].concat(),
            )
            .await?;
        shop.job = self.journalled(&shop.job, name, Some(shop.stage.root()))?;
        Ok(shop)
    }

    async fn note_withheld(&mut self) -> Result<()> {
        if self.state.brief.materials.is_empty() {
            return Ok(());
        }
        let copy = self
            .role(&self.job, "factory-researcher", "withheld")
            .await?;
        let files = self
            .state
            .brief
            .materials
            .iter()
            .flat_map(|path| self.snapshot.files_within(path));
        let withheld: Vec<_> = files
            .filter(|file| !copy.stage.root().join(file).exists())
            .map(|file| slashed(file))
            .collect();
        let decision = format!(
            "Withheld from study, as tests or for quoting a held-out case: {}.",
            excerpt(&withheld.join(", "), 600)
        );
        if !withheld.is_empty()
            && !self
                .state
                .ledger
                .iter()
                .any(|known| known.ends_with(&decision))
        {
            self.state.decide(decision);
        }
        Ok(())
    }

    pub(super) async fn research(&mut self) -> Result<()> {
        self.note_withheld().await?;
        let (this, materials) = (&*self, &self.state.brief.materials);
        let mut tasks = Vec::new();
        for share in materials.chunks(materials.len().div_ceil(RESEARCHERS).max(1)) {
            let subject = share
                .iter()
                .map(|path| slashed(path))
                .collect::<Vec<_>>()
                .join(", ");
            tasks.push(Task::new(
                format!("studying {subject}"),
                move |job| async move {
                    let message = format!(
                        "The skill's purpose: {}\n\nStudy: {subject}",
                        this.state.brief.purpose
                    );
                    let notes = this
                        .role(&job, "factory-researcher", &format!("research {subject}"))
                        .await?
                        .send(message, None)
                        .await;
                    Ok((
                        subject,
                        notes.map(|notes| plain(&notes)).or_else(|failure| {
                            if failure.kind == Kind::Limit {
                                Ok(format!("No notes: {failure}"))
                            } else {
                                Err(failure)
                            }
                        })?,
                    ))
                },
            ));
        }
        self.state.dossier = pool::all(&self.job, self.job.width, tasks).await?;
        Ok(())
    }

    fn background(&self) -> String {
        let brief = &self.state.brief;
        let rubric: String = brief
            .rubric
            .iter()
            .map(|(name, dimension)| {
                format!(
                    "\n- {name} (weight {}) {}",
                    dimension.weight(),
                    dimension.about()
                )
            })
            .collect();
        let dossier: String = self
            .state
            .dossier
            .iter()
            .map(|(subject, notes)| format!("\n\n## Notes on {subject}\n{notes}"))
            .collect();
        format!(
            "The skill `{}`, at {}.\nIts purpose: {}\nIt is judged on:{rubric}{dossier}",
            brief.name, self.state.path, brief.purpose
        )
    }

    /// The skill as the builder left it, and what `check` holds against it.
    fn collect(&self, shop: &AgentSession) -> (Files, Vec<String>) {
        let present = crate::base::disk::plain_files(shop.stage.root())
            .filter_map(|file| Some(file.strip_prefix(shop.stage.root()).ok()?.to_owned()));
        let own = present.filter(|path| {
            self.state.best.contains_key(&slashed(path))
                || (self.state.owns(path) && !self.snapshot.has(path))
        });
        let files = own
            .filter_map(|path| {
                Some((
                    slashed(&path),
                    String::from_utf8(shop.stage.read(&path)?).ok()?,
                ))
            })
            .collect();
        let snapshot = shop.snapshot();
        let faults = match snapshot.at(self.state.path.as_ref()) {
            None => vec![format!(
                "{} was not written; use file-write",
                self.state.path
            )],
            Some(skill) if skill.broken.is_none() && skill.name != self.state.brief.name => {
                vec![format!("the name must be `{}`", self.state.brief.name)]
            }
            Some(skill) => crate::analysis::check::skills(&snapshot, &[skill])
                .iter()
                .filter(|found| found.severity == Severity::Error)
                .map(ToString::to_string)
                .collect(),
        };
        (files, faults)
    }

    /// An existing skill is its own first draft.
    pub(super) async fn draft(&mut self) -> Result<()> {
        if self.state.original.is_empty() {
            let examples: Vec<_> = self
                .state
                .folds()
                .0
                .iter()
                .take(8)
                .map(|&case| self.state.brief.cases[case].text())
                .collect();
            let mut shop = self.role(&self.job, "factory-builder", "draft").await?;
            shop.send(
                format!(
                    "{}\n\nSome gold cases:\n{}",
                    self.background(),
                    fenced("cases", &examples.join("\n\n"))
                ),
                None,
            )
            .await?;
            let mut attempt = 1;
            self.state.draft = loop {
                match self.collect(&shop) {
                    (files, faults) if faults.is_empty() => break files,
                    (_, faults) => {
                        shop.send_back(attempt, &faults, None)
                            .await
                            .inspect_err(|failure| {
                                _ = (failure.kind == Kind::InvalidResult)
                                    .then(|| std::fs::remove_file(self.journal.file("draft")))
                            })?
                    }
                };
                attempt += 1;
            };
            self.state.best = self.state.draft.clone();
            self.state
                .decide("Drafted the skill; it passes `check`.".into());
        }
        Ok(())
    }

    /// One hypothesis and one edit. Gives the hypothesis, the skill after it, and any faults.
    pub(super) async fn edit(&self) -> Result<(String, Files, Vec<String>)> {
        let (state, name) = (
            &self.state,
            format!("edit {}", self.state.experiments.len() + 1),
        );
        let mut worst: Vec<_> = state
            .folds()
            .0
            .into_iter()
            .filter_map(|case| Some((case, state.best_scores.of(case)?)))
            .collect();
        worst.sort_by(|a, b| a.1.overall.total_cmp(&b.1.overall));
        let failures = worst
            .iter()
            .take(if state.brief.tunes_description() {
                20
            } else {
                5
            })
            .map(|(case, scored)| {
                format!(
                    "{}\nOutput: {}\nScore {:.2}. {}",
                    state.brief.cases[*case].text(),
                    excerpt(&scored.output, 2000),
                    scored.overall,
                    scored.reasons
                )
            });
        let tried: String = state
            .experiments
            .iter()
            .map(|experiment| {
                format!(
                    "\n- {:?}: {}",
                    experiment.outcome,
                    excerpt(&experiment.hypothesis, 300)
                )
            })
            .collect();
        let concerns = state
            .panels
            .last()
            .map(|panel| format!("\n\nThe panel's concerns:\n{}", panel.concerns().join("\n")))
            .unwrap_or_default();
        let message = format!(
            "{}\n\n{}\n\nIts weakest cases:\n{}\n\nTried so far:{}{concerns}",
            self.background(),
            fenced("skill", &state.best[&state.path]),
            fenced("cases", &failures.collect::<Vec<_>>().join("\n\n")),
            if tried.is_empty() {
                " nothing."
            } else {
                &tried
            }
        );
        if state.brief.tunes_description() {
            return self.reword(&name, &message).await;
        }
        let mut shop = self.role(&self.job, "autoresearch", &name).await?;
        match shop.send(message, None).await {
            // Its context is full. The next builder starts afresh from the handoff.
            Err(failure) if failure.kind == Kind::Limit => Ok((
                "none stated".into(),
                state.best.clone(),
                vec![failure.message],
            )),
            answer => {
                let (hypothesis, (files, faults)) = (plain(&answer?), self.collect(&shop));
                Ok((excerpt(&hypothesis, 600), files, faults))
            }
        }
    }

    /// Code puts the description in, so that no other byte can change.
    async fn reword(&self, name: &str, message: &str) -> Result<(String, Files, Vec<String>)> {
        let read = |answer: &str| {
            json_in(answer)
                .filter(|json: &Value| {
                    json["description"]
                        .as_str()
                        .is_some_and(|text| (1..=1024).contains(&text.chars().count()))
                })
                .ok_or(
                    "it must be JSON with a `description` of at most 1,024 characters".to_owned(),
                )
        };
        let (mut files, answer) = (
            self.state.best.clone(),
            self.ask(&self.job, "factory-describer", name, message, read)
                .await?,
        );
        let (answer, old) = match answer {
            Ok(answer) => (
                answer,
                crate::base::encoding::Decoded::new(files[&self.state.path].clone().into_bytes()),
            ),
            Err(why) => return Ok(("none stated".into(), files, vec![why])),
        };
        let location = self
            .snapshot
            .find(&self.state.path)?
            .location(self.snapshot.root());
        let skill =
            crate::analysis::skill::Skill::from_bytes(&location, old.text.clone().into_bytes());
        let (first, lines): (_, Vec<_>) = (
            skill.place_of("description").line,
            old.text.lines().collect(),
        );
        let more = lines[first..]
            .iter()
            .take_while(|line| line.starts_with([' ', '\t']) || line.is_empty())
            .count();
        let range = crate::base::diagnostic::Pos::line(first)
            ..crate::base::diagnostic::Pos::line(first + more + 1);
        let text = crate::base::diagnostic::Fix::replace(
            "",
            range,
            format!(
                "description: {}\n",
                crate::analysis::skill::yaml::scalar(&plain(&answer["description"]))
            ),
        )
        .apply(&old.text);
        files.insert(
            self.state.path.clone(),
            String::from_utf8_lossy(&old.encode(&text)).into_owned(),
        );
        Ok((
            excerpt(&plain(&answer["hypothesis"]), 600),
            files,
            Vec::new(),
        ))
    }
}
