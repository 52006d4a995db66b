//! A task for a coding harness: a role, the task itself, and the few skills that fit it.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use crate::analysis::check::agents::Agent;
use crate::analysis::project::{Snapshot, library};
use crate::analysis::search::vectors::Vectors;
use crate::analysis::skill::directives::{self, Directive};
use crate::base::disk;
use crate::base::doc::{Doc, Tone, row};
use crate::base::event::Speaker;
use crate::base::failure::Result;
use crate::base::text::{grouped, tokens};
use crate::eval::estimate::Estimate;
use crate::eval::spending::Approval;
use crate::model::harness::metered::Run;
use crate::model::harness::{Ability, Harness, Launch, Order};
use crate::runtime::Job;
use crate::supply::{self, install::Subject};

pub const TOKEN_BUDGET: usize = 30_000;
pub const MOST_SKILLS: usize = 3;

#[derive(Clone, Serialize)]
pub struct Knowledge {
    pub name: String,
    pub source: String,
    pub tokens: usize,
    pub is_injected: bool,
    /// Why it matched, or why it is left out.
    pub why: String,
    /// Empty for one that may not be injected.
    #[serde(skip)]
    pub text: String,
    #[serde(skip)]
    folder: Option<PathBuf>,
}

#[derive(Clone, Default)]
pub struct Brief {
    pub task: String,
    pub files: Vec<String>,
    pub verify: Option<String>,
    /// `implement`, `review`, or a role in the user's own words.
    pub role: String,
    pub denied: Vec<Ability>,
    pub skips_permissions: bool,
    pub knowledge: Vec<Knowledge>,
}

async fn prepared(
    job: &Job,
    snapshot: &Snapshot,
    name: &str,
    source: &str,
    why: String,
) -> Result<Knowledge> {
    let subject = Subject::find(
        job,
        snapshot,
        &if source == "vault" {
            format!("vault:{name}")
        } else {
            name.to_owned()
        },
    )?;
    let exported = subject.export(job, Agent::Spec).await?;
    let text = exported
        .bundle
        .files
        .get("SKILL.md")
        .map(|file| crate::base::encoding::Decoded::new(file.bytes.clone()).text)
        .unwrap_or_default();
    // A harness would run an unknown source's scripts outside the sandbox, so it is not told where they are.
    let names_a_folder = directives::find(&text)
        .any(|(_, found)| matches!(found, Directive::SkillFolder | Directive::PluginRoot));
    let folder = subject
        .folder_to_share()
        .filter(|_| exported.bundle.files.len() > 1 || names_a_folder);
    let place = folder
        .as_ref()
        .map(|folder| {
            format!(
                "\nIts references and scripts are in {}; read them when it says to.",
                disk::slashed(folder)
            )
        })
        .unwrap_or_default();
    let plugin = folder
        .as_deref()
        .map(|folder| directives::plugin_root(folder, snapshot.root()));
    let text = directives::expand(&text, |directive| {
        Ok::<_, crate::base::failure::Failure>(match directive {
            Directive::SkillFolder => folder.as_deref().map(disk::slashed),
            Directive::PluginRoot => plugin.map(disk::slashed),
            _ => None,
        })
    })?;
    let text = format!("## Skill: {}{place}\n\n{text}", exported.name);
    Ok(Knowledge {
        name: exported.name,
        source: source.to_owned(),
        tokens: tokens(&text),
        is_injected: true,
        why,
        text,
        folder,
    })
}

/// The skills that the user named, or else the best matches within the budget. Others are only mentioned.
pub async fn choose(
    job: &Job,
    snapshot: &Snapshot,
    task: &str,
    named: &[String],
    (most, budget): (usize, usize),
) -> Result<Vec<Knowledge>> {
    let mut all = Vec::<Knowledge>::new();
    for name in named {
        all.push(prepared(job, snapshot, name, "named", "you named it".into()).await?);
    }
    if !named.is_empty() {
        return Ok(all);
    }
    let (finder, problems) = supply::finder(snapshot, &job.home, &job.config);
    problems
        .iter()
        .for_each(|problem| job.events.say(Speaker::Notice, problem));
    let candidates = finder
        .search(
            task,
            most + 5,
            Vectors::open(None, &job.home, &job.config, &job.events)?.as_ref(),
        )
        .await?;
    let best = candidates.first().map_or(0.0, |best| best.score);
    for candidate in candidates {
        let (name, source) = (&candidate.name, &candidate.place.source);
        let mention = |why| Knowledge {
            name: name.clone(),
            source: source.clone(),
            tokens: 0,
            is_injected: false,
            why,
            text: String::new(),
            folder: None,
        };
        let mut found = match candidate.place.approved {
            true => prepared(job, snapshot, name, source, candidate.why)
                .await
                .unwrap_or_else(|failure| mention(failure.message)),
            false => mention(format!(
                "not approved; `skilldeck vault add {source}/{name}` vets it"
            )),
        };
        let taken: Vec<_> = all.iter().filter(|known| known.is_injected).collect();
        let objection = match () {
            () if !found.is_injected => None,
            () if taken.len() >= most
                || candidate.score < best / 2.0
                || taken.iter().any(|known| known.name == found.name) =>
            {
                Some("a weaker match".to_owned())
            }
            () => (taken.iter().map(|known| known.tokens).sum::<usize>() + found.tokens > budget)
                .then(|| format!("past the budget of {} tokens", grouped(budget))),
        };
        objection
            .into_iter()
            .for_each(|why| (found.is_injected, found.why) = (false, why));
        all.push(found);
    }
    Ok(all)
}

