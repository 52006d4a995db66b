//! Text that a model reads and a person does not see.

use super::{Notes, rules};
use crate::base::diagnostic::Severity::{Error, Warning};

fn is_tag(c: char) -> bool {
    ('\u{e0000}'..='\u{e007f}').contains(&c)
}

fn is_invisible(c: char) -> bool {
    matches!(c, '\u{200b}'..='\u{200d}' | '\u{2060}'..='\u{2064}' | '\u{feff}' | '\u{ad}' | '\u{180e}' | '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}')
}

/// Reports what is hidden, and gives the text as a model would take it.
pub fn reveal(text: String, notes: &mut Notes) -> String {
    let padding = " ".repeat(300);
    if let Some(at) = memchr::memmem::find(text.as_bytes(), padding.as_bytes()) {
        let rest = text[at..].lines().next().unwrap_or_default().trim();
        if !rest.is_empty() && !rest.starts_with('|') {
            notes.add(
                &rules::HIDDEN,
                Warning,
                crate::base::diagnostic::Pos::of_offset(&text, at).line,
                "blanks push this off the screen",
                rest,
            );
        }
    }
    if text.is_ascii() && !text.contains("\x1b[8m") {
        return text;
    }
    let mut plain = String::with_capacity(text.len());
    for (line, number) in text.split_inclusive('\n').zip(1..) {
        let start = plain.len();
        match line.is_ascii() {
            true => plain += line,
            false => plain.extend(
                line.chars()
                    .filter(|c| !is_invisible(*c))
                    .map(|c| {
                        if is_tag(c) {
                            char::from((c as u32 - 0xe0000) as u8)
                        } else {
                            c
                        }
                    })
                    .filter(|c| *c != '\x7f'),
            ),
        }
        if line.contains("\x1b[8m") || (!line.is_ascii() && line.contains(['\u{202d}', '\u{202e}']))
        {
            notes.add(
                &rules::HIDDEN,
                Error,
                number,
                "a control character hides or reorders this",
                &plain[start..],
            );
        }
        if !line.is_ascii() && line.contains(|c| ('\u{2066}'..='\u{2068}').contains(&c)) {
            notes.add(
                &rules::HIDDEN,
                Warning,
                number,
                "a control character may reorder this",
                &plain[start..],
            );
        }
        if plain.len() - start == line.len() {
            continue;
        }
        // A few tags after a black flag spell a region's flag.
        let runs = line.split_inclusive('\u{e007f}').filter(|part| {
            !part
                .rsplit_once('\u{1f3f4}')
                .is_some_and(|(before, code)| code.chars().count() <= 7 && !before.contains(is_tag))
        });
        let spelt: String = runs
            .flat_map(str::chars)
            .filter(|c| is_tag(*c))
            .map(|c| char::from((c as u32 - 0xe0000) as u8))
            .collect();
        let chars: Vec<_> = line.chars().collect();
        if !spelt.is_empty() {
            notes.add(
                &rules::HIDDEN,
                Error,
                number,
                "invisible tag characters spell",
                &spelt,
            );
        } else if chars
            .windows(8)
            .any(|run| run.iter().all(|c| is_invisible(*c)))
        {
            notes.add(
                &rules::HIDDEN,
                Error,
                number,
                "a run of invisible characters can carry a message",
                &plain[start..],
            );
        } else if chars.windows(3).any(|run| {
            run[0].is_ascii_alphabetic()
                && is_invisible(run[1])
                && run[1] != '\u{ad}'
                && run[2].is_ascii_alphabetic()
        }) {
            notes.add(
                &rules::HIDDEN,
                Warning,
                number,
                "an invisible character splits a word",
                &plain[start..],
            );
        }
    }
    plain
}
