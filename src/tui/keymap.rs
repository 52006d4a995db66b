//! Keys to actions: the defaults, with the user's bindings on top.

use std::fmt;
use std::str::FromStr;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::actions::{self, Action, Context};
use crate::base::config::Config;
use crate::base::text::did_you_mean;

/// A key as the user writes it in the settings, such as `x`, `ctrl-x` or `f5`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    code: KeyCode,
    modifiers: KeyModifiers,
}

const KEY_NAMES: [(&str, KeyCode); 15] = [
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

const MODIFIER_PREFIXES: [(&str, KeyModifiers); 3] = [
    ("ctrl-", KeyModifiers::CONTROL),
    ("alt-", KeyModifiers::ALT),
    ("shift-", KeyModifiers::SHIFT),
];

/// In the settings, this in place of an action's name takes a default binding away.
const UNBOUND: &str = "none";

impl Key {
    fn parse(text: &str) -> Option<Self> {
        if let Some(code) = parse_code(text) {
            return Some(Self {
                code,
                modifiers: KeyModifiers::NONE,
            });
        }
        let lowercase = text.to_lowercase();
        for (prefix, modifier) in MODIFIER_PREFIXES {
            if let Some(rest) = lowercase.strip_prefix(prefix) {
                return Some(Self::parse(rest)?.with(modifier));
            }
        }
        None
    }

    /// Adds a modifier. Shift with a letter is the capital letter, as terminals report it.
    fn with(mut self, modifier: KeyModifiers) -> Self {
        match &mut self.code {
            KeyCode::Char(letter) if modifier == KeyModifiers::SHIFT => {
                letter.make_ascii_uppercase();
            }
            _ => self.modifiers |= modifier,
        }
        self
    }
}

/// A key with no modifier: one character, a name, or a function key.
fn parse_code(text: &str) -> Option<KeyCode> {
    if let Ok(character) = text.parse() {
        return Some(KeyCode::Char(character));
    }
    let lowercase = text.to_lowercase();
    if let Some((_, code)) = KEY_NAMES.iter().find(|(name, _)| *name == lowercase) {
        return Some(*code);
    }
    let number = lowercase.strip_prefix('f')?.parse().ok()?;
    Some(KeyCode::F(number))
}

impl From<KeyEvent> for Key {
    fn from(event: KeyEvent) -> Self {
        let mut modifiers = event.modifiers;
        // Shift is already part of `E`, `?` and back-tab.
        if matches!(event.code, KeyCode::Char(_) | KeyCode::BackTab) {
            modifiers.remove(KeyModifiers::SHIFT);
        }
        Self {
            code: event.code,
            modifiers,
        }
    }
}

impl From<Key> for KeyEvent {
    fn from(key: Key) -> Self {
        Self::new(key.code, key.modifiers)
    }
}

impl FromStr for Key {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(text).ok_or_else(|| {
            format!("`{text}` is no key; write keys like `x`, `ctrl-x`, `alt-enter` or `f5`")
        })
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (prefix, modifier) in MODIFIER_PREFIXES {
            if self.modifiers.contains(modifier) {
                f.write_str(prefix)?;
            }
        }
        if let Some((name, _)) = KEY_NAMES.iter().find(|(_, code)| *code == self.code) {
            return f.write_str(name);
        }
        match self.code {
            KeyCode::F(number) => write!(f, "f{number}"),
            code => write!(f, "{code}"),
        }
    }
}

struct Binding {
    context: Context,
    key: Key,
    action: Action,
}

pub struct Keymap {
    /// The user's own come first, so that hints show them.
    bindings: Vec<Binding>,
}

impl Keymap {
    /// Fails with what is wrong in the `[keys]` tables of the settings.
    pub fn new(config: &Config) -> Result<Self, String> {
        let mut keymap = Self::defaults()?;
        for (table, entries) in &config.keys {
            let in_table = |problem: &str| format!("[keys.{table}]: {problem}");
            let Some(context) = Context::ALL.into_iter().find(|it| it.name() == table) else {
                return Err(in_table("the tables are [keys.normal] and [keys.editor]"));
            };
            for (key, action_name) in entries {
                keymap
                    .rebind(context, key, action_name)
                    .map_err(|problem| in_table(&problem))?;
            }
        }
        Ok(keymap)
    }

    fn defaults() -> Result<Self, String> {
        let mut bindings = Vec::new();
        for spec in actions::all() {
            for (context, keys) in Context::ALL.into_iter().zip(spec.keys) {
                for key in keys.split_whitespace() {
                    bindings.push(Binding {
                        context,
                        key: key.parse()?,
                        action: spec.action,
                    });
                }
            }
        }
        Ok(Self { bindings })
    }

    fn rebind(&mut self, context: Context, key: &str, action_name: &str) -> Result<(), String> {
        let key: Key = key.parse()?;
        self.bindings
            .retain(|binding| binding.context != context || binding.key != key);
        if action_name == UNBOUND {
            return Ok(());
        }
        let Some(spec) = actions::all().find(|spec| spec.name == action_name) else {
            let suggestion = did_you_mean(action_name, actions::all().map(|spec| spec.name));
            return Err(format!("`{action_name}` is no action{suggestion}"));
        };
        let binding = Binding {
            context,
            key,
            action: spec.action,
        };
        self.bindings.insert(0, binding);
        Ok(())
    }

    pub fn action(&self, context: Context, event: KeyEvent) -> Option<Action> {
        let key = Key::from(event);
        self.bindings
            .iter()
            .find(|binding| binding.context == context && binding.key == key)
            .map(|binding| binding.action)
    }

    /// The names of all the keys that are bound to `action`.
    pub fn keys(&self, context: Context, action: Action) -> Vec<String> {
        self.bindings
            .iter()
            .filter(|binding| binding.context == context && binding.action == action)
            .map(|binding| binding.key.to_string())
            .collect()
    }

    /// The key to name in a hint. For an action with no key it is `:`, which opens the palette.
    pub fn hint(&self, context: Context, action: Action) -> String {
        let first = self.keys(context, action).into_iter().next();
        first.unwrap_or_else(|| ":".into())
    }
}
