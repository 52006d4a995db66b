//! A plan as it is shown for review. Architect's and compose's plans are both a JSON object with one list
//! of items, so one screen edits either.

use serde_json::Value;

use crate::base::doc::{Doc, Row, Tone};

#[derive(Clone, Default)]
pub struct Preview {
    /// One for each item, with the item's details.
    pub items: Vec<(Row, Doc)>,
    /// About the plan as a whole.
    pub overview: Doc,
    /// With any of these the plan cannot be approved.
    pub errors: Vec<String>,
}

impl Preview {
    pub fn doc(&self) -> Doc {
        let mut doc = self.overview.clone();
        for (row, details) in &self.items {
            doc.row(Row::new()).row(row.clone());
            doc.0.extend(
                details
                    .0
                    .iter()
                    .filter(|row| !row.is_empty())
                    .map(|row| [vec![(Tone::Plain, "    ".to_owned())], row.clone()].concat()),
            );
        }
        doc
    }
}

pub fn to_yaml(value: &Value) -> String {
    serde_saphyr::to_string(value).unwrap_or_else(|_| format!("{value:#}\n"))
}
