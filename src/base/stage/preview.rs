//! A plan as it is shown for review. Architect's and compose's plans are both a JSON object with
//! one list of items, so one screen edits either.

use serde_json::Value;

use crate::base::diagnostic::Severity;
use crate::base::doc::{Doc, Row, row};

#[derive(Clone, Default)]
pub struct Preview {
    pub items: Vec<ItemPreview>,
    /// About the plan as a whole.
    pub overview: Doc,
    /// With any of these the plan cannot be approved.
    pub errors: Vec<String>,
}

#[derive(Clone, Default)]
pub struct ItemPreview {
    /// Its line in the list, after the mark.
    pub label: Row,
    pub details: Doc,
    /// Of its gravest problem.
    pub severity: Option<Severity>,
    /// An earlier build has written it.
    pub is_done: bool,
}

impl ItemPreview {
    /// An item with no problems is only waiting: nothing of it has been run yet.
    pub fn mark(&self) -> Row {
        match self.severity {
            Some(Severity::Error) => row![Bad: "✗ "],
            _ if self.is_done => row![Good: "✓ "],
            Some(_) => row![Warning: "! "],
            None => row![Dim: "○ "],
        }
    }
}

impl Preview {
    /// The overview, then each item with its details indented under it.
    pub fn doc(&self) -> Doc {
        let mut doc = self.overview.clone();
        for item in &self.items {
            doc.row(Row::new())
                .row([item.mark(), item.label.clone()].concat());
            for detail in item.details.0.iter().filter(|row| !row.is_empty()) {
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
