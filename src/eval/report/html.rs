//! One self-contained page. It has no script, and its policy would let none run.

use super::escaped;
use crate::base::doc::Doc;
use crate::eval::Status;
use crate::eval::trial::Trial;

const HEAD: &str = r#"<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>skilldeck test report</title>
<style>
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.3rem }
pre { white-space: pre-wrap; overflow-wrap: anywhere; font: 13px/1.5 ui-monospace, monospace; margin: .5rem 0 1.2rem }
details { border-top: 1px solid #8884; padding: .4rem 0 }
details pre { margin-left: 1.1rem }
summary { cursor: pointer }
.Strong { font-weight: bold } .Dim { opacity: .65 } .Accent { color: light-dark(#0a6a8a, #6cc6e0) }
.Good { color: light-dark(#17702e, #7fce8f) } .Warning { color: light-dark(#8a5a00, #e5c07b) } .Bad { color: light-dark(#b3261e, #f28b82) }
</style>
<h1>skilldeck test report</h1>
"#;

fn block(doc: &Doc) -> String {
    let line = |row: &crate::base::doc::Row| {
        row.iter()
            .map(|(tone, text)| format!("<span class=\"{tone:?}\">{}</span>", escaped(text)))
            .collect::<String>()
            + "\n"
    };
    format!(
        "<pre>{}</pre>\n",
        doc.0.iter().map(line).collect::<String>()
    )
}

/// The summary, then each trial under its label. Those that need attention start open.
pub fn html_page(summary: &Doc, trials: &[LabelledTrial]) -> String {
    let section = |LabelledTrial { label, trial }: &LabelledTrial| {
        let ((mark, tone), mut doc) = (trial.status().mark(), trial.doc(None));
        for (name, bytes) in trial
            .files
            .iter()
            .filter(|(_, bytes)| bytes.len() < 100_000 && !bytes.contains(&0))
        {
            doc.heading(name).text(
                crate::base::doc::Tone::Plain,
                String::from_utf8_lossy(bytes),
            );
        }
        let open = if trial.status() >= Status::Error {
            " open"
        } else {
            ""
        };
        format!(
            "<details{open}><summary><span class=\"{tone:?}\">{mark} {}</span> {}</summary>\n{}</details>\n",
            trial.status(),
            escaped(label),
            block(&doc)
        )
    };
    format!(
        "{HEAD}{}{}</html>\n",
        block(summary),
        trials.iter().map(section).collect::<String>()
    )
}

#[derive(Clone)]
pub struct LabelledTrial {
    pub label: String,
    pub trial: Trial,
}
