//! Named styles, from `themes/*.toml` or the user's own.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span};
use serde::Deserialize;

use crate::base::config::{self, Home};
use crate::base::diagnostic::Severity;
use crate::base::doc::{Doc, Row, Tone};
use crate::base::failure::{Kind, Result};
use crate::base::{disk, text};

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/themes");

/// The theme that every other inherits from in the end.
pub const DEFAULT: &str = "terminal";

/// The key of no style: the text is drawn as it is.
pub const PLAIN: &str = "";

/// How many colours the terminal shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ColorDepth {
    None,
    /// The 256 colours of xterm.
    Indexed,
    /// Any mix of red, green and blue.
    True,
}

impl ColorDepth {
    pub fn of_terminal() -> Self {
        let variable = |name| std::env::var(name).unwrap_or_default();
        if !variable("NO_COLOR").is_empty() {
            return Self::None;
        }
        match variable("COLORTERM").as_str() {
            "truecolor" | "24bit" => Self::True,
            _ => Self::Indexed,
        }
    }

    /// The nearest that the terminal can show.
    fn adapt(self, color: Color) -> Option<Color> {
        match (self, color) {
            (Self::None, _) => None,
            (Self::Indexed, Color::Rgb(r, g, b)) => Some(Color::Indexed(nearest_of_256([r, g, b]))),
            _ => Some(color),
        }
    }
}

/// Styles by dotted key, such as `ui.border.focus`.
#[derive(Clone, Default)]
pub struct Theme {
    styles: HashMap<String, Style>,
}

impl Theme {
    /// The built-in themes and the user's own, with the default first.
    pub fn names(home: &Home) -> Vec<String> {
        let mut names = Vec::new();
        for file in BUILT_IN.files() {
            names.extend(theme_name(file.path()));
        }
        if let Ok(entries) = std::fs::read_dir(home.config.join("themes")) {
            for entry in entries.flatten() {
                names.extend(theme_name(&entry.path()));
            }
        }
        names.sort_by_key(|name| (name != DEFAULT, name.clone()));
        names.dedup();
        names
    }

    pub fn load(name: &str, home: &Home, depth: ColorDepth) -> Result<Self> {
        // A theme that marks the cursor by colour alone would leave it invisible.
        let name = if depth == ColorDepth::None {
            DEFAULT
        } else {
            name
        };
        let chain = read_with_ancestors(name, home)?;

        let mut palette = HashMap::new();
        for source in chain.iter().rev() {
            for (name, color) in &source.file.palette {
                palette.insert(name.as_str(), color.as_str());
            }
        }

        let mut styles = HashMap::new();
        for source in chain.iter().rev() {
            // A built-in style can only fail through a colour that the user's palette changed.
            let blamed = if source.user_path.exists() {
                source
            } else {
                &chain[0]
            };
            for (key, words) in &source.file.styles {
                let style = parse_style(words, &palette, depth).map_err(|word| {
                    Kind::Config.because(format!(
                        "{}: in the style `{key}`, `{word}` is no colour or effect",
                        blamed.user_path.display()
                    ))
                })?;
                styles.insert(key.clone(), style);
            }
        }
        Ok(Self { styles })
    }

    /// The style for a key, where `a.b.c` falls back to `a.b`, and that to `a`.
    pub fn find(&self, mut key: &str) -> Option<Style> {
        loop {
            if let Some(style) = self.styles.get(key) {
                return Some(*style);
            }
            key = &key[..key.rfind('.')?];
        }
    }

    pub fn style(&self, key: &str) -> Style {
        self.find(key).unwrap_or_default()
    }

    /// Any text as a span on one line, with control characters made visible.
    pub fn span(&self, key: &str, content: impl AsRef<str>) -> Span<'static> {
        let shown: String = content.as_ref().chars().map(displayable).collect();
        Span::styled(shown, self.style(key))
    }

    pub fn toned(&self, tone: Tone, content: impl AsRef<str>) -> Span<'static> {
        let key = match tone {
            Tone::Plain => PLAIN,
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
        self.span(PLAIN, content)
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

    /// An error message, with its mark in front.
    pub fn error(&self, message: &str) -> Span<'static> {
        self.span("status.error", format!("✗ {message}"))
    }
}

fn displayable(character: char) -> char {
    match character {
        '\n' | '\t' => ' ',
        _ => text::control_symbol(character).unwrap_or(character),
    }
}

