//! What a finding does to the skill in each coding agent.

use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct AgentEffect {
    /// As on the command line.
    pub agent: String,
    /// As in a sentence.
    #[serde(skip)]
    pub title: &'static str,
    pub effect: Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Dropped,
    Misread,
}

/// As in "Codex and OpenCode drop the skill; Claude Code misreads it", said of so many skills.
pub fn effects_in_words(effects: &[AgentEffect], skills: usize) -> String {
    let mut clauses = Vec::new();
    for (effect, verb) in [(Effect::Dropped, "drop"), (Effect::Misread, "misread")] {
        let with_effect = effects.iter().filter(|it| it.effect == effect);
        let titles: Vec<_> = with_effect.map(|it| it.title).collect();
        let object = match (skills, clauses.is_empty()) {
            (..=1, true) => "the skill",
            (..=1, false) => "it",
            (_, true) => "these skills",
            (_, false) => "them",
        };
        match &titles[..] {
            [] => {}
            [one] => clauses.push(format!("{one} {verb}s {object}")),
            [most @ .., last] => {
                clauses.push(format!("{} and {last} {verb} {object}", most.join(", ")));
            }
        }
    }
    clauses.join("; ")
}
