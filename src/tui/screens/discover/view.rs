//! What the Discover screen shows: the candidates, and the selected one's text and audit.

use super::{Audit, Discover};
use crate::analysis::search::discover::Candidate;
use crate::base::doc::{Doc, Row, Tone, row};
use crate::base::text::{count, excerpt};
use crate::ops::discover::Catalog;
use crate::supply::discovery::candidate_row;
use crate::tui::actions::Action;
use crate::tui::app::Look;
use crate::tui::widgets::SplitContent;

/// A skill's origin matters more than the end of a long name.
const MAX_NAME: usize = 24;
const MAX_MIRRORS: usize = 3;

impl Discover {
    pub(super) fn content(&self, look: &Look) -> SplitContent {
        let mut table = Doc::default();
        table.table(self.candidates.iter().map(cells));
        let mut content = SplitContent {
            list_title: "Discover".into(),
            rows: table.0,
            empty: self.empty_text(look),
            ..SplitContent::default()
        };
        if let Some(candidate) = self.selected()
            && let Some(catalog) = &self.catalog
        {
            content.detail_title = candidate.name.clone();
            content.detail = self.detail(candidate, catalog);
        }
        content
    }

    fn empty_text(&self, look: &Look) -> String {
        let Some(catalog) = &self.catalog else {
            return "Reading the skills…".into();
        };
        let skills = count(catalog.skill_count(), "skill");
        let mut text = if self.task.text().is_empty() {
            format!("Describe a task to search {skills}.")
        } else {
            format!("Nothing fits among {skills}. Try other words.")
        };
        if !catalog.has_indexed_source() {
            let first = if self.is_typing { "esc, then " } else { "" };
            let refresh = look.key(Action::Refresh);
            text += &format!(" No source is indexed yet; {first}{refresh} fetches them.");
        }
        text
    }

    fn detail(&self, candidate: &Candidate, catalog: &Catalog) -> Doc {
        let mut doc = Doc::default();
        doc.text(Tone::Plain, &candidate.description);
        doc.text(Tone::Dim, format!("Why: {}", candidate.why));
        let mirrors = candidate.mirrors.iter().take(MAX_MIRRORS);
        doc.table(mirrors.map(|mirror| row![Dim: format!("also in {mirror}")]));
        match self.audits.get(&candidate.place.file) {
            Some(Audit::Done(audit)) => doc.heading("Audit").append(audit.clone()),
            Some(Audit::UnderWay) | None => doc.heading("Audit…"),
        };
        let body = &catalog.finder.entries[candidate.entry].body;
        doc.heading(&candidate.path).text(Tone::Plain, body);
        doc
    }
}

fn cells(candidate: &Candidate) -> Row {
    let mut cells = row![Plain: excerpt(&candidate.name, MAX_NAME)];
    cells.extend(candidate_row(candidate).into_iter().skip(1));
    cells
}