impl Brief {
    pub fn order(&self, job: &Job) -> Order {
        let role = library::named(&format!("dispatch-{}", self.role))
            .map_or(self.role.as_str(), |role| role.body().trim());
        let injected = || self.knowledge.iter().filter(|known| known.is_injected);
        let knowledge: String = injected()
            .map(|known| format!("\n\n{}", known.text))
            .collect();
        let knowledge = if knowledge.is_empty() {
            knowledge
        } else {
            format!(
                "\n\n# Knowledge\n\nThese skills were chosen for the task. Follow them where they apply.{knowledge}"
            )
        };
        let files = if self.files.is_empty() {
            String::new()
        } else {
            format!(
                "\n\n## Files\n{}",
                self.files
                    .iter()
                    .map(|file| format!("\n- {file}"))
                    .collect::<String>()
            )
        };
        let verify = self
            .verify
            .as_ref()
            .map(|how| format!("\n\n## How to verify it\n\n{how}"))
            .unwrap_or_default();
        let usual: &[_] = if self.role == "review" {
            &[Ability::Read]
        } else {
            &[Ability::Read, Ability::Write, Ability::Shell]
        };
        let asked = job
            .allowed
            .iter()
            .any(|selector| selector.written.eq_ignore_ascii_case("web"))
            .then_some(Ability::Web);
        Order {
            prompt: format!("# Task\n\n{}{files}{verify}\n", self.task),
            instructions: format!("# Role\n\n{role}{knowledge}\n"),
            abilities: usual
                .iter()
                .copied()
                .chain(asked)
                .filter(|ability| *ability == Ability::Read || !self.denied.contains(ability))
                .collect(),
            approves_shell: job.allows("shell"),
            skips_permissions: self.skips_permissions,
            readable: injected()
                .filter_map(|known| known.folder.clone())
                .collect(),
            ..Order::default()
        }
    }

    pub fn doc(&self) -> Doc {
        let mut doc = Doc::default();
        doc.table(self.knowledge.iter().map(|known| match known.is_injected {
            true => row![Good: "injected", Strong: known.name, Dim: format!("{} tokens; {}", grouped(known.tokens), known.why)],
            false => row![Dim: "left out", Plain: known.name, Dim: known.why],
        }));
        doc.text(
            Tone::Dim,
            if self.knowledge.is_empty() {
                "No skill fits; the task goes out alone."
            } else {
                ""
            },
        );
        doc
    }

    /// What would be run, with `$TMP` for the folder of its files.
    pub fn rehearse(&self, job: &Job, snapshot: &Snapshot, harness: &Harness) -> Launch {
        harness.launch(&self.order(job), snapshot.root(), "$TMP".as_ref())
    }

    pub async fn send(&self, job: &Job, snapshot: &Snapshot, harness: &Harness) -> Result<String> {
        let order = self.order(job);
        let estimate = Estimate::of_task(job, tokens(&order.instructions) + tokens(&order.prompt));
        Approval::of(job)
            .before_harness(job, &harness.model_name(), estimate)
            .await?;
        let mut span = job.events.begin(
            crate::base::event::SpanKind::Skill,
            &harness.name,
            &self.task.as_str().into(),
        );
        self.rehearse(job, snapshot, harness)
            .caveats
            .iter()
            .for_each(|caveat| span.events.say(Speaker::Notice, caveat));
        let silence = Duration::from_secs(job.config.limits.model_timeout_seconds);
        let run = Run {
            harness,
            order: &order,
            cwd: snapshot.root(),
            silence,
            spend_limit: &job.spend_limit,
            events: &span.events,
        };
        let ended = run.follow(|_| ControlFlow::Continue(())).await;
        let answer = ended.answer.map_err(|failure| {
            failure
                .kind
                .because(job.events.secrets().hide(&failure.message))
        });
        span.end(&answer.clone().map(Into::into));
        answer
    }
}

pub fn launch_doc(launch: &Launch) -> Doc {
    let mut doc = Doc::default();
    let quoted = |word: &String| shlex::try_quote(word).map_or_else(|_| word.clone(), String::from);
    let words = launch
        .env
        .iter()
        .map(|(name, value)| format!("{name}={}", quoted(value)))
        .chain(launch.command.iter().map(quoted));
    doc.heading("Command")
        .text(Tone::Plain, words.collect::<Vec<_>>().join(" "))
        .heading("Standard input")
        .text(Tone::Plain, &launch.stdin);
    launch
        .files
        .iter()
        .for_each(|(path, text)| _ = doc.heading(path).text(Tone::Plain, text));
    doc.section(
        "Mind",
        launch.caveats.iter().map(|caveat| row![Warning: caveat]),
    );
    doc
}
