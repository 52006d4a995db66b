//! What the skills cost in context, and which agents run out of room for them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Serialize;

use super::tone_of;
use crate::analysis::agents::listing::{Catalogue, Group, State};
use crate::analysis::agents::{AgentModel, Lister, MODELS, Setup, SetupOptions, claude_code};
use crate::analysis::check::catalogue;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{Kind, Skill};
use crate::base::disk::slashed;
use crate::base::doc::{Doc, Row, Tone, bar, row};
use crate::base::text::{count, estimate_tokens, excerpt, with_commas};

/// It serializes as `check --catalogue --json` prints it.
#[derive(Serialize)]
pub struct Costs {
    /// In order of name. Code skills are left out, since other agents cannot take them.
    catalogue: Vec<Cost>,
    #[serde(skip)]
    by_agent: Vec<AgentCatalogues>,
}

#[derive(Serialize)]
struct Cost {
    name: String,
    /// Paid in every request, whether or not the skill is used.
    listing_tokens: usize,
    /// Paid when it is loaded.
    body_tokens: usize,
    /// The agents that cut its description, or leave it out, for lack of room.
    cut_by: Vec<String>,
    path: String,
    plugin: Option<String>,
    /// By agent.
    states: IndexMap<String, State>,
}

struct AgentCatalogues {
    model: &'static AgentModel,
    catalogues: Vec<Catalogue>,
}

impl Cost {
    fn new(snapshot: &Snapshot, skill: &Skill) -> Self {
        let description = claude_code::offered_description(skill);
        Self {
            name: skill.name.clone(),
            listing_tokens: estimate_tokens(&skill.name) + estimate_tokens(&description),
            body_tokens: estimate_tokens(skill.body()),
            cut_by: Vec::new(),
            path: slashed(&skill.path),
            plugin: snapshot.plugins().of(skill).map(|it| it.name.clone()),
            states: IndexMap::new(),
        }
    }
}

impl Costs {
    pub fn of(snapshot: &Snapshot, options: SetupOptions) -> Self {
        let mut costs = BTreeMap::<Arc<Path>, Cost>::new();
        for skill in snapshot.skills() {
            if skill.is_listed()
                && skill.kind() == Kind::Markdown
                && snapshot.shadowed_by(skill).is_none()
            {
                costs.insert(skill.path.clone(), Cost::new(snapshot, skill));
            }
        }
        let mut by_agent = Vec::new();
        for model in MODELS.into_iter().filter(|it| it.checked_against.is_some()) {
            let catalogues =
                Lister::new(Setup::read(model, snapshot, options)).catalogues(snapshot);
            for row in catalogues.iter().flat_map(Catalogue::own_rows) {
                let skill = row.candidate.skill.as_ref();
                let Some(cost) = skill.and_then(|skill| costs.get_mut(&skill.path)) else {
                    continue;
                };
                cost.states.insert(model.agent.name(), row.state);
                if row.lacks_room || row.state == State::Shortened {
                    cost.cut_by.push(model.agent.name());
                }
            }
            by_agent.push(AgentCatalogues { model, catalogues });
        }
        let mut catalogue: Vec<_> = costs.into_values().collect();
        catalogue.sort_by(|a, b| a.name.cmp(&b.name));
        Self {
            catalogue,
            by_agent,
        }
    }

    pub fn doc(&self, snapshot: &Snapshot) -> Doc {
        let mut costs: Vec<_> = self.catalogue.iter().collect();
        costs.sort_by_key(|cost| Reverse(cost.listing_tokens));
        let most_tokens = costs.first().map_or(1, |cost| cost.listing_tokens.max(1));

        let mut doc = Doc::default();
        doc.heading(self.headline());
        doc.table(self.by_agent.iter().map(|agent| self.agent_row(agent)));
        doc.section(
            "Estimated tokens: listed, and loaded",
            costs.iter().map(|cost| cost_row(cost, most_tokens)),
        );
        let competing = catalogue::competing(snapshot);
        doc.section(
            "Competing descriptions",
            competing.iter().map(|diagnostic| row![Plain: diagnostic]),
        );
        doc
    }

    fn headline(&self) -> String {
        let mut by_plugin = BTreeMap::<_, usize>::new();
        for cost in &self.catalogue {
            *by_plugin.entry(cost.plugin.as_deref()).or_default() += cost.listing_tokens;
        }
        let skills = count(self.catalogue.len(), "skill");
        let most = with_commas(by_plugin.values().copied().max().unwrap_or(0));
        if by_plugin.len() <= 1 {
            return format!("Listing {skills} costs about {most} tokens in every request");
        }
        let plugins = count(by_plugin.keys().flatten().count(), "plugin");
        format!(
            "{skills} and {plugins}, judged a plugin at a time; the largest listing costs about {most} tokens"
        )
    }

    /// For the fullest of the agent's catalogues.
    fn agent_row(&self, agent: &AgentCatalogues) -> Row {
        let name = agent.model.agent.name();
        let with_room = agent
            .catalogues
            .iter()
            .filter_map(|it| Some((&it.group, it.room?)));
        let Some((group, room)) = with_room.max_by_key(|(_, room)| room.wanted) else {
            return row![Plain: name, Dim: "no limit"];
        };
        let cut = self
            .catalogue
            .iter()
            .filter(|it| it.cut_by.contains(&name))
            .count();
        let percent = room.wanted * 100 / room.budget.max(1);
        let mut words = format!("{percent}% of its budget");
        if let Group::Plugin(plugin) = group {
            words += &format!(" with {plugin}");
        }
        words += &format!("; {cut} cut");
        let mut states = self.catalogue.iter().filter_map(|it| it.states.get(&name));
        if !self.catalogue.is_empty() && cut == 0 && states.all(|state| *state > State::Shortened) {
            words += "; it sends names only";
        }
        let tone = if cut > 0 {
            Tone::Warning
        } else {
            tone_of(room)
        };
        row![Plain: name, [tone]: bar(percent as f64 / 100.0, 20), Dim: words]
    }
}

fn cost_row(cost: &Cost, most_tokens: usize) -> Row {
    let cut_by = if cost.cut_by.is_empty() {
        String::new()
    } else {
        format!("cut by {}", cost.cut_by.join(", "))
    };
    row![
        Plain: excerpt(&cost.name, 30),
        Accent: bar(cost.listing_tokens as f64 / most_tokens as f64, 12),
        Plain: cost.listing_tokens,
        Dim: with_commas(cost.body_tokens),
        Warning: cut_by,
    ]
}