/// How a severity is shown. It has a symbol so that colour is never the only signal.
pub struct SeverityMark {
    pub symbol: &'static str,
    /// A key of the theme.
    pub style: &'static str,
}

pub fn severity_mark(severity: Severity) -> SeverityMark {
    match severity {
        Severity::Error => SeverityMark {
            symbol: "✗",
            style: "status.error",
        },
        Severity::Warning => SeverityMark {
            symbol: "!",
            style: "status.warning",
        },
        Severity::Info => SeverityMark {
            symbol: "·",
            style: "status.info",
        },
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ThemeFile {
    inherits: Option<String>,
    palette: BTreeMap<String, String>,
    styles: BTreeMap<String, String>,
}

struct ThemeSource {
    /// Where the user's theme of this name is, or would be if the file is a built-in one.
    user_path: PathBuf,
    file: ThemeFile,
}

fn theme_name(path: &Path) -> Option<String> {
    disk::file_name(path)
        .strip_suffix(".toml")
        .map(str::to_owned)
}

/// The named theme, then the one that it inherits from, and so on down to the default.
fn read_with_ancestors(name: &str, home: &Home) -> Result<Vec<ThemeSource>> {
    let mut chain: Vec<ThemeSource> = Vec::new();
    let mut name = name.to_owned();
    loop {
        let file_name = format!("{name}.toml");
        let user_path = home.config.join("themes").join(&file_name);
        // A user's `dark.toml` may inherit from the built-in `dark`.
        let is_already_read = chain.iter().any(|source| source.user_path == user_path);
        let user_file = if is_already_read {
            None
        } else {
            config::read_text(&user_path)?
        };
        let text = match &user_file {
            Some(decoded) => decoded.text.as_str(),
            None => built_in_text(&file_name).ok_or_else(|| {
                Kind::Config.because(format!(
                    "no theme `{name}`, or it inherits from itself; the themes are {}",
                    Theme::names(home).join(", ")
                ))
            })?,
        };
        let file: ThemeFile = config::parse_toml(&user_path, text)?;
        let parent = file.inherits.clone();
        chain.push(ThemeSource { user_path, file });
        name = match parent {
            Some(parent) => parent,
            None if name == DEFAULT && user_file.is_none() => return Ok(chain),
            None => DEFAULT.to_owned(),
        };
    }
}

fn built_in_text(file_name: &str) -> Option<&'static str> {
    BUILT_IN.get_file(file_name)?.contents_utf8()
}

/// Reads a style such as "accent bold on back". Fails with the word that it does not know.
fn parse_style(
    words: &str,
    palette: &HashMap<&str, &str>,
    depth: ColorDepth,
) -> Result<Style, String> {
    let mut style = Style::new();
    let mut is_background = false;
    for word in words.split_whitespace() {
        if word == "on" {
            is_background = true;
        } else if let Some(effect) = Modifier::from_name(&word.to_uppercase()) {
            style = style.add_modifier(effect);
        } else {
            let name = palette.get(word).copied().unwrap_or(word);
            let color: Color = name.parse().map_err(|_| name.to_owned())?;
            match depth.adapt(color) {
                Some(color) if is_background => style = style.bg(color),
                Some(color) => style = style.fg(color),
                None => {}
            }
        }
    }
    Ok(style)
}

/// xterm's colours are 16 that each terminal chooses, then a 6×6×6 cube, then 24 greys.
const FIRST_OF_CUBE: u8 = 16;
const FIRST_GREY: u8 = 232;
const CUBE_LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];

fn rgb_of_index(index: u8) -> [u8; 3] {
    if index >= FIRST_GREY {
        return [8 + 10 * (index - FIRST_GREY); 3];
    }
    let in_cube = usize::from(index - FIRST_OF_CUBE);
    [in_cube / 36, in_cube / 6 % 6, in_cube % 6].map(|step| CUBE_LEVELS[step])
}

fn nearest_of_256(wanted: [u8; 3]) -> u8 {
    let distance = |index: &u8| -> u32 {
        let channels = rgb_of_index(*index).into_iter().zip(wanted);
        channels.map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum()
    };
    (FIRST_OF_CUBE..=u8::MAX)
        .min_by_key(distance)
        .unwrap_or(FIRST_OF_CUBE)
}
