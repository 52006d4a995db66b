//! The HTML report: one self-contained page. It has no script, and its policy would let none run.

use super::markup::escaped;
use crate::base::doc::{Doc, Tone};
use crate::eval::Status;
use crate::eval::trial::Trial;

/// The start of the page. Its styles have a class for each `Tone`, named as the variant is.
const HEAD: &str = include_str!("head.html");

/// A produced file of this size or more is listed, and its text is not shown.
const MAX_SHOWN_BYTES: usize = 100_000;

#[derive(Clone)]
pub struct LabelledTrial {
    /// Tells it from the other trials on the page, as in `SKILL · CASE`.
    pub label: String,
    pub trial: Trial,
}

/// The summary, then each trial under its label. Those that need attention start open.
pub fn html_page(summary: &Doc, trials: &[LabelledTrial]) -> String {
    let mut page = HEAD.to_owned();
    page += &preformatted(summary);
    for LabelledTrial { label, trial } in trials {
        page += &trial_section(label, trial);
    }
    page + "</html>\n"
}

fn trial_section(label: &str, trial: &Trial) -> String {
    let mut doc = trial.doc(None);
    for file in &trial.files {
        if file.bytes.len() < MAX_SHOWN_BYTES && !file.bytes.contains(&0) {
            doc.heading(&file.name);
            doc.text(Tone::Plain, String::from_utf8_lossy(&file.bytes));
        }
    }
    let status = trial.status();
    let open = if status >= Status::Error { " open" } else { "" };
    let badge = span(status.tone(), &format!("{} {status}", status.symbol()));
    let label = escaped(label);
    let details = preformatted(&doc);
    format!("<details{open}><summary>{badge} {label}</summary>\n{details}</details>\n")
}

fn preformatted(doc: &Doc) -> String {
    let mut html = String::from("<pre>");
    for row in &doc.0 {
        for (tone, text) in row {
            html += &span(*tone, text);
        }
        html += "\n";
    }
    html + "</pre>\n"
}

fn span(tone: Tone, text: &str) -> String {
    format!("<span class=\"{tone:?}\">{}</span>", escaped(text))
}
