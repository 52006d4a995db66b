//! Shows the user which skills go with a task, and what a dry run would start.

use super::{DryRun, SkillCandidate, TaskBrief};
use crate::base::doc::{Doc, Tone, row};
use crate::base::text::with_commas;
use crate::model::harness::Launch;

impl TaskBrief {
    /// Which skills go with the task, and why.
    pub fn doc(&self) -> Doc {
        skills_doc(&self.skills)
    }
}

impl DryRun {
    pub fn doc(&self) -> Doc {
        let mut doc = skills_doc(&self.skills);
        doc.row(Vec::new()).append(describe_launch(&self.launch));
        doc
    }
}

fn skills_doc(skills: &[SkillCandidate]) -> Doc {
    let rows = skills.iter().map(|skill| {
        if skill.is_injected {
            let about = format!("{} tokens; {}", with_commas(skill.tokens), skill.why);
            row![Good: "injected", Strong: skill.name, Dim: about]
        } else {
            row![Dim: "left out", Plain: skill.name, Dim: skill.why]
        }
    });
    let mut doc = Doc::default();
    doc.table(rows);
    if skills.is_empty() {
        doc.text(Tone::Dim, "No skill fits; the task goes out alone.");
    }
    doc
}

pub(super) fn describe_launch(launch: &Launch) -> Doc {
    let mut words = Vec::new();
    for (name, value) in &launch.env {
        words.push(format!("{name}={}", shell_quoted(value)));
    }
    words.extend(launch.command.iter().map(|word| shell_quoted(word)));

    let mut doc = Doc::default();
    doc.heading("Command").text(Tone::Plain, words.join(" "));
    doc.heading("Standard input")
        .text(Tone::Plain, &launch.stdin);
    for (path, text) in &launch.files {
        doc.heading(path).text(Tone::Plain, text);
    }
    let caveats = launch.caveats.iter().map(|caveat| row![Warning: caveat]);
    doc.section("Mind", caveats);
    doc
}

fn shell_quoted(word: &str) -> String {
    match shlex::try_quote(word) {
        Ok(quoted) => quoted.into_owned(),
        Err(_) => word.to_owned(),
    }
}
