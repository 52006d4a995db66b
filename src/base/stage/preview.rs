//! A plan as it is shown for review. Architect's and compose's plans are both a JSON object with
//! one list of items, so one screen edits either.

use serde_json::Value;

use crate::base::doc::{Doc, Row, row};

#[derive(Clone, Default)]
pub struct Preview {
    /// For each item, its line in the list and its details.
    pub items: Vec<(Row, Doc)>,
    /// About the plan as a whole.
    pub overview: Doc,
    /// With any of these the plan cannot be approved.
    pub errors: Vec<String>,
}

impl Preview {
    /// The overview, then each item with its details indented under it.
    pub fn doc(&self) -> Doc {
        let mut doc = self.overview.clone();
        for (title, details) in &self.items {
            doc.row(Row::new()).row(title.clone());
            for detail in details.0.iter().filter(|row| !row.is_empty()) {
                let mut indented = row![Plain: "    "];
                indented.extend_from_slice(detail);
                doc.row(indented);
            }
        }
        doc
    }
}

/// A plan, or any value, as the user edits it.
pub fn to_yaml(value: &Value) -> String {
    serde_saphyr::to_string(value).unwrap_or_else(|_| format!("{value:#}\n"))
}
