//! A listing, for people.

use std::collections::BTreeMap;

use super::{Listing, tone_of};
use crate::analysis::agents::listing::{Catalogue, Group, Room, Row, State};
use crate::base::config::abbreviate;
use crate::base::doc::{self, Doc, Tone, bar, row};
use crate::base::text::{count, excerpt, with_commas};
use crate::eval::probe::Probe;

const MAX_DETAIL: usize = 90;

impl Listing {
    pub fn doc(&self) -> Doc {
        let mut doc = Doc::default();
        for catalogue in &self.catalogues {
            add_catalogue(&mut doc, catalogue);
        }
        for probe in &self.probes {
            add_probe(&mut doc, probe, self.model().title);
        }
        if !doc.0.is_empty() {
            doc.row(doc::Row::new());
        }
        doc.text(Tone::Plain, self.totals());
        if self.own_rows().any(|row| row.lacks_room) {
            let advice =
                "To make room, shorten descriptions; `check --catalogue` shows the longest.";
            doc.text(Tone::Plain, advice);
        }
        doc.text(Tone::Dim, self.evidence());
        doc
    }

    fn own_rows(&self) -> impl Iterator<Item = &Row> {
        let rows = self.catalogues.iter().flat_map(Catalogue::own_rows);
        rows.filter(|row| !row.is_built_in())
    }

    fn totals(&self) -> String {
        let mut by_state = BTreeMap::<State, usize>::new();
        for row in self.own_rows() {
            *by_state.entry(row.state).or_default() += 1;
        }
        if by_state.is_empty() {
            return "No skills here; --user includes your own.".into();
        }
        let all = count(by_state.values().sum(), "skill");
        let states = by_state.iter();
        let counts: Vec<_> = states
            .map(|(state, n)| format!("{n} {}", state.words()))
            .collect();
        format!("{all} in {}: {}", self.model().title, counts.join(", "))
    }

    fn evidence(&self) -> String {
        let model = self.model();
        if !self.probes.is_empty() {
            format!("This is what your {} sent.", model.title)
        } else if model.checked_against.is_some() {
            format!("This is {}; --probe asks your own.", model.evidence())
        } else {
            format!("This is {}.", model.evidence())
        }
    }
}

fn add_catalogue(doc: &mut Doc, catalogue: &Catalogue) {
    let mut rows: Vec<_> = catalogue
        .own_rows()
        .filter(|row| !row.is_built_in())
        .collect();
    if rows.is_empty() {
        return;
    }
    rows.sort_by_key(|row| (row.state, row.name()));
    doc.heading(match &catalogue.group {
        Group::Installed => "Installed".to_owned(),
        Group::Loose => "If these were installed".to_owned(),
        Group::Plugin(name) => format!("If the plugin {name} were installed"),
    });
    // The heading has the plugin's name.
    let prefix = match &catalogue.group {
        Group::Plugin(name) => format!("{name}:"),
        Group::Installed | Group::Loose => String::new(),
    };
    let mut last_why = String::new();
    let mut table = Vec::new();
    for row in rows {
        let why = row.explanation();
        // One cause is said once.
        let detail = match row.candidate.path.as_deref() {
            _ if why.is_empty() => excerpt(&row.description, MAX_DETAIL),
            Some(path) if row.state >= State::Shadowed => format!("{}: {why}", abbreviate(path)),
            _ if why == last_why => "the same".to_owned(),
            _ => why.clone(),
        };
        table.push(row![Plain: row.name().strip_prefix(&prefix).unwrap_or(row.name()), [row.tone()]: row.state.words(), Dim: detail]);
        last_why = why;
    }
    doc.table(table);
    // Over many plugins, a bar for each would drown out the few that are nearly full.
    let is_worth_showing = |room: &Room| prefix.is_empty() || room.wanted * 4 > room.budget * 3;
    if let Some(room) = catalogue.room.filter(is_worth_showing) {
        let words = format!(
            " {} of {} {}, with the built-in skills",
            with_commas(room.wanted),
            with_commas(room.budget),
            room.unit
        );
        let share = room.wanted as f64 / room.budget.max(1) as f64;
        doc.row(row![[tone_of(room)]: bar(share, 20), Dim: words]);
    }
}

fn add_probe(doc: &mut Doc, probe: &Probe, title: &str) {
    doc.heading(format!("What {title} sent ({})", probe.catalogue));
    doc.text(Tone::Plain, &probe.text);
    if probe.differences.is_empty() {
        doc.text(Tone::Good, "✓ as skilldeck's model of it says");
    }
    for difference in &probe.differences {
        doc.text(Tone::Warning, format!("! {difference}"));
    }
}
