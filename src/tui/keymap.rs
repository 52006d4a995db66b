//! Keys to actions: the defaults, with the user's bindings on top.

use std::fmt;
use std::str::FromStr;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::actions::{self, Action, Context};
use crate::base::config::Config;
use crate::base::text::did_you_mean;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key(KeyCode, KeyModifiers);

const NAMED: [(&str, KeyCode); 15] = [
    ("esc", KeyCode::Esc),
    ("enter", KeyCode::Enter),
    ("tab", KeyCode::Tab),
    ("shift-tab", KeyCode::BackTab),
    ("space", KeyCode::Char(' ')),
    ("backspace", KeyCode::Backspace),
    ("delete", KeyCode::Delete),
    ("up", KeyCode::Up),
    ("down", KeyCode::Down),
    ("left", KeyCode::Left),
    ("right", KeyCode::Right),
    ("pageup", KeyCode::PageUp),
    ("pagedown", KeyCode::PageDown),
    ("home", KeyCode::Home),
    ("end", KeyCode::End),
];
const MODIFIERS: [(&str, KeyModifiers); 3] = [
    ("ctrl-", KeyModifiers::CONTROL),
    ("alt-", KeyModifiers::ALT),
    ("shift-", KeyModifiers::SHIFT),
];

impl From<KeyEvent> for Key {
    fn from(event: KeyEvent) -> Self {
        // Shift is already part of `E`, `?` and back-tab.
        let implied = if matches!(event.code, KeyCode::Char(_) | KeyCode::BackTab) {
            KeyModifiers::SHIFT
        } else {
            KeyModifiers::NONE
        };
        Self(event.code, event.modifiers - implied)
    }
}

impl From<Key> for KeyEvent {
    fn from(key: Key) -> Self {
        Self::new(key.0, key.1)
    }
}

impl FromStr for Key {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (lower, mut chars) = (text.to_lowercase(), text.chars());
        if let (Some(c), None) = (chars.next(), chars.next()) {
            return Ok(Self(KeyCode::Char(c), KeyModifiers::NONE));
        }
        let function_key = lower
            .strip_prefix('f')
            .and_then(|n| n.parse().ok())
            .map(KeyCode::F);
        if let Some(code) = NAMED
            .iter()
            .find(|(name, _)| *name == lower)
            .map(|(_, code)| *code)
            .or(function_key)
        {
            return Ok(Self(code, KeyModifiers::NONE));
        }
        let unknown =
            || format!("`{text}` is no key; write keys like `x`, `ctrl-x`, `alt-enter` or `f5`");
        let (rest, modifier) = MODIFIERS
            .iter()
            .find_map(|(prefix, modifier)| Some((lower.strip_prefix(prefix)?, *modifier)))
            .ok_or_else(unknown)?;
        Ok(match rest.parse().map_err(|_| unknown())? {
            Self(KeyCode::Char(c), others) if modifier == KeyModifiers::SHIFT => {
                Self(KeyCode::Char(c.to_ascii_uppercase()), others)
            }
            Self(code, others) => Self(code, others | modifier),
        })
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        MODIFIERS
            .iter()
            .filter(|(_, modifier)| self.1.contains(*modifier))
            .try_for_each(|(prefix, _)| f.write_str(prefix))?;
        match NAMED.iter().find(|(_, code)| *code == self.0) {
            Some((name, _)) => f.write_str(name),
            None if matches!(self.0, KeyCode::F(_)) => {
                f.write_str(&self.0.to_string().to_lowercase())
            }
            None => write!(f, "{}", self.0),
        }
    }
}

pub struct Keymap(Vec<(Context, Key, Action)>);

impl Keymap {
    pub fn new(config: &Config) -> Result<Self, String> {
        let mut bindings = Vec::new();
        for spec in actions::all() {
            for (context, keys) in Context::ALL.into_iter().zip(spec.keys) {
                for key in keys.split_whitespace() {
                    bindings.push((context, key.parse()?, spec.action));
                }
            }
        }
        for (table, entries) in &config.keys {
            let context = Context::ALL
                .into_iter()
                .find(|context| context.name() == table);
            let context = context.ok_or_else(|| {
                format!("[keys.{table}]: the tables are [keys.normal] and [keys.editor]")
            })?;
            for (key, name) in entries {
                let key: Key = key
                    .parse()
                    .map_err(|why| format!("[keys.{table}]: {why}"))?;
                bindings.retain(|bound| (bound.0, bound.1) != (context, key));
                match actions::all().find(|spec| spec.name == name) {
                    // In front, so that hints show the user's own key.
                    Some(spec) => bindings.insert(0, (context, key, spec.action)),
                    None if name == "none" => {}
                    None => {
                        return Err(format!(
                            "[keys.{table}]: `{name}` is no action{}",
                            did_you_mean(name, actions::all().map(|spec| spec.name))
                        ));
                    }
                }
            }
        }
        Ok(Self(bindings))
    }

    pub fn action(&self, context: Context, event: KeyEvent) -> Option<Action> {
        self.0
            .iter()
            .find(|bound| (bound.0, bound.1) == (context, event.into()))
            .map(|bound| bound.2)
    }

    pub fn keys(&self, context: Context, action: Action) -> Vec<String> {
        self.0
            .iter()
            .filter(|bound| (bound.0, bound.2) == (context, action))
            .map(|bound| bound.1.to_string())
            .collect()
    }

    /// The key to name in a hint. An action with none is still in the palette.
    pub fn hint(&self, context: Context, action: Action) -> String {
        self.keys(context, action)
            .into_iter()
            .next()
            .unwrap_or_else(|| ":".into())
    }
}
