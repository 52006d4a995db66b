//! Named styles, from `themes/*.toml` or the user's own.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use include_dir::{Dir, include_dir};
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span};
use serde::Deserialize;

use crate::base::config::{self, Home};
use crate::base::diagnostic::Severity;
use crate::base::doc::{Doc, Row, Tone};
use crate::base::failure::{Kind, Result};
use crate::base::text;

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/themes");
pub const DEFAULT: &str = "terminal";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    inherits: Option<String>,
    palette: BTreeMap<String, String>,
    styles: BTreeMap<String, String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    None,
    Indexed,
    True,
}

impl Depth {
    pub fn of_terminal() -> Self {
        let var = |name| std::env::var(name).unwrap_or_default();
        match var("COLORTERM").as_str() {
            _ if !var("NO_COLOR").is_empty() => Self::None,
            "truecolor" | "24bit" => Self::True,
            _ => Self::Indexed,
        }
    }
}

#[derive(Clone, Default)]
pub struct Theme {
    styles: HashMap<String, Style>,
}

impl Theme {
    pub fn names(home: &Home) -> Vec<String> {
        let own = std::fs::read_dir(home.config.join("themes"))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let files = BUILT_IN
            .files()
            .map(|file| file.path().to_owned())
            .chain(own);
        let mut names: Vec<_> = files
            .filter_map(|path| {
                Some(
                    crate::base::disk::file_name(&path)
                        .strip_suffix(".toml")?
                        .to_owned(),
                )
            })
            .collect();
        names.sort_by_key(|name| (name != DEFAULT, name.clone()));
        names.dedup();
        names
    }

    pub fn load(name: &str, home: &Home, depth: Depth) -> Result<Self> {
        // A theme that marks the cursor by colour alone would leave it invisible.
        let name = if depth == Depth::None { DEFAULT } else { name };
        let mut files: Vec<(PathBuf, File)> = Vec::new();
        let mut next = Some(name.to_owned());
        while let Some(name) = next {
            let own = home.config.join("themes").join(format!("{name}.toml"));
            // A user's `dark.toml` may inherit from the built-in `dark`.
            let own_text = if files.iter().any(|(seen, _)| *seen == own) {
                None
            } else {
                config::read_text(&own)?
            };
            let built_in = BUILT_IN
                .get_file(format!("{name}.toml"))
                .and_then(|file| file.contents_utf8());
            let is_root = name == DEFAULT && own_text.is_none();
            let Some(text) = own_text
                .as_ref()
                .map(|decoded| decoded.text.as_str())
                .or(built_in)
            else {
                return Err(Kind::Config.because(format!(
                    "no theme `{name}`, or it inherits from itself; the themes are {}",
                    Self::names(home).join(", ")
                )));
            };
            let file: File = config::parse_toml(&own, text)?;
            next = file
                .inherits
                .clone()
                .or_else(|| (!is_root).then(|| DEFAULT.to_owned()));
            files.push((own, file));
        }
        let palette: HashMap<_, _> = files
            .iter()
            .rev()
            .flat_map(|(_, file)| &file.palette)
            .map(|(k, v)| (k.as_str(), v.as_str()))
            .collect();
        let mut styles = HashMap::new();
        for (path, file) in files.iter().rev() {
            // A built-in style can only fail through a palette colour that the user's theme changed.
            let blamed = if path.exists() { path } else { &files[0].0 };
            for (key, words) in &file.styles {
                let wrong = |word| {
                    Kind::Config.because(format!(
                        "{}: in the style `{key}`, `{word}` is no colour or effect",
                        blamed.display()
                    ))
                };
                styles.insert(
                    key.clone(),
                    parse_style(words, &palette, depth).map_err(wrong)?,
                );
            }
        }
        Ok(Self { styles })
    }

    /// `a.b.c` falls back to `a.b`.
    pub fn find(&self, key: &str) -> Option<Style> {
        let mut prefixes = std::iter::successors(Some(key), |key| {
            key.rsplit_once('.').map(|(parent, _)| parent)
        });
        prefixes.find_map(|key| self.styles.get(key)).copied()
    }

    pub fn style(&self, key: &str) -> Style {
        self.find(key).unwrap_or_default()
    }

    /// Any text as a span on one line, with control characters made visible. An empty key is plain.
    pub fn span(&self, key: &str, content: impl AsRef<str>) -> Span<'static> {
        let shown = content.as_ref().chars().map(|c| {
            if matches!(c, '\n' | '\t') {
                ' '
            } else {
                text::stand_in(c).unwrap_or(c)
            }
        });
        Span::styled(shown.collect::<String>(), self.style(key))
    }

    pub fn toned(&self, tone: Tone, content: impl AsRef<str>) -> Span<'static> {
        let key = match tone {
            Tone::Plain => "",
            Tone::Strong => "ui.strong",
            Tone::Dim => "ui.dim",
            Tone::Accent => "ui.accent",
            Tone::Good => "status.good",
            Tone::Warning => "status.warning",
            Tone::Bad => "status.error",
        };
        self.span(key, content)
    }

    pub fn row(&self, row: &Row) -> Line<'static> {
        row.iter()
            .map(|(tone, text)| self.toned(*tone, text))
            .collect()
    }

    pub fn doc(&self, doc: &Doc) -> Vec<Line<'static>> {
        doc.0.iter().map(|row| self.row(row)).collect()
    }

    pub fn plain(&self, content: impl AsRef<str>) -> Span<'static> {
        self.span("", content)
    }

    pub fn dim(&self, content: impl AsRef<str>) -> Span<'static> {
        self.span("ui.dim", content)
    }

    pub fn strong(&self, content: impl AsRef<str>) -> Span<'static> {
        self.span("ui.strong", content)
    }

    pub fn accent(&self, content: impl AsRef<str>) -> Span<'static> {
        self.span("ui.accent", content)
    }
}

/// A severity's mark and style, so that colour is never the only signal.
pub fn severity(severity: Severity) -> (&'static str, &'static str) {
    match severity {
        Severity::Error => ("✗", "status.error"),
        Severity::Warning => ("!", "status.warning"),
        Severity::Info => ("·", "status.info"),
    }
}

/// Reads "accent bold on back". Fails with the word that it does not know.
fn parse_style(words: &str, palette: &HashMap<&str, &str>, depth: Depth) -> Result<Style, String> {
    let (mut style, mut is_background) = (Style::new(), false);
    for word in words.split_whitespace() {
        if word == "on" {
            is_background = true;
        } else if let Some(effect) = Modifier::from_name(&word.to_uppercase()) {
            style = style.add_modifier(effect);
        } else {
            let name = palette.get(word).unwrap_or(&word);
            let colour = match (name.parse().map_err(|_| name.to_string())?, depth) {
                (_, Depth::None) => continue,
                (Color::Rgb(r, g, b), Depth::Indexed) => Color::Indexed(nearest_of_256([r, g, b])),
                (colour, _) => colour,
            };
            style = if is_background {
                style.bg(colour)
            } else {
                style.fg(colour)
            };
        }
    }
    Ok(style)
}

fn nearest_of_256(wanted: [u8; 3]) -> u8 {
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    let rgb = |index: u8| match index - 16 {
        cube @ 0..216 => [cube / 36, cube / 6 % 6, cube % 6].map(level),
        grey => [8 + 10 * (grey - 216); 3],
    };
    (16..=255)
        .min_by_key(|&index| {
            rgb(index)
                .iter()
                .zip(wanted)
                .map(|(a, b)| u32::from(a.abs_diff(b)).pow(2))
                .sum::<u32>()
        })
        .unwrap_or(16)
}
